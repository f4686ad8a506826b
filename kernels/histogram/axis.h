#pragma once

#include <bit>
#include <cstdint>

#include "kernels/core/element_type.h"
#include "kernels/filter/sample_key.h"

namespace primd::kernels {

inline constexpr uint32_t kMaxBins = 1 << 26;

// The most bins or cells for which a float position still has a fraction.
inline constexpr uint32_t kMaxPosition = 1 << 21;

// A guide's entry has the number of thresholds in earlier cells above these low bits. They hold the
// bit width of the number in its own.
inline constexpr int kGuideWidthBits = 5;
static_assert(kMaxBins + 1 < uint64_t{1} << (32 - kGuideWidthBits));

PRIMD_HOST_DEVICE inline uint32_t GuideEntry(uint32_t earlier, uint32_t own) {
#ifdef __CUDA_ARCH__  // There nvcc silently turns std::bit_width into a constant.
  return earlier << kGuideWidthBits | (32 - __clz(static_cast<int>(own)));
#else
  return earlier << kGuideWidthBits | static_cast<uint32_t>(std::bit_width(own));
#endif
}

// Why no bin takes a sample.
enum Flow : uint8_t { kBelow, kAbove, kNan, kFlowCount };

// The bins of one axis, as BinFinder needs them. Unless each is one integer, it has a table:
//
//   bins + 1 keys        the edges' thresholds, in order; the greatest key stands in for none
//   cells + 1 uint32_t   the guide, if there are cells
//
// A sample's slot is the number of thresholds that it reaches: 0 if it is below the bins, i + 1 in
// bin i, and bins + 1 above them. That of NaN, and of a null, is bins + 2.
struct Axis {
  ElementType sample_type{};
  bool of_integers =
      false;  // Bin i holds the key origin + i; the last, all from there up to `end`.
  bool logarithmic = false;  // Whether cells go by a key's logarithm.
  bool has_null = false;     // Whether the samples are integers, of which one stands for a null.
  uint32_t bins = 0;
  uint32_t reachable = 0;  // How many thresholds exist. No key reaches the edges after those.
  uint32_t cells = 0;      // None if the edges are even enough to guess by.

  // A key lies (key - origin + lead) * scale of the way through the cells or, if none, the bins.
  uint64_t origin = 0;  // ToBits of a key.
  uint64_t end = 0;
  double scale = 0;
  float lead = 0;
  float margin = 0;  // By which a position may be off, in bins. For a guess it is at most a half.
  uint64_t null_key = 0;

  constexpr uint32_t Slots() const { return bins + kFlowCount; }
  constexpr uint64_t TableBytes() const {
    if (of_integers) return 0;
    return (bins + uint64_t{1}) * KeyBytes(sample_type) +
           (cells == 0 ? 0 : (cells + 1) * sizeof(uint32_t));
  }
};

// What takes an axis's place in a pass of quantiles.h. For each target it has a bin for each value
// of so many `bits` of a sample's ordered bits.
struct Digit {
  uint8_t bits = 0;       // None if the histogram is no such pass.
  uint8_t shift = 0;      // So many bits lie below them.
  bool is_first = false;  // All samples then have the prefix of the one target.
  uint32_t targets = 0;

  constexpr uint32_t Bins() const { return targets << bits; }
};

}  // namespace primd::kernels
