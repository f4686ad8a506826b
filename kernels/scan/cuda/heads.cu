// Turns rows, offsets or keys into a bit for each item, ahead of the scan.
//
// Method. A warp takes a tile, sets its bits in shared memory, and writes them out whole. It finds
// the tile's first offset by a search, and leaps over long runs of equal offsets by another. So its
// work is bounded by the tile's items, however many empty segments lie among them.
//
// If a problem checks its offsets, a second warp for each tile checks a share of them meanwhile.

#include "kernels/scan/cuda/heads.cuh"

#include <cstdint>

#include "kernels/core/cuda/early_launch.cuh"
#include "kernels/core/cuda/warp_search.cuh"
#include "kernels/core/interval.h"
#include "kernels/scan/heads.h"
#include "kernels/scan/tuning.h"

namespace primd::kernels::gpu {
namespace {

using Tuning = HeadsTuning;

constexpr int kWarps = Tuning::kThreads / kWarpSize;
constexpr int kWordBits = 32;

class TileHeads {
 public:
  __device__ TileHeads(const Problem<ScanSpec>& problem, Interval items, uint32_t tile_items,
                       uint32_t* words)
      : problem_(problem),
        cuts_(problem.spec.cuts),
        items_(items),
        wanted_(CutsFor(problem.spec, items)),
        vector_items_(tile_items / ScanTuning::kVectors),
        mirror_(problem.spec.rule.reverse ? tile_items - 1 : 0),
        words_(words) {}

  __device__ void Mark() const {
    if (cuts_.kind == ScanCuts::kRows) return MarkRows();
    if (cuts_.kind == ScanCuts::kKeys)
      return Visit(cuts_.type, [&]<typename T>(T) { MarkKeys<T>(); });
    VisitIndexBits(problem_.buffers[ScanSpec::kCuts], cuts_.type,
                   [&](const auto* offsets) { MarkOffsets(offsets); });
  }

 private:
  // `item` counts from the tile's first.
  __device__ void Set(uint32_t item) const {
    const uint32_t bit = HeadBit(item ^ mirror_, vector_items_);
    atomicOr(words_ + bit / kWordBits, 1U << bit % kWordBits);
  }

  __device__ void MarkRows() const {
    for (uint64_t row = CeilDiv(wanted_.begin, cuts_.count) + LaneId();
         row * cuts_.count < wanted_.end; row += kWarpSize) {
      Set(row * cuts_.count - wanted_.begin);
    }
  }

  template <typename Key>
  __device__ void MarkKeys() const {
    const KeyedHeads<Key> is_head(problem_);
    const auto count = static_cast<uint32_t>(items_.size());
    for (uint32_t first = LaneId(); first < count; first += Tuning::kLoadsInFlight * kWarpSize) {
      bool heads[Tuning::kLoadsInFlight];
#pragma unroll
      for (int i = 0; i < Tuning::kLoadsInFlight; ++i) {
        const uint32_t item = first + i * kWarpSize;
        heads[i] = is_head(items_.begin + min(item, count - 1)) && item < count;
      }
#pragma unroll
      for (int i = 0; i < Tuning::kLoadsInFlight; ++i) {
        if (heads[i]) Set(first + i * kWarpSize);
      }
    }
  }

  template <typename Offset>
  __device__ void MarkOffsets(const Offset* offsets) const {
    const auto first_from = [&](uint64_t cut) {
      return WarpCountBelow(
          cuts_.count, [=](uint64_t i) { return offsets[i]; }, cut, Tuning::kSearchSlack);
    };
    for (uint64_t at = first_from(wanted_.begin); at < cuts_.count;) {
      Offset cuts[Tuning::kLoadsInFlight];
#pragma unroll
      for (int i = 0; i < Tuning::kLoadsInFlight; ++i) {
        cuts[i] = offsets[min(at + i * kWarpSize + LaneId(), cuts_.count - 1)];
      }
#pragma unroll
      for (const uint64_t cut : cuts) {
        if (cut - wanted_.begin < wanted_.size()) Set(cut - wanted_.begin);
      }
      const uint64_t least = __shfl_sync(kAllLanes, uint64_t{cuts[0]}, 0);
      const uint64_t most =
          __shfl_sync(kAllLanes, uint64_t{cuts[Tuning::kLoadsInFlight - 1]}, kWarpSize - 1);
      if (most >= wanted_.end) return;
      at += Tuning::kLoadsInFlight * kWarpSize;
      if (least == most) at = max(at, first_from(most + 1));
    }
  }

