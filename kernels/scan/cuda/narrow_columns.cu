// Method. A tile is a stretch of whole rows, which a block loads into shared memory. Each thread
// adds up a run of rows of one column. A warp then scans a column's runs, and learns the total of
// the earlier tiles. Last, each thread scans its run, and the block stores the tile.
//
// Totals form a tree with 32 branches at each node, and the last tile under a node publishes that
// node's. So a tile reads under 32 on each level, no prefix waits for another, and the order of the
// additions depends on the shape alone. Tiles go by ticket, so those that a block waits for are
// running or done.

#include "kernels/scan/cuda/narrow_columns.h"

#include <cuda_pipeline_primitives.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cub/warp/warp_reduce.cuh>
#include <cub/warp/warp_scan.cuh>

#include "base/rounding.h"
#include "kernels/core/cuda/batch_table.cuh"
#include "kernels/core/cuda/warp_copy.cuh"
#include "kernels/scan/cuda/tile_prefix.cuh"
#include "kernels/scan/math.h"

namespace primd::kernels::gpu {
namespace {

using Tuning = NarrowColumnsTuning;

constexpr int kWarps = Tuning::kThreads / kWarpSize;

// One more than fills the banks of shared memory, so that no two threads of a warp meet in one.
constexpr uint32_t RunRows(size_t output_size) { return 128 / output_size + 1; }

// Room for all levels of one line's tree.
constexpr uint64_t TreeTotals(uint64_t tiles) {
  return tiles > 1 ? tiles + CeilDiv(tiles, kWarpSize / 2) : 0;
}

struct Cut : Units {
  uint32_t tiles;  // Of a slab.
  uint32_t tile_rows;
  uint64_t first_total;
  AnyCarry seed;
};
using Table = BatchTable<ColumnScanSpec, Cut>;

// Advances `totals` past the problem's.
Cut CutOf(const ColumnScanSpec& spec, uint64_t& totals) {
  const auto [slabs, rows, columns] = spec.slabs;
  const auto tile_rows =
      static_cast<uint32_t>(Tuning::kThreads / columns * RunRows(SizeOf(spec.rule.output_type)));
  const auto tiles = static_cast<uint32_t>(CeilDiv(rows, tile_rows));
  const Cut cut{{slabs * tiles}, tiles, tile_rows, totals, StartingCarry(spec.rule)};
  totals += spec.slabs.Lines() * TreeTotals(tiles);
  return cut;
}

// The block copies items between places that are misaligned alike, most of them by `copy_vector`.
template <typename T>
__device__ void CopyAlike(const T* from, T* to, uint32_t items, auto copy_vector) {
  constexpr uint32_t kVectorItems = kVectorBytes / sizeof(T);
  const uint32_t head =
      std::min<uint32_t>((kVectorBytes - Misalignment(to)) % kVectorBytes / sizeof(T), items);
  const uint32_t vectors = (items - head) / kVectorItems;
#pragma unroll 3
  for (uint32_t i = threadIdx.x; i < vectors; i += Tuning::kThreads)
    copy_vector(reinterpret_cast<const uint4*>(from + head) + i,
                reinterpret_cast<uint4*>(to + head) + i);
  const uint32_t loose = threadIdx.x + (threadIdx.x < head ? 0 : vectors * kVectorItems);
  if (loose < items) to[loose] = from[loose];
}

[[gnu::noinline]] __device__ void LoadShifted(const void* global, void* shared, uint32_t bytes) {
  CopyToShared(global, shared, bytes);
}

// Each is misaligned as its tile is in memory. But an input of the output's size shares its stage.
template <typename Math>
struct Stages {
  using In = Math::In;
  using Out = Math::Out;
  static constexpr size_t kItems = Tuning::kThreads * RunRows(sizeof(Out));
  static constexpr size_t kOutputBytes = kItems * sizeof(Out) + kVectorBytes;
  static constexpr bool kShared = sizeof(In) == sizeof(Out);
  static constexpr size_t kBytes =
      kOutputBytes + (kShared ? 0 : kItems * sizeof(In) + kVectorBytes);

  __device__ Stages(std::byte* shared, const In* from, const Out* to)
      : output(reinterpret_cast<Out*>(shared + Misalignment(to))),
        input(kShared ? reinterpret_cast<In*>(output)
                      : reinterpret_cast<In*>(shared + kOutputBytes + Misalignment(from))) {}

