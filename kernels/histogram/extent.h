#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "kernels/core/element_type.h"
#include "kernels/core/problem.h"
#include "kernels/filter/sample_key.h"
#include "kernels/filter/selection.h"

namespace primd::kernels {

// IEEE 754's minimum and maximum: NaN wins, and -0.0 is less than +0.0.
template <bool kLargest>
struct Extreme {
  template <typename T>
  static constexpr T Identity() {
    using Limits = std::numeric_limits<T>;
    if constexpr (Limits::has_infinity) {
      return kLargest ? -Limits::infinity() : Limits::infinity();
    } else {
      return kLargest ? Limits::min() : Limits::max();
    }
  }

  template <typename T>
  PRIMD_HOST_DEVICE T operator()(T a, T b) const {
    if constexpr (std::is_floating_point_v<T>) {
      if (IsNan(a) || IsNan(b)) return std::numeric_limits<T>::quiet_NaN();
#ifdef __CUDA_ARCH__
      return kLargest ? fmax(a, b) : fmin(a, b);  // The GPU's instructions order the zeros.
#else
      if (a == b) return std::signbit(a) == kLargest ? b : a;
#endif
    }
    return (a < b) == kLargest ? b : a;
  }
};
using Min = Extreme<false>;
using Max = Extreme<true>;

// The least and the greatest of some samples, as doubles; a NaN among them makes one of the two
// NaN. Both are held as integers that only grow, so that zeros mean no samples, and atomics can
// merge.
struct Extent {
  uint64_t inverted_lo_key;
  uint64_t hi_key;

  static constexpr Extent Between(double lo, double hi) { return {~ToOrdered(lo), ToOrdered(hi)}; }

  constexpr void Merge(const Extent& other) {
    inverted_lo_key = std::max(inverted_lo_key, other.inverted_lo_key);
    hi_key = std::max(hi_key, other.hi_key);
  }

  // Itself, or that of no samples, with no branch.
  constexpr Extent If(bool condition) const {
    const uint64_t mask = 0 - uint64_t{condition};
    return {inverted_lo_key & mask, hi_key & mask};
  }

  constexpr bool empty() const { return (inverted_lo_key | hi_key) == 0 || lo() > hi(); }
  constexpr double lo() const { return FromOrdered<double>(~inverted_lo_key); }
  constexpr double hi() const { return FromOrdered<double>(hi_key); }
};

// Finds an extent in the samples' own built-in type, which is cheaper.
template <typename Sample>
class ExtentFinder {
 public:
  explicit constexpr ExtentFinder(bool finite_only) : finite_only_(finite_only) {}

  PRIMD_HOST_DEVICE void Add(Sample sample) {
    if constexpr (std::is_floating_point_v<Sample>) {
      if (finite_only_ && IsNan(sample - sample)) return;  // NOLINT(misc-redundant-expression)
    }
    lo_ = Min{}(lo_, sample);
    hi_ = Max{}(hi_, sample);
  }

  constexpr Extent extent() const {
    return Extent::Between(static_cast<double>(lo_), static_cast<double>(hi_));
  }

 private:
  bool finite_only_;
  Sample lo_ = Min::Identity<Sample>();
  Sample hi_ = Max::Identity<Sample>();
};

// Merges the selected samples into an Extent.
struct ExtentSpec {
  static constexpr const char* kName = "extent";
  // NOLINTNEXTLINE(readability-enum-initial-value): some stand for several buffers.
  enum Buffer : uint8_t { kSamples, kExtent, kFilter, kBufferCount = kFilter + kFilterBuffers };

  Selection selection{};
  ElementType sample_type{};
  bool finite_only = false;

  constexpr uint64_t Items() const { return selection.raster.Items(); }
  // Whether it reads every element of one column, which has kernels of its own.
  constexpr bool OneColumn() const {
    return selection.filter.count == 0 && selection.raster.channels == 1;
  }
  constexpr uint64_t BytesPerItem() const {
    return selection.raster.channels * SizeOf(sample_type) + selection.FilterBytesPerItem();
  }

  constexpr std::array<BufferUse, kBufferCount> Buffers() const {
    std::array<BufferUse, kBufferCount> uses{};
    uses[kSamples] = selection.raster.Use(sample_type);
    uses[kExtent] = {Access::kUpdate, sizeof(Extent)};
    selection.AddFilterUses(uses);
    return uses;
  }
  constexpr uint64_t MovedBytes() const { return Items() * BytesPerItem(); }
  constexpr uint32_t Kernel() const {
    return OneColumn() ? static_cast<uint32_t>(sample_type) : kElementTypes.size();
  }
};

}  // namespace primd::kernels