  const Problem<ScanSpec>& problem_;
  const ScanCuts cuts_;
  const Interval items_;
  const Interval wanted_;
  const uint32_t vector_items_;
  const uint32_t mirror_;
  uint32_t* const words_;
};

__device__ void CheckOffsets(const Problem<ScanSpec>& problem, uint64_t share, uint64_t shares) {
  const OffsetCheckSpec check = problem.spec.OffsetCheck();
  const Interval own = PartOf(check.count, share, shares);
  const auto verdict_of = [&]<typename Offset>(const Offset* offsets) {
    uint64_t verdict = 0;
#pragma unroll Tuning::kLoadsInFlight / 2
    for (uint64_t i = own.begin + LaneId(); i < own.end; i += kWarpSize) {
      const bool holds = check.Holds(i, WithSign(offsets[i == 0 ? 0 : i - 1], check.type),
                                     WithSign(offsets[i], check.type));
      verdict = max(verdict, holds ? 0 : check.count - i);
    }
    return verdict;
  };
  const uint64_t verdict = VisitIndexBits(problem.buffers[ScanSpec::kCuts], check.type, verdict_of);
  if (verdict != 0) atomicMax(problem.Get<Atomic64>(ScanSpec::kVerdict), verdict);
}

// The second half of the grid, if there is one, has the warps that check.
__global__ void __launch_bounds__(Tuning::kThreads)
    HeadsKernel(const __grid_constant__ ScanTable table, ScanState state, uint32_t tile_items) {
  extern __shared__ uint4 all_bits[];
  AdmitNextKernel();
  AwaitEarlierKernels();
  const uint64_t half = CeilDiv(table.units(), kWarps);
  const bool checks = blockIdx.x >= half;
  const uint64_t tile = (blockIdx.x - (checks ? half : 0)) * kWarps + WarpId();
  if (tile >= table.units()) return;
  const ScanTable::Row& row = table.FindInPlace(tile);
  if (checks) {
    if (row.problem.spec.checks_offsets)
      CheckOffsets(row.problem, tile - row.first_unit, row.units);
    return;
  }
  if (tile == 0 && LaneId() == 0) *state.tickets = 0;
  if (LaneId() < state.total_words) state.totals[tile * state.total_words + LaneId()] = 0;

  const uint32_t vectors = tile_items / (8 * kVectorBytes);
  uint4* bits = all_bits + WarpId() * vectors;
  for (uint32_t i = LaneId(); i < vectors; i += kWarpSize) bits[i] = {};
  __syncwarp();
  const Interval items = ItemsOfTile(row, tile - row.first_unit, tile_items);
  TileHeads(row.problem, items, tile_items, reinterpret_cast<uint32_t*>(bits)).Mark();
  __syncwarp();
  for (uint32_t i = LaneId(); i < vectors; i += kWarpSize) {
    reinterpret_cast<uint4*>(state.heads)[tile * vectors + i] = bits[i];
  }
}

}  // namespace

cudaError_t LoadHeadsKernel() {
  return LoadKernel(HeadsKernel, kWarps * ScanTuning::kVectors * kVectorBytes / 8);
}

cudaError_t LaunchHeadsKernel(const ScanTable& table, const ScanState& state, uint32_t tile_items,
                              bool checks, const Workspace& workspace) {
  const LaunchSize grid{CeilDiv(table.units(), kWarps) * (checks ? 2 : 1), Tuning::kThreads,
                        kWarps * tile_items / 8};
  return LaunchEarly(HeadsKernel, grid, workspace, table, state, tile_items);
}

}  // namespace primd::kernels::gpu
