#include "kernels/even_bins.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>

#include "kernels/bin_finder.h"

namespace primd::kernels {
namespace {

template <typename Edge>
BinGuess Calibrate(std::span<const Edge> edges, bool integers) {
  constexpr Edge kInfinity = std::numeric_limits<Edge>::infinity();
  const auto bins = static_cast<uint32_t>(edges.size() - 1);
  const Edge scale = static_cast<Edge>(bins) / (edges.back() - edges.front());
  if (scale == 0 || !std::isfinite(scale)) return {};

  // Integers leave a gap around each edge, which often hides all the rounding.
  const auto first_from = [&](Edge edge) { return integers ? std::ceil(edge) : edge; };
  const auto last_before = [&](Edge edge) {
    const Edge before = std::nextafter(edge, -kInfinity);
    return integers ? std::floor(before) : before;
  };

  BinGuess guess{edges.front(), scale, -kInfinity, kInfinity};
  const BinFinder<Edge> finder(guess, edges.data(), bins);
  for (uint32_t bin = 0; bin < bins; ++bin) {
    guess.sure_above =
        std::max<double>(guess.sure_above, finder.Offset(last_before(edges[bin]), bin));
    guess.sure_below =
        std::min<double>(guess.sure_below, finder.Offset(first_from(edges[bin + 1]), bin));
  }
  return guess;
}

}  // namespace

BinGuess CalibrateGuess(std::span<const float> edges, ElementType sample_type) {
  return Calibrate(edges, IsInteger(sample_type));
}

BinGuess CalibrateGuess(std::span<const double> edges, ElementType sample_type) {
  return Calibrate(edges, IsInteger(sample_type));
}

}  // namespace primd::kernels
