// A block takes a share, and its warps take turns with the tiles of that.

#include "kernels/histogram/summary.h"

#include <cstddef>
#include <cstdint>
#include <cub/block/block_reduce.cuh>

#include "kernels/core/cuda/batch_table.cuh"
#include "kernels/core/cuda/launch.h"
#include "kernels/filter/cuda/samples.cuh"

namespace primd::kernels::gpu {
namespace {

using Table = BatchTable<SummarySpec>;
using Tuning = SummaryTuning;

__global__ void __launch_bounds__(Tuning::kThreads, Tuning::kBlocksPerMultiprocessor)
    SummaryKernel(const __grid_constant__ Table table) {
  __shared__ uint64_t shared[sizeof(Problem<SummarySpec>) / sizeof(uint64_t)];
  const Table::Row& row = table.FindInPlace(blockIdx.x);
  CopyToShared(row.problem, shared);
  __syncthreads();
  const auto& problem = *reinterpret_cast<const Problem<SummarySpec>*>(shared);
  const uint64_t share = blockIdx.x - row.first_unit;
  const uint64_t begin = share * problem.spec.ShareItems();
  const uint64_t end = min(begin + problem.spec.ShareItems(), problem.spec.Items());

  Summarizer<LongTile, 1> summarizer;
  constexpr uint32_t kStride = Tuning::kThreads * LongTile::kCapacity;
  const auto* const values = problem.Get<const std::byte>(SummarySpec::kValues);
  const uint32_t width = problem.spec.ValueBytes() == 0 ? 0 : SizeOf(problem.spec.type);
  for (uint64_t item = begin + WarpId() * LongTile::kItems; item < end; item += kStride) {
    if (const uint64_t next = item + kStride + LaneId() * LongTile::kCapacity;
        next < end && width != 0)
      PrefetchToL2(values + next * width);
    summarizer.Add(problem, LongTile::From(item, end));
  }

  const Keeps keeps = problem.spec.keeps;
  const Summary all = cub::BlockReduce<Summary, Tuning::kThreads>().Reduce(
      summarizer.Of(keeps), [keeps](Summary a, const Summary& b) {
        a.Merge(b, keeps);
        return a;
      });
  if (threadIdx.x == 0) problem.Get<Summary>(SummarySpec::kSummaries)[share] = all;
}

}  // namespace

template <>
cudaError_t Launcher<SummarySpec>::Load(const Capacity& /*gpu*/) {
  return LoadKernel(SummaryKernel);
}

template <>
size_t Launcher<SummarySpec>::ScratchBytes(Batch<SummarySpec> batch) {
  return Table::ScratchBytes(batch);
}

template <>
cudaError_t Launcher<SummarySpec>::Launch(Batch<SummarySpec> batch, Workspace workspace) {
  Table table;
  PRIMD_RETURN_IF_CUDA_ERROR(
      table.Build(batch, workspace, [](const SummarySpec& spec) { return spec.Shares(); }));
  if (table.units() == 0) return cudaSuccess;
  SummaryKernel<<<table.units(), Tuning::kThreads, 0, workspace.stream>>>(table);
  return cudaGetLastError();
}

}  // namespace primd::kernels::gpu
