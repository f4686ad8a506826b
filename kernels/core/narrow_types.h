// The element types that C++ has no type for. They only store; arithmetic is done on WideOf them.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <type_traits>

#include "kernels/core/host_device.h"

namespace primd::kernels {

// Any byte but 0 is true. A C++ bool with such a byte would be undefined.
struct Bool {
  uint8_t byte;
};

// A 16-bit float with IEEE 754's layout and rules.
template <int kExponentBits>
struct Minifloat {
  static constexpr int kMantissaBits = 15 - kExponentBits;
  static constexpr int kBias = (1 << (kExponentBits - 1)) - 1;
  static constexpr uint16_t kSign = 0x8000;
  static constexpr uint16_t kInfinity = ((1 << kExponentBits) - 1) << kMantissaBits;

  // Rounds once, to even.
  static constexpr Minifloat Nearest(double value) {
    constexpr uint64_t kLeadingBit = uint64_t{1} << 52;
    const auto wide = std::bit_cast<uint64_t>(value);
    const auto sign = static_cast<uint16_t>(wide >> 48 & kSign);
    const int exponent = static_cast<int>(wide >> 52 & 0x7FF) - 1023 + kBias;
    if (exponent > 2 * kBias) {
      const bool nan = wide << 1 > 0x7FF * kLeadingBit << 1;
      return {static_cast<uint16_t>(sign | kInfinity | (nan ? 1 << (kMantissaBits - 1) : 0))};
    }
    const int dropped = std::min(52 - kMantissaBits + std::max(1 - exponent, 0), 63);
    const uint64_t exact = wide % kLeadingBit + kLeadingBit;
    const uint64_t mantissa =
        (exact + (uint64_t{1} << (dropped - 1)) - 1 + (exact >> dropped & 1)) >> dropped;
    // The mantissa's leading bit, and a carry out of it, add to the exponent.
    return {static_cast<uint16_t>(sign + (std::max(exponent - 1, 0) << kMantissaBits) + mantissa)};
  }

  uint16_t bits;
};
using Float16 = Minifloat<5>;
using BFloat16 = Minifloat<8>;

template <typename T>
constexpr T Widen(T value) {
  return value;
}

constexpr uint8_t Widen(Bool value) { return value.byte != 0 ? 1 : 0; }

constexpr float Widen(BFloat16 value) { return std::bit_cast<float>(uint32_t{value.bits} << 16); }

PRIMD_HOST_DEVICE inline float Widen(Float16 value) {
#ifdef __CUDA_ARCH__
  float wide;
  asm("cvt.f32.f16 %0, %1;" : "=f"(wide) : "h"(value.bits));
  return wide;
#else
  const uint32_t magnitude = value.bits & ~uint32_t{Float16::kSign};
  const uint32_t exponent = magnitude >= Float16::kInfinity ? 0x7F800000 : 0;
  // The product makes up for the difference of the two biases, also for subnormals.
  const float wide = std::bit_cast<float>(magnitude << 13 | exponent) * 0x1p112F;
  return (value.bits & Float16::kSign) != 0 ? -wide : wide;
#endif
}

// The built-in type that holds every value of T.
template <typename T>
using WideOf = decltype(Widen(T{}));

// The T for a built-in number. Floats are rounded, integers wrap, and any but 0 is true.
template <typename T, typename Number>
PRIMD_HOST_DEVICE T Narrow(Number value) {
  if constexpr (std::is_arithmetic_v<T>) {
    return static_cast<T>(value);
  } else if constexpr (std::is_same_v<T, Bool>) {
    return {static_cast<uint8_t>(value != 0)};
#if __CUDA_ARCH__ >= 800
  } else if constexpr (std::is_same_v<Number, float>) {
    T narrow;
    if constexpr (std::is_same_v<T, Float16>) {  // NOLINT(bugprone-branch-clone): the asm.
      asm("cvt.rn.f16.f32 %0, %1;" : "=h"(narrow.bits) : "f"(value));
    } else {
      asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(narrow.bits) : "f"(value));
    }
    return narrow;
#endif
  } else {
    return T::Nearest(static_cast<double>(value));
  }
}

// The nearest value of a float type.
template <typename Float>
PRIMD_HOST_DEVICE double RoundTo(double value) {
  return static_cast<double>(Widen(Narrow<Float>(value)));
}

}  // namespace primd::kernels
