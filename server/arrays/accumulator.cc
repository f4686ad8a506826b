#include "server/arrays/accumulator.h"
#include "base/rounding.h"

namespace primd::arrays {
namespace {

Shape OuterShape(const Binning& binning) {
  Shape shape;
  if (binning.has_segments) shape.push_back(binning.grid.segments);
  if (binning.has_channels) shape.push_back(binning.grid.channels);
  return shape;
}

// Aligned for any type.
kernels::Interval After(uint64_t end, uint64_t bytes) {
  const uint64_t begin = RoundUp(end, sizeof(uint64_t));
  return {begin, begin + bytes};
}

}  // namespace

kernels::ElementType Binning::CountType() const {
  return grid.Weighted() ? kernels::ElementType::kF64 : kernels::ElementType::kI64;
}

Shape Binning::CountsShape() const {
  Shape shape = OuterShape(*this);
  for (uint32_t axis = 0; axis < grid.axis_count; ++axis) shape.push_back(grid.axes[axis].bins);
  return shape.empty() ? Shape{1} : shape;
}

Shape Binning::FlowShape() const {
  Shape shape = OuterShape(*this);
  if (grid.axis_count != 1 && !grid.flow_bins) shape.push_back(grid.axis_count);
  shape.push_back(grid.flow_bins ? grid.Flows() : uint32_t{kernels::kFlowCount});
  return shape;
}

kernels::Interval Accumulator::TableAt(uint32_t axis) const {
  uint64_t end = binning.grid.CounterBytes();
  for (uint32_t earlier = 0; earlier < axis; ++earlier)
    end = After(end, binning.grid.axes[earlier].TableBytes()).end;
  return After(end, binning.grid.axes[axis].TableBytes());
}

kernels::Interval Accumulator::EdgesAt(uint32_t axis) const {
  kernels::Interval edges = TableAt(binning.grid.axis_count - 1);
  for (uint32_t each = 0; each <= axis; ++each) {
    edges = After(edges.end,
                  (binning.grid.axes[each].bins + uint64_t{1}) * SizeOf(binning.edge_types[each]));
  }
  return edges;
}

}  // namespace primd::arrays
