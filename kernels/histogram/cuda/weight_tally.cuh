// Adds weights, and their squares or their number, as integers. Shared memory has atomics for
// those, where a double would take a compare-and-swap.
//
// A weight's mantissa is shifted by its exponent, and so covers two or three limbs of its slot.
// Here a limb has 32 bits, and starts in the middle of its range. Each atomic returns what the limb
// held, which shows the carry into the next. The last seldom overflows, and that is made up for in
// the ExactSums, to which the block adds its limbs at its end.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "kernels/histogram/cuda/block.cuh"
#include "kernels/histogram/tile_stages.h"

namespace primd::kernels::gpu {

// A number that is shifted by up to 31 bits, as the digits that it adds to consecutive limbs. The
// last is signed.
template <size_t kCount>
struct Digits {
  __device__ Digits(int64_t number, uint32_t first_limb, uint32_t shift)
      : limb(first_limb + shift / 32) {
    const auto low = static_cast<uint32_t>(number);
    const auto high = static_cast<uint32_t>(number >> 32);
    values[0] = low << shift % 32;
    values[1] = __funnelshift_l(low, high, shift);
    if constexpr (kCount == 3)
      values[2] = __funnelshift_l(high, static_cast<uint32_t>(number >> 63), shift);
  }

  __device__ uint32_t Last() const { return limb + kCount - 1; }

  uint32_t limb;
  std::array<uint32_t, kCount> values;
};

// `Real` is float for a spec that has FloatWeights, and else double.
template <typename Real>
class WeightTally {
 public:
  __device__ explicit WeightTally(const HistogramBlock& block)
      : block_(block),
        own_(__cvta_generic_to_shared(block.Counters<uint32_t>() +
                                      (LaneId() & (block.cut.copies - 1)) * LimbStride(keeps()))),
        slot_words_(block.cut.copies * LimbStride(keeps())),
        first_(block.window_first),
        size_(block.window_size),
        half_scale_(ldexp(Real{1}, -FirstExponentOf(block.problem.spec.band) / 2)) {
    asm volatile("" : "+r"(own_));  // Or the compiler works it out anew for each weight.
  }

  template <size_t kCount>
  __device__ __forceinline__ void Add(const std::array<uint32_t, kCount>& slots,
                                      const std::array<Real, kCount>& weights) {
    if (keeps() == Keeps::kSumAndSquares) {
      AddAll</*kSquares=*/true>(slots, weights);
      return;
    }
    if (keeps() == Keeps::kSumAndCount && block_.problem.spec.band == kUsualBand) {
#pragma unroll
      for (const uint32_t slot : slots) {
        if (slot - first_ < size_) atomicAdd(OwnLimbs(slot) + kSumLimbs, 1);
      }
#pragma unroll
      for (size_t i = 0; block_.cut.spills && i < kCount; ++i) {
        if (slots[i] - first_ >= size_ && slots[i] != kNoSlot) SpillCount(block_, slots[i]);
      }
    }
    AddAll</*kSquares=*/false>(slots, weights);
  }

  __device__ void Flush() {
    __syncthreads();
    const uint32_t* words = block_.Counters<uint32_t>();
    const uint32_t stride = LimbStride(keeps());
    for (uint32_t i = threadIdx.x; i < size_ * stride; i += SampleTuning::kThreads) {
      const uint32_t own = i / stride;
      const uint32_t limb = i % stride;
      int64_t sum = 0;
      for (uint32_t at = limb; at < slot_words_; at += stride)
        sum += int64_t{words[own * slot_words_ + at]} - kEmptyLimb;
      if (sum == 0) continue;
      atomicAdd(limb < LimbsFor(keeps()) ? LimbsOf(block_, first_ + own) + limb
                                         : CountOf(block_, first_ + own),
                sum);
    }
    auto* bands = block_.problem.Get<Atomic64>(HistogramSpec::kOtherBands);
    if (other_bands_ != 0 && (other_bands_ & ~__ldcg(bands)) != 0) atomicOr(bands, other_bands_);
  }

 private:
  using Bits = BitsOf<Real>;
  static constexpr int kFraction = std::numeric_limits<Real>::digits - 1;
  static constexpr uint32_t kBias = std::numeric_limits<Real>::max_exponent - 1;

  __device__ Keeps keeps() const { return block_.problem.spec.grid.keeps; }
  __device__ uint32_t* OwnLimbs(uint32_t slot) const {
    return static_cast<uint32_t*>(__cvta_shared_to_generic(own_)) + (slot - first_) * slot_words_;
  }

  // In two steps, since the whole scale may overflow.
  __device__ Real Scaled(Real weight) const { return weight * half_scale_ * half_scale_; }
  __device__ bool IsUsual(uint32_t slot, Real scaled) const {
    return (slot - first_ < size_) & (ExponentOf(scaled) < kBandExponents);
  }

