// Turns a comparison of samples with a number, of any two types, into one of their keys with a key.
//
// Promoting a sample to another type never changes the order of two. So the samples that reach a
// number are those from some key on, its threshold, and kernels need know nothing of promotion.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>
#include <optional>
#include <type_traits>

#include "kernels/core/element_type.h"
#include "kernels/filter/sample_key.h"

namespace primd::kernels {

// Holds any element of any type.
using Exact = long double;
#ifndef __CUDA_ARCH__
static_assert(std::numeric_limits<Exact>::digits >= 64);
#endif

// Whether NumPy would compare the two types as floats. Doubles give the answers that it would get.
constexpr bool ComparedAsDoubles(ElementType a, ElementType b) {
  const auto is_signed = [](ElementType type) { return IsInteger(type) && !IsUnsigned(type); };
  return IsFloat(a) || IsFloat(b) || (a == ElementType::kU64 && is_signed(b)) ||
         (b == ElementType::kU64 && is_signed(a));
}

// As std::nextafter toward infinity, for anything less. That call would be most of an edge's cost.
template <typename Float>
constexpr Float NextUp(Float value) {
  using Bits = std::conditional_t<sizeof(Float) == 4, int32_t, int64_t>;
  const auto bits = std::bit_cast<Bits>(value + Float{0});  // The sum makes -0.0 into 0.
  return std::bit_cast<Float>(bits < 0 ? bits - 1 : bits + 1);
}

template <typename Key>
class Thresholds {
 public:
  // Unless `as_doubles`, the samples and all numbers are integers.
  constexpr Thresholds(ElementType sample_type, bool as_doubles)
      : zero_(KeyOfZero(sample_type)), as_doubles_(as_doubles) {}

  // The least key whose sample is at least `number` or, if `strictly`, above it; if there is one.
  template <typename Number>
  PRIMD_HOST_DEVICE std::optional<Key> From(Number number, bool strictly) const {
    if constexpr (std::is_integral_v<Key>) {
      if (!as_doubles_) return KeyFrom(static_cast<Integer>(number) + (strictly ? 1 : 0));
    }
    auto least = static_cast<double>(number);
    if (strictly && least == kGreatestKey<double>) return std::nullopt;
    if (strictly) least = NextUp(least);
    if constexpr (std::is_integral_v<Key>) {
      return KeyFrom(FirstIntegerFrom(least));
    } else {
      const auto key = static_cast<Key>(least);
      return key < least ? NextUp(key) : key;
    }
  }

  static std::optional<Key> Before(Key key) {
    if (key == kLeastKey<Key>) return std::nullopt;
    if constexpr (std::is_integral_v<Key>) {
      return key - 1;
    } else {
      return -NextUp(-key);
    }
  }

  Exact SampleOf(Key key) const { return static_cast<Exact>(key) - zero_; }

 private:
  using Integer = __int128_t;  // Holds one of any type.

  // The least integer that, as a double, is at least `least`. Beyond 2^53 many round to one double.
  PRIMD_HOST_DEVICE static Integer FirstIntegerFrom(double least) {
    const double whole = std::ceil(std::min(std::max(least, -0x1p65), 0x1p65));
    if (std::abs(whole) < 0x1p53) return static_cast<int64_t>(whole);
    const Integer halfway =
        (static_cast<Integer>(-NextUp(-whole)) + static_cast<Integer>(whole) + 1) >> 1;
    return static_cast<double>(halfway) == whole ? halfway : halfway + 1;
  }

  constexpr std::optional<Key> KeyFrom(Integer integer) const {
    if (integer + zero_ > kGreatestKey<Key>) return std::nullopt;
    return static_cast<Key>(std::max<Integer>(integer + zero_, 0));
  }

  uint64_t zero_;  // The key of a sample of 0.
  bool as_doubles_;
};

}  // namespace primd::kernels
