#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <span>

#include "kernels/element_type.h"
#include "kernels/problem.h"
#include "kernels/scan_operators.h"

namespace primd::kernels {

// The least and the greatest of some samples, as doubles; a NaN among them makes one of the two
// NaN. Both are held as integers that only grow, so that zeros mean no samples, and atomics can
// merge.
struct Extent {
  uint64_t inverted_lo_key;
  uint64_t hi_key;

  static constexpr Extent Between(double lo, double hi) { return {~KeyOf(lo), KeyOf(hi)}; }

  constexpr void Merge(const Extent& other) {
    inverted_lo_key = std::max(inverted_lo_key, other.inverted_lo_key);
    hi_key = std::max(hi_key, other.hi_key);
  }

  constexpr double lo() const { return ValueOf(~inverted_lo_key); }
  constexpr double hi() const { return ValueOf(hi_key); }

 private:
  static constexpr uint64_t kSign = uint64_t{1} << 63;

  // Keys are ordered as the doubles are.
  static constexpr uint64_t KeyOf(double value) {
    const auto bits = std::bit_cast<uint64_t>(value);
    return (bits & kSign) != 0 ? ~bits : bits | kSign;
  }
  static constexpr double ValueOf(uint64_t key) {
    return std::bit_cast<double>((key & kSign) != 0 ? key ^ kSign : ~key);
  }
};

// Finds an extent in the samples' own type, which is cheaper.
template <typename Sample>
class ExtentFinder {
 public:
  PRIMD_HOST_DEVICE void Add(Sample sample) {
    lo_ = Min{}(lo_, sample);
    hi_ = Max{}(hi_, sample);
  }

  constexpr Extent extent() const {
    return Extent::Between(static_cast<double>(lo_), static_cast<double>(hi_));
  }

 private:
  Sample lo_ = Min::Identity<Sample>();
  Sample hi_ = Max::Identity<Sample>();
};

template <typename Sample>
Extent ExtentOf(std::span<const Sample> samples) {
  ExtentFinder<Sample> finder;
  for (const Sample sample : samples) finder.Add(sample);
  return finder.extent();
}

// Merges the samples into an Extent.
struct ExtentSpec {
  static constexpr const char* kName = "extent";
  enum Buffer : uint8_t { kSamples, kExtent, kBufferCount };

  uint64_t count = 0;
  ElementType sample_type{};

  constexpr std::array<BufferUse, kBufferCount> Buffers() const {
    return {{{Access::kRead, MovedBytes()}, {Access::kUpdate, sizeof(Extent)}}};
  }
  constexpr uint64_t MovedBytes() const { return count * SizeOf(sample_type); }
  constexpr uint32_t Kernel() const { return static_cast<uint32_t>(sample_type); }
};

}  // namespace primd::kernels
