#pragma once

#include <algorithm>
#include <limits>
#include <type_traits>

#include "kernels/filter/thresholds.h"
#include "kernels/histogram/axis.h"
#include "kernels/histogram/bin_finder.h"

namespace primd::kernels {

// Spreads an axis's positions over [lo, hi]. All terms stay finite, and the scale positive, so that
// whatever the range, a position is never NaN and never decreases.
template <typename Key>
void Spread(const Thresholds<Key>& keys, Exact lo, Exact hi, Axis& axis) {
  const auto finite = []<typename Real>(Real, Exact value) {
    using Limits = std::numeric_limits<Real>;
    return static_cast<Real>(std::clamp<Exact>(value, Limits::lowest(), Limits::max()));
  };
  if constexpr (std::is_integral_v<Key>) {
    const Key origin = std::max<Key>(keys.From(lo, false).value_or(kGreatestKey<Key>), 1) - 1;
    axis.origin = origin;
    axis.lead = finite(float{}, keys.SampleOf(origin) - lo);
  } else {
    axis.origin = ToBits(finite(Key{}, lo));
  }
  using Scale = BinFinder<Key>::Scale;
  axis.scale = std::max(finite(Scale{}, 1 / (hi - lo)), std::numeric_limits<Scale>::min());
}

}  // namespace primd::kernels
