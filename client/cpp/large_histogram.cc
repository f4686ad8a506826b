// A large histogram fills an accumulator with its chunks, in parallel. An automatic range takes a
// pass before that, on this side, since sending the samples twice would cost more.

#include <algorithm>
#include <cmath>
#include <mutex>
#include <optional>
#include <vector>

#include "access.h"
#include "exchange.h"
#include "large.h"
#include "transfers.h"

namespace primd::internal {
namespace {

constexpr Method<v1::HistogramRequest, v1::HistogramResponse> kHistogram = &Rpc::Histogram;

// The least and the greatest. A NaN takes the place of both, for the server to refuse.
template <typename T>
absl::StatusOr<Operand> Extremes(const Reader& samples, const Sizes& sizes, const Terms& terms) {
  std::mutex mutex;
  std::vector<T> extremes;
  const auto reduce = [](std::vector<T>& values) {
    const auto nan = std::ranges::find_if(values, [](T value) { return std::isnan(value); });
    const auto [lo, hi] = std::ranges::minmax(values);
    values = nan == values.end() ? std::vector{lo, hi} : std::vector{*nan};
  };
  const auto add_chunk = [&](uint64_t first, uint64_t count) {
    std::vector<T> chunk(count);
    PRIMD_RETURN_IF_ERROR(
        samples.read(first * sizeof(T), std::as_writable_bytes(std::span(chunk))));
    reduce(chunk);
    const std::scoped_lock lock(mutex);
    extremes.insert(extremes.end(), chunk.begin(), chunk.end());
    reduce(extremes);
    return terms.stop.stop_requested() ? absl::CancelledError("the call was cancelled")
                                       : absl::OkStatus();
  };
  PRIMD_RETURN_IF_ERROR(
      ForEachChunk(sizes, samples.type, CountOf(samples.shape), terms, add_chunk));
  return Operand(std::move(extremes));
}

// The same range, from few enough samples for a message.
absl::StatusOr<Operand> Condensed(Session& session, const Operand& samples, const Terms& terms) {
  PRIMD_ASSIGN_OR_RETURN(const std::optional<Reader> reader, Access::ReaderOf(samples));
  if (!reader) return samples;
  PRIMD_ASSIGN_OR_RETURN(const auto sizes, session.SizesToCut(BytesOf(*reader), terms));
  if (!sizes) return samples;
  return Visit(reader->type, [&]<typename T>(T) { return Extremes<T>(*reader, *sizes, terms); });
}

// Where the results are going, so that the accumulator can be made there.
NewArray HomeOf(const HistogramOptions& options) {
  for (const Placement* placement : {&options.counts_to, &options.flow_to, &options.edges_to}) {
    if (const auto* into = std::get_if<Array>(placement)) return {.near = *into};
    if (const auto* where = std::get_if<NewArray>(placement)) return *where;
  }
  return {};
}

}  // namespace

absl::StatusOr<HistogramResult> Histogram(Session& session, const Operand& samples,
                                          const Bins& bins, const HistogramOptions& options,
                                          const Terms& terms) {
  PRIMD_ASSIGN_OR_RETURN(const std::optional<Reader> reader, Access::ReaderOf(samples));
  PRIMD_ASSIGN_OR_RETURN(const auto sizes,
                         session.SizesToCut(reader ? BytesOf(*reader) : 0, terms));
  if (!reader || !sizes) {
    Exchange exchange(session, terms, /*may_block=*/true);
    v1::HistogramRequest request;
    exchange.Set(samples, bins, request);
    exchange.Set(options, request);
    PRIMD_ASSIGN_OR_RETURN(auto response, exchange.Call(kHistogram, request));
    return exchange.Take(response, options);
  }
  Bins ranged = bins;
  if (!bins.range && !bins.range_of) ranged.range_of = samples;
  PRIMD_ASSIGN_OR_RETURN(const Array accumulator,
                         CreateAccumulator(session, reader->type, ranged, HomeOf(options), terms));
  PRIMD_RETURN_IF_ERROR(Fill(session, accumulator, samples, terms));
  return Snapshot(session, accumulator, options, terms);
}

absl::StatusOr<Array> CreateAccumulator(Session& session, ElementType sample_type, const Bins& bins,
                                        const NewArray& where, const Terms& terms) {
  if (!bins.range && !bins.range_of)
    return absl::InvalidArgumentError("an accumulator's bins need a range or a range_of");
  Bins condensed = bins;
  if (bins.range_of) {
    PRIMD_ASSIGN_OR_RETURN(condensed.range_of, Condensed(session, *bins.range_of, terms));
  }
  const Operand no_samples(sample_type, std::span<const std::byte>());
  Exchange exchange(session, terms, /*may_block=*/true);
  v1::HistogramRequest request;
  exchange.Set(no_samples, condensed, request);
  SetNewArray(session, where, *request.mutable_new_accumulator());
  PRIMD_ASSIGN_OR_RETURN(auto response, exchange.Call(kHistogram, request));
  PRIMD_ASSIGN_OR_RETURN(const Output made, exchange.Take(*response.mutable_accumulator(), where));
  return made.array();
}

absl::Status Fill(Session& session, const Array& accumulator, const Operand& samples,
                  const Terms& terms) {
  const auto fill = [&](Connections& connections, const Operand& part) {
    Exchange exchange(session, terms, /*may_block=*/false);
    v1::HistogramRequest request;
    exchange.SetFill(accumulator, part, request);
    PRIMD_RETURN_IF_ERROR(exchange.Seal());
    return connections.Call(kHistogram, std::move(request), terms).status();
  };
  PRIMD_ASSIGN_OR_RETURN(const std::optional<Reader> reader, Access::ReaderOf(samples));
  PRIMD_ASSIGN_OR_RETURN(const auto sizes,
                         session.SizesToCut(reader ? BytesOf(*reader) : 0, terms));
  if (!reader || !sizes) return fill(session.calls(), samples);
  return ForEachChunk(*sizes, reader->type, CountOf(reader->shape), terms,
                      [&](uint64_t first, uint64_t count) {
                        return fill(session.transfers(), PartOf(*reader, first, count));
                      });
}

absl::StatusOr<HistogramResult> Snapshot(Session& session, const Array& accumulator,
                                         const HistogramOptions& options, const Terms& terms) {
  Exchange exchange(session, terms, /*may_block=*/true);
  v1::HistogramRequest request;
  SetHandle(accumulator.handle(), *request.mutable_accumulator()->mutable_handle());
  exchange.Set(options, request);
  PRIMD_ASSIGN_OR_RETURN(auto response, exchange.Call(kHistogram, request));
  return exchange.Take(response, options);
}

}  // namespace primd::internal
