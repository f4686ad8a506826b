#include "tests/support/build_axis.h"

#include "kernels/histogram/axis_builder.h"

namespace primd::test {

std::pair<kernels::Axis, std::string> BuildAxis(kernels::ElementType edge_type,
                                                std::span<const std::byte> edges,
                                                kernels::ElementType sample_type) {
  const auto builder = kernels::AxisBuilder::For(
      sample_type, edge_type, edges.size() / SizeOf(edge_type) - 1, /*open_end=*/false);
  builder->Add(edges);
  while (!builder->Continue()) {
  }
  return {builder->axis(), builder->table()};
}

}  // namespace primd::test
