#include "server/ops/histogram/linked.h"

#include <algorithm>
#include <utility>

namespace primd::plan {

bool LinkedPass::Take(const Counting& counting, const kernels::Grid& grid) {
  const auto is_read = [this](const Operand* column) {
    const auto is_it = [&](const Value* value) { return value->IsSameAs(*column->value); };
    return std::ranges::any_of(conditions_.columns(), is_it) ||
           std::ranges::any_of(samples_.axes, is_it,
                               [](const Operand& axis) { return axis.value.get(); });
  };
  const bool is_first = grid_.linked_count == 0;
  const uint64_t slots = uint64_t{grid.Slots()} + (is_first ? 0 : grid_.SlotsPerSegment());
  if (grid_.axis_count + grid.axis_count > kMaxAxes ||
      slots > kernels::HistogramTuning::kMostLinkedSlots ||
      (!is_first && std::ranges::none_of(counting.Operands(), is_read)))
    return false;
  const std::optional<uint32_t> terms = conditions_.Add(counting.selection().conditions().terms());
  if (!terms) return false;

  const auto first_axis = static_cast<uint8_t>(grid_.axis_count);
  for (uint32_t axis = 0; axis < grid.axis_count; ++axis) {
    samples_.axes.push_back(counting.samples(axis));
    grid_.axes[grid_.axis_count++] = grid.axes[axis];
  }
  grid_.linked[grid_.linked_count++] = {first_axis, static_cast<uint8_t>(grid_.axis_count),
                                        *terms | kernels::kPastEndMark};
  return true;
}

void LinkedPass::SetAxes(const kernels::Grid& grid, const Counting::Tables& tables) {
  for (uint32_t axis = 0; axis < grid.axis_count; ++axis) {
    tables_[built_axes_] = tables[axis];
    grid_.axes[built_axes_++] = grid.axes[axis];
  }
}

Buffer LinkedPass::CountersOf(uint32_t part, Buffer all) const {
  const auto bytes = [this](uint32_t i) {
    return (grid_.Bins(i) + grid_.Flows(i)) * sizeof(uint64_t);
  };
  uint64_t at = 0;
  for (uint32_t earlier = 0; earlier < part; ++earlier) at += bytes(earlier);
  return all.Sub(at, bytes(part));
}

Procedure LinkedPass::Count(Context& context, Buffer counters) {
  Counting& counting = counting_.emplace(std::move(samples_));
  PRIMD_CO_RETURN_IF_ERROR(counting.Check());
  counting.Prepare(conditions_);
  co_return co_await counting.Count(context, {grid_, tables_, counters});
}

}  // namespace primd::plan
