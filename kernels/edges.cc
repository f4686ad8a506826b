#include "kernels/edges.h"

#include <cstring>

#include "absl/hash/hash.h"

namespace primd::kernels {

// A double has over twice the digits of the narrower floats, so rounding through it is exact.
Edges Edges::Even(ElementType type, uint32_t bins, double lo, double hi, ElementType computed_in) {
  const auto round = [computed_in](double value) { return RoundTo(computed_in, value); };
  if (lo == hi) {
    lo = round(lo - 0.5);
    hi = round(hi + 0.5);
  }
  const double step = round(round(hi - lo) / round(bins));
  return {type, bins, [=](uint32_t i) {
            return RoundTo(type, i == bins ? hi : round(round(round(i) * step) + lo));
          }};
}

Edges Edges::Integers(ElementType type, uint32_t bins, Exact first) {
  return {type, bins, [first](uint32_t i) { return first + i; }};
}

Edges Edges::Given(ElementType type, uint32_t bins, const void* elements) {
  return Visit(type, [&]<typename T>(T) -> Edges {
    return {type, bins, [=](uint32_t i) { return Widen(static_cast<const T*>(elements)[i]); }};
  });
}

void Edges::Write(uint32_t first, std::span<std::byte> elements) const {
  Visit(type_, [&]<typename T>(T) {
    for (uint32_t i = 0; i < elements.size() / sizeof(T); ++i) {
      const T element = Narrow<T>(edge_(first + i));
      std::memcpy(&elements[i * sizeof(T)], &element, sizeof(T));
    }
  });
}

uint64_t Edges::Fingerprint() const {
  uint64_t hash = absl::HashOf(type_);
  for (uint32_t i = 0; i <= bins_; ++i) {
    const Exact edge = edge_(i);
    const auto rounded = static_cast<double>(edge);
    hash = absl::HashOf(hash, rounded, edge == rounded ? 0 : static_cast<double>(edge - rounded));
  }
  return hash;
}

}  // namespace primd::kernels
