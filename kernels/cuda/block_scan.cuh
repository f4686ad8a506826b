// A single-pass scan of a batch, by persistent blocks.
//
// Method. Problems are cut into tiles, and blocks take tiles by ticket, two ahead, so that loads
// are always in flight. A block publishes the total of its next tile before it asks for the prefix
// of its current one. By then the totals that it needs have had a whole round to arrive.
//
// Progress. A block waits only for totals of tiles before its current one, and works through its
// tickets in order. Take the first tile whose total is unpublished. A running block holds its
// ticket, and that block's current tile is an earlier one, for which everything is published. So
// that block advances, however few of the grid's blocks the GPU has room for.
//
// Isolation. The end of a short tile holds stale bytes. They come after every real item, so they
// reach no output, and they are overwritten if the problem's total is wanted.
#pragma once

#include <cstdint>
#include <cub/warp/warp_scan.cuh>
#include <cuda/std/array>
#include <cuda/std/bit>
#include <type_traits>

#include "kernels/cuda/batch_table.cuh"
#include "kernels/cuda/bulk_load.cuh"
#include "kernels/cuda/tile_prefix.cuh"
#include "kernels/scan_operators.h"

namespace primd::kernels::gpu {

struct ScanTuning {
  static constexpr int kThreads = 256;
  static constexpr int kRows = 8;  // Output vectors that a thread has in each tile.
  static constexpr int kStages =
      2;  // Tiles in shared memory. A third, the current one, is in registers.
  static constexpr int kBlocksPerMultiprocessor = 2;
  static constexpr int kTileOutputBytes = kThreads * kRows * kVectorBytes;
};

template <typename In, typename Out, typename Op>
class BlockScan : ScanTuning {
  static constexpr int kWarps = kThreads / kWarpSize;
  static constexpr int kItems = kVectorBytes / sizeof(Out);  // In a vector.
  static constexpr uint32_t kTileItems = kTileOutputBytes / sizeof(Out);

  // Arithmetic is in whole registers. Across tiles an f32 sum is carried in f64.
  using Value = std::conditional_t<sizeof(Out) >= 4, Out,
                                   std::conditional_t<std::is_signed_v<Out>, int32_t, uint32_t>>;
  using Carry = std::conditional_t<kRounds<Out, Op>, CarryOf<Out, Op>, Value>;
  using Prefix = TilePrefix<Value, Carry, Op, kWarps>;
  static constexpr Value kIdentity = Op::template Identity<Out>();

  template <typename T>
  struct alignas(kItems * sizeof(T)) Vector {
    T items[kItems];
  };

  struct Tile {
    const In* input;
    Out* output;
    PublishedTotal<Value>* totals;  // Of its problem.
    uint64_t* grand_total;          // Set in the last tile of a problem that wants it.
    Carry seed;
    uint32_t index;       // Within its problem.
    uint32_t items;       // 0 once the tickets have run out.
    uint32_t bulk_items;  // Those that the copy engine brings.
    bool exclusive;
  };

  // For each of the thread's vectors, the total of the tile's items before it.
  using Offsets = cuda::std::array<Value, kRows>;

 public:
  using Total = PublishedTotal<Value>;

  struct Shared {
    alignas(128) Vector<In> stages[kStages][kThreads * kRows];
    BulkLoad loads[kStages];
    Tile tiles[kStages];
    Value warp_totals[kWarps];
    typename cub::WarpScan<Value>::TempStorage warp_scan[kWarps];
    typename Prefix::Shared prefix;
  };

  __device__ BlockScan(Shared& shared, const BatchTable<ScanSpec>& table, uint32_t* tickets,
                       Total* totals)
      : shared_(shared), table_(table), tickets_(tickets), totals_(totals) {}

  __device__ void Run() {
    const bool leader = threadIdx.x == 0;
    if (leader) {
      for (int stage = 0; stage < kStages; ++stage) {
        shared_.loads[stage].Init();
        Fetch(stage, atomicAdd(tickets_, 1));
      }
    }
    __syncthreads();
    Offsets offsets = Summarise(0);
    __syncthreads();

    Prefix prefix(shared_.prefix, kIdentity);
    for (uint32_t round = 0;; ++round) {
      const uint32_t stage = round % kStages;
      const Tile tile = shared_.tiles[stage];
      if (tile.items == 0) return;
      const uint32_t ticket = leader ? atomicAdd(tickets_, 1) : 0;

      Vector<In> vectors[kRows];
      for (int row = 0; row < kRows; ++row) vectors[row] = shared_.stages[stage][VectorAt(row)];
      const Offsets next_offsets = Summarise(round + 1);
      if (leader) Fetch(stage, ticket);  // Summarise's barrier has freed the stage.
      const Carry earlier_tiles = prefix.Before(tile.index, tile.totals);
      if (leader && tile.grand_total != nullptr) ReportTotal(tile, earlier_tiles);
      const auto before_tile = static_cast<Value>(Op{}(tile.seed, earlier_tiles));

#pragma unroll
      for (int row = 0; row < kRows; ++row) {
        Store(tile, row, ScanVector(vectors[row], Op{}(before_tile, offsets[row]), tile.exclusive));
      }
      offsets = next_offsets;
    }
  }

 private:
  // A warp owns a stretch of the tile, and its lanes sit side by side in each row of that.
  __device__ static uint32_t VectorAt(int row) {
    return (WarpId() * kRows + row) * kWarpSize + LaneId();
  }

