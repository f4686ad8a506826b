// Where a block's counters live. Each tally starts from cleared shared memory, and takes Add from
// any thread. Then all threads call Flush, which adds what it holds to the result.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "kernels/histogram/cuda/block.cuh"
#include "kernels/histogram/tile_stages.h"

namespace primd::kernels::gpu {

// A word for every slot, and one more for all greater ones if the source `kDrops` any. None
// overflows, since no share has 2^32 items.
template <bool kDrops>
class WordTally {
 public:
  __device__ explicit WordTally(const HistogramBlock& block)
      : block_(block), words_(block.Counters<uint32_t>()), slots_(block.window_size) {}

  __device__ static EveryEdge EdgesThatMatter() { return {}; }

  template <size_t kCount>
  __device__ void Add(const std::array<uint32_t, kCount>& slots) {
    for (const uint32_t slot : slots)
      atomicAdd(&words_[Padded(kDrops ? min(slot, slots_) : slot)], 1);
  }

  __device__ void Flush() {
    __syncthreads();
    const auto add = block_.ResultAdder();
#pragma unroll 4
    for (uint32_t slot = threadIdx.x; slot < slots_; slot += SampleTuning::kThreads) {
      if (const uint32_t count = words_[Padded(slot)]; count != 0) add(slot, count);
    }
  }

 private:
  const HistogramBlock& block_;
  uint32_t* words_;
  uint32_t slots_;
};

// Several narrow counters to a word. They are left to overflow into each other. The atomic tells
// exactly one thread of each overflow, and that thread makes up for it in the result.
template <bool kHoldsAll>
class PackedTally {
 public:
  __device__ explicit PackedTally(const HistogramBlock& block)
      : block_(block),
        words_(block.Counters<uint32_t>()),
        first_(kHoldsAll ? 0 : block.window_first),
        size_(block.window_size),
        bits_(block.cut.counter_bits),
        per_word_(32 / bits_),
        reciprocal_(~0U / per_word_ + 1),
        spills_(block.cut.spills) {}

  // A slice is spared the loads of the other slices' thresholds.
  __device__ auto EdgesThatMatter() const {
    return [first = first_, size = spills_ ? ~0U : size_](uint32_t edge) {
      return kHoldsAll || edge + 1 - first <= size;
    };
  }

  template <size_t kCount>
  __device__ void Add(const std::array<uint32_t, kCount>& slots) {
    if (!kHoldsAll && spills_) {
      for (const uint32_t slot : slots) {
        if (!Holds(slot) && slot != kNoSlot) Spill(block_, slot);
      }
    }
    std::array<uint32_t, kCount> before;  // The slot's word, as it was.
    bool overflow = false;
#pragma unroll
    for (size_t i = 0; i < kCount; ++i) {
      // For a slot outside the window, each lane adds 0 to another word. A branch would cost more.
      const auto [word, shift] =
          FieldOf(Holds(slots[i]) ? slots[i] - first_ : LaneId() * per_word_);
      const uint32_t one = uint32_t{Holds(slots[i])} << shift;
      before[i] = atomicAdd(word, one);
      // Shifts and comparisons are what a GPU is short of here, so the mask is multiplied.
      overflow |= Holds(slots[i]) & ((~before[i] & one * Mask(bits_)) == 0);
    }
    if (!overflow) [[likely]] {
      return;
    }
#pragma unroll
    for (size_t i = 0; i < kCount; ++i) {
      if (!Holds(slots[i])) continue;
      const uint32_t from_own_up = before[i] >> FieldOf(slots[i] - first_).shift;
      if (IsFull(from_own_up, bits_)) MakeUpForOverflow(block_, slots[i], from_own_up);
    }
  }

  __device__ void Flush() {
    __syncthreads();
    // Blocks start at different slots, so that their atomics do not queue for the same ones.
    const uint32_t start = size_ / gridDim.x * blockIdx.x;
    const auto add = block_.ResultAdder();
#pragma unroll 4
    for (uint32_t i = threadIdx.x; i < size_; i += SampleTuning::kThreads) {
      const uint32_t own = min(start + i, start + i - size_);
      const auto [word, shift] = FieldOf(own);
      const uint32_t count = *word >> shift & Mask(bits_);
      if (count != 0) add(first_ + own, count);
    }
  }

 private:
  struct Field {
    uint32_t* word;
    uint32_t shift;
  };

  __device__ Field FieldOf(uint32_t own) const {
    const uint32_t word = __umulhi(own, reciprocal_);
    return {&words_[Padded(word)], (own - word * per_word_) * bits_};
  }
  __device__ bool Holds(uint32_t slot) const { return kHoldsAll || slot - first_ < size_; }
  static constexpr uint32_t Mask(uint32_t bits) { return (1U << bits) - 1; }
  static constexpr bool IsFull(uint32_t counter, uint32_t bits) {
    return (~counter & Mask(bits)) == 0;
  }

  // The counter lost 2^bits, and the next in its word gained 1, which may have overflowed in turn.
  [[gnu::noinline]] __device__ static void MakeUpForOverflow(const HistogramBlock& block,
                                                             uint32_t slot, uint32_t before) {
    __builtin_assume(__isShared(&block));
    for (const uint32_t bits = block.cut.counter_bits; IsFull(before, bits); before >>= bits) {
      block.AddToResult(slot, int64_t{1} << bits);
      const uint32_t next = ++slot - block.window_first;
      if (next % (32 / bits) == 0 || next == block.window_size) return;
      block.AddToResult(slot, -1);
    }
  }

  // Lanes with one slot make one atomic, or a crowded bin would serialise them all.
  [[gnu::noinline]] __device__ static void Spill(const HistogramBlock& block, uint32_t slot) {
    __builtin_assume(__isShared(&block));
    const uint32_t lanes = __match_any_sync(__activemask(), slot);
    if (lanes >> LaneId() == 1) block.AddToResult(slot, __popc(lanes));
  }

  const HistogramBlock& block_;
  uint32_t* words_;
  uint32_t first_;
  uint32_t size_;
  uint32_t bits_;
  uint32_t per_word_;
  uint32_t reciprocal_;  // Of that, times 2^32.
  bool spills_;
};

}  // namespace primd::kernels::gpu
