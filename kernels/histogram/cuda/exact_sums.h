// The exact sums of one problem's weights, which lie in scratch memory while it runs.
//
// A sum is a row of limbs, of which the i-th counts units of 2^(32 i). Each has 64 bits, so that
// nothing need be carried until the end. A last launch rounds each sum once, and adds it to the
// result.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "kernels/core/cuda/launch.h"
#include "kernels/histogram/spec.h"

namespace primd::kernels::gpu {

// For a double's mantissa, shifted by any exponent of a band, and by any of their squares.
inline constexpr uint32_t kSumLimbs = 4;
inline constexpr uint32_t kSquareLimbs = 6;
constexpr uint32_t LimbsFor(Keeps keeps) {
  return keeps == Keeps::kSumAndSquares ? kSumLimbs + kSquareLimbs : kSumLimbs;
}

struct ExactSums {
  // It is 0 for a problem that adds no floats.
  static uint64_t Bytes(const HistogramSpec& spec);
  // Lays them out at `memory`, which must be cleared, and advances that.
  static ExactSums Take(const HistogramSpec& spec, std::byte*& memory);

  static cudaError_t Load();
  static size_t RoundingBytes(Batch<HistogramSpec> batch);
  static cudaError_t AddToResults(Batch<HistogramSpec> batch, std::span<const ExactSums> sums,
                                  const Workspace& workspace);

  int64_t* limbs = nullptr;  // `entry_limbs` for each entry.
  // There is an entry for each counter, unless the problem can reach only a few. They then make a
  // hash table, whose size is a power of two, and each has its counter's number plus one here.
  uint32_t* keys = nullptr;
  uint32_t entries = 0;
  uint32_t entry_limbs = 0;
};

}  // namespace primd::kernels::gpu
