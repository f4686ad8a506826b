// Histograms of a batch.
//
// Method. A block counts its share of the samples into shared memory, and adds its counters to
// the result at the end. Bins too many for shared memory are counted in the result directly.
// One-byte samples are counted by value, and only those 256 values are then put into bins.
//
// Counts are exact because BinFinder is, and because no block sees 2^32 samples.

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "kernels/bin_finder.h"
#include "kernels/cuda/batch_table.cuh"
#include "kernels/cuda/launch.h"
#include "kernels/cuda/samples.cuh"

namespace primd::kernels::gpu {
namespace {

using Table = BatchTable<HistogramSpec>;

constexpr int kThreads = kSampleThreads;
constexpr uint32_t kByteValues = 256;

__device__ void Clear(uint32_t* counters, uint32_t count) {
  for (uint32_t i = threadIdx.x; i < count; i += kThreads) counters[i] = 0;
  __syncthreads();
}

// How many counters a block of this problem keeps in shared memory, where there is room for `room`.
constexpr uint32_t SharedCounters(const HistogramSpec& spec, uint32_t room) {
  if (SizeOf(spec.sample_type) == 1) return kByteValues * kWarpSize;
  return spec.Counters() <= room ? spec.Counters() : 0;
}

template <typename Sample>
__global__ void __launch_bounds__(kThreads, 1)
    HistogramKernel(const __grid_constant__ Table table, uint32_t room) {
  extern __shared__ uint32_t shared[];
  const Table::Row row = table.Find(blockIdx.x);
  const auto finder = MakeBinFinder<Sample>(row.problem);
  const auto counter_of = [&](Sample x) { return finder(static_cast<EdgeOf<Sample>>(x)); };
  const auto add_to_result = [&](uint32_t counter, uint32_t amount) {
    if (amount != 0) atomicAdd(row.problem.Get<Atomic64>(HistogramSpec::kCounts) + counter, amount);
  };
  const uint32_t shared_counters = SharedCounters(row.problem.spec, room);
  Clear(shared, shared_counters);

  if constexpr (sizeof(Sample) == 1) {
    // Each lane has its own copy of every counter, in its own bank.
    ForEachSample<uint8_t>(row,
                           [&](uint8_t x) { atomicAdd(&shared[x * kWarpSize + LaneId()], 1); });
    __syncthreads();
    if (const uint32_t value = threadIdx.x; value < kByteValues) {
      uint32_t total = 0;
      for (int i = 0; i < kWarpSize; ++i) total += shared[value * kWarpSize + (i ^ LaneId())];
      add_to_result(counter_of(static_cast<Sample>(value)), total);
    }
  } else if (shared_counters != 0) {
    ForEachSample<Sample>(row, [&](Sample x) { atomicAdd(&shared[counter_of(x)], 1); });
    __syncthreads();
    for (uint32_t i = threadIdx.x; i < shared_counters; i += kThreads) add_to_result(i, shared[i]);
  } else {
    ForEachSample<Sample>(row, [&](Sample x) { add_to_result(counter_of(x), 1); });
  }
}

auto KernelFor(ElementType sample_type) {
  return Visit(sample_type, []<typename Sample>(Sample) { return &HistogramKernel<Sample>; });
}

}  // namespace

template <>
cudaError_t Launcher<HistogramSpec>::Load(const Capacity& gpu) {
  for (const ElementType type : kElementTypes) {
    PRIMD_RETURN_IF_CUDA_ERROR(LoadKernel(KernelFor(type), gpu.shared_bytes));
  }
  return cudaSuccess;
}

template <>
size_t Launcher<HistogramSpec>::ScratchBytes(Batch<HistogramSpec> batch) {
  return Table::ScratchBytes(batch);
}

template <>
cudaError_t Launcher<HistogramSpec>::Launch(Batch<HistogramSpec> batch, Workspace workspace) {
  const Capacity& gpu = workspace.gpu;
  const auto room = static_cast<uint32_t>(gpu.shared_bytes / sizeof(uint32_t));
  size_t shared_bytes = 0;
  for (const Problem<HistogramSpec>& problem : batch) {
    shared_bytes = std::max(shared_bytes, SharedCounters(problem.spec, room) * sizeof(uint32_t));
  }

  Table table;
  PRIMD_RETURN_IF_CUDA_ERROR(table.Build(
      batch, workspace, [&](const HistogramSpec& spec) { return SampleBlocks(spec, gpu); }));
  if (table.units() == 0) return cudaSuccess;

  const auto kernel = KernelFor(batch.front().spec.sample_type);
  kernel<<<table.units(), kThreads, shared_bytes, workspace.stream>>>(table, room);
  return cudaGetLastError();
}

}  // namespace primd::kernels::gpu
