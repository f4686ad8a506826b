// A GPU adds weights as integers, which is exact, and so gives the same bits in any order. Integers
// for all that a double can be would be too long. So weights fall into bands of 64 binary
// exponents, and a launch adds those of one band. Nearly all lie in the usual one, from 2^-40 up to
// 2^24.
#pragma once

#include <cstdint>

namespace primd::kernels {

inline constexpr int kBandExponents = 64;
inline constexpr uint32_t kUsualBand = 17;

// The least weight of a band is 2 to this power. Band 0 reaches below all doubles.
constexpr int FirstExponentOf(uint32_t band) {
  return (static_cast<int>(band) - static_cast<int>(kUsualBand)) * kBandExponents - 40;
}
constexpr uint32_t BandOfExponent(int exponent) {
  return (exponent - FirstExponentOf(0)) / kBandExponents;
}

}  // namespace primd::kernels
