// A scan down the columns of slabs.
//
// Method. A thread walks down one column, beside the threads of the neighbouring columns. If there
// are too few columns to fill the GPU that way, they are cut into short chunks: one launch reduces
// each chunk, the chunks' totals are scanned by this same method, and a last launch scans each
// chunk from its prefix. No block waits for another, and the cuts depend on the problem's shape
// alone. So few columns that a warp would stride through memory go to narrow_columns.cu instead.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "base/rounding.h"
#include "kernels/core/cuda/batch_table.cuh"
#include "kernels/core/cuda/launch.h"
#include "kernels/scan/cuda/narrow_columns.h"
#include "kernels/scan/math.h"
#include "kernels/scan/tuning.h"

namespace primd::kernels::gpu {
namespace {

using Tuning = ColumnScanTuning;

// The Math of the chunks' totals.
template <typename Operator, typename Total>
struct CarryMath {
  using In = Total;
  using Out = Total;
  using Value = Total;
  using Carry = Total;
  using Op = Operator;

  static constexpr Total Lift(Total total) { return total; }
  static constexpr Total Lower(Total total) { return total; }
  static constexpr bool IsNan(Total /*total*/) { return false; }
};

constexpr uint64_t ChunksOf(const Slabs& slabs) {
  const bool whole =
      slabs.Lines() >= Tuning::kLinesThatFillTheGpu || slabs.rows <= Tuning::kChunkRows;
  return whole ? 1 : CeilDiv(slabs.rows, Tuning::kChunkRows);
}

// The shape of the chunks' totals, which are in the scan's order.
constexpr Slabs TotalsOf(const Slabs& slabs) {
  return {slabs.count, ChunksOf(slabs), slabs.columns};
}

// One level of a ColumnScanSpec.
struct Level : ColumnScanSpec {
  enum Buffer : uint8_t { kChunkTotals = ColumnScanSpec::kBufferCount, kBufferCount };
  AnyCarry seed;
};
using Table = BatchTable<Level>;

uint64_t Blocks(const Level& level) {
  return CeilDiv(TotalsOf(level.slabs).Items(), Tuning::kThreads);
}

template <typename Math, bool kReduces>
__global__ void __launch_bounds__(Tuning::kThreads)
    ColumnKernel(const __grid_constant__ Table table, const __grid_constant__ Math math) {
  using Carry = Math::Carry;
  const Table::Row row = table.Find(blockIdx.x);
  const Problem<Level>& problem = row.problem;
  const Level& level = problem.spec;
  const auto [slabs, rows, columns] = level.slabs;
  const uint64_t chunks = ChunksOf(level.slabs);
  const uint64_t unit = (blockIdx.x - row.first_unit) * Tuning::kThreads + threadIdx.x;
  const uint64_t column = unit % columns;
  const uint64_t chunk = unit / columns % chunks;
  const uint64_t slab = unit / columns / chunks;
  if (slab >= slabs) return;

  const uint64_t line = slab * columns + column;
  auto* chunk_totals = problem.Get<Carry>(Level::kChunkTotals);
  auto* carries = problem.Get<AnyCarry>(Level::kCarries);
  auto running = Math::Op::template Identity<Carry>();
  if (!kReduces) {
    running = chunks > 1
                  ? chunk_totals[unit]
                  : Unpack<Carry>(level.continues ? AnyCarry(carries[line]) : AnyCarry(level.seed));
  }

  const uint64_t first_row = chunk * Tuning::kChunkRows;
  const uint64_t top =
      (slab * rows + (level.rule.reverse ? rows - 1 - first_row : first_row)) * columns + column;
  const int64_t stride = level.rule.reverse ? -columns : columns;  // NOLINT(*-narrowing-*)
  const auto* input = problem.Get<const typename Math::In>(Level::kInput) + top;
  auto* output = problem.Get<typename Math::Out>(Level::kOutput) + top;
  const auto take_rows = [&]<int kCount>() {
    typename Math::In items[kCount];
    for (auto& item : items) {
      item = *input;
      input += stride;
    }
#pragma unroll
    for (const auto item : items) {
      const auto result = ScanItem(math, level.rule, running, item);
      if (!kReduces) *output = result;
      output += stride;
    }
  };
  uint64_t left = chunks == 1 ? rows : std::min(+Tuning::kChunkRows, rows - first_row);
#pragma unroll 1
  for (; left >= Tuning::kLoadsInFlight; left -= Tuning::kLoadsInFlight)
    take_rows.template operator()<Tuning::kLoadsInFlight>();
#pragma unroll 1
  for (; left != 0; --left) take_rows.template operator()<1>();

  if (kReduces) {
    chunk_totals[unit] = running;
  } else if (chunk + 1 == chunks) {
    if (level.returns_carries) carries[line] = Pack<AnyCarry>(running);
    if (level.returns_totals)
      problem.Get<typename Math::Out>(Level::kTotals)[line] = OutputOf(math, running);
  }
}

template <bool kReduces, typename Math>
cudaError_t LaunchColumnKernel(Batch<Level> levels, const Math& math, Workspace workspace) {
  Table table;
  PRIMD_RETURN_IF_CUDA_ERROR(table.Build(levels, workspace, Blocks));
  if (table.units() == 0) return cudaSuccess;
  ColumnKernel<Math, kReduces>
      <<<table.units(), Tuning::kThreads, 0, workspace.stream>>>(table, math);
  return cudaGetLastError();
}

template <typename Math>
using TotalsMath = CarryMath<typename Math::Op, typename Math::Carry>;

template <typename Math>
// NOLINTNEXTLINE(misc-no-recursion): each level has 64 times fewer rows.
cudaError_t LaunchLevels(std::vector<Problem<Level>> levels, const Math& math,
                         Workspace workspace) {
  std::vector<Problem<Level>> chunked;
  std::vector<Problem<Level>> next;
  for (auto& [level, buffers] : levels) {
    if (ChunksOf(level.slabs) == 1) continue;
    const Slabs shape = TotalsOf(level.slabs);
    void* totals = TakeScratch<typename Math::Carry>(workspace, shape.Items());
    buffers[Level::kChunkTotals] = totals;
    chunked.push_back({level, buffers});
    next.push_back({{{shape, {.exclusive = true}, level.continues}, level.seed},
                    {totals, totals, buffers[Level::kCarries]}});
  }
  if (!chunked.empty()) {
    PRIMD_RETURN_IF_CUDA_ERROR(LaunchColumnKernel<true>(chunked, math, workspace));
    PRIMD_RETURN_IF_CUDA_ERROR(LaunchLevels(next, TotalsMath<Math>(), workspace));
  }
  return LaunchColumnKernel<false>(levels, math, workspace);
}

std::vector<Problem<ColumnScanSpec>> NarrowOf(Batch<ColumnScanSpec> batch) {
  std::vector<Problem<ColumnScanSpec>> narrow(batch.begin(), batch.end());
  std::erase_if(narrow, [](const auto& each) { return !NarrowColumns::Serves(each.spec.slabs); });
  return narrow;
}

}  // namespace

template <>
cudaError_t Launcher<ColumnScanSpec>::Load(const Capacity& gpu) {
  PRIMD_RETURN_IF_CUDA_ERROR(NarrowColumns::Load());
  cudaError_t error = Launcher<ConvertSpec>::Load(gpu);
  ForEachMath([&]<typename Math>(const Math&) {
    const auto load = [&](auto... kernels) {
      ((error = error != cudaSuccess ? error : LoadKernel(kernels)), ...);
    };
    load(ColumnKernel<Math, true>, ColumnKernel<Math, false>, ColumnKernel<TotalsMath<Math>, true>,
         ColumnKernel<TotalsMath<Math>, false>);
  });
  return error;
}

template <>
size_t Launcher<ColumnScanSpec>::ScratchBytes(Batch<ColumnScanSpec> batch) {
  size_t bytes = ScratchFor<Table::Row>(batch.size());
  for (const Problem<ColumnScanSpec>& problem : batch) {
    if (NarrowColumns::Serves(problem.spec.slabs)) continue;
    for (Slabs slabs = problem.spec.slabs; ChunksOf(slabs) > 1;) {
      slabs = TotalsOf(slabs);
      bytes += ScratchFor<AnyCarry>(slabs.Items());
    }
  }
  return std::max({bytes, NarrowColumns::ScratchBytes(NarrowOf(batch)),
                   Launcher<ConvertSpec>::ScratchBytes(ConversionsOf(batch))});
}

template <>
cudaError_t Launcher<ColumnScanSpec>::Launch(Batch<ColumnScanSpec> batch, Workspace workspace) {
  PRIMD_RETURN_IF_CUDA_ERROR(Launcher<ConvertSpec>::Launch(ConversionsOf(batch), workspace));
  PRIMD_RETURN_IF_CUDA_ERROR(NarrowColumns::Launch(NarrowOf(batch), workspace));
  std::vector<Problem<Level>> levels;
  levels.reserve(batch.size());
  for (const Problem<ColumnScanSpec>& problem : batch) {
    if (NarrowColumns::Serves(problem.spec.slabs)) continue;
    const auto [input, output, carries, totals] = problem.buffers;
    levels.push_back(
        {{problem.spec, StartingCarry(problem.spec.rule)},
         {ConvertsFirst(problem.spec.rule) ? output : input, output, carries, totals}});
  }
  return VisitMath(batch.front().spec.rule,
                   [&](const auto& math) { return LaunchLevels(levels, math, workspace); });
}

}  // namespace primd::kernels::gpu
