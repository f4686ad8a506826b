#pragma once

#include <string>
#include <utility>

#include "kernels/axis.h"
#include "kernels/edges.h"

namespace primd::test {

// An axis with a closed last bin, and its table.
std::pair<kernels::Axis, std::string> BuildAxis(const kernels::Edges& edges,
                                                kernels::ElementType sample_type);

}  // namespace primd::test
