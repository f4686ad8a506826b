// How a tile of the scan gets from global memory to the threads that own it, and back.
//
// Whatever is unusual about a tile is dealt with in shared memory, in loops that stay rolled. The
// unrolled code of the scan itself then sees only whole, forward vectors.
#pragma once

#include <cstdint>
#include <cuda/std/bit>

#include "kernels/cuda/bulk_load.cuh"
#include "kernels/cuda/scan_tile.cuh"
#include "kernels/scan_math.h"

namespace primd::kernels::gpu {

template <typename Math>
class TileTransfer : ScanTuning {
  using In = Math::In;
  using Out = Math::Out;

 public:
  static constexpr int kItems = kVectorBytes / sizeof(Out);  // In a vector.
  static constexpr uint32_t kTileItems = kVectors * kItems;
  using Input = Vector<In, kItems>;
  using Output = Vector<Out, kItems>;

  // The tile's input, in memory's order.
  struct Stage {
    Input vectors[kVectors];
  };

  struct Tile {
    const In* input;
    Out* output;
    uint32_t items;       // 0 once the tickets have run out.
    uint32_t bulk_items;  // Those that the copy engine brings.
    uint32_t mirror;      // Turns a vector's number in the scan's order into that in memory's.
    bool skips_nan;
    bool pads;
  };

  // Called by one thread.
  __device__ static Tile Start(Stage& stage, BulkLoad& load, bool bulk_loads,
                               const Problem<ScanSpec>& problem, Interval items) {
    const ScanSpec& spec = problem.spec;
    const In* input = static_cast<const In*>(ScannedItems(problem)) + items.begin;
    const auto count = static_cast<uint32_t>(items.size());
    const uint32_t bulk_bytes = load.Start(&stage, input, bulk_loads ? count * sizeof(In) : 0);
    return {.input = input,
            .output = problem.Get<Out>(ScanSpec::kOutput) + items.begin,
            .items = count,
            .bulk_items = static_cast<uint32_t>(bulk_bytes / sizeof(In)),
            .mirror = spec.rule.reverse ? kVectors - 1U : 0,
            .skips_nan = spec.rule.skip_nan,
            .pads = spec.rule.reverse || spec.returns_carry};
  }

  // Called by each warp once the copy engine is done. Makes the warp's vectors ready to Read.
  __device__ static void Finish(Stage& stage, const Tile& tile, const Math& math) {
    const bool whole = tile.bulk_items == kTileItems;
    const bool rewrites = tile.mirror != 0 || tile.skips_nan;
    if (whole && !rewrites) return;
    if (!whole) LoadRest(stage, tile, NeutralOf(math));
    if (rewrites) {
#pragma unroll 2
      for (int row = 0; row < kRows; ++row) {
        Input& staged = stage.vectors[VectorAt(tile, row)];
        Input vector = InScanOrder(tile, staged);
        if (tile.skips_nan) {
          for (In& item : vector.items) item = WithoutNan(math, item);
        }
        staged = vector;
      }
    }
    BulkLoad::OrderEarlierStores();
  }

  __device__ static Input Read(const Stage& stage, const Tile& tile, int row) {
    return stage.vectors[VectorAt(tile, row)];
  }

  __device__ static void Store(const Tile& tile, int row, const Output& scanned) {
    const Output vector = InScanOrder(tile, scanned);
    const uint32_t first = VectorAt(tile, row) * kItems;
    if (first + kItems <= tile.items && Misalignment(tile.output) == 0) {
      __stcs(reinterpret_cast<uint4*>(tile.output + first), cuda::std::bit_cast<uint4>(vector));
      return;
    }
    for (int i = 0; i < kItems; ++i) {
      if (first + i < tile.items) tile.output[first + i] = vector.items[i];
    }
  }

 private:
  // Where in memory a thread's vector is. In the scan's order, a warp owns a stretch of the tile,
  // and its lanes sit side by side in each row of that.
  __device__ static uint32_t VectorAt(const Tile& tile, int row) {
    const uint32_t first = WarpId() * kRows * kWarpSize + LaneId();
    return (first ^ tile.mirror) + row * (tile.mirror == 0 ? kWarpSize : -kWarpSize);
  }

  // It is its own inverse.
  template <typename T>
  __device__ static Vector<T, kItems> InScanOrder(const Tile& tile, Vector<T, kItems> vector) {
    if (tile.mirror == 0) return vector;
    Vector<T, kItems> reversed;
    for (int i = 0; i < kItems; ++i) reversed.items[i] = vector.items[kItems - 1 - i];
    return reversed;
  }

  // Loads those of the warp's items that the copy engine left out.
  __device__ static void LoadRest(Stage& stage, const Tile& tile, In padding) {
    constexpr uint32_t kWarpVectors = kVectors / kWarps;
    const uint32_t first =
        (WarpId() * kWarpVectors ^ tile.mirror) / kWarpVectors * kWarpVectors * kItems;
    const uint32_t last = first + kWarpVectors * kItems;
    uint32_t begin = max(first, tile.bulk_items);
    const uint32_t end = min(last, tile.items);
    if (begin == first && end == last && Misalignment(tile.input) == 0) {
#pragma unroll
      for (uint32_t i = first / kItems + LaneId(); i < last / kItems; i += kWarpSize) {
        stage.vectors[i] = reinterpret_cast<const Input*>(tile.input)[i];
      }
      begin = end;
    }
    In* staged = reinterpret_cast<In*>(&stage);
#pragma unroll 8
    for (uint32_t i = begin + LaneId(); i < end; i += kWarpSize) staged[i] = tile.input[i];
    if (tile.pads) {
#pragma unroll 1
      for (uint32_t i = max(first, end) + LaneId(); i < last; i += kWarpSize) staged[i] = padding;
    }
    __syncwarp();
  }
};

}  // namespace primd::kernels::gpu
