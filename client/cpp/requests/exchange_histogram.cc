// The Exchange's histograms.

#include <algorithm>
#include <variant>

#include "client/cpp/requests/exchange.h"
#include "client/cpp/types/operands.h"

namespace primd::internal {
namespace {

constexpr uint64_t kCounterBytes = 8;  // No edge has more.
constexpr uint64_t kMostFlows = 6;

// Each of these is 0 if it depends on data. Numbers that overflow are the server's to refuse.
uint64_t KnownBins(const Bins& bins) {
  if (bins.edges) return std::max<uint64_t>(Measure(*bins.edges).count, 1) - 1;
  if (!bins.integers || !bins.range) return bins.count;
  const auto value = [](const Number& number) {
    return std::visit([](auto end) { return static_cast<long double>(end); }, number);
  };
  const long double count = value(bins.range->hi) - value(bins.range->lo) + 1;
  return count > 0 && count < 0x1p32L ? static_cast<uint64_t>(count) : 0;
}

uint64_t HistogramsOf(const Samples& samples) {
  const uint64_t channels = samples.channels ? samples.channels->count : 1;
  if (!samples.segments) return channels;
  if (!samples.segments->offsets) return channels * samples.segments->count;
  return channels * (std::max<uint64_t>(Measure(*samples.segments->offsets).count, 1) - 1);
}

void SetRegion(const Region& region, v1::Region& message) {
  message.set_offset(region.offset);
  message.set_columns(region.columns);
  message.set_rows(region.rows);
  message.set_frames(region.frames);
  if (region.row_stride) message.set_row_stride(*region.row_stride);
  if (region.frame_stride) message.set_frame_stride(*region.frame_stride);
}

Placement EdgesPlacement(const HistogramOptions& options, const Placement& placement) {
  return options.return_edges && std::holds_alternative<std::monostate>(placement) ? ToHost()
                                                                                   : placement;
}

}  // namespace

void Exchange::Set(const Samples& samples, const Axes& axes, const HistogramOptions& options,
                   v1::HistogramRequest& request) {
  Set(samples, request);
  Set(axes, request);
  const uint64_t histograms = HistogramsOf(samples);
  const uint64_t x = KnownBins(axes.x);
  const uint64_t y = axes.y ? KnownBins(*axes.y) : 1;
  const HistogramBytes bytes{histograms * x * y * kCounterBytes,
                             histograms * kMostFlows * kCounterBytes, (x + 1) * kCounterBytes,
                             (y + 1) * kCounterBytes, samples.weights.has_value()};
  // Most small histograms are spared the words for it.
  if (const Sizes* sizes = core_.known_sizes(); sizes != nullptr && !in_run_ && bytes.counts != 0)
    may_overflow_ =
        2 * (bytes.counts + bytes.flow) + bytes.edges + bytes.y_edges > sizes->message_bytes;
  Set(options, bytes, request);
}

void Exchange::Set(const Samples& samples, v1::HistogramRequest& request) {
  Set(samples.x, *request.mutable_samples(), Way::kSlot);
  if (samples.y) Set(*samples.y, *request.mutable_y_samples(), Way::kSlot);
  if (samples.weights) Set(*samples.weights, *request.mutable_weights(), Way::kSlot);
  if (samples.mask) Set(*samples.mask, *request.mutable_mask(), Way::kSlot);
  for (const RangeFilter& filter : samples.where) Set(filter, *request.add_where());
  if (const std::optional<Channels>& channels = samples.channels) {
    request.mutable_channels()->set_count(channels->count);
    request.mutable_channels()->mutable_selected()->Add(channels->selected.begin(),
                                                        channels->selected.end());
  }
  if (samples.region) SetRegion(*samples.region, *request.mutable_region());
  if (const std::optional<Segments>& segments = samples.segments) {
    v1::HistogramSegments& message = *request.mutable_segments();
    message.set_count(segments->count);
    if (segments->offsets) Set(*segments->offsets, *message.mutable_offsets());
    if (segments->first) message.set_first(*segments->first);
    if (segments->offsets && segments->count != 0) {
      status_.Update(
          absl::InvalidArgumentError("segments has count and offsets; it may have only one"));
    }
  }
}

void Exchange::Set(const RangeFilter& filter, v1::RangeFilter& message) {
  Set(filter.column, *message.mutable_column(), Way::kSlot);
  if (filter.lo) SetNumber(*filter.lo, *message.mutable_lo());
  if (filter.hi) SetNumber(*filter.hi, *message.mutable_hi());
  message.set_lo_open(filter.lo_open);
  message.set_hi_open(filter.hi_open);
}

void Exchange::Set(const Axes& axes, v1::HistogramRequest& request) {
  Set(axes.x, *request.mutable_bins());
  if (axes.y) Set(*axes.y, *request.mutable_y_bins());
}

void Exchange::Set(const Bins& bins, v1::Bins& message) {
  if (int{bins.count != 0} + int{bins.edges.has_value()} + int{bins.integers.has_value()} > 1) {
    status_.Update(
        absl::InvalidArgumentError("bins may have only one of count, edges and integers"));
    return;
  }
  message.set_count(bins.count);
  if (bins.edges) Set(*bins.edges, *message.mutable_edges());
  if (bins.integers) message.mutable_integers()->set_min_count(bins.integers->min_count);
  if (bins.range) {
    SetNumber(bins.range->lo, *message.mutable_range()->mutable_lo());
    SetNumber(bins.range->hi, *message.mutable_range()->mutable_hi());
  }
  if (bins.range_of) Set(*bins.range_of, *message.mutable_range_of());
  message.set_open_end(bins.open_end);
  message.set_f64_edges(bins.f64_edges);
  message.set_skip_nan(bins.skip_nan);
}

void Exchange::Set(const HistogramOptions& options, const HistogramBytes& bytes,
                   v1::HistogramRequest& request) {
  using Request = v1::HistogramRequest;
  const auto set = [&](const Placement& placement, uint64_t most,
                       v1::Placement* (Request::*field)()) {
    if (!std::holds_alternative<std::monostate>(placement))
      Set(placement, most, *(request.*field)());
  };
  // A sum that is given no place comes in the response, but cannot overflow that.
  const auto sum = [&](const Placement& placement, uint64_t most) {
    return Resolved(placement, may_overflow_ || most >= kLeastSlotBytes);
  };
  set(sum(options.counts_to, bytes.counts), bytes.counts, &Request::mutable_counts_to);
  set(sum(options.flow_to, bytes.flow), bytes.flow, &Request::mutable_flow_to);
  set(EdgesPlacement(options, options.edges_to), bytes.edges, &Request::mutable_edges_to);
  set(EdgesPlacement(options, options.y_edges_to), bytes.y_edges, &Request::mutable_y_edges_to);
  if (bytes.weighted) {
    set(sum(options.squares_to, bytes.counts), bytes.counts, &Request::mutable_squares_to);
    set(sum(options.flow_squares_to, bytes.flow), bytes.flow, &Request::mutable_flow_squares_to);
  } else {
    set(options.squares_to, 0, &Request::mutable_squares_to);
    set(options.flow_squares_to, 0, &Request::mutable_flow_squares_to);
  }
}

void Exchange::Set(const Array& accumulator, const Samples& samples, const FillOptions& options,
                   v1::HistogramRequest& request) {
  Set(accumulator, *request.mutable_accumulator());
  Set(samples, request);
  Set(options, request);
}

void Exchange::Set(const Array& accumulator, const Array& from, const FillOptions& options,
                   v1::HistogramRequest& request) {
  Set(accumulator, *request.mutable_accumulator());
  Set(from, *request.mutable_merge());
  Set(options, request);
}

void Exchange::Set(const Array& accumulator, const HistogramOptions& options,
                   v1::HistogramRequest& request) {
  Set(accumulator, *request.mutable_accumulator());
  const uint64_t bins = accumulator.shape().empty() ? 0 : accumulator.shape().back();
  Set(options,
      {.counts = accumulator.size() * kCounterBytes,
       .edges = (bins + 1) * kCounterBytes,
       .weighted = accumulator.type() == ElementType::kF64},
      request);
}

void Exchange::Set(const FillOptions& options, v1::HistogramRequest& request) {
  changes_arrays_ = true;
  if (!options.id) return;
  request.mutable_fill_id()->set_writer(Utf8("a fill's writer", options.id->writer));
  request.mutable_fill_id()->set_sequence(options.id->sequence);
}

absl::StatusOr<HistogramResult> Exchange::Take(v1::HistogramResponse& response,
                                               const HistogramOptions& options) {
  HistogramResult result;
  PRIMD_ASSIGN_OR_RETURN(result.counts,
                         Take(*response.mutable_counts(), Resolved(options.counts_to)));
  PRIMD_ASSIGN_OR_RETURN(result.flow, Take(*response.mutable_flow(), Resolved(options.flow_to)));
  PRIMD_ASSIGN_OR_RETURN(
      result.edges, Take(*response.mutable_edges(), EdgesPlacement(options, options.edges_to)));
  PRIMD_ASSIGN_OR_RETURN(result.y_edges, Take(*response.mutable_y_edges(),
                                              EdgesPlacement(options, options.y_edges_to)));
  PRIMD_ASSIGN_OR_RETURN(result.squares,
                         Take(*response.mutable_squares(), Resolved(options.squares_to)));
  PRIMD_ASSIGN_OR_RETURN(result.flow_squares,
                         Take(*response.mutable_flow_squares(), Resolved(options.flow_squares_to)));
  result.open_end = response.open_end();
  result.y_open_end = response.y_open_end();
  result.execution = ToExecution(response.execution());
  return result;
}

absl::StatusOr<FillResult> Exchange::Take(const v1::HistogramResponse& response,
                                          const FillOptions& /*options*/) {
  return FillResult{response.repeated_fill(), ToExecution(response.execution())};
}

}  // namespace primd::internal
