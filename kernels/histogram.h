#pragma once

#include <array>
#include <cstdint>
#include <type_traits>

#include "kernels/element_type.h"
#include "kernels/problem.h"

namespace primd::kernels {

// The type of the edges, in which samples are compared with them.
template <typename Sample>
using EdgeOf = std::conditional_t<std::is_same_v<Sample, float>, float, double>;

constexpr ElementType EdgeTypeOf(ElementType sample_type) {
  return sample_type == ElementType::kF32 ? ElementType::kF32 : ElementType::kF64;
}

// Finds most samples' bins without reading the edges; see bin_finder.h. Every member holds a value
// of the edge type. The default is never sure, and so is right for any edges.
struct BinGuess {
  double origin = 0;
  double scale = 0;
  double sure_above = 0;
  double sure_below = 0;
};

// The counters of the samples that no bin takes, in the order in which they follow the bins.
enum Flow : uint8_t { kBelow, kAbove, kNan, kFlowCount };

// Adds each sample to the bin i with edges[i] <= sample < edges[i + 1]. The last bin is closed.
struct HistogramSpec {
  static constexpr const char* kName = "histogram";
  enum Buffer : uint8_t {
    kSamples,
    kEdges,   // bins + 1, increasing.
    kCounts,  // bins + kFlowCount, of uint64_t.
    kBufferCount
  };

  uint64_t count = 0;
  uint32_t bins = 1;
  ElementType sample_type{};
  BinGuess guess{};

  constexpr uint32_t Counters() const { return bins + kFlowCount; }

  constexpr std::array<BufferUse, kBufferCount> Buffers() const {
    return {{{Access::kRead, count * SizeOf(sample_type)},
             {Access::kRead, (bins + uint64_t{1}) * SizeOf(EdgeTypeOf(sample_type))},
             {Access::kUpdate, Counters() * sizeof(uint64_t)}}};
  }

  constexpr uint64_t MovedBytes() const {
    return count * SizeOf(sample_type) + Counters() * sizeof(uint64_t);
  }

  constexpr uint32_t Kernel() const { return static_cast<uint32_t>(sample_type); }
};

}  // namespace primd::kernels
