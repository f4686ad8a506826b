#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <cstdlib>
#include <memory>
#include <type_traits>

#include "kernels/core/cpu/parallel.h"
#include "kernels/histogram/tile_stages.h"
#include "kernels/histogram/tuning.h"

namespace primd::kernels::cpu {

// Other cores, and other launches, may be adding to the same counter.
template <typename T>
void AddTo(T& counter, T amount) {
  if (amount != 0) std::atomic_ref(counter).fetch_add(amount, std::memory_order_relaxed);
}

// Of some weights, and of their squares or their number.
struct WeightSums {
  void operator+=(const WeightSums& other) {
    sum += other.sum;
    second += other.second;
  }

  double sum;
  double second;
};

// Of a grid that Folds.
struct FoldedWords {
  void operator+=(const FoldedWords& other) {
    word = other.adds ? word + other.word : std::max(word, other.word);
    count += other.count;
    adds = other.adds;
  }

  uint64_t word;
  uint32_t count;
  bool adds;
};

// Adds up one piece, in counters of its own that reach the result at its end. Where those would be
// too many, each sample goes straight to the result. An `Amount` is a count or one of those.
//
// An addition waits for the last one to the same counter. So neighbouring items use different
// copies of their slots' counters, and those that are not selected go to several spare ones.
// Weights have one copy, so that a piece adds them in order, as NumPy does. Nothing reaches the
// result before the piece's turn.
template <typename Amount>
class Tally {
  using Tuning = CpuHistogramTuning;
  static constexpr bool kWeighted = !std::is_integral_v<Amount>;

 public:
  Tally(const Problem<HistogramSpec>& problem, Interval items, Interval segments, Turn turn)
      : turn_(turn),
        result_(problem.Get<uint64_t>(HistogramSpec::kCounters)),
        grid_(problem.spec.grid),
        finder_(grid_),
        counters_(grid_.Counters()),
        first_slot_((problem.spec.first_segment + segments.begin) * grid_.SlotsPerSegment()),
        slots_(segments.size() * grid_.SlotsPerSegment()) {
    const uint64_t samples = items.size() * grid_.channels * grid_.Parts();
    const uint64_t bytes = uint64_t{slots_} * sizeof(Amount);
    if (bytes > Tuning::kMostOwnBytes || slots_ * Tuning::kLeastSamplesPerSlot > samples) return;
    if (!kWeighted && bytes <= Tuning::kMostCopiedBytes &&
        slots_ * Tuning::kSamplesPerSlot <= samples)
      copies_ = Tuning::kCopies;
    own_.reset(static_cast<Amount*>(std::calloc(slots_ * copies_ + kSpares, sizeof(Amount))));
  }

  // `amount_of(i)` is what the tile's i-th item adds.
  template <typename Tile>
  void Add(const Tile& tile, const TileOf<Tile, uint32_t>& slots, auto amount_of) {
    Amount* const own = own_.get();
    if (own == nullptr) {
      turn_.Await();
      // An atomic addition would wait for its counter before the next could ask for its own.
      ForEachItem(tile, [&](uint32_t i) {
        if (slots[i] != kNoSlot)
          __builtin_prefetch(result_ + CounterOf(slots[i]), /*for writing*/ 1);
      });
      ForEachItem(tile, [&](uint32_t i) {
        if (slots[i] != kNoSlot) AddToResult(slots[i], amount_of(i));
      });
      return;
    }
    TileOf<Tile, uint32_t> places;
    ForEachItem(tile, [&, copies = copies_, spares = slots_ * copies_](uint32_t i) {
      places[i] =
          slots[i] == kNoSlot ? spares + i % kSpares : slots[i] * copies + (i & (copies - 1));
    });
    const uint32_t size = tile.size();
#pragma GCC unroll 8
    for (uint32_t i = 0; i < size; ++i) own[places[i]] += amount_of(i);
  }

  void Flush() const {
    turn_.Await();
    for (uint32_t slot = 0; own_ != nullptr && slot < slots_; ++slot) {
      Amount total{};
      for (uint32_t copy = 0; copy < copies_; ++copy) total += own_.get()[slot * copies_ + copy];
      AddToResult(slot, total);
    }
  }

  uint32_t CounterOf(uint32_t slot) const { return finder_(first_slot_ + slot); }

 private:
  static constexpr uint32_t kSpares = 16;

  void AddToResult(uint32_t slot, uint32_t count) const {
    if (count != 0) AddTo(result_[CounterOf(slot)], uint64_t{count});
  }

  void AddToResult(uint32_t slot, WeightSums sums) const {
    if (sums.sum == 0 && sums.second == 0) return;
    const uint32_t counter = CounterOf(slot);
    auto* const doubles = reinterpret_cast<double*>(result_);
    AddTo(doubles[counter], sums.sum);
    if (grid_.keeps == Keeps::kSumAndSquares)
      AddTo(doubles[counters_ + uint64_t{counter}], sums.second);
    if (grid_.keeps == Keeps::kSumAndCount)
      AddTo(result_[counters_ + uint64_t{counter}], static_cast<uint64_t>(sums.second));
  }

  void AddToResult(uint32_t slot, FoldedWords folded) const {
    if (folded.count == 0) return;
    uint64_t* const counter = result_ + CounterOf(slot);
    AddTo(counter[counters_], uint64_t{folded.count});
    const std::atomic_ref word(*counter);
    if (folded.adds) word += folded.word;
    for (uint64_t held = word; !folded.adds && held < folded.word;) {
      if (word.compare_exchange_weak(held, folded.word)) return;
    }
  }

  const Turn turn_;
  uint64_t* const result_;
  const Grid& grid_;
  const CounterFinder finder_;
  const uint32_t counters_;
  const uint32_t first_slot_;
  const uint32_t slots_;
  uint32_t copies_ = 1;
  // Null also if the host is out of memory, since a piece may not throw.
  std::unique_ptr<Amount, void (*)(void*)> own_{nullptr, std::free};
};

}  // namespace primd::kernels::cpu
