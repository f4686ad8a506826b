#pragma once

#include <cstdint>
#include <optional>

#include "kernels/histogram/grid.h"
#include "server/ops/histogram/counting.h"

namespace primd::plan {

// Counts several histograms of the same items as the parts of one grid. So each column is read
// from memory once, and each distinct term of their filters is tested once.
class LinkedPass {
 public:
  // Takes one more, if that fits and has a column in common with another. It must be a plain count
  // of resident columns, whose numbers of bins are known, and must outlive this.
  bool Take(const Counting& counting, const kernels::Grid& grid);
  // Each that was taken must then give its built axes, in order.
  void SetAxes(const kernels::Grid& grid, const Counting::Tables& tables);

  const kernels::Grid& grid() const { return grid_; }
  Buffer CountersOf(uint32_t part, Buffer all) const;
  Procedure Count(Context& context, Buffer counters);

 private:
  kernels::Grid grid_{.axis_count = 0};
  Counting::Tables tables_;
  uint32_t built_axes_ = 0;
  Samples samples_;
  Conditions conditions_;
  std::optional<Counting> counting_;
};

}  // namespace primd::plan
