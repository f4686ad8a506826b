// How a tile of the scan gets from global memory to the threads that own it, and back.
//
// Whatever is unusual about a tile is dealt with in shared memory, in loops that stay rolled. The
// unrolled code of the scan itself then sees only whole, forward vectors.
#pragma once

#include <cstdint>
#include <cuda/std/bit>

#include "kernels/core/cuda/bulk_load.cuh"
#include "kernels/core/cuda/warp_copy.cuh"
#include "kernels/core/interval.h"
#include "kernels/scan/cuda/tile.cuh"
#include "kernels/scan/math.h"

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
                               const ScanTable::Row& row, Interval items) {
    const Problem<ScanSpec>& problem = row.problem;
    const ScanSpec& spec = problem.spec;
    const In* input = problem.Get<const In>(row.scanned) + items.begin;
    const auto count = static_cast<uint32_t>(items.size());
    const uint32_t bulk_bytes = load.Start(&stage, input, bulk_loads ? count * sizeof(In) : 0);
    return {.input = input,
            .output = problem.Get<Out>(ScanSpec::kOutput) + items.begin,
            .items = count,
            .bulk_items = static_cast<uint32_t>(bulk_bytes / sizeof(In)),
            .mirror = spec.rule.reverse ? kVectors - 1U : 0,
            .skips_nan = spec.rule.skip_nan,
            .pads = spec.rule.reverse || spec.returns_carry || items.end < spec.count};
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
        const Input vector = Input(staged).ReversedIf(tile.mirror != 0);
        staged = tile.skips_nan ? Input::Of([&](int i) { return WithoutNan(math, vector.Get(i)); })
                                : vector;
      }
    }
    BulkLoad::OrderEarlierStores();
  }

  __device__ static Input Read(const Stage& stage, const Tile& tile, int row) {
    return stage.vectors[VectorAt(tile, row)];
  }

  __device__ static bool IsPlain(const Tile& tile) {
    return tile.items == kTileItems && tile.mirror == 0 && Misalignment(tile.output) == 0;
  }

  __device__ static void StorePlain(const Tile& tile, int row, const Output& scanned) {
    StoreWhole(reinterpret_cast<Output*>(tile.output) + VectorAt(tile, 0) + row * kWarpSize,
               scanned);
  }

  __device__ static void Store(const Tile& tile, int row, const Output& scanned) {
    const Output vector = scanned.ReversedIf(tile.mirror != 0);
    const uint32_t first = VectorAt(tile, row) * kItems;
    if (first + kItems <= tile.items && Misalignment(tile.output) == 0)
      return StoreWhole(tile.output + first, vector);
#pragma unroll
    for (int i = 0; i < kItems; ++i) {
      if (first + i < tile.items) tile.output[first + i] = vector.Get(i);
    }
  }

 private:
  // Where in memory a thread's vector is. In the scan's order, a warp owns a stretch of the tile,
  // and its lanes sit side by side in each row of that.
  __device__ static uint32_t VectorAt(const Tile& tile, int row) {
    const uint32_t first = WarpId() * kRows * kWarpSize + LaneId();
    return (first ^ tile.mirror) + row * (tile.mirror == 0 ? kWarpSize : -kWarpSize);
  }

  __device__ static void StoreWhole(void* to, const Output& vector) {
    __stcs(static_cast<uint4*>(to), cuda::std::bit_cast<uint4>(vector));
  }

  // Loads those of the warp's items that the copy engine left out.
  __device__ static void LoadRest(Stage& stage, const Tile& tile, In padding) {
    constexpr uint32_t kWarpVectors = kVectors / kWarps;
    const uint32_t first =
        (WarpId() * kWarpVectors ^ tile.mirror) / kWarpVectors * kWarpVectors * kItems;
    const uint32_t last = first + kWarpVectors * kItems;
    const uint32_t begin = max(first, tile.bulk_items);
    const uint32_t end = min(last, tile.items);
    In* staged = reinterpret_cast<In*>(&stage);
    if (begin < end) {
      CopySpan<Space::kShared>({reinterpret_cast<const uint8_t*>(tile.input + begin),
                                reinterpret_cast<uint8_t*>(staged + begin),
                                static_cast<uint32_t>((end - begin) * sizeof(In))});
    }
    if (tile.pads) {
#pragma unroll 1
      for (uint32_t i = max(first, end) + LaneId(); i < last; i += kWarpSize) staged[i] = padding;
    }
    __syncwarp();
  }
};

}  // namespace primd::kernels::gpu
