// The scan's operators, and the types that each is compiled for.
//
// Every operator is commutative, and associative but for the rounding of float sums.
#pragma once

#include <cmath>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "kernels/element_type.h"
#include "kernels/scan.h"

namespace primd::kernels {

struct Sum {
  // For floats that is -0.0: adding +0.0 would turn -0.0 into +0.0.
  template <typename T>
  static constexpr T Identity() {
    return static_cast<T>(-T{0});
  }

  template <typename T>
  constexpr T operator()(T a, T b) const {
    return static_cast<T>(a + b);
  }
};

// IEEE 754's minimum and maximum: NaN wins, and -0.0 is less than +0.0.
template <bool kLargest>
struct Extreme {
  template <typename T>
  static constexpr T Identity() {
    using Limits = std::numeric_limits<T>;
    if constexpr (Limits::has_infinity) {
      return kLargest ? -Limits::infinity() : Limits::infinity();
    } else {
      return kLargest ? Limits::min() : Limits::max();
    }
  }

  template <typename T>
  PRIMD_HOST_DEVICE T operator()(T a, T b) const {
    if constexpr (std::is_floating_point_v<T>) {
      if (IsNan(a) || IsNan(b)) return std::numeric_limits<T>::quiet_NaN();
#ifdef __CUDA_ARCH__
      return kLargest ? fmax(a, b) : fmin(a, b);  // The GPU's instructions order the zeros.
#else
      if (a == b) return std::signbit(a) == kLargest ? b : a;
#endif
    }
    return (a < b) == kLargest ? b : a;
  }
};
using Min = Extreme<false>;
using Max = Extreme<true>;

template <typename Out, typename Op>
inline constexpr bool kRounds = std::is_floating_point_v<Out> && std::is_same_v<Op, Sum>;

// What passes from one part of a scan to the next. A float sum is carried in f64.
template <typename Out, typename Op>
using CarryOf = std::conditional_t<kRounds<Out, Op>, double, Out>;

// What a scan starts from. An exclusive one shows it, and there an empty sum is +0.0.
template <typename Out, typename Op>
constexpr CarryOf<Out, Op> Seed(const ScanSpec& spec) {
  if (spec.carry) return FromBits<CarryOf<Out, Op>>(*spec.carry);
  return std::is_same_v<Op, Sum> && spec.exclusive ? Out{0} : Op::template Identity<Out>();
}

// Kernels exist for each type to itself, and for the sums that NumPy widens. For any other pair the
// input is converted into the output, which is then scanned in place.
constexpr bool ConvertsFirst(const ScanSpec& spec) {
  const bool widening_sum = spec.op == ScanOp::kSum && IsInteger(spec.input_type) &&
                            IsInteger(spec.output_type) && SizeOf(spec.output_type) == 8;
  return spec.input_type != spec.output_type && !widening_sum;
}

constexpr const void* ScannedItems(const Problem<ScanSpec>& problem) {
  return ConvertsFirst(problem.spec) ? problem.buffers[ScanSpec::kOutput]
                                     : problem.buffers[ScanSpec::kInput];
}

// Converts every `stride`th item of [begin, end) from the input into the output.
constexpr void ConvertItems(const Problem<ScanSpec>& problem, uint64_t begin, uint64_t end,
                            uint64_t stride) {
  VisitBuiltIn(problem.spec.input_type, [&]<typename In>(In) {
    VisitBuiltIn(problem.spec.output_type, [&]<typename Out>(Out) {
      const In* input = problem.Get<const In>(ScanSpec::kInput);
      Out* output = problem.Get<Out>(ScanSpec::kOutput);
      for (uint64_t i = begin; i < end; i += stride) output[i] = Convert<Out>(input[i]);
    });
  });
}

// Calls `visitor(In{}, Out{}, Op{})` for the kernel that scans `spec`, after any conversion.
template <typename Visitor>
decltype(auto) VisitScanKernel(const ScanSpec& spec, Visitor visitor) {
  return VisitBuiltIn(ConvertsFirst(spec) ? spec.output_type : spec.input_type,
                      [&]<typename T>(T zero) {
                        if (spec.op == ScanOp::kMin) return visitor(zero, zero, Min{});
                        if (spec.op == ScanOp::kMax) return visitor(zero, zero, Max{});
                        if constexpr (std::is_integral_v<T>) {
                          // Sums wrap, so the unsigned kernels serve signed results too.
                          using Bits = std::make_unsigned_t<T>;
                          if constexpr (sizeof(T) < 8) {
                            if (SizeOf(spec.output_type) == 8)
                              return visitor(zero, uint64_t{}, Sum{});
                          }
                          return visitor(Bits{}, Bits{}, Sum{});
                        } else {
                          return visitor(zero, zero, Sum{});
                        }
                      });
}

}  // namespace primd::kernels
