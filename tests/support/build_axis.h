#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "kernels/histogram/axis.h"

namespace primd::test {

// An axis and its table, for tests that run kernels without a plan. Its last bin is closed.
std::pair<kernels::Axis, std::string> BuildAxis(kernels::ElementType edge_type,
                                                std::span<const std::byte> edges,
                                                kernels::ElementType sample_type);

template <typename Edge>
auto BuildAxis(const std::vector<Edge>& edges, kernels::ElementType sample_type) {
  return BuildAxis(kernels::TypeOf<Edge>(), std::as_bytes(std::span(edges)), sample_type);
}

}  // namespace primd::test
