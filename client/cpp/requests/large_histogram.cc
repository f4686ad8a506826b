// Large samples fill a new accumulator with their chunks, in parallel. That is then read, kept, or
// merged into the caller's in one step. An automatic range takes a pass before that, on this side,
// since sending the samples twice would cost more.

#include <algorithm>
#include <optional>
#include <utility>

#include "absl/strings/str_cat.h"
#include "client/cpp/chunking/parallel.h"
#include "client/cpp/chunking/sample_chunks.h"
#include "client/cpp/requests/exchange.h"
#include "client/cpp/requests/large.h"
#include "client/cpp/types/errors.h"
#include "client/cpp/types/operands.h"

namespace primd::internal {
namespace {

bool TakesSamplesRange(const Bins& bins) {
  return (bins.count != 0 || bins.integers) && !bins.range && !bins.range_of && !bins.edges;
}

// Only the server applies filters, so a range that depends on them needs the samples there at once.
bool RangeNeedsFilters(const Samples& samples, const Axes& axes) {
  return (samples.mask || samples.filter || !samples.where.empty()) &&
         std::ranges::any_of(AxesOf(axes),
                             [](const Bins* bins) { return TakesSamplesRange(*bins); });
}

absl::StatusOr<std::optional<SampleChunks>> ChunksOf(ClientCore& core, const Samples& samples,
                                                     const Axes& axes,
                                                     const CallSettings& settings) {
  if (RangeNeedsFilters(samples, axes) || AxesOf(samples).size() != AxesOf(axes).size())
    return std::nullopt;
  return SampleChunks::Of(core, samples, settings);
}

// For a failure to upload such samples.
absl::Status WithAdvice(const absl::Status& status, const Samples& samples, const Axes& axes) {
  if (!absl::IsResourceExhausted(status) || !RangeNeedsFilters(samples, axes)) return status;
  return Reworded(status, absl::StrCat(status.message(),
                                       " (the samples must fit the device to be filtered for their "
                                       "range; they go in chunks if the bins have a range)"));
}

// Has the bins take their range from few enough samples for a message.
absl::Status Condense(ClientCore& core, const std::optional<SampleChunks>& chunks, int axis,
                      Bins& bins, const CallSettings& settings) {
  if (chunks && TakesSamplesRange(bins)) {
    PRIMD_ASSIGN_OR_RETURN(bins.range_of, chunks->Extremes(axis, bins.skip_nan, settings));
  } else if (bins.range_of) {
    const Samples others{*bins.range_of};
    PRIMD_ASSIGN_OR_RETURN(const auto other_chunks, SampleChunks::Of(core, others, settings));
    if (!other_chunks) return absl::OkStatus();
    PRIMD_ASSIGN_OR_RETURN(bins.range_of, other_chunks->Extremes(0, bins.skip_nan, settings));
  }
  return absl::OkStatus();
}

absl::StatusOr<Axes> Condensed(ClientCore& core, const std::optional<SampleChunks>& chunks,
                               Axes axes, const CallSettings& settings) {
  for (int axis = 0; Bins* bins : AxesOf(axes))
    PRIMD_RETURN_IF_ERROR(Condense(core, chunks, axis++, *bins, settings));
  return axes;
}

// Where the results are going, so that the accumulator can be made there.
NewArray HomeOf(const HistogramOptions& options) {
  std::optional<NewArray> home;
  ForEachPlacement(options, [&](const Placement& placement) {
    if (const auto* into = std::get_if<Array>(&placement); into != nullptr && !home)
      home = {.near = *into};
    if (const auto* where = std::get_if<NewArray>(&placement); where != nullptr && !home)
      home = *where;
  });
  return home.value_or(NewArray());
}

// `describe(exchange, request)` says what the accumulator is to be.
template <typename Describe>
absl::StatusOr<Array> NewAccumulator(ClientCore& core, const NewArray& where,
                                     const CallSettings& settings, Describe describe) {
  Exchange exchange(core, settings, /*may_block=*/true);
  v1::HistogramRequest request;
  describe(exchange, request);
  exchange.Set(where, *request.mutable_new_accumulator());
  PRIMD_ASSIGN_OR_RETURN(auto response, exchange.Call(request));
  PRIMD_ASSIGN_OR_RETURN(const Output made, exchange.Take(*response.mutable_accumulator(), where));
  return made.array();
}

absl::Status FillChunks(ClientCore& core, const Array& accumulator, const SampleChunks& chunks,
                        const CallSettings& settings) {
  PRIMD_ASSIGN_OR_RETURN(const bool has_slots,
                         HasSlots(core, accumulator.handle().address, settings));
  Turnstile turnstile;
  const auto fill = [&](const Samples& chunk, uint64_t first, uint64_t count) {
    Exchange exchange(core, settings, /*may_block=*/true);
    v1::HistogramRequest request;
    exchange.Set(accumulator, chunk, FillOptions(), request);
    const absl::Status packed = exchange.Seal();
    const auto call = [&] {
      return packed.ok() ? exchange.Call(request, &Link::transfers).status() : packed;
    };
    // Sums are rounded as they are added, so weighted chunks go in order.
    return chunk.weights ? turnstile.Pass(first, count, call) : call();
  };
  using enum SampleChunks::Cut;
  if (accumulator.type() == ElementType::kF64) return chunks.ForEach(kLong, settings, fill);
  return chunks.ForEach(has_slots ? kForSlots : kForMessages, settings, fill);
}

absl::StatusOr<Array> Accumulate(ClientCore& core, const Samples& samples,
                                 const std::optional<SampleChunks>& chunks, const Axes& axes,
                                 const NewArray& where, std::optional<bool> flow_bins,
                                 const CallSettings& settings) {
  PRIMD_ASSIGN_OR_RETURN(const Axes condensed, Condensed(core, chunks, axes, settings));
  const Samples first = chunks ? chunks->None() : samples;
  const auto describe = [&](Exchange& exchange, v1::HistogramRequest& request) {
    exchange.Set(first, request);
    exchange.Set(condensed, request);
    if (flow_bins) request.set_flow_bins(*flow_bins);
  };
  PRIMD_ASSIGN_OR_RETURN(Array accumulator, NewAccumulator(core, where, settings, describe));
  if (chunks) PRIMD_RETURN_IF_ERROR(FillChunks(core, accumulator, *chunks, settings));
  return accumulator;
}

}  // namespace

absl::StatusOr<HistogramResult> Histogram(ClientCore& core, const Samples& samples,
                                          const Axes& axes, const HistogramOptions& options,
                                          const CallSettings& settings) {
  PRIMD_ASSIGN_OR_RETURN(const auto chunks, ChunksOf(core, samples, axes, settings));
  if (chunks && !options.statistic) {
    PRIMD_ASSIGN_OR_RETURN(
        const Array accumulator,
        Accumulate(core, samples, chunks, axes, HomeOf(options), options.flow_bins, settings));
    return Snapshot(core, accumulator, options, settings);
  }
  PRIMD_ASSIGN_OR_RETURN(const Axes condensed, Condensed(core, chunks, axes, settings));
  if (chunks) return StatisticInChunks(core, *chunks, condensed, options, settings);
  return WithRoomIfAny(core, settings, [&](Exchange& exchange) -> absl::StatusOr<HistogramResult> {
    v1::HistogramRequest request;
    exchange.Set(samples, condensed, options, request);
    PRIMD_RETURN_IF_ERROR(WithAdvice(exchange.Seal(), samples, axes));
    PRIMD_ASSIGN_OR_RETURN(auto response, exchange.Call(request));
    return exchange.Take(response, options);
  });
}

absl::StatusOr<Array> CreateAccumulator(ClientCore& core, const Samples& samples, const Axes& axes,
                                        const NewArray& where, const CallSettings& settings) {
  PRIMD_ASSIGN_OR_RETURN(const auto chunks, ChunksOf(core, samples, axes, settings));
  return Accumulate(core, samples, chunks, axes, where, std::nullopt, settings);
}

absl::StatusOr<Array> CreateAccumulatorLike(ClientCore& core, const Array& model,
                                            const CallSettings& settings) {
  return NewAccumulator(core, {}, settings, [&](Exchange& exchange, v1::HistogramRequest& request) {
    exchange.Set(model, *request.mutable_like());
  });
}

absl::StatusOr<FillResult> Fill(ClientCore& core, const Array& accumulator, const Samples& samples,
                                const FillOptions& options, const CallSettings& settings) {
  PRIMD_ASSIGN_OR_RETURN(const auto chunks, SampleChunks::Of(core, samples, settings));
  if (!chunks)
    return InOneRequest<v1::HistogramRequest>(core, settings, accumulator, samples, options);
  PRIMD_ASSIGN_OR_RETURN(const Array twin, CreateAccumulatorLike(core, accumulator, settings));
  // No chunk shows whether the whole has the right number of segments.
  if (samples.segments)
    PRIMD_RETURN_IF_ERROR(Unsent(
        InOneRequest<v1::HistogramRequest>(core, settings, twin, chunks->None(), FillOptions())
            .status()));
  PRIMD_RETURN_IF_ERROR(Unsent(FillChunks(core, twin, *chunks, settings)));
  return Merge(core, accumulator, twin, options, settings);
}

absl::StatusOr<FillResult> Merge(ClientCore& core, const Array& accumulator, const Array& from,
                                 const FillOptions& options, const CallSettings& settings) {
  return InOneRequest<v1::HistogramRequest>(core, settings, accumulator, from, options);
}

absl::StatusOr<HistogramResult> Snapshot(ClientCore& core, const Array& accumulator,
                                         const HistogramOptions& options,
                                         const CallSettings& settings) {
  return InOneRequest<v1::HistogramRequest>(core, settings, accumulator, options);
}

}  // namespace primd::internal
