// What the sources for a spec that has PlainColumns share: a note on each column, which a block
// prepares once, and the two kinds of counting that take from such a source.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <new>
#include <type_traits>

#include "kernels/histogram/bin_finder.h"
#include "kernels/histogram/cuda/kernels.cuh"
#include "kernels/histogram/tile_stages.h"

namespace primd::kernels::gpu {

inline constexpr uint32_t kSpareTermMark = 1U << 31;  // Only an item past the end has it.
static_assert(kSpareTermMark >= kFirstTermMark << kMaxAxes);

template <typename Bits>
using RealOf = std::conditional_t<sizeof(Bits) == sizeof(float), float, double>;

// The axes' come first, and then those that only a condition reads. No element is wider than Bits.
template <typename Bits>
struct alignas(kVectorBytes) PlainColumn {
  __device__ void Describe(const HistogramBlock& block, uint32_t index) {
    const Problem<HistogramSpec>& problem = block.problem;
    const HistogramSpec& spec = problem.spec;
    const uint32_t number = block.cut.conditions[index];
    const Condition condition = number == kNoCondition ? Condition{.marks_if_false = 0}
                                                       : spec.selection.filter.conditions[number];
    const bool is_axis = index < spec.grid.axis_count;
    const ElementType type = is_axis ? spec.grid.axes[index].sample_type : condition.type;
    const uint32_t buffer =
        is_axis ? HistogramSpec::kSamples + index : HistogramSpec::kFilter + number;
    const auto bound = [&](uint64_t bits) {
      const bool is_f32 = type == ElementType::kF32 && !condition.is_set;
      return static_cast<Bits>(is_f32 ? std::bit_cast<uint32_t>(FromBits<float>(bits)) : bits);
    };
    *this = {.lo = bound(condition.lo),
             .hi = bound(condition.hi),
             .marks_if_false = condition.marks_if_false,
             .holds_reals = IsFloat(type),
             .key_of_zero = static_cast<Bits>(KeyOfZero(type)),
             .first = problem.Get<const std::byte>(buffer) + block.items.begin * SizeOf(type),
             .width = static_cast<uint32_t>(SizeOf(type))};
    if (condition.is_set) set = static_cast<const std::byte*>(problem.buffers.back()) + lo;
    if (!is_axis) return;

    const Axis& axis = spec.grid.axes[index];
    const void* table = problem.buffers[HistogramSpec::kTables + index];
    VisitKey(type, [&]<typename Key>(Key) {
      if constexpr (sizeof(Key) <= sizeof(Bits)) new (finder) BinFinder<Key>(axis, table);
    });
    null_slots = axis.has_null ? axis.Slots() : 0;
    null_key = static_cast<Bits>(axis.null_key);
    radix = axis.Slots();
    for (uint32_t i = 0; i < spec.grid.linked_count; ++i) {
      const Grid::Part part = spec.grid.linked[i];
      if (part.end_axis <= index) first_slot += spec.grid.Slots(i);
      if (part.first_axis == index) radix = 0;
      if (part.end_axis == index + 1) dropped = (part.dropped & kAllTermMarks) | kSpareTermMark;
    }
  }

  // Calls `body` with the keys of some elements.
  template <typename Word, size_t kCount>
  __device__ __forceinline__ void WithKeys(std::array<Word, kCount> words, auto body) const {
    if (holds_reals) return body(std::bit_cast<std::array<RealOf<Word>, kCount>>(words));
    for (Word& word : words) word ^= static_cast<Word>(key_of_zero);
    body(words);
  }

  template <typename Key, size_t kCount>
  __device__ __forceinline__ void MarkOutOfRange(const std::array<Key, kCount>& keys,
                                                 std::array<uint32_t, kCount>& marks) const {
    const uint32_t failed = marks_if_false;
    if (failed == 0) return;
    const auto least = std::bit_cast<Key>(static_cast<BitsOf<Key>>(lo));
    const auto most = std::bit_cast<Key>(static_cast<BitsOf<Key>>(hi));
    for (uint32_t i = 0; i < kCount; ++i)
      marks[i] = ((least <= keys[i]) & (keys[i] <= most)) ? marks[i] : marks[i] | failed;
  }

  // Calls `take` with their slots.
  template <bool kLinked, typename Key, size_t kCount>
  __device__ __forceinline__ void Find(const std::array<Key, kCount>& keys, auto take) const {
    const BinFinder<Key> own = *reinterpret_cast<const BinFinder<Key>*>(finder);
    own.With([&](auto slots_of) { take(slots_of(keys)); },
             std::conditional_t<kLinked, NoGuessing, EveryEdge>());
  }

  // For the last axis of a linked histogram. An item that it leaves out gets some slot from
  // kFirstTermMark on.
  template <size_t kCount>
  __device__ auto Linked(std::array<uint32_t, kCount> slots,
                         const std::array<uint32_t, kCount>& marks) const {
    for (uint32_t i = 0; i < kCount; ++i) slots[i] = (first_slot + slots[i]) | (marks[i] & dropped);
    return slots;
  }

  Bits lo;  // Of its condition, as in that.
  Bits hi;
  uint32_t marks_if_false;  // None without one.
  uint32_t holds_reals;
  uint32_t radix;    // Its slots or, for the first axis of a linked histogram, 0.
  uint32_t dropped;  // These two are for the last axis of one.
  uint32_t first_slot;
  Bits key_of_zero;
  const void* first;  // In the share.
  uint32_t width;
  uint32_t null_slots;  // Its slots, if it has a null.
  const void* set;      // If its condition is one.
  Bits null_key;
  alignas(kVectorBytes) std::byte finder[sizeof(BinFinder<RealOf<Bits>>)];
  static_assert(sizeof(BinFinder<Bits>) <= sizeof(finder));
};

template <size_t kCount>
__device__ auto Kept(std::array<uint32_t, kCount> slots,
                     const std::array<uint32_t, kCount>& marks) {
  for (uint32_t i = 0; i < kCount; ++i) slots[i] = marks[i] == 0 ? slots[i] : kNoSlot;
  return slots;
}

// A source calls `add(slots)` for some items at a time, and for each linked histogram.
template <typename Source>
struct PlainCounts {
  __device__ static void Count(const HistogramBlock& block) {
    const Source source(block);
    WithCountTally</*kDrops=*/true>(block, [&](auto& tally) {
      source.ForEachVector([&](const auto& slots) { tally.Add(slots); });
    });
  }
};

template <typename Source>
struct PlainLinked {
  __device__ static void Count(const HistogramBlock& block) {
    static_assert(HistogramTuning::kMostPlainLinkedSlots < kFirstTermMark);
    const Source source(block);
    WithTally<WordTally</*kDrops=*/true>>(block, [&](auto& tally) {
      source.ForEachVector([&](const auto& slots) { tally.Add(slots); });
    });
  }
};

}  // namespace primd::kernels::gpu