  // Describes the tile of `ticket` in `stage`, and starts to load it.
  __device__ void Fetch(uint32_t stage, uint32_t ticket) {
    Tile& tile = shared_.tiles[stage];
    if (ticket >= table_.units()) {
      tile.items = 0;
      return;
    }
    const auto row = table_.Find(ticket);
    const Problem<ScanSpec>& problem = row.problem;
    const uint64_t index = ticket - row.first_unit;
    const uint64_t first = index * kTileItems;
    const In* input = static_cast<const In*>(ScannedItems(problem)) + first;
    const auto items = static_cast<uint32_t>(min(problem.spec.count - first, uint64_t{kTileItems}));
    const uint32_t bulk_bytes =
        shared_.loads[stage].Start(shared_.stages[stage], input, items * sizeof(In));
    tile = {.input = input,
            .output = problem.template Get<Out>(ScanSpec::kOutput) + first,
            .totals = totals_ + row.first_unit,
            .grand_total = problem.spec.totals && index + 1 == row.units
                               ? problem.template Get<uint64_t>(ScanSpec::kTotal)
                               : nullptr,
            .seed = Seed<Out, Op>(problem.spec),
            .index = static_cast<uint32_t>(index),
            .items = items,
            .bulk_items = static_cast<uint32_t>(bulk_bytes / sizeof(In)),
            .exclusive = problem.spec.exclusive};
  }

  // Waits for the tile of `round`, and loads those of the warp's items that the engine left out.
  __device__ void Receive(uint32_t round, const Tile& tile) {
    const uint32_t stage = round % kStages;
    shared_.loads[stage].Wait(round / kStages);
    if (tile.bulk_items == kTileItems) return;

    constexpr uint32_t kWarpItems = kTileItems / kWarps;
    In* staged = reinterpret_cast<In*>(shared_.stages[stage]);
    const uint32_t begin = max(WarpId() * kWarpItems, tile.bulk_items);
    const uint32_t end = min((WarpId() + 1) * kWarpItems, tile.items);
#pragma unroll 8
    for (uint32_t i = begin + LaneId(); i < end; i += kWarpSize) staged[i] = __ldcs(tile.input + i);
    if (tile.grand_total != nullptr) {
      const uint32_t padding = max(WarpId() * kWarpItems, tile.items);
      for (uint32_t i = padding + LaneId(); i < (WarpId() + 1) * kWarpItems; i += kWarpSize) {
        staged[i] = Op::template Identity<In>();
      }
    }
    BulkLoad::OrderEarlierStores();
    __syncwarp();
  }

  // Publishes the total of the tile of `round`, if there is one. Holds one block barrier.
  __device__ Offsets Summarise(uint32_t round) {
    const Op op;
    const Tile tile = shared_.tiles[round % kStages];
    Offsets offsets{};
    if (tile.items == 0) {
      __syncthreads();
      return offsets;
    }
    Receive(round, tile);

    Value warp_total = kIdentity;
#pragma unroll
    for (int row = 0; row < kRows; ++row) {
      const Vector<In> vector = shared_.stages[round % kStages][VectorAt(row)];
      auto own = static_cast<Value>(vector.items[0]);
      for (int i = 1; i < kItems; ++i) own = op(own, static_cast<Value>(vector.items[i]));
      Value row_total;
      cub::WarpScan<Value>(shared_.warp_scan[WarpId()])
          .ExclusiveScan(own, offsets[row], warp_total, op, row_total);
      warp_total = op(warp_total, row_total);
    }
    if (LaneId() == 0) shared_.warp_totals[WarpId()] = warp_total;
    __syncthreads();

    Value before_warp = kIdentity;
    Value total = kIdentity;
    for (uint32_t warp = 0; warp < kWarps; ++warp) {
      if (warp == WarpId()) before_warp = total;
      total = op(total, shared_.warp_totals[warp]);
    }
    if (threadIdx.x == 0) tile.totals[tile.index].Publish(total);
    for (Value& offset : offsets) offset = op(before_warp, offset);
    return offsets;
  }

  // Called by the thread that published the tile's own total.
  __device__ static void ReportTotal(const Tile& tile, Carry earlier_tiles) {
    Value own{};
    tile.totals[tile.index].TryRead(own);
    *tile.grand_total = ToBits(Op{}(earlier_tiles, static_cast<Carry>(own)));
  }

  __device__ static Vector<Out> ScanVector(const Vector<In>& input, Value running, bool exclusive) {
    Vector<Out> output;
    for (int i = 0; i < kItems; ++i) {
      const Value next = Op{}(running, static_cast<Value>(input.items[i]));
      output.items[i] = static_cast<Out>(exclusive ? running : next);
      running = next;
    }
    return output;
  }

  __device__ static void Store(const Tile& tile, int row, const Vector<Out>& vector) {
    const uint32_t first = VectorAt(row) * kItems;
    if (first + kItems <= tile.items && Misalignment(tile.output) == 0) {
      __stcs(reinterpret_cast<uint4*>(tile.output + first), cuda::std::bit_cast<uint4>(vector));
      return;
    }
    for (int i = 0; i < kItems; ++i) {
      if (first + i < tile.items) tile.output[first + i] = vector.items[i];
    }
  }

  Shared& shared_;
  const BatchTable<ScanSpec>& table_;
  uint32_t* tickets_;
  Total* totals_;
};

}  // namespace primd::kernels::gpu
