// The copy of items that are single aligned words, as in a shuffle. A thread moves each of its
// items with one load and one store, and has several in flight.

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "kernels/core/cuda/batch_table.cuh"
#include "kernels/core/cuda/early_launch.cuh"
#include "kernels/core/interval.h"
#include "kernels/memcpy/cuda/copy_kernels.h"
#include "kernels/memcpy/tuning.h"

namespace primd::kernels::gpu {
namespace {

using Table = BatchTable<MemcpySpec>;

using Tuning = WordCopyTuning;

// Loads the indices of a thread's next words. Unless the column is `given`, they are the items' own
// numbers. One that is out of bounds gives way to the last.
__device__ __forceinline__ void LoadIndices(const Problem<MemcpySpec>& problem,
                                            RangeSpec::Column column, bool given, uint64_t first,
                                            uint32_t left,
                                            uint64_t (&indices)[Tuning::kWordsInFlight]) {
  if (!given) {
#pragma unroll
    for (int i = 0; i < Tuning::kWordsInFlight; ++i) indices[i] = first + i * Tuning::kThreads;
    return;
  }
  const RangeSpec& ranges = problem.spec.ranges;
  VisitIndexBits(
      problem.buffers[column], ranges.types[column], [&]<typename Bits>(const Bits* values) {
        const auto last = static_cast<Bits>(ranges.LastIndex(column));
        Bits greatest = 0;
#pragma unroll
        for (int i = 0; i < Tuning::kWordsInFlight; ++i) {
          const Bits bits =
              i * Tuning::kThreads < left ? __ldg(values + first + i * Tuning::kThreads) : 0;
          greatest = std::max(greatest, bits);
          indices[i] = std::min(bits, last);
        }
        if (greatest > last) MemcpySpec::Refuse(problem);
      });
}

template <typename Word>
__device__ __forceinline__ void CopyWords(const Problem<MemcpySpec>& problem, Interval items) {
  const RangeSpec& ranges = problem.spec.ranges;
  const auto* source = problem.Get<const Word>(MemcpySpec::kSource);
  auto* destination = problem.Get<Word>(MemcpySpec::kDestination);
  for (uint64_t first = items.begin + threadIdx.x; first < items.end;
       first += Tuning::kWordsInFlight * Tuning::kThreads) {
    const auto left = static_cast<uint32_t>(items.end - first);
    uint64_t indices[Tuning::kWordsInFlight];
    Word words[Tuning::kWordsInFlight];
    LoadIndices(problem, RangeSpec::kStarts, ranges.kind == RangeSpec::kItems, first, left,
                indices);
#pragma unroll
    for (int i = 0; i < Tuning::kWordsInFlight; ++i) {
      words[i] = i * Tuning::kThreads < left ? __ldg(source + indices[i]) : Word{};
    }
    LoadIndices(problem, RangeSpec::kPlaces, ranges.placing == RangeSpec::kByIndex, first, left,
                indices);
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
  const RangeSpec& ranges = problem.spec.ranges;
  return problem.spec.OfWords() && ranges.source_items != 0 && ranges.room != 0 &&
         aligned(MemcpySpec::kSource) && aligned(MemcpySpec::kDestination);
}

cudaError_t WordCopy::Load() { return LoadKernel(WordCopyKernel); }

size_t WordCopy::TableBytes(Batch<MemcpySpec> batch) { return Table::ScratchBytes(batch); }

cudaError_t WordCopy::Launch(Batch<MemcpySpec> batch, Workspace& workspace) {
  Table table;
  PRIMD_RETURN_IF_CUDA_ERROR(table.Build(batch, workspace, [](const MemcpySpec& spec) {
    return CeilDiv(spec.WordsOfPart().size(), Tuning::kBlockWords);
  }));
  if (table.units() == 0) return cudaSuccess;
  return LaunchEarly(WordCopyKernel, {table.units(), Tuning::kThreads}, workspace, table);
}

}  // namespace primd::kernels::gpu
