#include "server/ops/histogram/binned.h"

#include <algorithm>
#include <utility>

#include "base/check.h"
#include "base/status_macros.h"
#include "server/errors/error.h"

namespace primd::plan {

using errors::Error;
using errors::Reason;

Binned::Binned(Samples samples, BinsOfAxes bins, bool fingerprinted, kernels::Keeps keeps,
               bool flow_bins)
    : counting_(std::move(samples)) {
  PRIMD_CHECK(bins.size() == counting_.axis_count());
  for (const Operand* operand : counting_.Operands()) Uses(*operand);
  if (counting_.offsets() != nullptr) UsesSnapshotOf(*counting_.offsets());
  for (uint32_t index = 0; index < bins.size(); ++index) {
    const Axis& axis =
        axes_.emplace_back(FieldsOfAxis(index).bins.c_str(), std::move(bins[index]),
                           counting_.samples(index), counting_.selection(), fingerprinted);
    if (axis.edges() != nullptr) UsesSnapshotOf(*axis.edges());
    if (axis.range_of() != nullptr) Uses(*axis.range_of());
  }
  binning_.grid.axis_count = counting_.axis_count();
  binning_.grid.keeps = keeps;
  binning_.grid.flow_bins = flow_bins && bins.size() > 1;
  binning_.has_segments = counting_.has_segments();
  binning_.has_channels = counting_.selection().has_channels();
}

absl::Status Binned::Check(const Limits& limits) {
  max_bins_ = limits.max_bins;
  if (counting_.first_segment()) {
    return Error(Reason::kInvalidValue,
                 "segments.first is given; it is only for a fill of an accumulator");
  }
  PRIMD_RETURN_IF_ERROR(counting_.Check());
  for (Axis& axis : axes_) PRIMD_RETURN_IF_ERROR(axis.Check(limits));
  PRIMD_RETURN_IF_ERROR(CheckResultsApart());
  return Describe();
}

absl::Status Binned::Describe() {
  kernels::Grid& grid = binning_.grid;
  const uint64_t segments = counting_.SegmentCount().value_or(1);
  grid.segments = static_cast<uint32_t>(segments);
  grid.channels = counting_.selection().channels();
  sized_ = counting_.SegmentCount().has_value();

  // What is empty counts as one, so that no part of the grid can be larger than the limit.
  uint64_t bins = SaturatingProduct(std::max<uint64_t>(segments, 1), grid.channels);
  uint64_t slots = bins;
  for (uint32_t index = 0; const Axis& axis : axes_) {
    sized_ &= axis.count().has_value();
    grid.axes[index].bins = axis.count().value_or(0);
    bins = SaturatingProduct(bins, std::max(grid.axes[index].bins, 1U));
    slots = SaturatingProduct(slots, grid.axes[index].Slots());
    binning_.open_ends[index] = axis.open_end();
    binning_.edge_types[index++] = axis.edge_type();
  }
  if (bins > max_bins_) {
    return Error(Reason::kLimitExceeded, "the histogram has ", bins,
                 " bins over all axes, segments and channels; max_bins is ", max_bins_,
                 ", and a retry will not help");
  }
  if (slots > kernels::kMaxSlots) {
    return Error(Reason::kLimitExceeded,
                 "with three more along each axis for its flow, the histogram has ", slots,
                 " bins; it may have ", kernels::kMaxSlots, ", and a retry will not help");
  }
  return DescribeResults();
}

uint64_t Binned::WorkingBytes() const {
  uint64_t bytes = 0;
  for (const Axis& axis : axes_) bytes += axis.WorkingBytes();
  return bytes;
}

absl::StatusOr<bool> Binned::Prepare() {
  counting_.Prepare();
  for (Axis& axis : axes_) {
    PRIMD_ASSIGN_OR_RETURN(const bool prepared, axis.Prepare());
    if (!prepared) return false;
  }
  return true;
}

Procedure Binned::BuildAxes(Context& context) {
  PRIMD_CO_RETURN_IF_ERROR(co_await counting_.CheckOnDevice(context));
  for (Axis& axis : axes_) PRIMD_CO_RETURN_IF_ERROR(co_await axis.Look(context));
  if (!sized_) {
    PRIMD_CO_RETURN_IF_ERROR(Describe());
    PRIMD_CO_RETURN_IF_ERROR(context.Settle(*this));
  }
  for (uint32_t index = 0; Axis& axis : axes_) {
    PRIMD_CO_RETURN_IF_ERROR(co_await axis.Build(context));
    binning_.grid.axes[index++] = axis.axis();
  }
  co_return absl::OkStatus();
}

Procedure Binned::PlaceTables(Context& context, bool in_pieces) {
  for (Axis& axis : axes_) PRIMD_CO_RETURN_IF_ERROR(co_await axis.PlaceTable(context, in_pieces));
  co_return absl::OkStatus();
}

Counting::Tables Binned::tables() const {
  Counting::Tables tables;
  std::ranges::transform(axes_, tables.begin(), &Axis::table);
  return tables;
}

Procedure Binned::PublishEdges(Context& context, HistogramResults& results) const {
  for (uint32_t index = 0; const Axis& axis : axes_) {
    Result& edges = results.edges(index++);
    if (!edges.wanted()) continue;
    PRIMD_CO_RETURN_IF_ERROR(context.Allocate(edges));
    PRIMD_CO_RETURN_IF_ERROR(co_await axis.WriteEdges(context, edges.value->buffer));
    PRIMD_CO_RETURN_IF_ERROR(co_await context.Deliver(edges));
  }
  co_return absl::OkStatus();
}

}  // namespace primd::plan
