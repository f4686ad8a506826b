// The kernels that count tiles of any columns.

#include <cstdint>

#include "kernels/histogram/cuda/kernels.cuh"
#include "kernels/histogram/tile_stages.h"

namespace primd::kernels::gpu {
namespace {

PRIMD_ON_DEVICE void AddSlots(const WarpTile& tile, const TileOf<WarpTile, uint32_t>& slots,
                              auto& tally) {
  ForEachGroup(tile, slots, [&](uint32_t, const auto& group) { tally.Add(group); });
}

struct AnyColumns : ReadsTiles {
  __device__ static void Count(const HistogramBlock& block) {
    WithCountTally</*kDrops=*/true>(block, [&](auto& tally) {
      ForEachTile(block, [&](const WarpTile& tile) {
        for (uint32_t channel = 0; channel < block.problem.spec.grid.channels; ++channel)
          AddSlots(tile, FindSlots(block.problem, tile, block.segments, channel), tally);
      });
    });
  }
};

struct Linked : ReadsTiles {
  __device__ static void Count(const HistogramBlock& block) {
    const uint32_t all_slots = block.problem.spec.grid.SlotsPerSegment();
    WithCountTally</*kDrops=*/true>(block, [&](auto& tally) {
      ForEachTile(block, [&](const WarpTile& tile) {
        ForEachLinked(block.problem, tile, all_slots,
                      [&](const auto& slots) { AddSlots(tile, slots, tally); });
      });
    });
  }
};

struct Digits : ReadsTiles {
  __device__ static void Count(const HistogramBlock& block) {
    WithCountTally</*kDrops=*/true>(block, [&](auto& tally) {
      ForEachTile(block, [&](const WarpTile& tile) {
        AddSlots(tile, FindDigits(block.problem, tile, block.segments), tally);
      });
    });
  }
};

}  // namespace

HistogramKernelPointer CountsKernel(uint32_t kernel) {
  if (kernel == HistogramSpec::kLinked) return HistogramKernel<Linked>;
  return kernel == HistogramSpec::kDigits ? HistogramKernel<Digits> : HistogramKernel<AnyColumns>;
}

}  // namespace primd::kernels::gpu
