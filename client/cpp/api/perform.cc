#include "client/cpp/api/perform.h"

#include "client/cpp/api/reruns.h"
#include "client/cpp/chunking/transfers.h"
#include "client/cpp/requests/exchange.h"
#include "client/cpp/requests/large.h"

namespace primd::internal {
namespace {

absl::StatusOr<Array> WriteWhole(ClientCore& core, const CallSettings& settings,
                                 const Operand& values, const Array& into) {
  PRIMD_ASSIGN_OR_RETURN(const auto reader, Access::ReaderOf(values));
  PRIMD_ASSIGN_OR_RETURN(const auto cut, core.SizesToCut(reader ? BytesOf(*reader) : 0, settings));
  if (!reader || !cut) return InOneRequest<v1::WriteArrayRequest>(core, settings, values, into);
  const absl::StatusOr<Array> draft =
      CreateDraft(core, reader->type, CountOf(reader->shape), into, settings);
  if (absl::IsResourceExhausted(draft.status()) && BytesOf(*reader) <= cut->message_bytes)
    return InOneRequest<v1::WriteArrayRequest>(core, settings, values, into);  // Which is slower.
  PRIMD_RETURN_IF_ERROR(draft.status());
  PRIMD_RETURN_IF_ERROR(Unsent(Upload(core, *reader, *draft, settings)));
  return InOneRequest<v1::WriteArrayRequest>(core, settings, Operand(*draft), into);
}

}  // namespace

absl::StatusOr<ScanResult> Perform(ClientCore& core, const CallSettings& settings,
                                   const Operand& input, const ScanOptions& options) {
  return WithReruns(core, MayRerun(input, options),
                    [&] { return Scan(core, input, options, settings); });
}

absl::StatusOr<HistogramResult> Perform(ClientCore& core, const CallSettings& settings,
                                        const Samples& samples, const Axes& axes,
                                        const HistogramOptions& options) {
  return WithReruns(core, MayRerun(samples.x, options),
                    [&] { return Histogram(core, samples, axes, options, settings); });
}

absl::StatusOr<MemcpyResult> Perform(ClientCore& core, const CallSettings& settings,
                                     const Operand& source, const CopySelection& selection,
                                     const MemcpyOptions& options) {
  return WithReruns(core, MayRerun(source, options), [&] {
    return InOneRequest<v1::MemcpyRequest>(core, settings, source, selection, options);
  });
}

absl::StatusOr<SelectResult> Perform(ClientCore& core, const CallSettings& settings,
                                     const SelectSource& source, const SelectOptions& options) {
  return WithReruns(core, MayRerun(source, options),
                    [&] { return Select(core, source, options, settings); });
}

absl::StatusOr<QuantileResult> Perform(ClientCore& core, const CallSettings& settings,
                                       const Operand& samples, const QuantileOptions& options) {
  return WithReruns(core, MayRerun(samples, options),
                    [&] { return Quantile(core, samples, options, settings); });
}

absl::StatusOr<RunResult> Perform(ClientCore& core, const CallSettings& settings, const Run& run) {
  return WithReruns(core, MayRerun(run),
                    [&] { return InOneRequest<v1::RunRequest>(core, settings, run); });
}

absl::StatusOr<FillResult> Perform(ClientCore& core, const CallSettings& settings,
                                   const Array& accumulator, const Samples& samples,
                                   const FillOptions& options) {
  return AcrossRestarts(core, accumulator, options.id.has_value(),
                        [&] { return Fill(core, accumulator, samples, options, settings); });
}

absl::StatusOr<FillResult> Perform(ClientCore& core, const CallSettings& settings,
                                   const Array& accumulator, const Array& from,
                                   const FillOptions& options) {
  return Merge(core, accumulator, from, options, settings);
}

absl::StatusOr<HistogramResult> Perform(ClientCore& core, const CallSettings& settings,
                                        const Array& accumulator, const HistogramOptions& options) {
  return Snapshot(core, accumulator, options, settings);
}

absl::StatusOr<HostArray> Perform(ClientCore& core, const CallSettings& settings,
                                  const Array& array) {
  PRIMD_ASSIGN_OR_RETURN(const Output output, Fetch(core, array, ToHost(), settings));
  return output.host();
}

// NOLINTNEXTLINE(misc-no-recursion): once.
absl::StatusOr<Array> Perform(ClientCore& core, const CallSettings& settings, const Operand& values,
                              const Array& into) {
  // Memory that is shared with another replica travels as any other does.
  const auto* shared = Access::As<SharedArray>(values);
  if (shared != nullptr && Access::ReplicaOf(*shared) != into.handle().address)
    return Perform(core, settings, Operand(shared->type(), shared->bytes(), shared->shape()), into);
  return AcrossRestarts(core, into, /*counts_once=*/false,
                        [&] { return WriteWhole(core, settings, values, into); });
}

}  // namespace primd::internal
