// The source for a spec that has PlainColumns. A thread loads a vector of every column at once, and
// keeps them in registers. So memory is waited for once, and a column that is both tested and
// counted is read once.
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

// Its elements have the width of `Bits` or, if they are `kMixed`, at most that; they may then have
// nulls and sets too. It has at most `kMost` columns, besides any weights.
template <typename Bits, uint32_t kMost, bool kLinked = false, bool kMixed = false>
class PlainColumns {
 public:
  static constexpr uint32_t kItems = kVectorBytes / sizeof(Bits);
  using Real = std::conditional_t<sizeof(Bits) == sizeof(float), float, double>;
  using Slots = std::array<uint32_t, kItems>;

  // All threads call it.
  __device__ explicit PlainColumns(const HistogramBlock& block)
      : block_(block), columns_(block.Notes<std::array<Column, kMost>>()) {
    const HistogramSpec& spec = block.problem.spec;
    axes_ = spec.grid.axis_count;
    count_ = block.cut.columns;
    if (threadIdx.x < count_) Describe(threadIdx.x);
    const bool misaligned = threadIdx.x < count_ && Misalignment(columns_[threadIdx.x].first) != 0;
    aligned_ = __syncthreads_or(misaligned) == 0 &&
               (!spec.grid.Weighted() || Misalignment(Weights()) == 0);
  }

  // Calls `add(slots)` for each vector of the share, and for each linked histogram. With
  // `kWeighted` it is `add(slots, weights)`. An item that a linked histogram leaves out has any
  // slot from kFirstTermMark on.
  template <bool kWeighted, typename Add>
  __device__ __forceinline__ void ForEachVector(Add add) const {
    const auto size = static_cast<uint32_t>(block_.items.size());
    std::array<Vector, kMost> vectors{};  // Of elements, and then of their slots.
    for (uint32_t at = threadIdx.x * kItems; at < size; at += kStride) {
      Vector weights;
      Slots marks{};
      const auto load_all = [&](auto load) {
        ForEachBelow(count_, [&](uint32_t c) {
          const uint32_t width = kMixed ? columns_[c].width : sizeof(Bits);
          vectors[c] = load(columns_[c].first + uint64_t{at} * width, width);
        });
        if constexpr (kWeighted)
          weights = load(Weights() + uint64_t{at} * sizeof(Bits), sizeof(Bits));
      };
      if (aligned_ && size - at >= kItems) {
        load_all([&](const std::byte* own, uint32_t width) {
          return LoadWhole(own, width, size - at > kStride);
        });
      } else {
        load_all(
            [&](const std::byte* own, uint32_t width) { return LoadEach(own, width, size - at); });
        for (uint32_t i = 0; i < kItems; ++i) marks[i] = i < size - at ? 0 : kAllTermMarks;
      }

      ForEachBelow(count_, [&](uint32_t c) {
        const Column& column = columns_[c];
        if (kMixed && (sizeof(Bits) == 4 || column.width < 8)) {
          ApplyTo(column, Unpacked(vectors[c], column.width), marks, c < axes_, vectors[c]);
        } else {
          ApplyTo(column, vectors[c], marks, c < axes_, vectors[c]);
        }
      });

      Slots slots{};
      ForEachBelow(axes_, [&](uint32_t c) {
        const Column& column = columns_[c];
        for (uint32_t i = 0; i < kItems; ++i)
          slots[i] = slots[i] * column.radix + static_cast<uint32_t>(vectors[c][i]);
        if constexpr (kLinked) {
          if (column.dropped == 0) return;
          Slots own;
          for (uint32_t i = 0; i < kItems; ++i)
            own[i] = (column.first_slot + slots[i]) | (marks[i] & column.dropped);
          add(own);
        }
      });
      if constexpr (kWeighted) {
        add(Kept(slots, marks), std::bit_cast<Reals>(weights));
      } else if constexpr (!kLinked) {
        add(Kept(slots, marks));
      }
    }
  }

 private:
  static constexpr uint32_t kStride = SampleTuning::kThreads * kItems;
  static constexpr uint32_t kSpareTermMark = 1U << 31;  // Only an item past the end has it.
  static_assert(kSpareTermMark >= kFirstTermMark << kMost);
  using Vector = std::array<Bits, kItems>;
  using Reals = std::array<Real, kItems>;

