// Maps a sample to its counter, exactly, and seldom reads the edges to do so.
//
// Scaling a sample gives its position, in bins, and so a guess. Rounding makes the guess wrong near
// an edge. But position(x) - i, as computed, never decreases as x grows. So if it exceeds its value
// at the last sample before bin i, and is short of its value at the first sample after bin i, then
// x is in bin i. CalibrateGuess evaluates those two values at every edge, with this very
// arithmetic, and keeps the tightest pair. Samples outside that window consult the edges.
#pragma once

#include <algorithm>
#include <cstdint>

#include "kernels/element_type.h"
#include "kernels/histogram.h"

namespace primd::kernels {

template <typename Edge>
class BinFinder {
 public:
  constexpr BinFinder(const BinGuess& guess, const Edge* edges, uint32_t bins)
      : edges_(edges),
        bins_(bins),
        origin_(static_cast<Edge>(guess.origin)),
        scale_(static_cast<Edge>(guess.scale)),
        sure_above_(static_cast<Edge>(guess.sure_above)),
        sure_below_(static_cast<Edge>(guess.sure_below)) {}

  // The bin of `x`, or the number of bins plus its Flow.
  PRIMD_HOST_DEVICE uint32_t operator()(Edge x) const {
    const uint32_t guess = std::min(Truncate(Position(x)), bins_ - 1);
    const Edge offset = Offset(x, guess);
    if (sure_above_ < offset && offset < sure_below_) [[likely]] {
      return guess;
    }
    return Search(edges_, bins_, x, guess);
  }

  // How far into `bin` the sample seems to lie: about 0 at its lower edge and 1 at its upper.
  constexpr Edge Offset(Edge x, uint32_t bin) const { return Position(x) - static_cast<Edge>(bin); }

 private:
  constexpr Edge Position(Edge x) const { return (x - origin_) * scale_; }

  static PRIMD_HOST_DEVICE uint32_t Truncate(Edge position) {
#ifdef __CUDA_ARCH__
    return sizeof(Edge) == 4 ? __float2uint_rz(static_cast<float>(position))
                             : __double2uint_rz(position);
#else
    return Convert<uint32_t>(position);
#endif
  }

  // Out of line, to keep the unrolled loops around the guess small.
  [[gnu::noinline]] static PRIMD_HOST_DEVICE uint32_t Search(const Edge* edges, uint32_t bins,
                                                             Edge x, uint32_t guess) {
    if (x < edges[guess]) {
      if (x < edges[0]) return bins + kBelow;
      if (x >= edges[guess - 1]) return guess - 1;
    } else if (x < edges[guess + 1]) {
      return guess;
    } else {
      if (IsNan(x)) return bins + kNan;
      if (x >= edges[bins]) return x == edges[bins] ? bins - 1 : bins + kAbove;
      if (x < edges[guess + 2]) return guess + 1;
    }
    return LastAtOrBelow(bins, [edges](uint32_t bin) { return edges[bin]; }, x);
  }

  const Edge* edges_;
  uint32_t bins_;
  Edge origin_;
  Edge scale_;
  Edge sure_above_;
  Edge sure_below_;
};

template <typename Sample>
constexpr BinFinder<EdgeOf<Sample>> MakeBinFinder(const Problem<HistogramSpec>& problem) {
  return {problem.spec.guess, problem.Get<const EdgeOf<Sample>>(HistogramSpec::kEdges),
          problem.spec.bins};
}

}  // namespace primd::kernels
