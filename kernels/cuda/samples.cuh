// How the blocks of a problem share out its samples, and read them in 16-byte vectors.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cuda/std/array>
#include <cuda/std/bit>

#include "kernels/cuda/batch_table.cuh"
#include "kernels/element_type.h"

namespace primd::kernels::gpu {

inline constexpr int kSampleThreads = 1024;
inline constexpr int kSampleLoadsInFlight = 4;

// In proportion to the samples, up to one for each multiprocessor. No block gets 2^32 samples.
template <typename Spec>
uint64_t SampleBlocks(const Spec& spec, const Capacity& gpu) {
  const uint64_t wanted =
      CeilDiv(spec.count * SizeOf(spec.sample_type), kSampleThreads * kVectorBytes);
  return std::max(std::min<uint64_t>(wanted, gpu.multiprocessors),
                  CeilDiv(spec.count, uint64_t{1} << 31));
}

// Calls `consume` with each of the samples that fall to this thread.
template <typename Sample, typename Row, typename Consume>
__device__ void ForEachSample(const Row& row, Consume consume) {
  constexpr uint32_t kItems = kVectorBytes / sizeof(Sample);
  const auto* samples = row.problem.template Get<const Sample>(row.problem.spec.kSamples);
  const uint64_t count = row.problem.spec.count;
  const uint64_t block = blockIdx.x - row.first_unit;

  const uint64_t head = min(count, (kItems - Misalignment(samples) / sizeof(Sample)) % kItems);
  const uint64_t vector_count = (count - head) / kItems;
  if (block == 0 && threadIdx.x < count - vector_count * kItems) {
    consume(samples[threadIdx.x + (threadIdx.x < head ? 0 : vector_count * kItems)]);
  }

  const auto consume_vector = [&](uint4 vector) {
    const auto items = cuda::std::bit_cast<cuda::std::array<Sample, kItems>>(vector);
#pragma unroll
    for (uint32_t i = 0; i < kItems; ++i) consume(items[i]);
  };
  const auto* vectors = reinterpret_cast<const uint4*>(samples + head);
  const auto stride = static_cast<uint32_t>(row.units * kSampleThreads);
  uint64_t at = block * kSampleThreads + threadIdx.x;
  for (; at + (kSampleLoadsInFlight - 1) * stride < vector_count;
       at += kSampleLoadsInFlight * stride) {
    uint4 loaded[kSampleLoadsInFlight];
#pragma unroll
    for (int i = 0; i < kSampleLoadsInFlight; ++i) loaded[i] = __ldcs(vectors + at + i * stride);
#pragma unroll
    for (const uint4& vector : loaded) consume_vector(vector);
  }
  for (; at < vector_count; at += stride) consume_vector(__ldcs(vectors + at));
}

}  // namespace primd::kernels::gpu
