#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <tuple>
#include <type_traits>

#include "kernels/core/host_device.h"
#include "kernels/core/narrow_types.h"

namespace primd::kernels {

// clang-format off
enum class ElementType : uint8_t {
  kI8, kI16, kI32, kI64, kU8, kU16, kU32, kU64, kF32, kF64, kBool, kF16, kBF16
};
// clang-format on

inline constexpr std::array kElementTypes = {
    ElementType::kI8,   ElementType::kI16, ElementType::kI32, ElementType::kI64, ElementType::kU8,
    ElementType::kU16,  ElementType::kU32, ElementType::kU64, ElementType::kF32, ElementType::kF64,
    ElementType::kBool, ElementType::kF16, ElementType::kBF16};

constexpr bool IsBuiltIn(ElementType type) { return type < ElementType::kBool; }

// Visit, for a type that IsBuiltIn.
template <typename Visitor>
constexpr decltype(auto) VisitBuiltIn(ElementType type, Visitor visitor) {
  switch (type) {
      // clang-format off
    case ElementType::kI8:  return visitor(int8_t{});
    case ElementType::kI16: return visitor(int16_t{});
    case ElementType::kI32: return visitor(int32_t{});
    case ElementType::kI64: return visitor(int64_t{});
    case ElementType::kU8:  return visitor(uint8_t{});
    case ElementType::kU16: return visitor(uint16_t{});
    case ElementType::kU32: return visitor(uint32_t{});
    case ElementType::kU64: return visitor(uint64_t{});
    case ElementType::kF32: return visitor(float{});
    case ElementType::kF64: return visitor(double{});
    default: __builtin_unreachable();
      // clang-format on
  }
}

// Calls `visitor` with a zero of the C++ type that `type` names.
template <typename Visitor>
constexpr decltype(auto) Visit(ElementType type, Visitor visitor) {
  if (IsBuiltIn(type)) return VisitBuiltIn(type, visitor);
  if (type == ElementType::kBool) return visitor(Bool{});
  if (type == ElementType::kF16) return visitor(Float16{});
  return visitor(BFloat16{});
}

template <typename T>
consteval ElementType TypeOf() {
  for (const ElementType type : kElementTypes) {
    if (Visit(type, []<typename U>(U) { return std::is_same_v<T, U>; })) return type;
  }
  __builtin_unreachable();
}

constexpr size_t SizeOf(ElementType type) {
  return Visit(type, [](auto zero) { return sizeof(zero); });
}

constexpr bool IsInteger(ElementType type) {
  return Visit(type, []<typename T>(T) { return std::is_integral_v<T>; });
}

constexpr bool IsFloat(ElementType type) { return !IsInteger(type) && type != ElementType::kBool; }

// Whether a float holds every value of the type.
constexpr bool FitsFloat(ElementType type) { return SizeOf(type) < 4 || type == ElementType::kF32; }

constexpr bool IsUnsigned(ElementType type) {
  return Visit(type, []<typename T>(T) { return std::is_unsigned_v<T>; });
}

template <typename T>
using BitsOf = std::tuple_element_t<std::countr_zero(sizeof(T)),
                                    std::tuple<uint8_t, uint16_t, uint32_t, uint64_t>>;

// The unsigned type of the same size.
constexpr ElementType UnsignedLike(ElementType type) {
  return Visit(type, []<typename T>(T) { return TypeOf<BitsOf<T>>(); });
}

constexpr const char* NameOf(ElementType type) {
  constexpr std::array kNames = {"i8",  "i16", "i32", "i64",  "u8",  "u16", "u32",
                                 "u64", "f32", "f64", "bool", "f16", "bf16"};
  return kNames[static_cast<size_t>(type)];
}

template <typename T>
constexpr bool IsNan(T value) {
  return value != value;  // NOLINT(misc-redundant-expression): std::isnan is not constexpr.
}

// A number of any built-in type, in a form that a spec can hold.
template <typename T>
constexpr uint64_t ToBits(T value) {
  if constexpr (std::is_integral_v<T>) return static_cast<uint64_t>(value);
  return std::bit_cast<uint64_t>(static_cast<double>(value));
}

template <typename T>
constexpr T FromBits(uint64_t bits) {
  if constexpr (std::is_integral_v<T>) return static_cast<T>(bits);
  return static_cast<T>(std::bit_cast<double>(bits));
}

}  // namespace primd::kernels
