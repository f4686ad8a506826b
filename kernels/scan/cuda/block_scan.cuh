// A single-pass scan of a batch, by persistent blocks.
//
// Method. Problems are cut into tiles, and blocks take tiles by ticket, two ahead, so that loads
// are always in flight. A block publishes the total of its next tile before it asks for the prefix
// of its current one. By then the totals that it needs have had a whole round to arrive. Segments
// are a bit for each item, so a tile costs the same however they fall.
//
// Progress. A block waits only for totals of tiles before its current one, and works through its
// tickets in order. Take the first tile whose total is unpublished. If anyone waits for it, a later
// ticket is out, so a running block holds this one. That block's current tile is an earlier one,
// for which everything is published. So it advances, however few of the grid's blocks the GPU has
// room for beside other lanes' kernels.
//
// Isolation. The end of a short tile holds stale bytes. They are overwritten if the scan would
// reach them before an item or a carry, and otherwise they reach no output.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cuda/std/array>
#include <cuda/warp>

#include "kernels/core/cuda/early_launch.cuh"
#include "kernels/core/interval.h"
#include "kernels/scan/cuda/tile.cuh"
#include "kernels/scan/cuda/tile_prefix.cuh"
#include "kernels/scan/cuda/tile_transfer.cuh"
#include "kernels/scan/cuda/vector_scan.cuh"
#include "kernels/scan/math.h"

namespace primd::kernels::gpu {

template <typename Math, bool kSegmented>
class BlockScan : ScanTuning {
  using Value = Math::Value;
  using Carry = Math::Carry;
  using Op = Math::Op;
  using Transfer = TileTransfer<Math>;
  using Prefix = TilePrefix<Value, Carry, Op, kWarps, kSegmented>;
  using Vectors = VectorScan<Math, kSegmented>;
  using Heads = ThreadHeads<Transfer::kItems>;

  struct Tile : Transfer::Tile {
    PublishedTotal<Value>* totals;  // Of its problem.
    AnyCarry* carry_out;            // Set in the last tile of a problem that returns one.
    Carry carry_in;
    Value seed;
    uint32_t ticket;
    uint32_t index;  // Within its problem.
    bool exclusive;
    bool leaves_totals;
  };

  // What precedes the thread's warp in a tile, and each of the thread's vectors in the warp.
  struct Offsets {
    Subtotal<Value> before_warp;
    cuda::std::array<Value, kRows> values;
    uint32_t restarts;  // A bit for each.
  };

  // Tiles are described in shared memory until their round is over, which spares registers.
  static constexpr int kRounds = 2 * kStages;

  struct alignas(128) Shared {
    BulkLoad loads[kStages];
    Tile tiles[kRounds];
    Subtotal<Value> warp_totals[kWarps];
    typename Prefix::Shared prefix;
  };

 public:
  // Without bulk loads nothing arrives ahead of time, so one stage does, as Turing's 64 KiB demand.
  static constexpr size_t SharedBytes(bool bulk_loads) {
    return sizeof(Shared) + (bulk_loads ? kStages : 1) * sizeof(typename Transfer::Stage);
  }

  __device__ BlockScan(std::byte* shared, const ScanTable& table, const ScanState& state,
                       const Math& math, bool bulk_loads)
      : shared_(*reinterpret_cast<Shared*>(shared)),
        table_(table),
        state_(state),
        math_(math),
        bulk_loads_(bulk_loads) {}

  __device__ void Run() {
    // The first warps are busy with the prefix meanwhile.
    const bool fetches = threadIdx.x == kThreads - 1;
    if (fetches) {
      for (int stage = 0; stage < kStages; ++stage) {
        shared_.loads[stage].Init();
        Fetch(stage, atomicAdd(state_.tickets, 1));
      }
    }
    __syncthreads();
    Heads heads = HeadsOf(0);
    Heads next_heads = HeadsOf(1);
    Offsets offsets = Summarise(0, heads);
    __syncthreads();

    Prefix prefix(shared_.prefix);
    for (uint32_t round = 0;; ++round) {
      const Tile& tile = TileOf(round);
      if (tile.items == 0) return;
      const uint32_t ticket = fetches ? atomicAdd(state_.tickets, 1) : 0;

      typename Transfer::Input vectors[kRows];
      for (int row = 0; row < kRows; ++row)
        vectors[row] = Transfer::Read(StageOf(round), tile, row);
      if (!bulk_loads_) __syncthreads();
      const Offsets next_offsets = Summarise(round + 1, next_heads);
      if (fetches) Fetch(round + kStages, ticket);  // Summarise's barrier has freed the stage.
      const Carry earlier_tiles = prefix.Before(tile.index, tile.totals, tile.carry_in);
      const Heads fetched_heads = HeadsOf(round + kStages);
      if (threadIdx.x == 0 && tile.carry_out != nullptr) ReturnCarry(tile, earlier_tiles);

      Scan(tile, vectors, static_cast<Value>(earlier_tiles), offsets, heads);
      offsets = next_offsets;
      heads = next_heads;
      next_heads = fetched_heads;
    }
  }

