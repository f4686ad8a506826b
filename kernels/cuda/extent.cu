// The least and greatest sample of each problem. A block reduces its share, and merges that into
// the result with atomics; see Extent for why a maximum of integers does it.

#include "kernels/extent.h"

#include <cstddef>
#include <cub/block/block_reduce.cuh>

#include "kernels/cuda/batch_table.cuh"
#include "kernels/cuda/launch.h"
#include "kernels/cuda/samples.cuh"

namespace primd::kernels::gpu {
namespace {

using Table = BatchTable<ExtentSpec>;

template <typename Sample>
__global__ void __launch_bounds__(kSampleThreads, 1)
    ExtentKernel(const __grid_constant__ Table table) {
  const Table::Row row = table.Find(blockIdx.x);
  ExtentFinder<Sample> finder;
  ForEachSample<Sample>(row, [&](Sample sample) { finder.Add(sample); });

  const Extent own =
      cub::BlockReduce<Extent, kSampleThreads>().Reduce(finder.extent(), [](Extent a, Extent b) {
        a.Merge(b);
        return a;
      });
  if (threadIdx.x != 0) return;
  auto* extent = row.problem.Get<Extent>(ExtentSpec::kExtent);
  atomicMax(reinterpret_cast<Atomic64*>(&extent->inverted_lo_key), own.inverted_lo_key);
  atomicMax(reinterpret_cast<Atomic64*>(&extent->hi_key), own.hi_key);
}

auto KernelFor(ElementType sample_type) {
  return Visit(sample_type, []<typename Sample>(Sample) { return &ExtentKernel<Sample>; });
}

}  // namespace

template <>
cudaError_t Launcher<ExtentSpec>::Load(const Capacity& /*gpu*/) {
  for (const ElementType type : kElementTypes)
    PRIMD_RETURN_IF_CUDA_ERROR(LoadKernel(KernelFor(type)));
  return cudaSuccess;
}

template <>
size_t Launcher<ExtentSpec>::ScratchBytes(Batch<ExtentSpec> batch) {
  return Table::ScratchBytes(batch);
}

template <>
cudaError_t Launcher<ExtentSpec>::Launch(Batch<ExtentSpec> batch, Workspace workspace) {
  Table table;
  PRIMD_RETURN_IF_CUDA_ERROR(table.Build(
      batch, workspace, [&](const ExtentSpec& spec) { return SampleBlocks(spec, workspace.gpu); }));
  if (table.units() == 0) return cudaSuccess;
  const auto kernel = KernelFor(batch.front().spec.sample_type);
  kernel<<<table.units(), kSampleThreads, 0, workspace.stream>>>(table);
  return cudaGetLastError();
}

}  // namespace primd::kernels::gpu
