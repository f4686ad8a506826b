// What the kernels of histogram.cu have in common. They are compiled in several files.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "kernels/histogram/cuda/block.cuh"
#include "kernels/histogram/cuda/tallies.cuh"

namespace primd::kernels::gpu {

using HistogramKernelPointer = void (*)(HistogramTable);

// Each takes some of the values of HistogramSpec::Kernel().
HistogramKernelPointer OneColumnKernel(uint32_t kernel);
HistogramKernelPointer PlainColumnsKernel(uint32_t kernel);
HistogramKernelPointer MixedColumnsKernel(uint32_t kernel);
HistogramKernelPointer CountsKernel(uint32_t kernel);
HistogramKernelPointer WeightsKernel(uint32_t kernel);

template <typename Tally, typename Count>
__device__ void WithTally(const HistogramBlock& block, Count count) {
  Tally tally(block);
  count(tally);
  tally.Flush();
}

template <bool kDrops, typename Count>
__device__ void WithCountTally(const HistogramBlock& block, Count count) {
  if (block.cut.counter_bits == 32) {
    WithTally<WordTally<kDrops>>(block, count);
  } else if (!kDrops && block.cut.slices == 1 && !block.cut.spills) {
    WithTally<PackedTally</*kHoldsAll=*/true>>(block, count);
  } else {
    WithTally<PackedTally</*kHoldsAll=*/false>>(block, count);
  }
}

// A source that calls ForEachTile derives from this.
struct ReadsTiles {};

// Calls `body(tile)` with this warp's tiles of the block's share.
template <typename Body>
__device__ __forceinline__ void ForEachTile(const HistogramBlock& block, Body body) {
  ForEachStretch<WarpTile::kItems>(block.problem.spec.selection.raster, block.items,
                                   [&](const Stretch& stretch) {
                                     block.prefetcher.FetchNext(stretch, block.items.end);
                                     body(WarpTile{stretch});
                                   });
}

template <typename Source>
__global__ void __launch_bounds__(SampleTuning::kThreads, 1)
    HistogramKernel(const __grid_constant__ HistogramTable table) {
  extern __shared__ __align__(kVectorBytes) std::byte shared[];
  auto& block = *reinterpret_cast<HistogramBlock*>(shared);
  block.Open<std::is_base_of_v<ReadsTiles, Source>>(table.FindInPlace(blockIdx.x));
  if (block.items.size() != 0) Source::Count(block);
}

}  // namespace primd::kernels::gpu
