// Edges that follow a rule, and the kernel that writes them out. So many bins cost the host
// nothing.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <type_traits>

#include "kernels/core/element_type.h"
#include "kernels/core/interval.h"
#include "kernels/core/problem.h"
#include "kernels/filter/thresholds.h"
#include "kernels/histogram/axis.h"

namespace primd::kernels {

struct EdgeRule {
  enum class Arithmetic : uint8_t { kInF64, kInTheirType };

  // Of a float type, as numpy.linspace gives them. A range of no width grows by 0.5 each way.
  static EdgeRule Even(ElementType type, uint32_t bins, double lo, double hi,
                       Arithmetic arithmetic = Arithmetic::kInF64);
  // first, first + 1, and so on. They must all fit the type, which has 64 bits.
  static EdgeRule Integers(ElementType type, uint32_t bins, Exact first);

  // `Edge` is the rule's type.
  template <typename Edge>
  PRIMD_HOST_DEVICE Edge At(uint32_t index) const {
    if constexpr (std::is_integral_v<Edge>) {
      return static_cast<Edge>(first + index);
    } else {
      if (index == bins) return Narrow<Edge>(hi);
      return Narrow<Edge>(arithmetic == Arithmetic::kInF64 ? Inner<double>(index)
                                                           : Inner<Edge>(index));
    }
  }

  // A double has over twice the digits of the narrower floats, so rounding through it is exact.
  template <typename Real>
  PRIMD_HOST_DEVICE double Inner(uint32_t index) const {
    return RoundTo<Real>(RoundTo<Real>(RoundTo<Real>(index) * step) + lo);
  }

  // For the types f32 and f64.
  PRIMD_HOST_DEVICE double RealAt(uint32_t index) const {
    return type == ElementType::kF32 ? At<float>(index) : At<double>(index);
  }

  ElementType type{};
  Arithmetic arithmetic{};
  uint32_t bins = 0;
  double lo = 0;
  double hi = 0;
  double step = 0;
  uint64_t first = 0;  // Of integers, as bits.
};

// Writes `count` entries of one list, from its `first` on.
struct EdgesSpec {
  static constexpr const char* kName = "edges";
  enum Buffer : uint8_t { kOutput, kBufferCount };
  // The last two make the table of an axis that ruled_axis.h has worked out.
  enum List : uint8_t { kEdges, kThresholds, kGuide };

  EdgeRule rule{};
  List list = kEdges;
  Axis axis{};
  bool open_end = false;
  uint64_t first = 0;
  uint64_t count = 0;

  constexpr uint64_t EntryBytes() const {
    if (list == kEdges) return SizeOf(rule.type);
    return list == kThresholds ? KeyBytes(axis.sample_type) : sizeof(uint32_t);
  }
  constexpr std::array<BufferUse, kBufferCount> Buffers() const {
    return {{{Access::kWrite, MovedBytes(), true}}};
  }
  constexpr uint64_t MovedBytes() const { return count * EntryBytes(); }
  static constexpr uint32_t Kernel() { return 0; }

  template <typename Key>
  PRIMD_HOST_DEVICE std::optional<Key> ThresholdAt(uint32_t index) const {
    return Thresholds<Key>(axis.sample_type, /*as_doubles=*/true)
        .From(rule.RealAt(index), index == rule.bins && !open_end);
  }

  // A cell's keys seem to lie within half a cell of its middle, and do so but for the margin.
  PRIMD_HOST_DEVICE uint32_t GuideAt(uint32_t cell) const {
    const double bins_per_cell = static_cast<double>(axis.bins) / axis.cells;
    const double earlier = std::max((cell - 0.5) * bins_per_cell - axis.margin, 0.0);
    const auto own = static_cast<uint32_t>(bins_per_cell + 2.0 * axis.margin + 2);
    return GuideEntry(static_cast<uint32_t>(earlier), own);
  }
};

// `entries` count from the problem's first.
PRIMD_HOST_DEVICE inline void WriteEntries(const Problem<EdgesSpec>& problem, Interval entries) {
  const EdgesSpec spec = problem.spec;
  const auto write = [&](auto entry_at) {
    auto* const output = problem.Get<decltype(entry_at(0))>(EdgesSpec::kOutput);
    for (uint64_t i = entries.begin; i < entries.end; ++i)
      output[i] = entry_at(static_cast<uint32_t>(spec.first + i));
  };
  if (spec.list == EdgesSpec::kGuide) {
    write([&](uint32_t cell) { return spec.GuideAt(cell); });
  } else if (spec.list == EdgesSpec::kThresholds) {
    VisitKey(spec.axis.sample_type, [&]<typename Key>(Key) {
      write([&](uint32_t i) { return spec.ThresholdAt<Key>(i).value_or(Key{kGreatestKey<Key>}); });
    });
  } else {
    Visit(spec.rule.type,
          [&]<typename Edge>(Edge) { write([&](uint32_t i) { return spec.rule.At<Edge>(i); }); });
  }
}

}  // namespace primd::kernels
