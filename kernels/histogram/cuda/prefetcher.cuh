#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "kernels/filter/cuda/samples.cuh"
#include "kernels/histogram/spec.h"

namespace primd::kernels::gpu {

// A warp reads a tile's columns one after another, and would wait for memory at each. So it first
// has all of its next tile brought as far as the cache.
class Prefetcher {
 public:
  // Called by one thread.
  __device__ void Open(const Problem<HistogramSpec>& problem) {
    const HistogramSpec& spec = problem.spec;
    count_ = 0;
    if (!spec.selection.raster.OneRow()) return;
    const auto add = [&](uint32_t buffer, size_t item_bytes) {
      const auto* first = problem.Get<const std::byte>(buffer);
      for (uint32_t i = 0; i < count_; ++i) {
        if (columns_[i].first == first) return;
      }
      columns_[count_++] = {first, static_cast<uint32_t>(item_bytes)};
    };
    for (uint32_t i = 0; i < spec.grid.axis_count; ++i)
      add(HistogramSpec::kSamples + i,
          spec.selection.raster.channels * SizeOf(spec.grid.axes[i].sample_type));
    if (spec.grid.Weighted()) add(HistogramSpec::kWeights, SizeOf(spec.weight_type));
    for (uint32_t i = 0; i < spec.selection.filter.count; ++i)
      add(HistogramSpec::kFilter + i, SizeOf(spec.selection.filter.conditions[i].type));
  }

  // For a warp that is about to read `stretch`, in a share that has this `end`.
  __device__ void FetchNext(const Stretch& stretch, uint64_t end) const {
    const uint64_t item =
        stretch.item + kSampleWarps * WarpTile::kItems + LaneId() * WarpTile::kCapacity;
    if (item >= end) return;
#pragma unroll 1
    for (uint32_t i = 0; i < count_; ++i)
      PrefetchToL2(columns_[i].first + item * columns_[i].item_bytes);
  }

 private:
  struct Column {
    const std::byte* first;
    uint32_t item_bytes;
  };

  std::array<Column, kMaxAxes + 1 + kMaxFilterConditions> columns_;
  uint32_t count_;
};

}  // namespace primd::kernels::gpu
