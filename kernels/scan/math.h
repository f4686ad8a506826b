// The arithmetic of a scan. A kernel for each operator and element type would take long to compile,
// so scans that do the same to the bits share one: a sum of i32 and a sum of u32, for example.
//
// A Math is the struct that describes one such arithmetic, and kernels are templates over it. It
// has
//
//   In, Out          the elements, often as plain bits
//   Value            what the elements of a tile are combined as
//   Carry            what passes between tiles, pieces and calls; it casts to and from Value
//   Op               one of operators.h, for both
//   Lift, Lower      from In to Value, and from Value to Out
//   IsNan
//
// Lift and Lower are what let operators share a kernel. Every min or max lifts its elements to
// unsigned keys and takes the greatest, and `and` lifts them to their complements and uses `or`.
#pragma once

#include <cmath>
#include <cstdint>
#include <type_traits>
#include <vector>

#include "kernels/core/convert.h"
#include "kernels/core/element_type.h"
#include "kernels/scan/operators.h"
#include "kernels/scan/spec.h"

namespace primd::kernels {

template <typename T>
using RegisterFor = std::conditional_t<sizeof(T) == 8, uint64_t, uint32_t>;
template <typename Bits>
inline constexpr Bits kTopBit = Bits{1} << (8 * sizeof(Bits) - 1);

// Integers wrap, so unsigned results serve for signed ones too.
template <typename Operator, typename Output, typename Input = Output>
struct IntegerMath {
  using In = Input;
  using Out = Output;
  using Value = RegisterFor<Out>;
  using Carry = Value;
  using Op = Operator;
  static constexpr bool kFlips = std::is_same_v<Op, Greatest> || std::is_same_v<Op, BitOr>;

  constexpr Value Lift(In element) const { return Flipped(static_cast<Out>(Widen(element))); }
  constexpr Out Lower(Value value) const { return Flipped(static_cast<Out>(value)); }
  static constexpr bool IsNan(In /*element*/) { return false; }
  constexpr Out Flipped(Out bits) const { return kFlips ? bits ^ flip : bits; }

  Out flip = 0;
};

// Keys ascend as the floats do, or descend for a min, with -0.0 below +0.0. They are then rotated
// so that the identity is 0, which carries NaN of either sign past every number.
template <typename Bits>
struct FloatOrderMath {
  using In = Bits;
  using Out = Bits;
  using Value = RegisterFor<Bits>;
  using Carry = Value;
  using Op = Greatest;
  static constexpr Bits kMagnitude = kTopBit<Bits> - 1;

  constexpr Value Lift(In element) const {
    return static_cast<Bits>((Mirrored(element) ^ flip) - mantissa_mask);
  }
  constexpr Out Lower(Value value) const {
    return Mirrored(static_cast<Bits>((value + mantissa_mask) ^ flip));
  }
  constexpr bool IsNan(In element) const {
    return (element & kMagnitude) > kMagnitude - mantissa_mask;
  }
  // Turns the order of the negative numbers round.
  static constexpr Bits Mirrored(Bits bits) {
    return bits ^
           (static_cast<std::make_signed_t<Bits>>(bits) >> (8 * sizeof(Bits) - 1) & kMagnitude);
  }

  Bits flip;
  Bits mantissa_mask;
};

template <typename Float, typename Input = Float>
struct FloatSumMath {
  using In = Input;
  using Out = Float;
  using Value = WideOf<Float>;
  using Carry = std::conditional_t<sizeof(Float) == 8, Compensated, double>;
  using Op = Add;

  PRIMD_HOST_DEVICE static Value Lift(In element) { return Widen(element); }
  PRIMD_HOST_DEVICE static Out Lower(Value value) { return Narrow<Out>(value); }
  PRIMD_HOST_DEVICE static bool IsNan(In element) { return kernels::IsNan(Widen(element)); }
};

template <typename Float>
struct FloatProductMath {
  using In = Float;
  using Out = Float;
  using Value = Scaled<WideOf<Float>, std::make_signed_t<RegisterFor<Float>>>;
  using Carry = Scaled<double, int64_t>;
  using Op = Multiply;

