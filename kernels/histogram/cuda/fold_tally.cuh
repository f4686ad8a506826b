// Folds the words of statistics.h into each slot, and counts them. Shared memory has no atomics of
// 64 bits but compare-and-swap. So a sum adds its halves apart, and an extreme first looks whether
// it would change anything.
#pragma once

#include <cstdint>

#include "kernels/histogram/cuda/block.cuh"
#include "kernels/histogram/tile_stages.h"

namespace primd::kernels::gpu {

class FoldTally {
 public:
  __device__ explicit FoldTally(const HistogramBlock& block)
      : block_(block),
        copies_(block.cut.copies),
        size_(block.window_size),
        adds_(block.problem.spec.grid.keeps == Keeps::kWrappingSumAndCount) {}

  __device__ void Add(uint32_t slot, uint64_t word) {
    const uint32_t own = slot - block_.window_first;
    if (own >= size_) {
      if (block_.cut.spills && slot != kNoSlot) AddToResult(block_, slot, word, 1);
      return;
    }
    const uint32_t at = own * copies_ + (LaneId() & (copies_ - 1));
    atomicAdd(Counts() + at, 1);
    if (adds_) {
      auto* halves = reinterpret_cast<uint32_t*>(Words() + at);
      const uint64_t high = (word + atomicAdd(halves, static_cast<uint32_t>(word))) >> 32;
      if (high != 0) atomicAdd(halves + 1, static_cast<uint32_t>(high));
    } else if (word > *static_cast<volatile Atomic64*>(Words() + at)) {
      atomicMax(Words() + at, word);
    }
  }

  __device__ void Flush() {
    __syncthreads();
    for (uint32_t own = threadIdx.x; own < size_; own += SampleTuning::kThreads) {
      Atomic64 word = 0;
      uint32_t count = 0;
      for (uint32_t copy = 0; copy < copies_; ++copy) {
        const uint32_t at = own * copies_ + ((copy + LaneId()) & (copies_ - 1));
        word = adds_ ? word + Words()[at] : max(word, Words()[at]);
        count += Counts()[at];
      }
      if (count != 0) AddToResult(block_, block_.window_first + own, word, count);
    }
  }

 private:
  __device__ Atomic64* Words() const { return block_.Counters<Atomic64>(); }
  __device__ uint32_t* Counts() const {
    return reinterpret_cast<uint32_t*>(Words() + size_ * copies_);
  }

  [[gnu::noinline]] __device__ static void AddToResult(const HistogramBlock& block, uint32_t slot,
                                                       uint64_t word, uint32_t count) {
    __builtin_assume(__isShared(&block));
    const Grid& grid = block.problem.spec.grid;
    Atomic64* counter =
        block.problem.Get<Atomic64>(HistogramSpec::kCounters) + block.CounterOf(slot);
    grid.keeps == Keeps::kWrappingSumAndCount ? atomicAdd(counter, word) : atomicMax(counter, word);
    atomicAdd(counter + grid.Counters(), count);
  }

  const HistogramBlock& block_;
  uint32_t copies_;
  uint32_t size_;
  bool adds_;
};

}  // namespace primd::kernels::gpu
