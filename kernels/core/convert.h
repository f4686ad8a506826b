#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <limits>
#include <optional>
#include <type_traits>

#include "kernels/core/element_type.h"
#include "kernels/core/interval.h"
#include "kernels/core/problem.h"

namespace primd::kernels {

// The T in the first bytes of a larger object, and the reverse. Specs hold any type that way.
template <typename T, typename Holder>
PRIMD_HOST_DEVICE T Unpack(const Holder& holder) {
  static_assert(sizeof(T) <= sizeof(Holder));
  T value;
  std::memcpy(static_cast<void*>(&value), &holder, sizeof(T));
  return value;
}

template <typename Holder, typename T>
PRIMD_HOST_DEVICE Holder Pack(const T& value) {
  static_assert(sizeof(T) <= sizeof(Holder));
  Holder holder{};
  std::memcpy(static_cast<void*>(&holder), &value, sizeof(T));
  return holder;
}

// A cast that is defined for every value. Integers wrap. A float that becomes an integer is
// truncated and saturates, and NaN becomes 0.
template <typename To, typename From>
PRIMD_HOST_DEVICE To Convert(From element) {
  using Number = WideOf<From>;
  const Number value = Widen(element);
  if constexpr (std::is_floating_point_v<Number> && std::is_integral_v<To>) {
    using Limits = std::numeric_limits<To>;
    if (IsNan(value)) return 0;
    if (value <= static_cast<Number>(Limits::min())) return Limits::min();
    if (value >= static_cast<Number>(Limits::max())) return Limits::max();
  }
  return Narrow<To>(value);
}

// Whether NumPy calls the cast safe. It then compares the two types as `to`.
constexpr bool Promotes(ElementType from, ElementType to) {
  if (from == to || from == ElementType::kBool || to == ElementType::kF64) return true;
  if (SizeOf(to) <= SizeOf(from)) return false;
  return IsFloat(to) || IsUnsigned(from) || (IsInteger(from) && !IsUnsigned(to));
}

// As a packed element of any float type, a NaN.
inline constexpr uint64_t kNanBits = 0x7FF8'0000'7FC0'7FC0;

// Converts each element. Some kernels run it as their first pass.
struct ConvertSpec {
  static constexpr const char* kName = "convert";
  enum Buffer : uint8_t { kInput, kOutput, kBufferCount };

  uint64_t count = 0;
  ElementType from{};
  ElementType to{};
  std::optional<uint64_t> for_nan{};  // A packed element that takes the place of each NaN.
  std::optional<uint64_t> null{};     // A packed integer that counts as NaN.

  constexpr std::array<BufferUse, kBufferCount> Buffers() const {
    return {
        {{Access::kRead, count * SizeOf(from), true}, {Access::kWrite, count * SizeOf(to), true}}};
  }
  constexpr uint64_t MovedBytes() const { return count * (SizeOf(from) + SizeOf(to)); }
  static constexpr uint32_t Kernel() { return 0; }
};

// Converts every `stride`th of the `items`.
PRIMD_HOST_DEVICE inline void ConvertItems(const Problem<ConvertSpec>& problem, Interval items,
                                           uint64_t stride) {
  const ConvertSpec& spec = problem.spec;
  const bool replaces = spec.for_nan.has_value();
  const uint64_t for_nan = spec.for_nan.value_or(0);
  const bool has_null = spec.null.has_value();
  const uint64_t null = spec.null.value_or(0);
  Visit(spec.from, [&]<typename From>(From) {
    Visit(spec.to, [&]<typename To>(To) {
      const From* input = problem.Get<const From>(ConvertSpec::kInput);
      To* output = problem.Get<To>(ConvertSpec::kOutput);
      for (uint64_t i = items.begin; i < items.end; i += stride) {
        const From element = input[i];
        bool is_nan = IsNan(Widen(element));
        if constexpr (std::is_integral_v<From>) is_nan = has_null && element == Unpack<From>(null);
        output[i] = replaces && is_nan ? Unpack<To>(for_nan) : Convert<To>(element);
      }
    });
  });
}

}  // namespace primd::kernels
