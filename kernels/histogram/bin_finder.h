// Maps a key to its slot, exactly, and seldom reads the thresholds to do so.
//
// Bins of one integer each need only a subtraction. The two other methods scale the key to a
// position. That rounds, but it never decreases as the key grows, and AxisBuilder evaluates it at
// every threshold with this very arithmetic.
//
// Guess, for even edges. The position names the nearest edge. If a threshold, or the key before it,
// seems to be on the wrong side of its edge, it is so by less than `margin`. So a key further off
// is on the side where it seems to be. A nearer one is compared with the threshold, and so is one
// at either end, where positions stop.
//
// Search, for the rest. The position picks a cell. Thresholds in earlier cells are below the key,
// and those in later ones above it, so only the cell's own are searched. Most cells have none.
// Where thresholds crowd toward 0, positions go by the key's logarithm instead.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "kernels/core/element_type.h"
#include "kernels/histogram/axis.h"

namespace primd::kernels {

// Grows with `value`, and nearly as its logarithm does on either side of 0.
template <typename Real>
constexpr float RoughLogarithm(Real value) {
  const auto top =
      static_cast<uint32_t>(std::bit_cast<BitsOf<Real>>(value) >> (8 * sizeof(Real) - 32));
  const auto magnitude = static_cast<float>(static_cast<int32_t>(top & 0x7FFFFFFF));
  return std::bit_cast<float>(std::bit_cast<uint32_t>(magnitude) | (top & 0x80000000));
}

struct EveryEdge {
  constexpr bool operator()(uint32_t /*edge*/) const { return true; }
};

// Has a GPU read the nearest threshold for every key. That takes fewer instructions than to ask
// whether it must, but more of shared memory's time.
struct NoGuessing : EveryEdge {};

// Gives the keys of nulls the last of an axis's slots, which is that of NaN.
template <typename Key, size_t kCount>
PRIMD_ON_DEVICE void PlaceNulls(const std::array<Key, kCount>& keys, uint64_t null_key,
                                uint32_t slot_count, std::array<uint32_t, kCount>& slots) {
  if constexpr (std::is_integral_v<Key>) {
    PRIMD_UNROLL
    for (size_t i = 0; i < kCount; ++i)
      slots[i] = keys[i] == static_cast<Key>(null_key) ? slot_count - 1 : slots[i];
  }
}

template <typename Key>
class BinFinder {
 public:
  using Scale = std::conditional_t<std::is_same_v<Key, double>, double, float>;

  // A position, as the nearest whole number and how far it is past that.
  struct Place {
    uint32_t nearest;
    float past;
    bool at_end;
  };

  constexpr BinFinder(const Axis& axis, const void* table)
      : thresholds_(static_cast<const Key*>(table)),
        bins_(axis.bins),
        reachable_(axis.reachable),
        guided_(axis.cells != 0),
        of_integers_(axis.of_integers),
        logarithmic_(axis.logarithmic),
        origin_(FromBits<Key>(axis.origin)),
        end_(FromBits<Key>(axis.end)),
        lead_(axis.lead),
        scale_(static_cast<Scale>(axis.scale)),
        steps_(static_cast<float>(guided_ ? axis.cells : axis.bins)),
        margin_(axis.margin) {}

  // Calls `body` with a function from an array of keys to one of slots. A loop inside it is
  // compiled for each method. Either slot beside an edge will do if that is not `wanted(edge)`.
  template <typename Body, typename Wanted = EveryEdge>
  PRIMD_ON_DEVICE void With(Body body, Wanted wanted = {}) const {
    if constexpr (std::is_integral_v<Key>) {
      if (of_integers_) return body([this](const auto& keys) { return this->Subtract(keys); });
    }
    if (guided_) {
      body([this](const auto& keys) { return this->Search(keys); });
    } else {
      body([this, wanted](const auto& keys) { return this->Guess(keys, wanted); });
    }
  }

  PRIMD_ON_DEVICE Place Locate(Key key) const { return PlaceOf(ShareOfRange(key)); }
  PRIMD_ON_DEVICE uint32_t CellOf(Key key) const {
    return PlaceOf(logarithmic_ ? ShareOfLogarithms(key) : ShareOfRange(key)).nearest;
  }

  constexpr float LogarithmOf(Key key) const {
    if constexpr (std::is_integral_v<Key>) {
      return RoughLogarithm(static_cast<float>(std::max(key, origin_) - origin_));
    } else {
      return RoughLogarithm(key);
    }
  }

 private:
  // Both sides round the exact product once, and so agree to the bit. NaN is at 0.
  PRIMD_ON_DEVICE Place PlaceOf(float any_share) const {
#ifdef __CUDA_ARCH__
    // A GPU converts at an eighth of the rate at which it adds. This sum rounds into its low bits.
    constexpr float kNoFraction = 0x1.8p23F;
    const float share = __saturatef(any_share);
    const float sum = fmaf(share, steps_, kNoFraction);
    const uint32_t nearest = __float_as_uint(sum) - __float_as_uint(kNoFraction);
    const float past = fmaf(share, steps_, kNoFraction - sum);
#else
    constexpr double kNoFraction = 0x1.8p52;
    const float share = std::min(std::max(0.0F, any_share), 1.0F);
    const double position = double{share} * steps_;
    const double whole = position + kNoFraction - kNoFraction;
    const auto nearest = static_cast<uint32_t>(static_cast<int32_t>(whole));
    const auto past = static_cast<float>(position - whole);
#endif
    return {nearest, past, std::abs(share - 0.5F) == 0.5F};
  }

