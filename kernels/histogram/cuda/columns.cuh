// The source for plain columns that are alike. A thread loads a vector of every column at once, and
// keeps them in registers. So memory is waited for once, and a column that is both tested and
// counted is read once.
#pragma once

#include <array>
#include <bit>
#include <cstdint>

#include "kernels/histogram/cuda/plain_column.cuh"

namespace primd::kernels::gpu {

// Its elements have the width of `Bits`. It has at most `kMost` columns, besides any weights.
template <typename Bits, uint32_t kMost, bool kLinked = false>
class PlainColumns {
 public:
  static constexpr uint32_t kItems = kVectorBytes / sizeof(Bits);
  using Real = RealOf<Bits>;
  using Slots = std::array<uint32_t, kItems>;

  // All threads call it.
  __device__ explicit PlainColumns(const HistogramBlock& block)
      : block_(block), columns_(block.Notes<std::array<Column, kMost>>()) {
    const HistogramSpec& spec = block.problem.spec;
    axes_ = spec.grid.axis_count;
    count_ = block.cut.columns;
    if (threadIdx.x < count_) columns_[threadIdx.x].Describe(block, threadIdx.x);
    const bool misaligned = threadIdx.x < count_ && Misalignment(columns_[threadIdx.x].first) != 0;
    aligned_ = __syncthreads_or(misaligned) == 0 &&
               (!spec.grid.Weighted() || Misalignment(Weights()) == 0);
  }

  // With `kWeighted` it calls `add(slots, weights)`.
  template <bool kWeighted = false, typename Add>
  __device__ __forceinline__ void ForEachVector(Add add) const {
    const auto size = static_cast<uint32_t>(block_.items.size());
    std::array<Vector, kMost> vectors{};  // Of elements, and then of their slots.
    for (uint32_t at = threadIdx.x * kItems; at < size; at += kStride) {
      Vector weights;
      Slots marks{};
      const auto load_all = [&](auto load) {
        ForEachBelow(count_, [&](uint32_t c) {
          vectors[c] = load(static_cast<const Bits*>(columns_[c].first) + at);
        });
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
        column.WithKeys(vectors[c], [&](const auto& keys) {
          column.MarkOutOfRange(keys, marks);
          if (c >= axes_) return;
          column.template Find<kLinked>(keys, [&](const Slots& slots) {
            for (uint32_t i = 0; i < kItems; ++i) vectors[c][i] = slots[i];
          });
        });
      });

      Slots slots{};
      ForEachBelow(axes_, [&](uint32_t c) {
        const Column& column = columns_[c];
        for (uint32_t i = 0; i < kItems; ++i)
          slots[i] = slots[i] * column.radix + static_cast<uint32_t>(vectors[c][i]);
        if constexpr (kLinked) {
          if (column.dropped != 0) add(column.Linked(slots, marks));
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
  using Column = PlainColumn<Bits>;
  using Vector = std::array<Bits, kItems>;
  using Reals = std::array<Real, kItems>;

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

  __device__ const Bits* Weights() const {
    return block_.problem.Get<const Bits>(HistogramSpec::kWeights) + block_.items.begin;
  }

  const HistogramBlock& block_;
  std::array<Column, kMost>& columns_;
  uint32_t axes_;
  uint32_t count_;
  bool aligned_;
};

}  // namespace primd::kernels::gpu