  PRIMD_HOST_DEVICE static Value Lift(In element) {
    int exponent = 0;
    const auto mantissa = std::frexp(Widen(element), &exponent);
    return {mantissa, exponent};
  }
  PRIMD_HOST_DEVICE static Out Lower(Value value) {
    return Narrow<Out>(std::ldexp(value.mantissa, value.Exponent()));
  }
  PRIMD_HOST_DEVICE static bool IsNan(In element) { return kernels::IsNan(Widen(element)); }
};

template <typename Math>
constexpr Math::Value IdentityOf() {
  return Math::Op::template Identity<typename Math::Value>();
}

// The result for no elements. It differs from the identity in that an empty sum is +0.0.
template <typename Math>
constexpr Math::Value BlankOf() {
  return std::is_same_v<typename Math::Op, Add> ? typename Math::Value{} : IdentityOf<Math>();
}

// The element that stands for a value, which it must be able to hold.
template <typename Math>
PRIMD_HOST_DEVICE Math::In InputOf(const Math& math, typename Math::Value value) {
  if constexpr (std::is_floating_point_v<typename Math::In>) {
    return static_cast<Math::In>(math.Lower(value));
  } else {
    return Unpack<typename Math::In>(math.Lower(value));
  }
}

// An element that changes no result.
template <typename Math>
PRIMD_HOST_DEVICE Math::In NeutralOf(const Math& math) {
  return InputOf(math, IdentityOf<Math>());
}

template <typename Math>
PRIMD_HOST_DEVICE Math::In WithoutNan(const Math& math, typename Math::In element) {
  return math.IsNan(element) ? InputOf(math, BlankOf<Math>()) : element;
}

template <typename Math>
PRIMD_HOST_DEVICE Math::Out OutputOf(const Math& math, typename Math::Carry carry) {
  return math.Lower(static_cast<Math::Value>(carry));
}

// One step down a column: adds the element to `running`, and returns its result.
template <typename Math>
PRIMD_HOST_DEVICE Math::Out ScanItem(const Math& math, const ScanRule& rule,
                                     typename Math::Carry& running, typename Math::In element) {
  const auto before = running;
  const auto value = math.Lift(rule.skip_nan ? WithoutNan(math, element) : element);
  running = typename Math::Op()(before, static_cast<Math::Carry>(value));
  return OutputOf(math, rule.exclusive ? before : running);
}

// What each segment starts from.
template <typename Math>
PRIMD_HOST_DEVICE Math::Value SeedOf(const Math& math, const ScanRule& rule) {
  if (!rule.initial) return rule.exclusive ? BlankOf<Math>() : IdentityOf<Math>();
  if constexpr (std::is_same_v<typename Math::In, typename Math::Out>) {
    return math.Lift(Unpack<typename Math::In>(*rule.initial));
  } else {
    return Unpack<typename Math::Value>(*rule.initial);
  }
}

template <typename Spec>
constexpr const void* ScannedItems(const Problem<Spec>& problem) {
  return problem.buffers[ConvertsFirst(problem.spec.rule) ? Spec::kOutput : Spec::kInput];
}

template <typename Float, typename Visitor>
decltype(auto) VisitFloatMath(ScanOp op, Visitor visitor) {
  using Bits = BitsOf<Float>;
  using Order = FloatOrderMath<Bits>;
  if (op == ScanOp::kSum) return visitor(FloatSumMath<Float>());
  if (op == ScanOp::kProduct) return visitor(FloatProductMath<Float>());
  const auto infinity = Unpack<Bits>(Narrow<Float>(HUGE_VAL));
  return visitor(Order{op == ScanOp::kMax ? kTopBit<Bits> : Order::kMagnitude,
                       static_cast<Bits>(Order::kMagnitude - infinity)});
}

template <typename Integer, typename Visitor>
decltype(auto) VisitIntegerMath(ScanOp op, Visitor visitor) {
  using Bits = BitsOf<Integer>;
  constexpr auto kAll = static_cast<Bits>(~Bits{0});
  constexpr Bits kSign = std::is_signed_v<Integer> ? kTopBit<Bits> : 0;
  if (op == ScanOp::kSum) return visitor(IntegerMath<Add, Bits>());
  if (op == ScanOp::kProduct) return visitor(IntegerMath<Multiply, Bits>());
  if (op == ScanOp::kMin) return visitor(IntegerMath<Greatest, Bits>{kSign ^ kAll});
  if (op == ScanOp::kMax) return visitor(IntegerMath<Greatest, Bits>{kSign});
  if (op == ScanOp::kXor) return visitor(IntegerMath<BitXor, Bits>());
  return visitor(IntegerMath<BitOr, Bits>{op == ScanOp::kAnd ? kAll : Bits{0}});
}

// Conversion has made each bool 0 or 1.
template <typename Visitor>
decltype(auto) VisitBoolMath(ScanOp op, Visitor visitor) {
  if (op == ScanOp::kXor) return visitor(IntegerMath<BitXor, uint8_t>());
  const bool all = op == ScanOp::kProduct || op == ScanOp::kMin || op == ScanOp::kAnd;
  return visitor(IntegerMath<BitOr, uint8_t>{all});
}

// Calls `visitor` with the Math that scans ScannedItems by `rule`.
template <typename Visitor>
decltype(auto) VisitMath(const ScanRule& rule, Visitor visitor) {
  const bool widens = WidensAsItSums(rule);
  return Visit(widens ? rule.input_type : rule.output_type, [&]<typename T>(T) {
    if constexpr (!IsFloat(TypeOf<T>()) && sizeof(T) < 8) {
      if (widens) return visitor(IntegerMath<Add, uint64_t, T>());
    }
    if constexpr (std::is_same_v<T, float>) {
      if (widens) return visitor(FloatSumMath<double, float>());
    }
    if constexpr (std::is_integral_v<T>) {
      return VisitIntegerMath<T>(rule.op, visitor);
    } else if constexpr (std::is_same_v<T, Bool>) {
      return VisitBoolMath(rule.op, visitor);
    } else {
      return VisitFloatMath<T>(rule.op, visitor);
    }
  });
}

// For the host, where the Math is known only at run time.
AnyCarry StartingCarry(const ScanRule& rule);
// A packed output element.
uint64_t ElementOf(const ScanRule& rule, const AnyCarry& carry);
// That of a segment with no elements.
uint64_t EmptyTotal(ScanRule rule);

// The first pass over a problem that ConvertsFirst.
template <typename Spec>
Problem<ConvertSpec> ConversionOf(const Problem<Spec>& problem) {
  const ScanRule& rule = problem.spec.rule;
  ConvertSpec spec{problem.spec.Items(), rule.input_type, rule.output_type};
  if (rule.skip_nan) spec.for_nan = EmptyTotal({rule.input_type, rule.output_type, rule.op});
  return {spec, {problem.buffers[Spec::kInput], problem.buffers[Spec::kOutput]}};
}

// None, unless the batch ConvertsFirst.
template <typename Spec>
std::vector<Problem<ConvertSpec>> ConversionsOf(Batch<Spec> batch) {
  std::vector<Problem<ConvertSpec>> conversions;
  if (!ConvertsFirst(batch.front().spec.rule)) return conversions;
  conversions.reserve(batch.size());
  for (const Problem<Spec>& problem : batch) conversions.push_back(ConversionOf(problem));
  return conversions;
}

// Calls `visitor` with every Math, some more than once.
template <typename Visitor>
void ForEachMath(Visitor visitor) {
  VisitMath({ElementType::kF32, ElementType::kF64}, visitor);
  for (const ElementType type : kElementTypes) {
    VisitMath({type, ElementType::kU64}, visitor);
    for (const ScanOp op : kScanOps) VisitMath({type, type, op}, visitor);
  }
}

}  // namespace primd::kernels
