// How a scan is cut into tiles, and how a block shares out a tile.
//
// Tiles are cut from a problem's first item on, and are numbered in the scan's order. So the short
// one is a forward scan's last, and a reverse scan's first. Positions within a tile are in the
// scan's order too.
//
// Narrow integers are slow to store one by one, and their results do not depend on the cuts. So
// their first tile is short too, if that aligns the output of the others.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cuda/std/bit>
#include <type_traits>

#include "kernels/core/cuda/batch_table.cuh"
#include "kernels/core/cuda/packed_vector.cuh"
#include "kernels/core/interval.h"
#include "kernels/scan/spec.h"
#include "kernels/scan/tuning.h"

namespace primd::kernels::gpu {

// What the host works out for a problem, to keep it off the path of each tile.
struct ScanCut : Units {
  AnyCarry seed;   // A packed Value.
  AnyCarry start;  // A packed Carry.
  ScanSpec::Buffer scanned;
  uint32_t lead;  // The items that the first tile lacks.
};
using ScanTable = BatchTable<ScanSpec, ScanCut>;

constexpr uint32_t VectorItems(const ScanSpec& spec) {
  return kVectorBytes / SizeOf(spec.rule.output_type);
}

constexpr uint32_t TileItems(const ScanSpec& spec) {
  return ScanTuning::kVectors * VectorItems(spec);
}

constexpr Interval ItemsOfTile(const ScanTable::Row& row, uint64_t index, uint32_t tile_items) {
  const ScanSpec& spec = row.problem.spec;
  const uint64_t first = (spec.rule.reverse ? row.units - 1 - index : index) * tile_items;
  return {first == 0 ? 0 : first - row.lead, std::min(spec.count, first + tile_items - row.lead)};
}

// A tile's heads take a bit for each position, laid out so that a thread's own are one load.
constexpr uint32_t HeadBit(uint32_t position, uint32_t vector_items) {
  // In device code, nvcc silently turns std::countr_zero into a constant.
  const int shift = cuda::std::countr_zero(vector_items);
  const uint32_t vector = position >> shift;
  const uint32_t row = vector / kWarpSize % ScanTuning::kRows;
  const uint32_t thread = vector / kWarpSize / ScanTuning::kRows * kWarpSize + vector % kWarpSize;
  return (thread * ScanTuning::kRows + row) << shift | (position & (vector_items - 1));
}

template <int kItems>
class ThreadHeads {
 public:
  __device__ uint32_t InRow(int row) const {
    return words_.Get(row * kItems / kWordBits) >> (row * kItems % kWordBits) &
           ((1U << kItems) - 1);
  }

 private:
  static constexpr int kBits = ScanTuning::kRows * kItems;
  static constexpr int kWordBits = std::min(kBits, 32);
  Vector<std::conditional_t<kWordBits == 32, uint32_t, uint16_t>, kBits / kWordBits> words_{};
};

// What a launch keeps in its scratch memory.
struct ScanState {
  uint32_t* tickets;
  uint64_t* totals;      // A PublishedTotal for each tile. Both start as zeros.
  uint32_t total_words;  // Of each.
  uint32_t* heads;       // For each tile, if there are cuts.
};

}  // namespace primd::kernels::gpu
