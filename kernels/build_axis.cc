#include "kernels/build_axis.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <optional>
#include <span>
#include <type_traits>
#include <utility>

#include "kernels/bin_finder.h"
#include "kernels/thresholds.h"

namespace primd::kernels {
namespace {

constexpr uint32_t kCellsPerBin = 4;
static_assert(kMaxBins + 1 < uint64_t{1} << (32 - kGuideWidthBits));

uint32_t CellsFor(uint32_t bins) { return std::clamp(kCellsPerBin * bins, 1U, kMaxPosition); }

template <typename Real>
Real Finite(Exact value) {
  using Limits = std::numeric_limits<Real>;
  return static_cast<Real>(std::clamp<Exact>(value, Limits::lowest(), Limits::max()));
}

template <typename Key>
class Builder {
  using Keys = Thresholds<Key>;
  using Finder = BinFinder<Key>;

 public:
  Builder(const Edges& edges, ElementType sample_type)
      : edges_(edges),
        keys_(sample_type, ComparedAsDoubles(sample_type, edges.type())),
        axis_{.sample_type = sample_type, .bins = edges.bins()} {}

  BuiltAxis Build(bool open_end) && {
    FindThresholds(open_end);
    if (!CalibrateGuess()) MakeGuide();
    return {axis_, std::move(table_)};
  }

 private:
  std::span<Key> thresholds() { return {reinterpret_cast<Key*>(table_.data()), axis_.reachable}; }

  void FindThresholds(bool open_end) {
    table_.reserve(MostTableBytes(axis_.bins, axis_.sample_type));
    table_.resize(axis_.TableBytes());
    for (uint32_t edge = 0; edge <= axis_.bins; ++edge) {
      const std::optional<Key> key = keys_.From(edges_[edge], edge == axis_.bins && !open_end);
      thresholds().data()[edge] = key.value_or(kGreatestKey<Key>);
      if (key) ++axis_.reachable;
    }
  }

  // Spreads the positions over [lo, hi]. All terms stay finite, and the scale positive, so that
  // whatever the range, a position is never NaN and never decreases.
  void Spread(Exact lo, Exact hi) {
    if constexpr (std::is_integral_v<Key>) {
      const Key origin = std::max<Key>(keys_.From(lo, false).value_or(kGreatestKey<Key>), 1) - 1;
      axis_.origin = origin;
      axis_.lead = Finite<float>(keys_.SampleOf(origin) - lo);
    } else {
      axis_.origin = ToBits(Finite<Key>(lo));
    }
    using Scale = Finder::Scale;
    axis_.scale = std::max(Finite<Scale>(1 / (hi - lo)), std::numeric_limits<Scale>::min());
  }

  // Returns whether a guess is never off by half a bin.
  bool CalibrateGuess() {
    const Exact lo = edges_[0];
    const Exact hi = edges_[axis_.bins];
    if (axis_.bins > kMaxPosition || lo == hi || !std::isfinite(hi - lo)) return false;
    // Integers would lie right on whole edges, and so be in doubt if scaling rounds at all.
    const bool whole =
        std::is_integral_v<Key> && lo == std::floor(lo) && std::fmod(hi - lo, axis_.bins) == 0;
    const Exact shift = whole ? 0.5 : 0;
    Spread(lo - shift, hi - shift);

    const Finder finder(axis_, nullptr);
    const auto allow_for = [&](Key key, uint32_t edge, bool reached) {
      const auto place = finder.Locate(key);
      const float past = static_cast<float>(int64_t{place.nearest} - edge) + place.past;
      if ((past >= 0) == reached || (place.at_end && past == 0)) return;
      axis_.margin = std::max(axis_.margin, std::nextafter(std::abs(past), kGreatestKey<float>));
    };
    for (uint32_t edge = 0; const Key threshold : thresholds()) {
      if (const std::optional<Key> before = Keys::Before(threshold))
        allow_for(*before, edge, false);
      allow_for(threshold, edge++, true);
    }
    if (axis_.reachable <= axis_.bins) allow_for(kGreatestKey<Key>, axis_.reachable, false);
    return axis_.margin <= 0.5F;
  }

  void MakeGuide() {
    axis_.cells = CellsFor(axis_.bins);
    table_.resize(axis_.TableBytes());
    // Thresholds at the ends of the key type, such as infinities, say nothing of the rest.
    const std::span inner(std::ranges::upper_bound(thresholds(), kLeastKey<Key>),
                          std::ranges::lower_bound(thresholds(), kGreatestKey<Key>));
    if (inner.empty()) {
      Spread(0, 1);
    } else {
      Spread(keys_.SampleOf(inner.front()), keys_.SampleOf(inner.back()));
    }

    const Finder finder(axis_, nullptr);
    const std::span guide(reinterpret_cast<uint32_t*>(thresholds().data() + axis_.bins + 1),
                          axis_.cells + 1);
    for (const Key threshold : thresholds()) ++guide[finder.Locate(threshold).nearest];
    for (uint32_t earlier = 0; uint32_t& entry : guide) {
      const uint32_t own = entry;
      entry = earlier << kGuideWidthBits | static_cast<uint32_t>(std::bit_width(own));
      earlier += own;
    }
  }

  const Edges& edges_;
  const Keys keys_;
  Axis axis_;
  std::string table_;
};

}  // namespace

BuiltAxis BuildAxis(const Edges& edges, ElementType sample_type, bool open_end) {
  return VisitKey(sample_type, [&]<typename Key>(Key) {
    return Builder<Key>(edges, sample_type).Build(open_end);
  });
}

uint64_t MostTableBytes(uint32_t bins, ElementType sample_type) {
  return Axis{.sample_type = sample_type, .bins = bins, .cells = CellsFor(bins)}.TableBytes();
}

}  // namespace primd::kernels