 private:
  __device__ Transfer::Stage& StageOf(uint32_t round) const {
    return reinterpret_cast<Transfer::Stage*>(&shared_ + 1)[bulk_loads_ ? round % kStages : 0];
  }
  __device__ BulkLoad& LoadOf(uint32_t round) const { return shared_.loads[round % kStages]; }
  __device__ Tile& TileOf(uint32_t round) const { return shared_.tiles[round % kRounds]; }

  __device__ Heads HeadsOf(uint32_t round) const {
    const Tile& tile = TileOf(round);
    if (!kSegmented || tile.items == 0) return {};
    return reinterpret_cast<const Heads*>(
        state_.heads)[uint64_t{tile.ticket} * kThreads + threadIdx.x];
  }

  // Describes the tile of `ticket` as that of `round`, and starts to load it.
  __device__ void Fetch(uint32_t round, uint32_t ticket) {
    Tile& tile = TileOf(round);
    if (ticket >= table_.units()) {
      tile.items = 0;
      return;
    }
    const ScanTable::Row& row = table_.FindInPlace(ticket);
    const Problem<ScanSpec>& problem = row.problem;
    const ScanSpec& spec = problem.spec;
    const auto index = static_cast<uint32_t>(ticket - row.first_unit);
    const Interval items = ItemsOfTile(row, index, Transfer::kTileItems);
    const bool returns_carry = spec.returns_carry && index + 1 == row.units;
    tile = {Transfer::Start(StageOf(round), LoadOf(round), bulk_loads_, row, items),
            reinterpret_cast<PublishedTotal<Value>*>(state_.totals) + row.first_unit,
            returns_carry ? problem.template Get<AnyCarry>(ScanSpec::kCarry) : nullptr,
            Unpack<Carry>(row.start),
            Unpack<Value>(row.seed),
            ticket,
            index,
            spec.rule.exclusive,
            spec.leaves_totals};
  }

  // Gives each lane the total of the lanes before it, and adds all of them to `warp`.
  __device__ static Subtotal<Value> ScanLanes(Value own, bool restarts, Subtotal<Value>& warp) {
    const uint32_t lanes = kSegmented ? __ballot_sync(kAllLanes, restarts) : 0;
    // How many earlier lanes are in the segment in which this one ends.
    const uint32_t reach = __clz((lanes | 1) << (kWarpSize - 1 - LaneId()));
#pragma unroll
    for (uint32_t distance = 1; distance < kWarpSize; distance *= 2) {
      const auto [earlier, exists] = cuda::device::warp_shuffle_up(own, distance);
      if (kSegmented ? distance <= reach : exists) own = Op()(earlier, own);
    }
    const auto [previous, exists] = cuda::device::warp_shuffle_up(own, 1);
    const Subtotal<Value> before =
        exists ? Follow<Op>(warp, {previous, (lanes & cuda::ptx::get_sreg_lanemask_lt()) != 0})
               : warp;
    warp = Follow<Op>(warp, {cuda::device::warp_shuffle_idx(own, kWarpSize - 1).data, lanes != 0});
    return before;
  }

  // Publishes the total of the tile of `round`, if there is one. Holds one block barrier.
  __device__ Offsets Summarise(uint32_t round, const Heads& heads) {
    const Tile& tile = TileOf(round);
    Offsets offsets{};
    if (tile.items == 0) {
      __syncthreads();
      return offsets;
    }
    LoadOf(round).Wait(round / kStages);
    Transfer::Finish(StageOf(round), tile, math_);

    Subtotal<Value> warp_total{IdentityOf<Math>(), false};
#pragma unroll
    for (int row = 0; row < kRows; ++row) {
      const uint32_t own_heads = kSegmented ? heads.InRow(row) : 0;
      const Value own =
          Vectors::Total(math_, Transfer::Read(StageOf(round), tile, row), own_heads, tile.seed);
      const Subtotal<Value> before = ScanLanes(own, own_heads != 0, warp_total);
      offsets.values[row] = before.value;
      offsets.restarts |= uint32_t{before.restarts} << row;
    }
    if (LaneId() == 0) shared_.warp_totals[WarpId()] = warp_total;
    __syncthreads();

    Subtotal<Value> total{IdentityOf<Math>(), false};
    offsets.before_warp = total;
    for (uint32_t warp = 0; warp < kWarps; ++warp) {
      if (warp == WarpId()) offsets.before_warp = total;
      const Subtotal<Value>& next = shared_.warp_totals[warp];
      total = Follow<Op>(total, {next.value, kSegmented && next.restarts});
    }
    if (threadIdx.x == 0) tile.totals[tile.index].Publish(total);
    return offsets;
  }

