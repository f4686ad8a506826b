#include "kernels/memcpy/cuda/range_sums.cuh"

#include <cub/warp/warp_reduce.cuh>

#include "kernels/core/cuda/early_launch.cuh"
#include "kernels/memcpy/tuning.h"

namespace primd::kernels::gpu {
namespace {

using Table = BatchTable<MemcpySpec, SummedUnits>;

using Tuning = RangeSumsTuning;

constexpr int kWarps = Tuning::kThreads / kWarpSize;

// Sets each of `items` to those of one bundle. Returns whether this thread saw a fault.
__device__ __forceinline__ bool AddUpBundles(const Problem<MemcpySpec>& problem,
                                             uint64_t first_bundle, uint32_t bundles,
                                             uint64_t* items) {
  const RangeSpec& ranges = problem.spec.ranges;
  bool faulty = false;
  for (uint32_t first = WarpId(); first < bundles; first += Tuning::kBundlesInFlight * kWarps) {
    const auto range_of = [&](int i) {
      return (first_bundle + min(first + i * kWarps, bundles - 1)) * kWarpSize + LaneId();
    };
    RangeEntries entries[Tuning::kBundlesInFlight];
#pragma unroll
    for (int i = 0; i < Tuning::kBundlesInFlight; ++i) {
      entries[i] = ranges.Load(problem.buffers.data(), min(range_of(i), ranges.count - 1));
    }
#pragma unroll
    for (int i = 0; i < Tuning::kBundlesInFlight; ++i) {
      if (first + i * kWarps >= bundles) break;
      const Range range = ranges.Resolve(entries[i]);
      faulty |= range.fault != Range::kNone;
      cub::WarpReduce<uint64_t>::TempStorage unused;  // A full warp needs shuffles alone.
      const uint64_t sum =
          cub::WarpReduce<uint64_t>(unused).Sum(range_of(i) < ranges.count ? range.items : 0);
      if (LaneId() == 0) items[first + i * kWarps] = sum;
    }
  }
  return faulty;
}

// Replaces each value by the sum of those before it, and returns the sum of all.
__device__ uint64_t ScanInPlace(uint64_t* values, uint32_t count) {
  uint64_t total = 0;
  for (uint32_t at = threadIdx.x; at - threadIdx.x < count; at += Tuning::kThreads) {
    uint64_t value = at < count ? values[at] : 0;
    uint64_t sum = 0;
    cub::BlockScan<uint64_t, Tuning::kThreads, cub::BLOCK_SCAN_WARP_SCANS>().ExclusiveSum(
        value, value, sum);
    if (at < count) values[at] = total + value;
    total += sum;
    __syncthreads();
  }
  return total;
}

__global__ void __launch_bounds__(Tuning::kThreads, Tuning::kBlocksPerMultiprocessor)
    SumsKernel(const __grid_constant__ Table table) {
  AdmitNextKernel();
  table.With(blockIdx.x, [](const Table::Row& row) {
    const RangeSums& sums = row.sums;
    const auto section = static_cast<uint32_t>(blockIdx.x - row.first_unit);
    const uint32_t first = section * sums.section_bundles;
    const uint32_t bundles = sums.BundlesIn(section);
    uint64_t* starts = sums.BundleStarts() + first;
    const bool faulty = __syncthreads_or(AddUpBundles(row.problem, first, bundles, starts)) != 0;
    const uint64_t items = ScanInPlace(starts, bundles);
    if (threadIdx.x == 0) sums.SectionItems()[section] = faulty ? RangeSums::kFaulty : items;
  });
}

}  // namespace

cudaError_t LoadSumsKernel() { return LoadKernel(SumsKernel); }

size_t SumsTableBytes(Batch<MemcpySpec> batch) { return Table::ScratchBytes(batch); }

cudaError_t LaunchSumsKernel(Batch<MemcpySpec> batch, uint64_t* words, Workspace& workspace) {
  Table table;
  PRIMD_RETURN_IF_CUDA_ERROR(table.Build(batch, workspace, [&](const MemcpySpec& spec) {
    const RangeSums sums = RangeSums::Take(spec, words);
    return SummedUnits{{sums.sections}, sums};
  }));
  if (table.units() == 0) return cudaSuccess;
  SumsKernel<<<table.units(), Tuning::kThreads, 0, workspace.stream>>>(table);
  return cudaGetLastError();
}

}  // namespace primd::kernels::gpu
