#include "server/ops/histogram/histogram.h"

#include <algorithm>
#include <memory>
#include <span>
#include <utility>

#include "absl/hash/hash.h"
#include "base/status_macros.h"
#include "server/errors/error.h"
#include "server/plan/context.h"

namespace primd::plan {

using errors::Error;
using errors::Reason;

Histogram::Histogram(Arguments arguments)
    : counting_(std::move(arguments.samples)),
      results_(std::move(arguments.to), counting_.axis_count(), counting_.weighted()) {
  for (const Operand* column : counting_.Columns()) Uses(*column);
  if (counting_.offsets() != nullptr) UsesSnapshotOf(*counting_.offsets());
  for (uint32_t index = 0; index < counting_.axis_count(); ++index) {
    const Axis& axis = axes_.emplace_back(
        kAxisFields[index].bins, std::move(index == 0 ? arguments.bins : arguments.y_bins),
        counting_.samples(index), counting_.selection(), arguments.new_accumulator.has_value());
    if (axis.edges() != nullptr) UsesSnapshotOf(*axis.edges());
    if (axis.range_of() != nullptr) Uses(*axis.range_of());
  }
  if (arguments.new_accumulator) {
    Makes(accumulator_.emplace("accumulator", *arguments.new_accumulator));
  } else {
    for (Result* result : results_.All()) Makes(*result);
  }
}

absl::Status Histogram::Check(const Limits& limits) {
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

absl::Status Histogram::Describe() {
  const uint64_t segments = counting_.SegmentCount().value_or(1);
  const uint32_t channels = counting_.selection().channels();
  binning_ = {.grid = {.axis_count = counting_.axis_count(),
                       .segments = static_cast<uint32_t>(segments),
                       .channels = channels,
                       .weighted = counting_.weighted()},
              .has_segments = counting_.has_segments(),
              .has_channels = counting_.selection().has_channels()};
  sized_ = counting_.SegmentCount().has_value();

  // What is empty counts as one, so that no part of the grid can be larger than the limit.
  uint64_t bins = SaturatingProduct(std::max<uint64_t>(segments, 1), channels);
  for (uint32_t index = 0; const Axis& axis : axes_) {
    sized_ &= axis.count().has_value();
    bins = SaturatingProduct(bins, std::max(axis.count().value_or(0), 1U));
    binning_.grid.axes[index].bins = axis.count().value_or(0);
    binning_.open_ends[index] = axis.open_end();
    binning_.edge_types[index++] = axis.edge_type();
  }
  if (bins > max_bins_) {
    return Error(Reason::kLimitExceeded, "the histogram has ", bins,
                 " bins over all axes, segments and channels; max_bins is ", max_bins_,
                 ", and a retry will not help");
  }
  if (!accumulator_) return results_.Describe(binning_, sized_);
  return accumulator_->Describe(binning_.CountType(),
                                sized_ ? std::optional(binning_.CountsShape()) : std::nullopt);
}

uint64_t Histogram::WorkingBytes() const {
  uint64_t bytes = !accumulator_ && results_.CanCountOnHost() ? binning_.grid.CounterBytes() : 0;
  for (const Axis& axis : axes_) bytes += axis.WorkingBytes();
  return bytes;
}

absl::StatusOr<bool> Histogram::Prepare() {
  for (Axis& axis : axes_) {
    PRIMD_ASSIGN_OR_RETURN(const bool prepared, axis.Prepare());
    if (!prepared) return false;
  }
  return true;
}

Procedure Histogram::BuildAxes(Context& context) {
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

Procedure Histogram::CountIntoAccumulator(Context& context, Result& result) {
  if (binning_.grid.Bins() == 0) {
    co_return Error(Reason::kInvalidValue,
                    "the accumulator would have no bins; give integers a range or a min_count");
  }
  uint64_t fingerprint = 0;
  for (const Axis& axis : axes_)
    fingerprint = absl::HashOf(fingerprint, axis.edge_type(), axis.fingerprint());
  PRIMD_CO_RETURN_IF_ERROR(context.AllocateAccumulator(result, binning_, fingerprint));
  const Value& made = *result.value;
  const arrays::Accumulator& accumulator = *made.array->accumulator;

  Counting::Tables tables;
  uint32_t index = 0;
  for (Axis& axis : axes_) {
    tables[index] = made.buffer.Sub(accumulator.TableAt(index));
    PRIMD_CO_RETURN_IF_ERROR(co_await axis.WriteTable(context, tables[index]));
    PRIMD_CO_RETURN_IF_ERROR(
        co_await axis.WriteEdges(context, made.buffer.Sub(accumulator.EdgesAt(index))));
    ++index;
  }
  const Buffer counters = made.buffer.Sub(0, binning_.grid.CounterBytes());
  PRIMD_CO_RETURN_IF_ERROR(co_await context.Zero(counters));
  co_return co_await counting_.Count(context, binning_.grid, tables, counters);
}

// Counters on the host travel with each piece, which is quickest if there is one or they are small.
// Else they stay on the device, if that has room.
Procedure Histogram::CountIntoResults(Context& context) {
  PRIMD_CO_RETURN_IF_ERROR(context.Reserve(*this));
  const bool in_pieces = counting_.TakesPieces(context, binning_.grid);
  counters_ = {ElementType::kU8, Shape{binning_.grid.CounterBytes()}};
  if (!in_pieces || counters_.bytes() <= kMostCarriedBytes ||
      !context.AllocateOnDevice(counters_).ok()) {
    if (results_.CanCountOnHost()) {
      host_counters_.resize(counters_.bytes() / sizeof(uint64_t));
      counters_.buffer = Buffer::OnHost(std::span(host_counters_));
    } else {
      PRIMD_CO_RETURN_IF_ERROR(context.AllocateOnDevice(counters_));
    }
  }
  const Buffer counters = counters_.buffer;
  PRIMD_CO_RETURN_IF_ERROR(co_await context.Zero(counters));

  for (Axis& axis : axes_) PRIMD_CO_RETURN_IF_ERROR(co_await axis.PlaceTable(context, in_pieces));
  const Counting::Tables tables = {axes_.front().table(), axes_.back().table()};
  PRIMD_CO_RETURN_IF_ERROR(co_await counting_.Count(context, binning_.grid, tables, counters));

  uint32_t index = 0;
  for (Axis& axis : axes_) {
    Result& edges = results_.edges(index++);
    if (!edges.wanted()) continue;
    PRIMD_CO_RETURN_IF_ERROR(context.Allocate(edges));
    PRIMD_CO_RETURN_IF_ERROR(co_await axis.WriteEdges(context, edges.value->buffer));
    PRIMD_CO_RETURN_IF_ERROR(co_await context.Deliver(edges));
  }
  co_return co_await results_.Publish(context, counters);
}

Procedure Histogram::Run(Context& context) {
  PRIMD_CO_RETURN_IF_ERROR(co_await counting_.CheckOnDevice(context));
  PRIMD_CO_RETURN_IF_ERROR(co_await BuildAxes(context));
  if (accumulator_) co_return co_await CountIntoAccumulator(context, *accumulator_);
  co_return co_await CountIntoResults(context);
}

}  // namespace primd::plan