  __device__ void Load(const In* from, uint32_t items) const {
    if (Misalignment(from) != Misalignment(input))
      return LoadShifted(from, input, items * sizeof(In));
    CopyAlike(from, input, items, [](const uint4* global, uint4* shared) {
      __pipeline_memcpy_async(shared, global, kVectorBytes);
    });
    __pipeline_commit();
    __pipeline_wait_prior(0);
  }

  __device__ void Store(Out* to, uint32_t items) const {
    CopyAlike(output, to, items,
              [](const uint4* shared, uint4* global) { __stcs(global, *shared); });
  }

  Out* output;
  In* input;
};

// Called by a warp. Publishes the tile's `own` total. Lane 0 gets that of the tiles before it.
template <typename Op, typename Carry>
__device__ Carry TotalBefore(PublishedTotal<Carry>* level, uint32_t index, uint32_t count,
                             Carry own) {
  const auto identity = Op::template Identity<Carry>();
  Carry before = identity;
  for (bool is_last = true; count > 1; count = CeilDiv(count, kWarpSize)) {
    if (is_last && LaneId() == 0) level[index].Publish({own, false});
    const uint32_t earlier = index % kWarpSize;
    Subtotal<Carry> sibling{identity, false};
    while (LaneId() < earlier && !level[index - earlier + LaneId()].TryRead(sibling)) {
    }
    typename cub::WarpReduce<Carry>::TempStorage unused;  // A full warp needs shuffles alone.
    const Carry siblings = cub::WarpReduce<Carry>(unused).Reduce(sibling.value, Op());
    before = Op()(siblings, before);
    own = Op()(siblings, own);
    is_last &= earlier == kWarpSize - 1;
    level += count;
    index /= kWarpSize;
  }
  return before;
}

// Called by a warp. Replaces each of the totals by what precedes it, and returns that of all.
template <typename Op, typename Carry>
__device__ Carry ScanRuns(Carry* totals, uint32_t runs, uint32_t stride, Carry running) {
  const auto identity = Op::template Identity<Carry>();
  for (uint32_t run = LaneId(); run - LaneId() < runs; run += kWarpSize) {
    Carry value = run < runs ? totals[run * stride] : identity;
    Carry all;
    typename cub::WarpScan<Carry>::TempStorage unused;
    cub::WarpScan<Carry>(unused).ExclusiveScan(Carry(value), value, identity, Op(), all);
    if (run < runs) totals[run * stride] = Op()(running, value);
    running = Op()(running, all);
  }
  return running;
}

template <typename Math>
__global__ void __launch_bounds__(Tuning::kThreads, kResidentThreads / Tuning::kThreads)
    NarrowKernel(const __grid_constant__ Table table, const __grid_constant__ Math math,
                 uint32_t* tickets, PublishedTotal<typename Math::Carry>* totals) {
  using Carry = Math::Carry;
  using Op = Math::Op;
  extern __shared__ __align__(kVectorBytes) std::byte shared[];
  __shared__ Carry run_totals[Tuning::kThreads];
  __shared__ Carry earlier_tiles[Tuning::kMostColumns];
  __shared__ uint32_t ticket;
  __shared__ alignas(Table::Row) std::byte own_row[sizeof(Table::Row)];
  if (threadIdx.x == 0) ticket = atomicAdd(tickets, 1);
  __syncthreads();
  CopyToShared(table.FindInPlace(ticket), own_row);
  __syncthreads();

  const auto& row = *reinterpret_cast<const Table::Row*>(own_row);
  const Problem<ColumnScanSpec>& problem = row.problem;
  const ColumnScanSpec& spec = problem.spec;
  const ScanRule rule{.exclusive = spec.rule.exclusive,
                      .reverse = spec.rule.reverse,
                      .skip_nan = spec.rule.skip_nan};
  const auto columns = static_cast<uint32_t>(spec.slabs.columns);
  const auto unit = static_cast<uint32_t>(ticket - row.first_unit);
  const uint64_t slab = unit / row.tiles;
  const uint32_t tile = unit % row.tiles;
  const uint64_t passed = uint64_t{tile} * row.tile_rows;
  const auto rows = static_cast<int>(std::min<uint64_t>(row.tile_rows, spec.slabs.rows - passed));
  const uint64_t top = rule.reverse ? spec.slabs.rows - passed - rows : passed;
  const uint64_t first = (slab * spec.slabs.rows + top) * columns;

  auto* output = problem.Get<typename Math::Out>(ColumnScanSpec::kOutput) + first;
  const auto* input = static_cast<const Math::In*>(ScannedItems(problem)) + first;
  const Stages<Math> stages(shared, input, output);
  stages.Load(input, rows * columns);
  __syncthreads();

  // Calls `body` with the place of each item of the thread's run, in the scan's order.
  const auto for_each_of_run = [&](auto body) {
    constexpr int kRows = RunRows(sizeof(typename Math::Out));
    const int begin = threadIdx.x / columns * kRows;
    const int step = (rule.reverse ? -1 : 1) * static_cast<int>(columns);
    int at = (rule.reverse ? rows - 1 - begin : begin) * columns + threadIdx.x % columns;
#pragma unroll 4
    for (int left = min(kRows, rows - begin); left > 0; --left, at += step) body(at);
  };
  auto running = Op::template Identity<Carry>();
  for_each_of_run([&](int at) { ScanItem(math, rule, running, stages.input[at]); });
  run_totals[threadIdx.x] = running;
  __syncthreads();

  for (uint32_t column = WarpId(); column < columns; column += kWarps) {
    const uint64_t line = slab * columns + column;
    // The first tile alone reads it, since the last may overwrite it.
    auto* carry = problem.Get<AnyCarry>(ColumnScanSpec::kCarries) + line;
    const Carry start = tile == 0 ? Unpack<Carry>(AnyCarry(spec.continues ? *carry : row.seed))
                                  : Op::template Identity<Carry>();
    const Carry own = ScanRuns<Op>(run_totals + column, Tuning::kThreads / columns, columns, start);
    const Carry before = TotalBefore<Op>(totals + row.first_total + line * TreeTotals(row.tiles),
                                         tile, row.tiles, own);
    __syncwarp();
    if (LaneId() != 0) continue;
    earlier_tiles[column] = before;
    if (tile + 1 != row.tiles) continue;
    const Carry all = Op()(before, own);
    if (spec.returns_carries) *carry = Pack<AnyCarry>(all);
    if (spec.returns_totals)
      problem.Get<typename Math::Out>(ColumnScanSpec::kTotals)[line] = OutputOf(math, all);
  }
  __syncthreads();

  running = Op()(earlier_tiles[threadIdx.x % columns], run_totals[threadIdx.x]);
  for_each_of_run(
      [&](int at) { stages.output[at] = ScanItem(math, rule, running, stages.input[at]); });
  __syncthreads();
  stages.Store(output, rows * columns);
}

}  // namespace

cudaError_t NarrowColumns::Load() {
  cudaError_t error = cudaSuccess;
  ForEachMath([&]<typename Math>(const Math&) {
    if (error == cudaSuccess) error = LoadKernel(NarrowKernel<Math>, Stages<Math>::kBytes);
  });
  return error;
}

size_t NarrowColumns::ScratchBytes(Batch<ColumnScanSpec> batch) {
  uint64_t totals = 0;
  for (const Problem<ColumnScanSpec>& problem : batch) CutOf(problem.spec, totals);
  return Table::ScratchBytes(batch) + ScratchFor<uint32_t>(1) +
         ScratchFor<PublishedTotal<AnyCarry>>(totals);
}

cudaError_t NarrowColumns::Launch(Batch<ColumnScanSpec> batch, Workspace workspace) {
  Table table;
  uint64_t total_count = 0;
  PRIMD_RETURN_IF_CUDA_ERROR(table.Build(
      batch, workspace, [&](const ColumnScanSpec& spec) { return CutOf(spec, total_count); }));
  if (table.units() == 0) return cudaSuccess;
  return VisitMath(batch.front().spec.rule, [&]<typename Math>(const Math& math) {
    std::byte* const zeros = workspace.scratch.data();
    auto* tickets = TakeScratch<uint32_t>(workspace, 1);
    auto* totals = TakeScratch<PublishedTotal<typename Math::Carry>>(workspace, total_count);
    PRIMD_RETURN_IF_CUDA_ERROR(
        cudaMemsetAsync(zeros, 0, workspace.scratch.data() - zeros, workspace.stream));
    NarrowKernel<<<table.units(), Tuning::kThreads, Stages<Math>::kBytes, workspace.stream>>>(
        table, math, tickets, totals);
    return cudaGetLastError();
  });
}

}  // namespace primd::kernels::gpu
