// Checks and adds up ranges. A block reduces its share, and merges that in with atomics.

#include <cstddef>
#include <cstdint>
#include <cub/block/block_reduce.cuh>

#include "kernels/cuda/batch_table.cuh"
#include "kernels/cuda/launch.h"
#include "kernels/memcpy.h"

namespace primd::kernels::gpu {
namespace {

using Table = BatchTable<MeasureSpec>;

constexpr int kThreads = 256;
constexpr int kRangesPerBlock = 4 * kThreads;

__global__ void MeasureKernel(const __grid_constant__ Table table) {
  const Table::Row row = table.Find(blockIdx.x);
  RangeTotals own{};
  Ranges(row.problem.spec.ranges, row.problem)
      .AddUp((blockIdx.x - row.first_unit) * kThreads + threadIdx.x, row.units * kThreads, own);

  own = cub::BlockReduce<RangeTotals, kThreads>().Reduce(own, [](RangeTotals a, RangeTotals b) {
    return RangeTotals{a.copied_bytes + b.copied_bytes, max(a.furthest_end, b.furthest_end),
                       a.out_of_bounds | b.out_of_bounds};
  });
  if (threadIdx.x != 0) return;
  auto* totals = row.problem.Get<RangeTotals>(MeasureSpec::kTotals);
  atomicAdd(reinterpret_cast<Atomic64*>(&totals->copied_bytes), own.copied_bytes);
  atomicMax(reinterpret_cast<Atomic64*>(&totals->furthest_end), own.furthest_end);
  atomicOr(reinterpret_cast<Atomic64*>(&totals->out_of_bounds), own.out_of_bounds);
}

}  // namespace

template <>
cudaError_t Launcher<MeasureSpec>::Load(const Capacity& /*gpu*/) {
  return LoadKernel(MeasureKernel);
}

template <>
size_t Launcher<MeasureSpec>::ScratchBytes(Batch<MeasureSpec> batch) {
  return Table::ScratchBytes(batch);
}

template <>
cudaError_t Launcher<MeasureSpec>::Launch(Batch<MeasureSpec> batch, Workspace workspace) {
  Table table;
  PRIMD_RETURN_IF_CUDA_ERROR(table.Build(batch, workspace, [](const MeasureSpec& spec) {
    return CeilDiv(spec.ranges.count, kRangesPerBlock);
  }));
  if (table.units() == 0) return cudaSuccess;
  MeasureKernel<<<table.units(), kThreads, 0, workspace.stream>>>(table);
  return cudaGetLastError();
}

}  // namespace primd::kernels::gpu
