// A gather of many words from a small table. Each block keeps as much of the table as fits in
// shared memory, where a warp reaches many words at once. Indices and words move as vectors.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>

#include "kernels/core/cuda/batch_table.cuh"
#include "kernels/core/cuda/early_launch.cuh"
#include "kernels/core/cuda/packed_vector.cuh"
#include "kernels/core/cuda/warp_copy.cuh"
#include "kernels/memcpy/cuda/copy_kernels.h"
#include "kernels/memcpy/tuning.h"

namespace primd::kernels::gpu {
namespace {

using Table = BatchTable<MemcpySpec>;

using Tuning = LookupTuning;

template <typename Word, typename Index>
__device__ __forceinline__ void LookUp(const Table::Row& row, const Index* indices,
                                       const void* shared, uint32_t shared_bytes) {
  constexpr int kItems = kVectorBytes / std::max(sizeof(Word), sizeof(Index));
  using Indices = Vector<Index, kItems>;
  using Words = Vector<Word, kItems>;
  const Interval items = row.problem.spec.WordsOfPart();
  const auto* source = row.problem.Get<const Word>(MemcpySpec::kSource);
  auto* words = row.problem.Get<Word>(MemcpySpec::kDestination) + items.begin;
  indices += items.begin;
  __builtin_assume(__isGlobal(indices));
  __builtin_assume(__isGlobal(words));
  __builtin_assume(__isShared(shared));

  const uint64_t thread = (blockIdx.x - row.first_unit) * Tuning::kThreads + threadIdx.x;
  const uint64_t threads = row.units * Tuning::kThreads;
  const uint64_t vectors = items.size() / kItems;
  const auto look_up_all = [&](auto word_at) {
    for (uint64_t first = thread; first < vectors; first += Tuning::kLoadsInFlight * threads) {
      Indices loaded[Tuning::kLoadsInFlight];
#pragma unroll
      for (int i = 0; i < Tuning::kLoadsInFlight; ++i)
        loaded[i] =
            reinterpret_cast<const Indices*>(indices)[min(first + i * threads, vectors - 1)];
      Words found[Tuning::kLoadsInFlight];
#pragma unroll
      for (int i = 0; i < Tuning::kLoadsInFlight; ++i)
        found[i] = Words::Of([&](int item) { return word_at(loaded[i].Get(item)); });
#pragma unroll
      for (int i = 0; i < Tuning::kLoadsInFlight; ++i) {
        if (first + i * threads < vectors)
          reinterpret_cast<Words*>(words)[first + i * threads] = found[i];
      }
    }
  };
  const auto* kept = static_cast<const Word*>(shared);
  const auto last = static_cast<Index>(row.problem.spec.ranges.LastIndex(RangeSpec::kStarts));
  const auto last_kept =
      static_cast<Index>(std::min<uint64_t>(last, shared_bytes / sizeof(Word) - 1));
  bool faulty = false;
  const auto any_word = [&](Index index) {
    const Word word = kept[static_cast<uint32_t>(std::min(index, last_kept))];
    faulty |= index > last;
    return index <= last_kept ? word : __ldg(source + std::min(index, last));
  };
  if (last_kept == std::numeric_limits<Index>::max()) {
    look_up_all([=](uint32_t index) { return kept[index]; });
  } else {
    look_up_all(any_word);
  }
  if (const uint64_t i = vectors * kItems + thread; i < items.size())
    words[i] = any_word(indices[i]);
  if (faulty) MemcpySpec::Refuse(row.problem);
}

__global__ void __launch_bounds__(Tuning::kThreads, 1)
    LookupKernel(const __grid_constant__ Table table, uint32_t shared_bytes) {
  extern __shared__ __align__(kVectorBytes) std::byte shared[];
  AwaitEarlierKernels();
  const Table::Row row = table.Find(blockIdx.x);
  const RangeSpec& ranges = row.problem.spec.ranges;
  CopyToShared(row.problem.buffers[MemcpySpec::kSource], shared,
               std::min<uint64_t>(ranges.SourceBytes(), shared_bytes));
  __syncthreads();

  const auto by_word_size = [&](const auto* indices) {
    switch (ranges.item_bytes) {
        // clang-format off
      case 1:  return LookUp<uint8_t>(row, indices, shared, shared_bytes);
      case 2:  return LookUp<uint16_t>(row, indices, shared, shared_bytes);
      case 4:  return LookUp<uint32_t>(row, indices, shared, shared_bytes);
      default: return LookUp<uint64_t>(row, indices, shared, shared_bytes);
        // clang-format on
    }
  };
  VisitIndexBits(row.problem.buffers[RangeSpec::kStarts], ranges.types[RangeSpec::kStarts],
                 by_word_size);
}

}  // namespace

bool Lookup::Serves(const Problem<MemcpySpec>& problem) {
  const MemcpySpec& spec = problem.spec;
  const auto aligned = [&](size_t buffer, uint64_t item_bytes) {
    const auto start = reinterpret_cast<uintptr_t>(problem.buffers[buffer]);
    return (start + spec.WordsOfPart().begin * item_bytes) % kVectorBytes == 0;
  };
  return spec.ranges.IsLookup() && WordCopy::Serves(problem) &&
         aligned(RangeSpec::kStarts, IndexBytes(spec.ranges.types[RangeSpec::kStarts])) &&
         aligned(MemcpySpec::kDestination, spec.ranges.item_bytes);
}

cudaError_t Lookup::Load(const Capacity& gpu) { return LoadKernel(LookupKernel, gpu.shared_bytes); }

cudaError_t Lookup::Launch(Batch<MemcpySpec> batch, Workspace& workspace) {
  Table table;
  uint64_t shared_bytes = 0;
  PRIMD_RETURN_IF_CUDA_ERROR(table.Build(batch, workspace, [&](const MemcpySpec& spec) {
    shared_bytes = std::clamp(spec.ranges.SourceBytes(), shared_bytes, workspace.gpu.shared_bytes);
    return std::clamp<uint64_t>(spec.WordsOfPart().size() / Tuning::kLeastBlockWords, 1,
                                workspace.gpu.multiprocessors);
  }));
  return LaunchEarly(LookupKernel, {table.units(), Tuning::kThreads, shared_bytes}, workspace,
                     table, static_cast<uint32_t>(shared_bytes));
}

}  // namespace primd::kernels::gpu
