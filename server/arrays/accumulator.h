#pragma once

#include <array>
#include <cstdint>
#include <utility>

#include "kernels/core/element_type.h"
#include "kernels/core/interval.h"
#include "kernels/histogram/grid.h"
#include "server/arrays/fill_ledger.h"
#include "server/arrays/shape.h"

namespace primd::arrays {

// All that a histogram is, apart from what it has counted.
struct Binning {
  kernels::Grid grid{};
  // Whether results have an axis for these, be it of length 1.
  bool has_segments = false;
  bool has_channels = false;
  std::array<kernels::ElementType, kMaxAxes> edge_types{};
  std::array<bool, kMaxAxes> open_ends{};

  kernels::ElementType CountType() const;
  Shape CountsShape() const;
  Shape FlowShape() const;
};

// What makes an array a resident histogram. Its memory holds the grid's counters, of which the
// counts are the array's elements, then each axis's table, then their edges.
struct Accumulator {
  Accumulator(const Binning& bins, uint64_t edges_fingerprint, FillLedger::Room room)
      : binning(bins), fingerprint(edges_fingerprint), ledger(std::move(room)) {}

  // In bytes.
  kernels::Interval TableAt(uint32_t axis) const;
  kernels::Interval EdgesAt(uint32_t axis) const;
  uint64_t Bytes() const { return EdgesAt(binning.grid.axis_count - 1).end; }

  const Binning binning;
  const uint64_t fingerprint;  // Of the edges.
  FillLedger ledger;
};

}  // namespace primd::arrays
