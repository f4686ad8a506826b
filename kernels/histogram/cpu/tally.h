#pragma once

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

// Of some weights, and of their squares.
struct WeightSums {
  void operator+=(const WeightSums& other) {
    sum += other.sum;
    squares += other.squares;
  }

  double sum;
  double squares;
};

// Adds up one piece, in counters of its own that reach the result at its end. Where those would be
// too many, each sample goes straight to the result. An `Amount` is a count or WeightSums.
//
// An addition waits for the last one to the same counter. So neighbouring items use different
// copies of their slots' counters, and those that are not selected go to several spare ones.
// Weights have one copy, so that a piece adds them in order, as NumPy does. Nothing reaches the
// result before the piece's turn.
template <typename Amount>
class Tally {
  using Tuning = CpuHistogramTuning;
  static constexpr bool kWeighted = std::is_same_v<Amount, WeightSums>;
  using Counter = std::conditional_t<kWeighted, double, uint64_t>;

 public:
  Tally(const Problem<HistogramSpec>& problem, Interval items, Interval segments, Turn turn)
      : turn_(turn),
        result_(problem.Get<Counter>(HistogramSpec::kCounters)),
        grid_(problem.spec.grid),
        first_slot_((problem.spec.first_segment + segments.begin) * grid_.SlotsPerSegment()),
        slots_(segments.size() * grid_.SlotsPerSegment()) {
    const uint64_t samples = items.size() * grid_.channels;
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
        if (slots[i] != kNoSlot) __builtin_prefetch(CounterOf(slots[i]), /*for writing*/ 1);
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

 private:
  static constexpr uint32_t kSpares = 16;

  Counter* CounterOf(uint32_t slot) const { return result_ + grid_.CounterOf(first_slot_ + slot); }

  void AddToResult(uint32_t slot, Amount amount) const {
    Counter* const counter = CounterOf(slot);
    if constexpr (kWeighted) {
      AddTo(counter[0], amount.sum);
      AddTo(counter[grid_.Counters()], amount.squares);
    } else {
      AddTo(*counter, Counter{amount});
    }
  }

  const Turn turn_;
  Counter* const result_;
  const Grid grid_;
  const uint32_t first_slot_;
  const uint32_t slots_;
  uint32_t copies_ = 1;
  // Null also if the host is out of memory, since a piece may not throw.
  std::unique_ptr<Amount, void (*)(void*)> own_{nullptr, std::free};
};

}  // namespace primd::kernels::cpu
