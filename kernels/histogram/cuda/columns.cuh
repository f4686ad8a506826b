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
#include "kernels/histogram/cuda/block.cuh"
#include "kernels/histogram/tile_stages.h"

namespace primd::kernels::gpu {

// Its elements have the width of `Bits`. It has at most `kMost` columns, besides any weights.
template <typename Bits, uint32_t kMost, bool kLinked = false>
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
        ForEachBelow(count_, [&](uint32_t c) { vectors[c] = load(columns_[c].first + at); });
        if constexpr (kWeighted) weights = load(Weights() + at);
      };
      if (aligned_ && size - at >= kItems) {
        load_all([&](const Bits* own) { return LoadWhole(own, size - at > kStride); });
      } else {
        load_all([&](const Bits* own) { return LoadEach(own, size - at); });
        for (uint32_t i = 0; i < kItems; ++i) marks[i] = i < size - at ? 0 : kAllTermMarks;
      }

      ForEachBelow(count_, [&](uint32_t c) {
        const Column& column = columns_[c];
        if (column.holds_reals) {
          Apply(column, std::bit_cast<Reals>(vectors[c]), marks, c < axes_, vectors[c]);
        } else {
          for (Bits& element : vectors[c]) element ^= column.key_of_zero;
          Apply(column, vectors[c], marks, c < axes_, vectors[c]);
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
    Bits lo;  // Of its condition.
    Bits hi;
    uint32_t marks_if_false;  // None without one.
    uint32_t holds_reals;
    uint32_t radix;    // Its slots or, for the first axis of a linked histogram, 0.
    uint32_t dropped;  // These two are for the last axis of one.
    uint32_t first_slot;
    Bits key_of_zero;
    const Bits* first;  // In the share.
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

  __device__ static Vector LoadWhole(const Bits* own, bool has_next) {
    if (has_next) PrefetchToL2(own + kStride);
    return std::bit_cast<Vector>(__ldcs(reinterpret_cast<const uint4*>(own)));
  }
  __device__ static Vector LoadEach(const Bits* own, uint32_t left) {
    Vector vector;
    for (uint32_t i = 0; i < kItems; ++i) vector[i] = i < left ? __ldg(own + i) : 0;
    return vector;
  }

  template <typename Key>
  __device__ __forceinline__ static void Apply(const Column& column,
                                               const std::array<Key, kItems> keys, Slots& marks,
                                               bool is_axis, Vector& found) {
    if (const uint32_t failed = column.marks_if_false; failed != 0) {
      const auto lo = std::bit_cast<Key>(column.lo);
      const auto hi = std::bit_cast<Key>(column.hi);
      for (uint32_t i = 0; i < kItems; ++i)
        marks[i] = ((lo <= keys[i]) & (keys[i] <= hi)) ? marks[i] : marks[i] | failed;
    }
    if (!is_axis) return;
    const BinFinder<Key> finder = *reinterpret_cast<const BinFinder<Key>*>(column.finder);
    finder.With(
        [&](auto slots_of) {
          const Slots slots = slots_of(keys);
          for (uint32_t i = 0; i < kItems; ++i) found[i] = slots[i];
        },
        std::conditional_t<kLinked, NoGuessing, EveryEdge>());
  }

  __device__ static Slots Kept(Slots slots, const Slots& marks) {
    for (uint32_t i = 0; i < kItems; ++i) slots[i] = marks[i] == 0 ? slots[i] : kNoSlot;
    return slots;
  }

  __device__ const Bits* Weights() const {
    return block_.problem.Get<const Bits>(HistogramSpec::kWeights) + block_.items.begin;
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
    const auto bound = [&](uint64_t bits) {
      return IsFloat(type) ? std::bit_cast<Bits>(FromBits<Real>(bits)) : FromBits<Bits>(bits);
    };
    column = {.lo = bound(condition.lo),
              .hi = bound(condition.hi),
              .marks_if_false = condition.marks_if_false,
              .holds_reals = IsFloat(type),
              .key_of_zero = static_cast<Bits>(KeyOfZero(type)),
              .first = problem.Get<const Bits>(buffer) + block_.items.begin};
    if (!is_axis) return;

    const Axis& axis = spec.grid.axes[index];
    const void* table = problem.buffers[HistogramSpec::kTables + index];
    if (IsFloat(type)) {
      new (column.finder) BinFinder<Real>(axis, table);
    } else {
      new (column.finder) BinFinder<Bits>(axis, table);
    }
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

}  // namespace primd::kernels::gpu
