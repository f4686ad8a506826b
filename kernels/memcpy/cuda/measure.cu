// Checks and adds up ranges. A block reduces its share, and merges that in with atomics.
//
// Items that are placed by index also mark their places, if those are among the first. That shows
// most scatters to be free of collisions, and a permutation to leave no gaps.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cub/block/block_reduce.cuh>
#include <utility>

#include "base/rounding.h"
#include "kernels/core/cuda/batch_table.cuh"
#include "kernels/core/cuda/item_launcher.cuh"
#include "kernels/core/cuda/launch.h"
#include "kernels/memcpy/ranges.h"
#include "kernels/memcpy/tuning.h"

namespace primd::kernels::gpu {
namespace {

struct MarkedUnits : Units {
  uint32_t* marks;  // A bit for each place.
  uint64_t mark_words;
};
using Table = BatchTable<MeasureSpec, MarkedUnits>;

uint64_t MarkWords(const RangeSpec& ranges) {
  if (ranges.placing != RangeSpec::kByIndex) return 0;
  return CeilDiv(std::min(ranges.room, ranges.count * MeasureTuning::kMarksPerItem), 32);
}

uint64_t MarkWords(Batch<MeasureSpec> batch) {
  uint64_t words = 0;
  for (const Problem<MeasureSpec>& problem : batch) words += MarkWords(problem.spec.ranges);
  return words;
}

// Whether this is known to be the first item at its place.
__device__ bool Mark(const MarkedUnits& cut, uint64_t place) {
  const uint32_t bit = 1U << place % 32;
  return place / 32 < cut.mark_words && (atomicOr(cut.marks + place / 32, bit) & bit) == 0;
}

__global__ void MeasureKernel(const __grid_constant__ Table table) {
  const Table::Row row = table.Find(blockIdx.x);
  const MeasureSpec& spec = row.problem.spec;
  auto* measurement = row.problem.Get<Measurement>(MeasureSpec::kMeasurement);
  const uint64_t begin = (blockIdx.x - row.first_unit) * ItemsPerBlock(spec.ranges.count);
  const uint64_t end = min(begin + ItemsPerBlock(spec.ranges.count), spec.ranges.count);
  RangeTotals own{};
  for (uint64_t range = begin + threadIdx.x; range < end; range += ItemTuning::kThreads) {
    RangeTotals one = spec.Measure(row.problem.buffers.data(), range);
    one.distinct = Mark(row, one.furthest_end - 1) ? 1 : 0;
    own = own + one;
  }
  own = cub::BlockReduce<RangeTotals, ItemTuning::kThreads>().Sum(own);
  if (threadIdx.x != 0) return;
  RangeTotals& totals = measurement->totals;
  atomicAdd(reinterpret_cast<Atomic64*>(&totals.items), own.items);
  atomicMax(reinterpret_cast<Atomic64*>(&totals.furthest_end), own.furthest_end);
  atomicAdd(reinterpret_cast<Atomic64*>(&totals.distinct), own.distinct);
  if (own.faulty != 0) atomicOr(reinterpret_cast<Atomic64*>(&totals.faulty), own.faulty);
  if (own.unordered != 0) atomicOr(reinterpret_cast<Atomic64*>(&totals.unordered), own.unordered);
}

}  // namespace

template <>
cudaError_t Launcher<MeasureSpec>::Load(const Capacity& /*gpu*/) {
  return LoadKernel(MeasureKernel);
}

template <>
size_t Launcher<MeasureSpec>::ScratchBytes(Batch<MeasureSpec> batch) {
  return Table::ScratchBytes(batch) + ScratchFor<uint32_t>(MarkWords(batch));
}

template <>
cudaError_t Launcher<MeasureSpec>::Launch(Batch<MeasureSpec> batch, Workspace workspace) {
  const uint64_t all_words = MarkWords(batch);
  auto* marks = TakeScratch<uint32_t>(workspace, all_words);
  if (all_words != 0)
    PRIMD_RETURN_IF_CUDA_ERROR(
        cudaMemsetAsync(marks, 0, all_words * sizeof(uint32_t), workspace.stream));
  Table table;
  PRIMD_RETURN_IF_CUDA_ERROR(table.Build(batch, workspace, [&](const MeasureSpec& spec) {
    const uint64_t words = MarkWords(spec.ranges);
    return MarkedUnits{{CeilDiv(spec.ranges.count, ItemsPerBlock(spec.ranges.count))},
                       std::exchange(marks, marks + words),
                       words};
  }));
  if (table.units() == 0) return cudaSuccess;
  MeasureKernel<<<table.units(), ItemTuning::kThreads, 0, workspace.stream>>>(table);
  return cudaGetLastError();
}

}  // namespace primd::kernels::gpu