  constexpr float ShareOfLogarithms(Key key) const {
    return (LogarithmOf(key) + lead_) * static_cast<float>(scale_);
  }

  constexpr float ShareOfRange(Key key) const {
    if constexpr (std::is_integral_v<Key>) {
      return (static_cast<float>(std::max(key, origin_) - origin_) + lead_) * scale_;
    } else {
      return static_cast<float>((key - origin_) * scale_);
    }
  }

  // `reached` is the number of entries in the table that the key is not below.
  PRIMD_ON_DEVICE uint32_t SlotOf(Key key, uint32_t reached) const {
    if constexpr (std::is_integral_v<Key>) reached = std::min(reached, reachable_);
    if (IsNan(key)) reached = bins_ + 2;
    return reached;
  }

  template <size_t kCount>
  PRIMD_ON_DEVICE std::array<uint32_t, kCount> Subtract(const std::array<Key, kCount>& keys) const {
    std::array<uint32_t, kCount> slots;
    PRIMD_UNROLL
    for (size_t i = 0; i < kCount; ++i) {
      const auto bin = static_cast<uint32_t>(std::min<Key>(keys[i] - origin_, bins_ - 1));
      slots[i] = keys[i] < origin_ ? 0 : bin + (keys[i] < end_ ? 1 : 2);
    }
    return slots;
  }

  // A GPU has about twenty instructions for each sample, and this form compiles to no branch there.
  // A vector loads for all its keys or for none, so the host first tries with no inner threshold.
  template <size_t kCount>
  PRIMD_ON_DEVICE std::array<uint32_t, kCount> Guess(const std::array<Key, kCount>& keys,
                                                     [[maybe_unused]] auto wanted) const {
    std::array<uint32_t, kCount> slots;
#ifdef __CUDA_ARCH__
    PRIMD_UNROLL
    for (size_t i = 0; i < kCount; ++i) {
      const auto [nearest, past, at_end] = Locate(keys[i]);
      bool reached = past >= 0;
      constexpr bool kAlways = std::is_same_v<decltype(wanted), NoGuessing>;
      if (kAlways || ((std::abs(past) < margin_) | at_end) & wanted(nearest))
        reached = keys[i] >= thresholds_[nearest];
      slots[i] = SlotOf(keys[i], nearest + (reached ? 1 : 0));
    }
#else
    std::array<uint32_t, kCount> edges;
    const Key first = thresholds_[0];
    const Key last = thresholds_[bins_];
    uint32_t doubts = 0;
    for (size_t i = 0; i < kCount; ++i) {
      const Place place = Locate(keys[i]);
      const uint32_t edge = edges[i] = place.nearest;
      const uint32_t inner = edge - 1 < bins_ - 1 ? 1 : 0;
      const uint32_t seems_past = place.past >= 0 ? 1 : 0;
      const uint32_t past_outer = keys[i] >= (edge == 0 ? first : last) ? 1 : 0;
      doubts |= std::abs(place.past) < margin_ ? inner : 0;
      slots[i] = edge + ((inner & seems_past) | (~inner & past_outer));
    }
    for (size_t i = 0; doubts != 0 && i < kCount; ++i)
      slots[i] = edges[i] + (keys[i] >= thresholds_[edges[i]] ? 1 : 0);
    for (size_t i = 0; i < kCount; ++i) slots[i] = SlotOf(keys[i], slots[i]);
#endif
    return slots;
  }

  // The keys take each step together, so that their loads overlap.
  template <size_t kCount>
  PRIMD_ON_DEVICE std::array<uint32_t, kCount> Search(const std::array<Key, kCount>& keys) const {
    const auto* guide = reinterpret_cast<const uint32_t*>(thresholds_ + bins_ + 1);
    std::array<uint32_t, kCount> slots;
    if (logarithmic_) {
      PRIMD_UNROLL
      for (size_t i = 0; i < kCount; ++i) slots[i] = PlaceOf(ShareOfLogarithms(keys[i])).nearest;
    } else {
      PRIMD_UNROLL
      for (size_t i = 0; i < kCount; ++i) slots[i] = Locate(keys[i]).nearest;
    }
    uint32_t width = 0;
    PRIMD_UNROLL
    for (size_t i = 0; i < kCount; ++i) {
      const uint32_t entry = guide[slots[i]];
      slots[i] = entry >> kGuideWidthBits;
      width = std::max(width, entry % (1 << kGuideWidthBits));
    }
    for (uint32_t step = (1U << width) / 2; step != 0; step /= 2) {
      PRIMD_UNROLL
      for (size_t i = 0; i < kCount; ++i) {
        const uint32_t further = slots[i] + step;
        slots[i] = keys[i] >= thresholds_[std::min(further - 1, bins_)] ? further : slots[i];
      }
    }
    PRIMD_UNROLL
    for (size_t i = 0; i < kCount; ++i) {
      slots[i] = IsNan(keys[i]) ? bins_ + 2 : std::min(slots[i], reachable_);
    }
    return slots;
  }

  const Key* thresholds_;
  uint32_t bins_;
  uint32_t reachable_;
  bool guided_;
  bool of_integers_;
  bool logarithmic_;
  Key origin_;
  Key end_;
  float lead_;
  Scale scale_;
  float steps_;
  float margin_;
};

}  // namespace primd::kernels
