#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <span>

#include "kernels/histogram.h"

namespace primd::kernels {

// Fills `edges`, of which there are at least two, as numpy.linspace does: it computes in Real and
// then rounds to Edge. Returns whether they are finite and strictly increasing.
template <typename Real, typename Edge>
[[nodiscard]] bool FillEvenEdges(Real lo, Real hi, std::span<Edge> edges) {
  const size_t bins = edges.size() - 1;
  const Real step = (hi - lo) / static_cast<Real>(bins);
  for (size_t i = 0; i < bins; ++i) edges[i] = static_cast<Edge>(static_cast<Real>(i) * step + lo);
  edges[bins] = static_cast<Edge>(hi);

  const auto out_of_order = [](Edge a, Edge b) { return !(a < b); };
  return std::isfinite(edges.front()) && std::isfinite(edges.back()) &&
         std::ranges::adjacent_find(edges, out_of_order) == edges.end();
}

// The guess for finite, strictly increasing `edges`. It is right for any, and fast for even ones.
BinGuess CalibrateGuess(std::span<const float> edges, ElementType sample_type);
BinGuess CalibrateGuess(std::span<const double> edges, ElementType sample_type);

}  // namespace primd::kernels
