#include "kernels/histogram/ruled_axis.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <type_traits>

#include "kernels/core/search.h"
#include "kernels/histogram/spread.h"
#include "kernels/histogram/tuning.h"

namespace primd::kernels {
namespace {

// The most that one rounding changes a number by, as a part of it, with a little to spare.
constexpr double kF32Rounding = 0x1.01p-24;
constexpr double kF64Rounding = 0x1.01p-53;

// Within these, nothing on the way to a position overflows or is subnormal, even in f32.
constexpr double kLeastStep = 0x1p-100;
constexpr double kGreatestEnd = 0x1p100;
// Up to this, a double holds each integer and each half.
constexpr double kGreatestWholeEnd = 0x1p51;

template <typename Key>
std::optional<Axis> OfIntegers(Axis axis, const Thresholds<Key>& keys, Exact first, bool open_end) {
  const std::optional<Key> end = keys.From(first + axis.bins, !open_end);
  const std::optional<Key> origin = keys.From(first, false);
  if (!end || !origin || keys.SampleOf(*origin) != std::ceil(first)) return std::nullopt;
  axis.of_integers = true;
  axis.origin = *origin;
  axis.end = *end;
  return axis;
}

// How far an edge may lie from its true place, or nothing if two might meet.
std::optional<double> EdgeError(const EdgeRule& rule, double reach) {
  const bool narrow = rule.type == ElementType::kF32;
  const bool narrow_arithmetic = narrow && rule.arithmetic == EdgeRule::Arithmetic::kInTheirType;
  const double rounding = narrow_arithmetic ? kF32Rounding : kF64Rounding;
  const double width = rule.hi - rule.lo;
  // A product, a sum, and the edge's own type. The step's error is the same for two neighbours.
  const double own =
      rounding * (width + reach) + (narrow && !narrow_arithmetic ? kF32Rounding * reach : 0);
  if (rule.step <= 2 * own || rule.RealAt(rule.bins - 1) >= rule.RealAt(rule.bins))
    return std::nullopt;
  return own + 3 * rounding * width;
}

// How far from a key's true place its position may put it.
template <typename Key>
double PositionError(const Axis& axis, const EdgeRule& rule) {
  const double width = rule.hi - rule.lo;
  if constexpr (std::is_integral_v<Key>) {
    return 4 * kF32Rounding * (width + 2 * std::abs(axis.lead));
  } else {
    const double roundings = sizeof(Key) == 4 ? 3 * kF32Rounding : kF32Rounding + 3 * kF64Rounding;
    const double offset = std::abs(FromBits<double>(axis.origin) - rule.lo);
    return roundings * (width + offset) + offset;
  }
}

template <typename Key>
std::optional<Axis> OfEvenEdges(Axis axis, const Thresholds<Key>& keys, const EdgeRule& rule,
                                bool open_end) {
  const double reach = std::max(std::abs(rule.lo), std::abs(rule.hi));
  const bool tame = rule.step > kLeastStep && SizeOf(rule.type) >= 4 &&
                    reach < (std::is_integral_v<Key> ? kGreatestWholeEnd : kGreatestEnd);
  if (!tame) return std::nullopt;
  if constexpr (std::is_integral_v<Key>) {
    if (std::fmod(rule.lo, 0.5) == 0 && rule.lo + rule.bins == rule.hi) {
      if (auto integers = OfIntegers(axis, keys, rule.lo, open_end)) return integers;
    }
  }
  const std::optional<double> edge_error = EdgeError(rule, reach);
  if (rule.bins <= HistogramTuning::kMostHostBins || !edge_error) return std::nullopt;

  Spread(keys, rule.lo, rule.hi, axis);
  const double margin = (*edge_error + PositionError<Key>(axis, rule)) / rule.step;
  if (margin > rule.bins) return std::nullopt;
  axis.margin = NextUp(static_cast<float>(margin));
  if (axis.margin >= 0.5F || axis.bins > kMaxPosition)
    axis.cells = std::min(axis.bins, kMaxPosition);
  const EdgesSpec spec{.rule = rule, .axis = axis, .open_end = open_end};
  const auto is_missing = [&](uint64_t edge) { return spec.ThresholdAt<Key>(edge) ? 0U : 1U; };
  axis.reachable = FirstAtOrAbove(uint64_t{rule.bins} + 1, is_missing, 1U);
  return axis;
}

}  // namespace

std::optional<Axis> RuledAxis(const EdgeRule& rule, ElementType sample_type, bool open_end) {
  if (rule.bins == 0) return std::nullopt;
  return VisitKey(sample_type, [&]<typename Key>(Key) -> std::optional<Axis> {
    const Thresholds<Key> keys(sample_type, ComparedAsDoubles(sample_type, rule.type));
    const Axis axis{.sample_type = sample_type, .bins = rule.bins, .reachable = rule.bins + 1};
    if (IsFloat(rule.type)) return OfEvenEdges(axis, keys, rule, open_end);
    if constexpr (std::is_integral_v<Key>) {
      const Exact first = IsUnsigned(rule.type) ? static_cast<Exact>(rule.first)
                                                : static_cast<Exact>(rule.At<int64_t>(0));
      return OfIntegers(axis, keys, first, open_end);
    }
    return std::nullopt;
  });
}

}  // namespace primd::kernels
