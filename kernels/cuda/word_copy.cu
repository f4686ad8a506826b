// The copy of items that are single aligned words, as in a table lookup. A thread moves each of its
// items with one load and one store, and has several in flight.

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "kernels/cuda/early_launch.cuh"
#include "kernels/cuda/memcpy_kernels.h"
#include "kernels/cuda/range_survey.cuh"

namespace primd::kernels::gpu {
namespace {

using Table = BatchTable<MemcpySpec, SurveyedUnits>;

constexpr int kThreads = kMaxChapters;
constexpr int kBlocksPerMultiprocessor = 4;
constexpr int kWordsInFlight = 8;
constexpr uint64_t kBlockWords = 8 * kWordsInFlight * kThreads;

// Loads the indices of a thread's next words. Without a `column`, they are the items' own numbers.
// The survey has found none negative, so their bits are their values.
__device__ __forceinline__ void LoadIndices(const void* column, ElementType type, uint64_t first,
                                            uint32_t left, uint64_t (&indices)[kWordsInFlight]) {
  if (column == nullptr) {
#pragma unroll
    for (int i = 0; i < kWordsInFlight; ++i) indices[i] = first + i * kThreads;
    return;
  }
  VisitIndexBits(column, type, [&](const auto* values) {
#pragma unroll
    for (int i = 0; i < kWordsInFlight; ++i)
      indices[i] = i * kThreads < left ? __ldg(values + first + i * kThreads) : 0;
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
       first += kWordsInFlight * kThreads) {
    const auto left = static_cast<uint32_t>(items.end - first);
    uint64_t indices[kWordsInFlight];
    Word words[kWordsInFlight];
    LoadIndices(starts, ranges.types[RangeSpec::kStarts], first, left, indices);
#pragma unroll
    for (int i = 0; i < kWordsInFlight; ++i) {
      words[i] = i * kThreads < left ? __ldg(source + indices[i]) : Word{};
    }
    LoadIndices(places, ranges.types[RangeSpec::kPlaces], first, left, indices);
#pragma unroll
    for (int i = 0; i < kWordsInFlight; ++i) {
      if (i * kThreads < left) destination[indices[i]] = words[i];
    }
  }
}

__global__ void __launch_bounds__(kThreads, kBlocksPerMultiprocessor)
    WordCopyKernel(const __grid_constant__ Table table) {
  __shared__ uint64_t chapter_starts[kMaxChapters];
  AwaitEarlierKernels();
  const Table::Row row = table.Find(blockIdx.x);
  const uint64_t block = blockIdx.x - row.first_unit;
  if (!ReadSurvey(row.problem, row.survey, block, chapter_starts)) return;

  Interval items = row.problem.spec.WordsOfPart();
  items.begin += block * kBlockWords;
  items.end = min(items.end, items.begin + kBlockWords);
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

cudaError_t WordCopy::Launch(Batch<MemcpySpec> batch, uint64_t* surveys, Workspace& workspace) {
  Table table;
  PRIMD_RETURN_IF_CUDA_ERROR(table.Build(batch, workspace, [&](const MemcpySpec& spec) {
    // An empty part still gives its verdict.
    const uint64_t blocks = std::max<uint64_t>(CeilDiv(spec.WordsOfPart().size(), kBlockWords), 1);
    return SurveyedUnits{{blocks}, Survey::Take(spec, surveys)};
  }));
  return LaunchEarly(WordCopyKernel, {table.units(), kThreads}, workspace, table);
}

}  // namespace primd::kernels::gpu