  // The axes' come first, and then those that only a condition reads.
  struct alignas(kVectorBytes) Column {
    Bits lo;  // Of its condition, as in that.
    Bits hi;
    uint32_t marks_if_false;  // None without one.
    uint32_t holds_reals;
    uint32_t radix;    // Its slots or, for the first axis of a linked histogram, 0.
    uint32_t dropped;  // These two are for the last axis of one.
    uint32_t first_slot;
    Bits key_of_zero;
    const std::byte* first;  // In the share.
    uint32_t width;
    uint32_t null_slots;  // Its slots, if it has a null.
    const void* set;      // If its condition is one.
    Bits null_key;
    alignas(kVectorBytes) std::byte finder[sizeof(BinFinder<Real>)];
  };
  static_assert(sizeof(BinFinder<Bits>) <= sizeof(BinFinder<Real>));

  // Unrolled, so that what `body` indexes can stay in registers.
  template <uint32_t kFrom = 0>
  __device__ __forceinline__ static void ForEachBelow(uint32_t count, auto body) {
    if constexpr (kFrom < kMost) {
      if (kFrom != 0 && kFrom >= count) return;
      body(kFrom);
      ForEachBelow<kFrom + 1>(count, body);
    }
  }

  // These two leave narrow elements packed, so that nothing waits for them yet.
  __device__ static Vector LoadWhole(const std::byte* own, uint32_t width, bool has_next) {
    if (has_next) PrefetchToL2(own + kStride * width);
    uint4 words{};
    if (width == sizeof(Bits)) {
      words = __ldcs(reinterpret_cast<const uint4*>(own));
    } else if (width == sizeof(Bits) / 2) {
      const uint2 half = __ldcs(reinterpret_cast<const uint2*>(own));
      words = {half.x, half.y};
    } else if (width == sizeof(Bits) / 4) {
      words.x = __ldcs(reinterpret_cast<const uint32_t*>(own));
    } else if constexpr (sizeof(Bits) == 8) {
      words.x = __ldcs(reinterpret_cast<const uint16_t*>(own));
    }
    return std::bit_cast<Vector>(words);
  }
  __device__ static Vector LoadEach(const std::byte* own, uint32_t width, uint32_t left) {
    Vector vector{};
    if (width == sizeof(Bits)) {
      for (uint32_t i = 0; i < kItems; ++i)
        vector[i] = i < left ? __ldg(reinterpret_cast<const Bits*>(own) + i) : 0;
      return vector;
    }
    uint64_t packed = 0;
#pragma unroll 1
    for (uint32_t i = 0; i < min(left, kItems) * width; ++i)
      packed |= uint64_t{__ldg(reinterpret_cast<const uint8_t*>(own) + i)} << 8 * i;
    return std::bit_cast<Vector>(std::array<uint64_t, 2>{packed, 0});
  }

  __device__ static Slots Unpacked(const Vector& vector, uint32_t width) {
    const auto words = std::bit_cast<std::array<uint32_t, 4>>(vector);
    Slots elements;
    for (uint32_t i = 0; i < kItems; ++i) elements[i] = words[i];
    if (width == sizeof(uint32_t)) return elements;
    for (uint32_t i = 0; i < kItems; ++i)
      elements[i] = width == 1 ? words[0] >> 8 * i & 0xFF : words[i / 2] >> 16 * (i % 2) & 0xFFFF;
    return elements;
  }

  template <typename Word>
  __device__ __forceinline__ static void ApplyTo(const Column& column,
                                                 std::array<Word, kItems> words, Slots& marks,
                                                 bool is_axis, Vector& found) {
    using Float = std::conditional_t<sizeof(Word) == sizeof(float), float, double>;
    if (column.holds_reals) {
      Apply(column, std::bit_cast<std::array<Float, kItems>>(words), marks, is_axis, found);
    } else {
      for (Word& word : words) word ^= static_cast<Word>(column.key_of_zero);
      Apply(column, words, marks, is_axis, found);
    }
  }

  template <typename Key>
  __device__ __forceinline__ static void Apply(const Column& column,
                                               const std::array<Key, kItems> keys, Slots& marks,
                                               bool is_axis, Vector& found) {
    if (const uint32_t failed = column.marks_if_false; failed != 0) {
      if (kMixed && column.set != nullptr) {
        const Slots holds =
            AreInSet(keys, static_cast<const Key*>(column.set), static_cast<uint32_t>(column.hi));
        for (uint32_t i = 0; i < kItems; ++i) marks[i] |= holds[i] != 0 ? 0 : failed;
      } else {
        const auto lo = std::bit_cast<Key>(static_cast<BitsOf<Key>>(column.lo));
        const auto hi = std::bit_cast<Key>(static_cast<BitsOf<Key>>(column.hi));
        for (uint32_t i = 0; i < kItems; ++i)
          marks[i] = ((lo <= keys[i]) & (keys[i] <= hi)) ? marks[i] : marks[i] | failed;
      }
    }
    if (!is_axis) return;
    const BinFinder<Key> finder = *reinterpret_cast<const BinFinder<Key>*>(column.finder);
    Slots slots;
    finder.With([&](auto slots_of) { slots = slots_of(keys); },
                std::conditional_t<kLinked, NoGuessing, EveryEdge>());
    if (kMixed && column.null_slots != 0)
      PlaceNulls(keys, column.null_key, column.null_slots, slots);
    for (uint32_t i = 0; i < kItems; ++i) found[i] = slots[i];
  }

