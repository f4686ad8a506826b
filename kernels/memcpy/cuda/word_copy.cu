// The copy of items that are single aligned words, as in a shuffle. A thread moves each of its
// items with one load and one store, and has several in flight.

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "kernels/core/cuda/early_launch.cuh"
#include "kernels/core/interval.h"
#include "kernels/memcpy/cuda/copy_kernels.h"
#include "kernels/memcpy/cuda/range_sums.cuh"
#include "kernels/memcpy/tuning.h"

namespace primd::kernels::gpu {
namespace {

using Table = BatchTable<MemcpySpec, SummedUnits>;

using Tuning = WordCopyTuning;

// Loads the indices of a thread's next words. Without a `column`, they are the items' own numbers.
// The first launch has found none negative, so their bits are their values.
__device__ __forceinline__ void LoadIndices(const void* column, ElementType type, uint64_t first,
                                            uint32_t left,
                                            uint64_t (&indices)[Tuning::kWordsInFlight]) {
  if (column == nullptr) {
#pragma unroll
    for (int i = 0; i < Tuning::kWordsInFlight; ++i) indices[i] = first + i * Tuning::kThreads;
    return;
  }
  VisitIndexBits(column, type, [&](const auto* values) {
#pragma unroll
    for (int i = 0; i < Tuning::kWordsInFlight; ++i)
      indices[i] = i * Tuning::kThreads < left ? __ldg(values + first + i * Tuning::kThreads) : 0;
  });
}

template <typename Word>
__device__ __forceinline__ void CopyWords(const Problem<MemcpySpec>& problem, Interval items) {
  const RangeSpec& ranges = problem.spec.ranges;
  const void* starts =
      ranges.kind == RangeSpec::kItems ? problem.buffers[RangeSpec::kStarts] : nullptr;
  const void* places =
      ranges.placing == RangeSpec::kByIndex ? problem.buffers[RangeSpec::kPlaces] : nullptr;
  const auto* source = problem.Get<const Word>(MemcpySpec::kSource);
  auto* destination = problem.Get<Word>(MemcpySpec::kDestination);
  for (uint64_t first = items.begin + threadIdx.x; first < items.end;
       first += Tuning::kWordsInFlight * Tuning::kThreads) {
    const auto left = static_cast<uint32_t>(items.end - first);
    uint64_t indices[Tuning::kWordsInFlight];
    Word words[Tuning::kWordsInFlight];
    LoadIndices(starts, ranges.types[RangeSpec::kStarts], first, left, indices);
#pragma unroll
    for (int i = 0; i < Tuning::kWordsInFlight; ++i) {
      words[i] = i * Tuning::kThreads < left ? __ldg(source + indices[i]) : Word{};
    }
    LoadIndices(places, ranges.types[RangeSpec::kPlaces], first, left, indices);
#pragma unroll
    for (int i = 0; i < Tuning::kWordsInFlight; ++i) {
      if (i * Tuning::kThreads < left) destination[indices[i]] = words[i];
    }
  }
}

__global__ void __launch_bounds__(Tuning::kThreads, Tuning::kBlocksPerMultiprocessor)
    WordCopyKernel(const __grid_constant__ Table table) {
  AwaitEarlierKernels();
  const Table::Row row = table.Find(blockIdx.x);
  const uint64_t block = blockIdx.x - row.first_unit;
  if (!MayCopyItems(row.problem, row.sums, block)) return;

  Interval items = row.problem.spec.WordsOfPart();
  items.begin += block * Tuning::kBlockWords;
  items.end = min(items.end, items.begin + Tuning::kBlockWords);
  switch (row.problem.spec.ranges.item_bytes) {
      // clang-format off
    case 1:  return CopyWords<uint8_t>(row.problem, items);
    case 2:  return CopyWords<uint16_t>(row.problem, items);
    case 4:  return CopyWords<uint32_t>(row.problem, items);
    case 8:  return CopyWords<uint2>(row.problem, items);
    default: return CopyWords<uint4>(row.problem, items);
      // clang-format on
  }
}

}  // namespace

bool WordCopy::Serves(const Problem<MemcpySpec>& problem) {
  const auto aligned = [&](MemcpySpec::Buffer buffer) {
    return reinterpret_cast<uintptr_t>(problem.buffers[buffer]) % problem.spec.ranges.item_bytes ==
           0;
  };
  return problem.spec.OfWords() && aligned(MemcpySpec::kSource) &&
         aligned(MemcpySpec::kDestination);
}

cudaError_t WordCopy::Load() { return LoadKernel(WordCopyKernel); }

size_t WordCopy::TableBytes(Batch<MemcpySpec> batch) { return Table::ScratchBytes(batch); }

cudaError_t WordCopy::Launch(Batch<MemcpySpec> batch, uint64_t* sum_words, Workspace& workspace) {
  Table table;
  PRIMD_RETURN_IF_CUDA_ERROR(table.Build(batch, workspace, [&](const MemcpySpec& spec) {
    // An empty part still gives its verdict.
    const uint64_t blocks =
        std::max<uint64_t>(CeilDiv(spec.WordsOfPart().size(), Tuning::kBlockWords), 1);
    return SummedUnits{{blocks}, RangeSums::Take(spec, sum_words)};
  }));
  return LaunchEarly(WordCopyKernel, {table.units(), Tuning::kThreads}, workspace, table);
}

}  // namespace primd::kernels::gpu