  // A vector's weights go together if all are usual, so that their atomics overlap. Those of a tile
  // would take too many registers.
  template <bool kSquares, size_t kCount>
  __device__ __forceinline__ void AddAll(const std::array<uint32_t, kCount>& slots,
                                         const std::array<Real, kCount>& weights) {
    if constexpr (sizeof(weights) <= kVectorBytes) {
      std::array<Real, kCount> scaled;
      bool usual = true;
#pragma unroll
      for (size_t i = 0; i < kCount; ++i)
        usual &= IsUsual(slots[i], scaled[i] = Scaled(weights[i]));
      if (__all_sync(__activemask(), usual)) return AddUsual<kSquares>(slots, scaled);
    }
#pragma unroll
    for (size_t i = 0; i < kCount; ++i) AddOne<kSquares>(slots[i], weights[i]);
  }

  template <bool kSquares>
  __device__ __forceinline__ void AddOne(uint32_t slot, Real weight) {
    const Real scaled = Scaled(weight);
    if (IsUsual(slot, scaled)) [[likely]] {
      return AddUsual<kSquares>(std::array{slot}, std::array{scaled});
    }
    if ((slot - first_ < size_ || (block_.cut.spills && slot != kNoSlot)) && weight != 0)
      other_bands_ |= AddElsewhere(block_, slot, weight, scaled);
  }

  template <bool kSquares, size_t kCount>
  __device__ __forceinline__ void AddUsual(const std::array<uint32_t, kCount>& slots,
                                           const std::array<Real, kCount>& scaled) {
    const auto sum_wraps = AddToLimbs(slots, [&](size_t i) { return DigitsOf(scaled[i]); });
    std::array<int32_t, kCount> square_wraps{};
    if (kSquares)
      square_wraps = AddToLimbs(slots, [&](size_t i) { return DigitsOfSquare(scaled[i]); });
    int32_t wraps = 0;
#pragma unroll
    for (size_t i = 0; i < kCount; ++i) wraps |= sum_wraps[i] | square_wraps[i];
    if (wraps >= 0) [[likely]] {
      return;
    }
#pragma unroll
    for (size_t i = 0; i < kCount; ++i) {
      if ((sum_wraps[i] | square_wraps[i]) < 0)
        MakeUpForWraps(block_, slots[i], scaled[i], sum_wraps[i], square_wraps[i]);
    }
  }

  // That of a number below 1 wraps round, and so is large.
  __device__ static uint32_t ExponentOf(Real number) {
    return static_cast<uint32_t>(std::bit_cast<Bits>(number) << 1 >> (kFraction + 1)) - kBias;
  }
  __device__ static std::make_signed_t<Bits> MantissaOf(Real number) {
    constexpr Bits kLeadingBit = Bits{1} << kFraction;
    return std::bit_cast<Bits>(number) % kLeadingBit | kLeadingBit;
  }

  // These take a weight that its band has scaled.
  __device__ static Digits<sizeof(Real) / 4 + 1> DigitsOf(Real scaled) {
    return {scaled < 0 ? -MantissaOf(scaled) : MantissaOf(scaled), 0, ExponentOf(scaled)};
  }
  __device__ static Digits<3> DigitsOfSquare(Real scaled) {
    if constexpr (std::is_same_v<Real, float>) {
      return {int64_t{MantissaOf(scaled)} * MantissaOf(scaled), kSumLimbs, 2 * ExponentOf(scaled)};
    } else {
      return {MantissaOf(scaled * scaled), kSumLimbs, ExponentOf(scaled * scaled)};
    }
  }

  // Adds `digits_of(i)` to the i-th slot, whose result is negative if its last limb has wrapped.
  template <size_t kCount>
  __device__ __forceinline__ std::array<int32_t, kCount> AddToLimbs(
      const std::array<uint32_t, kCount>& slots, auto digits_of) const {
    constexpr size_t kDigits = std::tuple_size_v<decltype(digits_of(0).values)>;
    std::array<uint32_t, kCount> carries{};
    std::array<int32_t, kCount> wraps;
#pragma unroll
    for (size_t digit = 0; digit < kDigits; ++digit) {
      std::array<uint32_t, kCount> before;
#pragma unroll
      for (size_t i = 0; i < kCount; ++i) {
        const auto [limb, values] = digits_of(i);
        before[i] = atomicAdd(OwnLimbs(slots[i]) + limb + digit, values[digit] + carries[i]);
      }
#pragma unroll
      for (size_t i = 0; i < kCount; ++i) {
        const uint32_t value = digits_of(i).values[digit];
        const uint32_t added = value + carries[i];
        wraps[i] = static_cast<int32_t>((before[i] ^ (before[i] + added)) & (before[i] ^ added));
        carries[i] = (uint64_t{before[i]} + value + carries[i]) >> 32;
      }
    }
    return wraps;
  }

