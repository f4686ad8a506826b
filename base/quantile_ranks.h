// Which samples a quantile lies between, by NumPy's rules and in its arithmetic.
#pragma once

#include <algorithm>
#include <cstdint>

namespace primd {

// Numbered as on the wire. quantile.proto describes them.
enum class QuantileRule : uint8_t {
  kLinear,
  kLower,
  kHigher,
  kNearest,
  kMidpoint,
  kInvertedCdf,
  kAveragedInvertedCdf,
  kClosestObservation,
  kInterpolatedInvertedCdf,
  kHazen,
  kWeibull,
  kMedianUnbiased,
  kNormalUnbiased,
  kMeanOfNeighbours,
};

// Whether its quantiles are always among the samples.
constexpr bool PicksASample(QuantileRule rule) {
  using enum QuantileRule;
  return rule == kLower || rule == kHigher || rule == kNearest || rule == kInvertedCdf ||
         rule == kClosestObservation;
}

// Places in the sorted samples. `hi` is `lo` or the next, and neither falls as the quantile grows.
struct QuantileRanks {
  uint64_t lo;
  uint64_t hi;
  double share;  // Of the way from one sample to the other.
};

// There must be samples, and `q` must lie in [0, 1].
constexpr QuantileRanks RanksOf(QuantileRule rule, uint64_t samples, double q) {
  using enum QuantileRule;
  const auto n = static_cast<double>(samples);
  const auto plotted = [&](double alpha, double beta) {
    return n * q + (alpha + q * (1 - alpha - beta)) - 1;
  };
  double place = (n - 1) * q;
  if (rule == kInvertedCdf || rule == kAveragedInvertedCdf) place = n * q - 1;
  if (rule == kClosestObservation) place = n * q - 1 - 0.5;
  if (rule == kInterpolatedInvertedCdf) place = plotted(0, 1);
  if (rule == kHazen) place = plotted(0.5, 0.5);
  if (rule == kWeibull) place = plotted(0, 0);
  if (rule == kMedianUnbiased) place = plotted(1 / 3.0, 1 / 3.0);
  if (rule == kNormalUnbiased) place = plotted(3 / 8.0, 3 / 8.0);
  if (place < 0) return {0, 0, 0};

  const auto below = static_cast<uint64_t>(place);
  const double past = place - static_cast<double>(below);
  const auto between = [&](bool lo_is_next, bool hi_is_next, double share) {
    return QuantileRanks{std::min(below + (lo_is_next ? 1 : 0), samples - 1),
                         std::min(below + (hi_is_next ? 1 : 0), samples - 1), share};
  };
  const auto pick = [&](bool next) { return between(next, next, 0); };
  if (rule == kLower) return pick(false);
  if (rule == kHigher || rule == kInvertedCdf) return pick(past != 0);
  if (rule == kNearest) return pick(past > 0.5 || (past == 0.5 && below % 2 == 1));
  if (rule == kClosestObservation) return pick(past != 0 || below % 2 == 0);
  if (rule == kMeanOfNeighbours) return between(false, past != 0, 0.5);
  if (rule == kMidpoint) return between(false, true, past == 0 ? 0 : 0.5);
  if (rule == kAveragedInvertedCdf) return between(false, true, past == 0 ? 0.5 : 1);
  return between(false, true, past);
}

}  // namespace primd
