// The Exchange's histograms.

#include <algorithm>
#include <numeric>
#include <variant>

#include "base/contract.h"
#include "client/cpp/requests/exchange.h"
#include "client/cpp/types/operands.h"

namespace primd::internal {
namespace {

constexpr uint64_t kCounterBytes = 8;  // No edge has more.
constexpr uint64_t kFlows = 3;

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

v1::HistogramAxis& MoreAxisOf(v1::HistogramRequest& request, size_t index) {
  while (std::cmp_less_equal(request.more_axes_size(), index)) request.add_more_axes();
  return *request.mutable_more_axes(static_cast<int>(index));
}

Placement EdgesPlacement(const HistogramOptions& options, const Placement& placement) {
  return options.return_edges && std::holds_alternative<std::monostate>(placement) ? ToHost()
                                                                                   : placement;
}

Placement MoreEdgesPlacement(const HistogramOptions& options, size_t index) {
  return EdgesPlacement(
      options, index < options.more_edges_to.size() ? options.more_edges_to[index] : Placement());
}

}  // namespace

void Exchange::Set(const Samples& samples, const Axes& axes, const HistogramOptions& options,
                   v1::HistogramRequest& request) {
  Set(samples, request);
  const bool has_bins =
      axes.x.count != 0 || axes.x.edges || axes.x.integers || samples.values || samples.y;
  if (has_bins || !options.statistic) Set(axes, request);
  const uint64_t histogram_bytes = HistogramsOf(samples) * kCounterBytes;
  HistogramBytes bytes{
      .counts = histogram_bytes, .flow = histogram_bytes, .weighted = samples.weights.has_value()};
  for (const Bins* bins : AxesOf(axes)) {
    const uint64_t count = has_bins ? KnownBins(*bins) : 1;
    bytes.counts *= count;
    bytes.flow *= count + kFlows;
    bytes.edges.push_back((count + 1) * kCounterBytes);
  }
  bytes.flow =
      options.flow_bins ? bytes.flow - bytes.counts : histogram_bytes * bytes.edges.size() * kFlows;
  // Most small histograms are spared the words for it.
  if (const Sizes* sizes = core_.known_sizes(); sizes != nullptr && !in_run_ && bytes.counts != 0) {
    may_overflow_ = std::reduce(bytes.edges.begin(), bytes.edges.end(),
                                3 * (bytes.counts + bytes.flow)) > sizes->message_bytes;
  }
  Set(options, bytes, request);
}

void Exchange::Set(const Samples& samples, v1::HistogramRequest& request) {
  Set(samples.x, *request.mutable_samples(), Way::kSlot);
  if (samples.y) Set(*samples.y, *request.mutable_y_samples(), Way::kSlot);
  if (samples.weights) Set(*samples.weights, *request.mutable_weights(), Way::kSlot);
  for (size_t i = 0; i < samples.more.size(); ++i)
    Set(samples.more[i], *MoreAxisOf(request, i).mutable_samples(), Way::kSlot);
  if (samples.values) Set(*samples.values, *request.mutable_values(), Way::kSlot);
  SetSelection(samples, request);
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

void Exchange::Set(const Axes& axes, v1::HistogramRequest& request) {
  Set(axes.x, *request.mutable_bins());
  if (axes.y) Set(*axes.y, *request.mutable_y_bins());
  for (size_t i = 0; i < axes.more.size(); ++i)
    Set(axes.more[i], *MoreAxisOf(request, i).mutable_bins());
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
  message.set_logarithmic(bins.logarithmic);
  message.set_f64_steps(bins.f64_steps);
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
  set(EdgesPlacement(options, options.edges_to), bytes.edges.front(), &Request::mutable_edges_to);
  set(EdgesPlacement(options, options.y_edges_to), bytes.edges.size() > 1 ? bytes.edges[1] : 0,
      &Request::mutable_y_edges_to);
  for (size_t i = 0; i + 2 < bytes.edges.size(); ++i) {
    const Placement placement = MoreEdgesPlacement(options, i);
    if (!std::holds_alternative<std::monostate>(placement))
      Set(placement, bytes.edges[i + 2], *MoreAxisOf(request, i).mutable_edges_to());
  }
  if (options.flow_bins) request.set_flow_bins(true);
  if (options.statistic) request.set_statistic(static_cast<v1::Statistic>(*options.statistic));
  set(options.statistic ? sum(options.statistic_to, bytes.counts) : options.statistic_to,
      bytes.counts, &Request::mutable_statistic_to);
  set(options.means_to, bytes.counts, &Request::mutable_means_to);
  request.set_skip_squares(options.skip_squares && bytes.weighted);
  if (bytes.weighted && !options.skip_squares) {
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

void Exchange::Set(const Array& accumulator, const HistogramContents& contents,
                   const FillOptions& options, v1::HistogramRequest& request) {
  Set(accumulator, *request.mutable_accumulator());
  v1::HistogramContents& message = *request.mutable_contents();
  Set(contents.counts, *message.mutable_counts(), Way::kSlot);
  Set(contents.flow, *message.mutable_flow(), Way::kSlot);
  if (contents.squares) Set(*contents.squares, *message.mutable_squares(), Way::kSlot);
  if (contents.flow_squares)
    Set(*contents.flow_squares, *message.mutable_flow_squares(), Way::kSlot);
  Set(options, request);
}

void Exchange::Set(const Array& accumulator, const HistogramOptions& options,
                   v1::HistogramRequest& request) {
  Set(accumulator, *request.mutable_accumulator());
  const Shape& shape = accumulator.shape();
  HistogramBytes bytes{.counts = accumulator.size() * kCounterBytes,
                       .edges = {((shape.empty() ? 0 : shape.back()) + 1) * kCounterBytes},
                       .weighted = accumulator.type() == ElementType::kF64};
  bytes.edges.resize(std::clamp<size_t>(shape.size(), 1, kMaxAxes));
  Set(options, bytes, request);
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
  for (v1::HistogramAxisResponse& axis : *response.mutable_more_axes()) {
    PRIMD_ASSIGN_OR_RETURN(
        Output edges,
        Take(*axis.mutable_edges(), MoreEdgesPlacement(options, result.more_edges.size())));
    result.more_edges.push_back(std::move(edges));
    result.more_open_ends.push_back(axis.open_end());
  }
  if (options.statistic) {
    PRIMD_ASSIGN_OR_RETURN(result.statistic,
                           Take(*response.mutable_statistic(), Resolved(options.statistic_to)));
    PRIMD_ASSIGN_OR_RETURN(result.means, Take(*response.mutable_means(), options.means_to));
  }
  result.flow_bins = response.flow_bins();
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
