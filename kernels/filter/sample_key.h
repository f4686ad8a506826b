// Kernels compare samples as keys, of four types instead of thirteen. Keys are ordered as their
// samples are. The host turns each edge and bound into a key as well; see thresholds.h.
#pragma once

#include <bit>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "kernels/core/element_type.h"

namespace primd::kernels {

template <typename Sample>
using KeyOf = std::conditional_t<std::is_floating_point_v<WideOf<Sample>>, WideOf<Sample>,
                                 std::conditional_t<sizeof(Sample) == 8, uint64_t, uint32_t>>;

template <typename Key>
inline constexpr Key kGreatestKey = std::is_integral_v<Key> ? std::numeric_limits<Key>::max()
                                                            : std::numeric_limits<Key>::infinity();
template <typename Key>
inline constexpr Key kLeastKey = std::is_integral_v<Key> ? 0 : -kGreatestKey<Key>;

// A float is its own key. That of an integer is its distance from the least of its type.
template <typename Sample>
PRIMD_HOST_DEVICE KeyOf<Sample> ToKey(Sample sample) {
  if constexpr (std::is_integral_v<Sample>) {
    using Bits = std::make_unsigned_t<Sample>;
    constexpr auto kLeast = static_cast<Bits>(std::numeric_limits<Sample>::min());
    return KeyOf<Sample>{static_cast<Bits>(sample)} ^ kLeast;
  } else {
    return Widen(sample);
  }
}

// The key of a 0.
constexpr uint64_t KeyOfZero(ElementType type) {
  return Visit(type, []<typename T>(T) -> uint64_t {
    if constexpr (std::is_integral_v<T>)
      return -static_cast<uint64_t>(std::numeric_limits<T>::min());
    return 0;
  });
}

// That of the integer with these bits, once it is converted to a type that holds it.
constexpr uint64_t KeyOfBits(ElementType type, uint64_t bits, ElementType as) {
  return (bits ^ KeyOfZero(type)) - KeyOfZero(type) + KeyOfZero(as);
}

// Bits that, as an unsigned integer, are ordered as the keys are. -0.0 comes before 0.
template <typename Key>
constexpr BitsOf<Key> ToOrdered(Key key) {
  using Bits = BitsOf<Key>;
  if constexpr (std::is_integral_v<Key>) return key;
  const auto bits = std::bit_cast<Bits>(key);
  const Bits all_if_negative =
      std::bit_cast<std::make_signed_t<Bits>>(key) >> (8 * sizeof(Key) - 1);
  return bits ^ (all_if_negative | ~(~Bits{0} >> 1));
}

// The sample whose key has the low bits of these.
template <typename Sample>
constexpr Sample FromOrdered(uint64_t ordered) {
  using Key = KeyOf<Sample>;
  using Bits = BitsOf<Key>;
  if constexpr (std::is_integral_v<Key>) {
    constexpr uint64_t kZero = KeyOfZero(TypeOf<Sample>());
    return std::bit_cast<Sample>(static_cast<BitsOf<Sample>>(ordered - kZero));
  } else {
    constexpr Bits kSign = ~(~Bits{0} >> 1);
    const auto bits = static_cast<Bits>(ordered);
    const auto key = std::bit_cast<Key>((bits & kSign) != 0 ? bits ^ kSign : ~bits);
    if constexpr (std::is_same_v<Sample, Key>) {
      return key;
    } else {
      return Sample::Nearest(key);
    }
  }
}

// What stands for no result.
template <typename T>
PRIMD_HOST_DEVICE T NanOrZero() {
  if constexpr (IsFloat(TypeOf<T>())) return Narrow<T>(std::numeric_limits<double>::quiet_NaN());
  return {};
}

// Calls `visitor` with a zero of the key type for samples of `type`.
template <typename Visitor>
constexpr decltype(auto) VisitKey(ElementType type, Visitor visitor) {
  using enum ElementType;
  if (type == kF32 || type == kF16 || type == kBF16) return visitor(float{});
  if (type == kF64) return visitor(double{});
  if (type == kI64 || type == kU64) return visitor(uint64_t{});
  return visitor(uint32_t{});
}

constexpr uint64_t KeyBytes(ElementType type) {
  return VisitKey(type, [](auto key) { return sizeof(key); });
}

}  // namespace primd::kernels
