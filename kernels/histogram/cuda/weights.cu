// The kernels that take tiles of any columns, with a weight for each item.

#include <cstdint>

#include "kernels/histogram/cuda/fold_tally.cuh"
#include "kernels/histogram/cuda/kernels.cuh"
#include "kernels/histogram/cuda/weight_tally.cuh"
#include "kernels/histogram/tile_stages.h"

namespace primd::kernels::gpu {
namespace {

// Calls `add(tally, tile, slots)`.
template <typename Tally, typename Add>
__device__ __forceinline__ void AddTiles(const HistogramBlock& block, Add add) {
  WithTally<Tally>(block, [&](Tally& tally) {
    ForEachTile(block, [&](const WarpTile& tile) {
      for (uint32_t channel = 0; channel < block.problem.spec.grid.channels; ++channel)
        add(tally, tile, FindSlots(block.problem, tile, block.segments, channel));
    });
  });
}

template <typename Real>
struct Sums : ReadsTiles {
  __device__ static void Count(const HistogramBlock& block) {
    const auto counter_of = [&](uint32_t slot) { return block.CounterOf(slot); };
    AddTiles<WeightTally<Real>>(block, [&](auto& tally, const WarpTile& tile, const auto& slots) {
      tally.Add(slots, ReadWeights<Real>(block.problem, tile, slots, counter_of));
    });
  }
};

struct Folds : ReadsTiles {
  __device__ static void Count(const HistogramBlock& block) {
    AddTiles<FoldTally>(block, [&](FoldTally& tally, const WarpTile& tile, const auto& slots) {
      const auto words = ReadWords(block.problem, tile);
      ForEachItem(tile, [&](uint32_t i) { tally.Add(slots[i], words[i]); });
    });
  }
};

}  // namespace

HistogramKernelPointer WeightsKernel(uint32_t kernel) {
  if (kernel == HistogramSpec::kFolds) return HistogramKernel<Folds>;
  return kernel == HistogramSpec::kFloatWeights ? HistogramKernel<Sums<float>>
                                                : HistogramKernel<Sums<double>>;
}

}  // namespace primd::kernels::gpu
