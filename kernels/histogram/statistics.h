// Turns what a grid has kept of each bin's values into a statistic of them.
#pragma once

#include <array>
#include <cmath>
#include <cstdint>
#include <limits>

#include "kernels/core/element_type.h"
#include "kernels/core/problem.h"
#include "kernels/filter/sample_key.h"
#include "kernels/histogram/grid.h"

namespace primd::kernels {

// The word by which a grid that Folds takes a value. Words are added or, for an extreme, the
// greatest is kept. That of NaN is the greatest of all, so it wins as it does in NumPy.
template <typename Key>
constexpr uint64_t WordOf(Keeps keeps, Key key, uint64_t key_of_zero) {
  using Bits = BitsOf<Key>;
  if (keeps == Keeps::kWrappingSumAndCount) return ToOrdered(key) - key_of_zero;
  if (IsNan(key)) return ~Bits{0};
  return keeps == Keeps::kLeastAndCount ? static_cast<Bits>(~ToOrdered(key)) : ToOrdered(key);
}

struct StatisticSpec {
  static constexpr const char* kName = "statistic";
  enum Buffer : uint8_t {
    kKept,     // The first thing that the grid keeps.
    kSquares,  // For kSumAndSquares.
    kCounts,
    kOutput,
    kBufferCount
  };

  uint64_t count = 0;
  // Sums and counts give means. Sums of deviations from those, and their squares, give standard
  // deviations. An empty bin gives NaN, or 0 for the extreme of integers.
  Keeps keeps{};
  ElementType type = ElementType::kF64;  // Of the output, and for an extreme of the values.

  constexpr std::array<BufferUse, kBufferCount> Buffers() const {
    return {{{Access::kRead, count * 8},
             {Access::kRead, keeps == Keeps::kSumAndSquares ? count * 8 : 0},
             {Access::kRead, count * 8},
             {Access::kWrite, count * SizeOf(type), true}}};
  }
  constexpr uint64_t MovedBytes() const { return count * (16 + SizeOf(type)); }
  static constexpr uint32_t Kernel() { return 0; }
};

struct WriteStatistic {
  PRIMD_HOST_DEVICE void operator()(const Problem<StatisticSpec>& problem, uint64_t bin) const {
    const Keeps keeps = problem.spec.keeps;
    const auto count = static_cast<double>(problem.Get<uint64_t>(StatisticSpec::kCounts)[bin]);
    if (keeps == Keeps::kLeastAndCount || keeps == Keeps::kGreatestAndCount) {
      const uint64_t word = problem.Get<uint64_t>(StatisticSpec::kKept)[bin];
      Visit(problem.spec.type, [&]<typename T>(T) {
        const T extreme = FromOrdered<T>(keeps == Keeps::kLeastAndCount ? ~word : word);
        problem.Get<T>(StatisticSpec::kOutput)[bin] =
            count == 0 || IsNan(Widen(extreme)) ? NanOrZero<T>() : extreme;
      });
      return;
    }
    double result = problem.Get<double>(StatisticSpec::kKept)[bin] / count;
    if (keeps == Keeps::kSumAndSquares) {
      const double variance =
          problem.Get<double>(StatisticSpec::kSquares)[bin] / count - result * result;
      result = variance < 0 ? 0 : std::sqrt(variance);
    }
    problem.Get<double>(StatisticSpec::kOutput)[bin] = IsNan(result) ? NanOrZero<double>() : result;
  }
};

}  // namespace primd::kernels