  __device__ static Atomic64* LimbsOf(const HistogramBlock& block, uint32_t slot) {
    constexpr uint32_t kGoldenRatio = 0x9E3779B9;
    const ExactSums& sums = block.cut.sums;
    const uint32_t counter = block.CounterOf(slot);
    uint32_t entry = counter;
    if (sums.keys != nullptr) {
      for (entry = __umulhi(counter * kGoldenRatio, sums.entries);;
           entry = (entry + 1) & (sums.entries - 1)) {
        uint32_t key = __ldcg(sums.keys + entry);
        if (key == 0) key = atomicCAS(sums.keys + entry, 0, counter + 1);
        if (key == 0 || key == counter + 1) break;
      }
    }
    return reinterpret_cast<Atomic64*>(sums.limbs) + uint64_t{entry} * sums.entry_limbs;
  }

  __device__ static Atomic64* CountOf(const HistogramBlock& block, uint32_t slot) {
    return block.problem.Get<Atomic64>(HistogramSpec::kCounters) +
           block.problem.spec.grid.Counters() + block.CounterOf(slot);
  }

  [[gnu::noinline]] __device__ static void SpillCount(const HistogramBlock& block, uint32_t slot) {
    __builtin_assume(__isShared(&block));
    const uint32_t lanes = __match_any_sync(__activemask(), slot);
    if (lanes >> LaneId() == 1) atomicAdd(CountOf(block, slot), __popc(lanes));
  }

  [[gnu::noinline]] __device__ static void MakeUpForWraps(const HistogramBlock& block,
                                                          uint32_t slot, Real scaled,
                                                          int32_t sum_wraps, int32_t square_wraps) {
    __builtin_assume(__isShared(&block));
    constexpr int64_t kWrap = int64_t{1} << 32;
    Atomic64* limbs = LimbsOf(block, slot);
    if (sum_wraps < 0) atomicAdd(limbs + DigitsOf(scaled).Last(), scaled < 0 ? -kWrap : kWrap);
    if (square_wraps < 0) atomicAdd(limbs + DigitsOfSquare(scaled).Last(), kWrap);
  }

  // For a weight outside the band, or a slot outside the window. Returns the bit of a band that has
  // yet to be added.
  [[gnu::noinline]] __device__ static uint64_t AddElsewhere(const HistogramBlock& block,
                                                            uint32_t slot, Real weight,
                                                            Real scaled) {
    __builtin_assume(__isShared(&block));
    const bool has_squares = block.problem.spec.grid.keeps == Keeps::kSumAndSquares;
    if (ExponentOf(scaled) < kBandExponents) {
      Atomic64* limbs = LimbsOf(block, slot);
      Spill(limbs, DigitsOf(scaled));
      if (has_squares) Spill(limbs, DigitsOfSquare(scaled));
      return 0;
    }
    if (block.problem.spec.band != kUsualBand) return 0;
    if (isfinite(weight)) return uint64_t{1} << BandOfExponent(ilogb(weight));
    // These need no order. All NaNs become that of infinity minus infinity, to have one pattern.
    const double value = isnan(weight) ? std::bit_cast<double>(0xFFF8000000000000) : weight;
    double* sum = block.problem.Get<double>(HistogramSpec::kCounters) + block.CounterOf(slot);
    if (const double held = __ldcg(sum); held != value && !isnan(held)) atomicAdd(sum, value);
    if (!has_squares) return 0;
    double* squares = sum + block.problem.spec.grid.Counters();
    if (const double held = __ldcg(squares); held != fabs(value) && !isnan(held))
      atomicAdd(squares, fabs(value));
    return 0;
  }

  // Lanes with the same limbs make one atomic for each, or a crowded bin would serialise them all.
  template <size_t kCount>
  __device__ static void Spill(Atomic64* limbs, const Digits<kCount>& digits) {
    limbs += digits.limb;
    const uint32_t lanes = __match_any_sync(__activemask(), reinterpret_cast<uintptr_t>(limbs));
#pragma unroll
    for (size_t i = 0; i < kCount; ++i) {
      const int64_t own =
          i + 1 == kCount ? int64_t{static_cast<int32_t>(digits.values[i])} : digits.values[i];
      int64_t sum = 0;
      for (uint32_t left = lanes; left != 0; left &= left - 1)
        sum += lanes == 1U << LaneId() ? own
                                       : __shfl_sync(lanes, own, __ffs(static_cast<int>(left)) - 1);
      if (lanes >> LaneId() == 1 && sum != 0) atomicAdd(limbs + i, sum);
    }
  }

  const HistogramBlock& block_;
  uint32_t own_;  // Where this lane's copy of the first slot's limbs is in shared memory.
  uint32_t slot_words_;
  uint32_t first_;
  uint32_t size_;
  Real half_scale_;
  uint64_t other_bands_ = 0;
};

}  // namespace primd::kernels::gpu
