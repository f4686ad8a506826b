// Turns a comparison of samples with a number, of any two types, into one of their keys with a key.
//
// Promoting a sample to another type never changes the order of two. So the samples that reach a
// number are those from some key on, its threshold, and kernels need know nothing of promotion.
#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>
#include <type_traits>

#include "kernels/element_type.h"
#include "kernels/sample_key.h"

namespace primd::kernels {

// Holds any element of any type.
using Exact = long double;
static_assert(std::numeric_limits<Exact>::digits >= 64);

// Whether NumPy would compare the two types as floats. Doubles give the answers that it would get.
constexpr bool ComparedAsDoubles(ElementType a, ElementType b) {
  const auto is_signed = [](ElementType type) { return IsInteger(type) && !IsUnsigned(type); };
  return IsFloat(a) || IsFloat(b) || (a == ElementType::kU64 && is_signed(b)) ||
         (b == ElementType::kU64 && is_signed(a));
}

template <typename Key>
class Thresholds {
 public:
  // Unless `as_doubles`, the samples and all numbers are integers.
  Thresholds(ElementType sample_type, bool as_doubles)
      : zero_(Visit(sample_type, []<typename T>(T) { return ZeroOf<T>(); })),
        as_doubles_(as_doubles) {}

  // The least key whose sample is at least `number` or, if `strictly`, above it; if there is one.
  std::optional<Key> From(Exact number, bool strictly) const {
    if (!as_doubles_) return KeyFrom(number + (strictly ? 1 : 0));
    auto least = static_cast<double>(number);
    if (strictly && least == kInfinity) return std::nullopt;
    if (strictly) least = std::nextafter(least, kInfinity);
    if constexpr (std::is_integral_v<Key>) {
      return KeyFrom(FirstIntegerFrom(least));
    } else {
      const auto key = static_cast<Key>(least);
      return key < least ? std::nextafter(key, kGreatestKey<Key>) : key;
    }
  }

  static std::optional<Key> Before(Key key) {
    if (key == kLeastKey<Key>) return std::nullopt;
    if constexpr (std::is_integral_v<Key>) {
      return key - 1;
    } else {
      return std::nextafter(key, kLeastKey<Key>);
    }
  }

  Exact SampleOf(Key key) const { return static_cast<Exact>(key) - zero_; }

 private:
  static constexpr double kInfinity = std::numeric_limits<double>::infinity();

  template <typename T>
  static Exact ZeroOf() {
    if constexpr (std::is_integral_v<T>) return -static_cast<Exact>(std::numeric_limits<T>::min());
    return 0;
  }

  // The least integer that, as a double, is at least `least`. Beyond 2^53 many round to one double.
  static Exact FirstIntegerFrom(double least) {
    const double whole = std::ceil(std::clamp(least, -0x1p65, 0x1p65));
    if (std::abs(whole) < 0x1p53) return whole;
    const Exact halfway = std::ceil((Exact{std::nextafter(whole, -kInfinity)} + whole) / 2);
    return static_cast<double>(halfway) == whole ? halfway : halfway + 1;
  }

  std::optional<Key> KeyFrom(Exact integer) const {
    if (integer + zero_ > kGreatestKey<Key>) return std::nullopt;
    return static_cast<Key>(std::max<Exact>(integer + zero_, 0));
  }

  Exact zero_;  // The key of a sample of 0.
  bool as_doubles_;
};

}  // namespace primd::kernels