  // Takes the tile by value, since for all the compiler knows a store could change it.
  __device__ void Scan(const Tile tile, const Transfer::Input (&vectors)[kRows],
                       Value earlier_tiles, const Offsets& offsets, const Heads& heads) const {
    const Value before_warp = Follow<Op>(earlier_tiles, offsets.before_warp.value,
                                         kSegmented && offsets.before_warp.restarts);
    typename Transfer::Output scanned[kRows];
    const bool plain = Transfer::IsPlain(tile);
#pragma unroll
    for (int row = 0; row < kRows; ++row) {
      const Value before = Follow<Op>(before_warp, offsets.values[row],
                                      kSegmented && (offsets.restarts >> row & 1) != 0);
      const uint32_t own_heads = kSegmented ? heads.InRow(row) : 0;
      scanned[row] = Vectors::Scan(math_, vectors[row], before, tile.exclusive, own_heads,
                                   tile.leaves_totals ? 0 : own_heads, tile.seed);
      if (plain) Transfer::StorePlain(tile, row, scanned[row]);
    }
    if (plain) return;
#pragma unroll
    for (int row = 0; row < kRows; ++row) Transfer::Store(tile, row, scanned[row]);
  }

  // Called by the thread that published the tile's own total.
  __device__ static void ReturnCarry(const Tile& tile, Carry earlier_tiles) {
    Subtotal<Value> own{};
    tile.totals[tile.index].TryRead(own);
    *tile.carry_out = Pack<AnyCarry>(Follow<Op>(earlier_tiles, own.value, own.restarts));
  }

  Shared& shared_;
  const ScanTable& table_;
  const ScanState& state_;
  const Math& math_;
  const bool bulk_loads_;
};

template <typename Math, bool kSegmented>
__global__ void __launch_bounds__(ScanTuning::kThreads, ScanTuning::kBlocksPerMultiprocessor)
    ScanKernel(const __grid_constant__ ScanTable table, const __grid_constant__ ScanState state,
               const __grid_constant__ Math math, bool bulk_loads) {
  extern __shared__ __align__(128) std::byte shared[];
  AwaitEarlierKernels();
  BlockScan<Math, kSegmented>(shared, table, state, math, bulk_loads).Run();
}

// The kernels for every Math. Each half is compiled in a file of its own, which takes a while.
template <bool kSegmented>
struct ScanKernels {
  static cudaError_t Load(const Capacity& gpu);
  static cudaError_t Launch(const ScanRule& rule, const ScanTable& table, const ScanState& state,
                            const Workspace& workspace);
};
extern template struct ScanKernels<true>;

template <bool kSegmented>
cudaError_t ScanKernels<kSegmented>::Load(const Capacity& gpu) {
  cudaError_t error = cudaSuccess;
  ForEachMath([&]<typename Math>(const Math&) {
    if (error != cudaSuccess) return;
    error = LoadKernel(ScanKernel<Math, kSegmented>,
                       BlockScan<Math, kSegmented>::SharedBytes(gpu.bulk_loads));
  });
  return error;
}

template <bool kSegmented>
cudaError_t ScanKernels<kSegmented>::Launch(const ScanRule& rule, const ScanTable& table,
                                            const ScanState& state, const Workspace& workspace) {
  const Capacity& gpu = workspace.gpu;
  const int resident = gpu.multiprocessors * ScanTuning::kBlocksPerMultiprocessor;
  const uint64_t blocks = std::min<uint64_t>(table.units(), resident);
  return VisitMath(rule, [&]<typename Math>(const Math& math) {
    const LaunchSize grid{blocks, ScanTuning::kThreads,
                          BlockScan<Math, kSegmented>::SharedBytes(gpu.bulk_loads)};
    return LaunchEarly(ScanKernel<Math, kSegmented>, grid, workspace, table, state, math,
                       gpu.bulk_loads);
  });
}

}  // namespace primd::kernels::gpu
