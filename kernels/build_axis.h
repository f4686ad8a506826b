#pragma once

#include <cstdint>
#include <string>

#include "kernels/axis.h"
#include "kernels/edges.h"

namespace primd::kernels {

inline constexpr uint32_t kMaxBins = 1 << 26;

struct BuiltAxis {
  Axis axis;
  std::string table;
};

// The edges may repeat and be infinite, but may neither decrease nor be NaN. The last bin takes
// samples that equal its upper edge, unless it has an `open_end`.
BuiltAxis BuildAxis(const Edges& edges, ElementType sample_type, bool open_end);

// The most that the table of so many bins can take.
uint64_t MostTableBytes(uint32_t bins, ElementType sample_type);

}  // namespace primd::kernels
