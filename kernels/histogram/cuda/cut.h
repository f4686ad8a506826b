// How a histogram is shared out among blocks, and where each block keeps its counters.
#pragma once

#include <array>
#include <cstdint>

#include "kernels/core/cuda/launch.h"
#include "kernels/histogram/cuda/exact_sums.h"
#include "kernels/histogram/spec.h"

namespace primd::kernels::gpu {

inline constexpr uint32_t kByteValues = 256;
inline constexpr uint32_t kNotesAt = 2432;
inline constexpr uint32_t kBlockHeaderBytes = kNotesAt + 1280;

// In shared memory: the words for each copy of a slot's limbs, whose number is odd so that copies
// lie in different banks, and what a limb starts as.
constexpr uint32_t LimbStride(Keeps keeps) { return LimbsFor(keeps) | 1; }
inline constexpr uint32_t kEmptyLimb = 1U << 31;
// The word that that adds holds the count.
static_assert(LimbStride(Keeps::kSumAndCount) == kSumLimbs + 1);

// A word is left out after each 32, so that slots a power of two apart lie in different banks.
constexpr uint32_t Padded(uint32_t word) { return word + word / 32; }

// Blocks are numbered [segment][share][slice], where only long segments are told apart.
//
// A block keeps a window of slots in shared memory. If all do not fit, then either several blocks
// read the same share, and each keeps one slice of the slots, or the block spills the samples
// outside its window straight into the result.
struct HistogramCut {
  uint64_t units = 0;
  uint32_t shares = 0;
  uint32_t slices = 1;
  uint32_t window = 0;
  uint32_t counter_bits = 32;  // With fewer, several counters share a word.
  uint32_t copies = 1;         // Of each counter of weights or of byte values. A power of two.
  bool spills = false;
  // A spec's ColumnCount and ConditionOfColumn, if it has PlainColumns. In a kernel, ptxas has been
  // seen to miscompile those.
  uint32_t columns = 0;
  std::array<uint8_t, kMaxAxes> conditions{};
  ExactSums sums;  // The launch sets them.

  // Shared memory holds the HistogramBlock, its notes, the tables that fit, and the counters.
  std::array<uint32_t, kMaxAxes> table_at{};  // 0 for a table that stays where it is.
  uint32_t counters_at = 0;
  uint32_t shared_bytes = 0;
};

HistogramCut CutHistogram(const HistogramSpec& spec, const Capacity& gpu);

}  // namespace primd::kernels::gpu
