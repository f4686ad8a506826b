// The least and greatest sample of each problem. A block reduces its share, and merges that into
// the result with atomics; see Extent for why a maximum of integers does it.

#include "kernels/histogram/extent.h"

#include <cstddef>
#include <cub/block/block_reduce.cuh>

#include "kernels/core/cuda/batch_table.cuh"
#include "kernels/core/cuda/launch.h"
#include "kernels/core/interval.h"
#include "kernels/filter/cuda/samples.cuh"
#include "kernels/histogram/tile_stages.h"

namespace primd::kernels::gpu {
namespace {

using Table = BatchTable<ExtentSpec>;

template <typename Sample>
struct OneColumn {
  __device__ static Extent Of(const Problem<ExtentSpec>& problem, Interval share) {
    ExtentFinder<WideOf<Sample>> finder(problem.spec.finite_only);
    ForEachVector<Sample>(problem.buffers[ExtentSpec::kSamples], problem.spec.selection.raster,
                          share, [&](const auto& samples, uint32_t) {
                            for (const Sample sample : samples) finder.Add(Widen(sample));
                          });
    return finder.extent();
  }
};

PRIMD_ON_DEVICE void ExtendByTile(const Problem<ExtentSpec>& problem, const WarpTile& tile,
                                  ExtentFinder<double>& finder) {
  const ExtentSpec& spec = problem.spec;
  const Raster& raster = spec.selection.raster;
  TileOf<WarpTile, uint32_t> slots{};
  DropUnselected(problem, tile, slots);
  for (uint32_t channel = 0; channel < raster.selected_count; ++channel) {
    const auto samples =
        ReadReals(tile, SamplesOf(problem.buffers[ExtentSpec::kSamples], spec.sample_type, raster,
                                  tile.stretch, channel));
    ForEachItem(tile, [&](uint32_t i) {
      if (slots[i] != kNoSlot) finder.Add(samples[i]);
    });
  }
}

struct AnyColumns {
  __device__ static Extent Of(const Problem<ExtentSpec>& problem, Interval share) {
    ExtentFinder<double> finder(problem.spec.finite_only);
    ForEachStretch<WarpTile::kItems>(
        problem.spec.selection.raster, share,
        [&](const Stretch& stretch) { ExtendByTile(problem, WarpTile{stretch}, finder); });
    return finder.extent();
  }
};

template <typename Source>
__global__ void __launch_bounds__(SampleTuning::kThreads, 1)
    ExtentKernel(const __grid_constant__ Table table) {
  __shared__ uint64_t shared[sizeof(Problem<ExtentSpec>) / sizeof(uint64_t)];
  const Table::Row& row = table.FindInPlace(blockIdx.x);
  CopyToShared(row.problem, shared);
  __syncthreads();
  const auto& problem = *reinterpret_cast<const Problem<ExtentSpec>*>(shared);
  const Interval share = ShareOf({0, problem.spec.Items()}, blockIdx.x - row.first_unit, row.units);
  if (share.size() == 0) return;

  const Extent own = cub::BlockReduce<Extent, SampleTuning::kThreads>().Reduce(
      Source::Of(problem, share), [](Extent a, Extent b) {
        a.Merge(b);
        return a;
      });
  if (threadIdx.x != 0) return;
  auto* extent = problem.Get<Extent>(ExtentSpec::kExtent);
  atomicMax(reinterpret_cast<Atomic64*>(&extent->inverted_lo_key), own.inverted_lo_key);
  atomicMax(reinterpret_cast<Atomic64*>(&extent->hi_key), own.hi_key);
}

// `kernel` is an ExtentSpec::Kernel().
auto KernelFor(uint32_t kernel) {
  if (kernel == kElementTypes.size()) return &ExtentKernel<AnyColumns>;
  return Visit(static_cast<ElementType>(kernel),
               []<typename Sample>(Sample) { return &ExtentKernel<OneColumn<Sample>>; });
}

}  // namespace

template <>
cudaError_t Launcher<ExtentSpec>::Load(const Capacity& /*gpu*/) {
  for (uint32_t kernel = 0; kernel <= kElementTypes.size(); ++kernel) {
    PRIMD_RETURN_IF_CUDA_ERROR(LoadKernel(KernelFor(kernel)));
  }
  return cudaSuccess;
}

template <>
size_t Launcher<ExtentSpec>::ScratchBytes(Batch<ExtentSpec> batch) {
  return Table::ScratchBytes(batch);
}

template <>
cudaError_t Launcher<ExtentSpec>::Launch(Batch<ExtentSpec> batch, Workspace workspace) {
  Table table;
  PRIMD_RETURN_IF_CUDA_ERROR(table.Build(batch, workspace, [&](const ExtentSpec& spec) {
    return SharesOf(spec.Items(), spec.BytesPerItem(), workspace.gpu.multiprocessors);
  }));
  if (table.units() == 0) return cudaSuccess;
  const auto kernel = KernelFor(batch.front().spec.Kernel());
  kernel<<<table.units(), SampleTuning::kThreads, 0, workspace.stream>>>(table);
  return cudaGetLastError();
}

}  // namespace primd::kernels::gpu