  __device__ static Slots Kept(Slots slots, const Slots& marks) {
    for (uint32_t i = 0; i < kItems; ++i) slots[i] = marks[i] == 0 ? slots[i] : kNoSlot;
    return slots;
  }

  __device__ const std::byte* Weights() const {
    return block_.problem.Get<const std::byte>(HistogramSpec::kWeights) +
           block_.items.begin * sizeof(Bits);
  }

  __device__ void Describe(uint32_t index) const {
    const Problem<HistogramSpec>& problem = block_.problem;
    const HistogramSpec& spec = problem.spec;
    const uint32_t number = block_.cut.conditions[index];
    const Condition condition = number == kNoCondition ? Condition{.marks_if_false = 0}
                                                       : spec.selection.filter.conditions[number];
    const bool is_axis = index < axes_;
    const ElementType type = is_axis ? spec.grid.axes[index].sample_type : condition.type;
    const uint32_t buffer =
        is_axis ? HistogramSpec::kSamples + index : HistogramSpec::kFilter + number;
    Column& column = columns_[index];
    const auto width = static_cast<uint32_t>(SizeOf(type));
    const auto bound = [&](uint64_t bits) {
      const bool is_f32 = type == ElementType::kF32 && !condition.is_set;
      return static_cast<Bits>(is_f32 ? std::bit_cast<uint32_t>(FromBits<float>(bits)) : bits);
    };
    column = {.lo = bound(condition.lo),
              .hi = bound(condition.hi),
              .marks_if_false = condition.marks_if_false,
              .holds_reals = IsFloat(type),
              .key_of_zero = static_cast<Bits>(KeyOfZero(type)),
              .first = problem.Get<const std::byte>(buffer) + block_.items.begin * width,
              .width = width};
    if (condition.is_set)
      column.set = static_cast<const std::byte*>(problem.buffers.back()) + condition.lo;
    if (!is_axis) return;

    const Axis& axis = spec.grid.axes[index];
    const void* table = problem.buffers[HistogramSpec::kTables + index];
    VisitKey(type, [&]<typename Key>(Key) {
      if constexpr (sizeof(Key) <= sizeof(Bits)) new (column.finder) BinFinder<Key>(axis, table);
    });
    column.null_slots = axis.has_null ? axis.Slots() : 0;
    column.null_key = static_cast<Bits>(axis.null_key);
    column.radix = axis.Slots();
    for (uint32_t i = 0; i < spec.grid.linked_count; ++i) {
      const Grid::Part part = spec.grid.linked[i];
      if (part.end_axis <= index) column.first_slot += spec.grid.Slots(i);
      if (part.first_axis == index) column.radix = 0;
      if (part.end_axis == index + 1)
        column.dropped = (part.dropped & kAllTermMarks) | kSpareTermMark;
    }
  }

  const HistogramBlock& block_;
  std::array<Column, kMost>& columns_;
  uint32_t axes_;
  uint32_t count_;
  bool aligned_;
};

template <typename Bits, bool kMixed>
struct PlainCounts {
  __device__ static void Count(const HistogramBlock& block) {
    const PlainColumns<Bits, HistogramTuning::kMostPlainColumns, false, kMixed> columns(block);
    WithCountTally</*kDrops=*/true>(block, [&](auto& tally) {
      columns.template ForEachVector</*kWeighted=*/false>(
          [&](const auto& slots) { tally.Add(slots); });
    });
  }
};

template <typename Bits, bool kMixed>
struct PlainLinked {
  __device__ static void Count(const HistogramBlock& block) {
    static_assert(HistogramTuning::kMostPlainLinkedSlots < kFirstTermMark);
    const PlainColumns<Bits, kMaxAxes, /*kLinked=*/true, kMixed> columns(block);
    WithTally<WordTally</*kDrops=*/true>>(block, [&](auto& tally) {
      columns.template ForEachVector</*kWeighted=*/false>(
          [&](const auto& slots) { tally.Add(slots); });
    });
  }
};

// Calls `choose` with a zero of a plain kernel's width, and the number of its narrow twin.
HistogramKernelPointer ByWidth(uint32_t kernel, auto choose) {
  return kernel < HistogramSpec::kPlainCounts + HistogramSpec::kToWide
             ? choose(uint32_t{}, kernel)
             : choose(uint64_t{}, kernel - HistogramSpec::kToWide);
}

}  // namespace primd::kernels::gpu
