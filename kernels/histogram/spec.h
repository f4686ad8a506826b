#pragma once

#include <array>
#include <bit>
#include <cstdint>

#include "kernels/core/element_type.h"
#include "kernels/core/problem.h"
#include "kernels/core/segments.h"
#include "kernels/histogram/axis.h"
#include "kernels/histogram/selection.h"
#include "kernels/histogram/tuning.h"
#include "kernels/histogram/weight_bands.h"

namespace primd::kernels {

inline constexpr uint32_t kMaxAxes = 2;

// Histograms with the same bins, one for each segment and channel, and where they are counted.
//
// Kernels number the slots [segment][channel][x slot][y slot]. The result has 8-byte counters:
//
//   [segment][channel][x bin][y bin], then [segment][channel][axis][Flow]
//
// They are uint64_t or, if weighted, doubles, which are then followed by as many sums of squares.
struct Grid {
  std::array<Axis, kMaxAxes> axes{};
  uint32_t axis_count = 1;
  uint32_t segments = 1;
  uint32_t channels = 1;
  bool weighted = false;

  constexpr uint32_t Histograms() const { return segments * channels; }
  constexpr uint32_t Bins() const { return axes[0].bins * (axis_count == 2 ? axes[1].bins : 1); }
  constexpr uint32_t Flows() const { return axis_count * kFlowCount; }
  constexpr uint32_t Slots() const {
    return axes[0].Slots() * (axis_count == 2 ? axes[1].Slots() : 1);
  }
  constexpr uint32_t SlotsPerSegment() const { return channels * Slots(); }
  constexpr uint32_t Counters() const { return Histograms() * (Bins() + Flows()); }
  constexpr uint64_t CounterBytes() const {
    return Counters() * sizeof(uint64_t) * (weighted ? 2 : 1);
  }

  // A sample that two axes reject is counted under the first.
  constexpr uint32_t CounterOf(uint32_t slot) const {
    const uint32_t histogram = slot < Slots() ? 0 : slot / Slots();
    const auto flow = [&](uint32_t axis, uint32_t outside) {
      const uint32_t cause =
          outside == 0 ? uint32_t{kBelow} : outside - (axis == 0 ? axes[0].bins : axes[1].bins);
      return Histograms() * Bins() + histogram * Flows() + axis * kFlowCount + cause;
    };
    slot -= histogram * Slots();
    const uint32_t x = axis_count == 1 ? slot : slot / axes[1].Slots();
    if (x - 1 >= axes[0].bins) return flow(0, x);
    if (axis_count == 1) return histogram * Bins() + x - 1;
    const uint32_t y = slot - x * axes[1].Slots();
    if (y - 1 >= axes[1].bins) return flow(1, y);
    return histogram * Bins() + (x - 1) * axes[1].bins + y - 1;
  }
};

// Adds each selected sample, or its weight, to the counter of its slot. What one problem adds to a
// sum has the same bits on every run.
//
// A problem of the usual `band` may leave out the weights of others, as weight_bands.h says. It
// then marks those bands, each of which needs a problem of its own.
struct HistogramSpec {
  static constexpr const char* kName = "histogram";
  // NOLINTNEXTLINE(readability-enum-initial-value): some stand for several buffers.
  enum Buffer : uint8_t {
    kSamples,                       // One for each axis, both in the selection's raster.
    kTables = kSamples + kMaxAxes,  // One for each axis.
    kCounters = kTables + kMaxAxes,
    kWeights,
    kOtherBands,  // If weighted: a uint64_t with a bit for each band, which starts at 0.
    kOffsets,
    kFilters,
    kBufferCount = kFilters + kMaxFilters
  };

  // The values of Kernel() that follow those for one column, which are its types.
  enum AnyColumns : uint8_t {
    kAnyCounts = kElementTypes.size(),
    kFloatWeights,
    kDoubleWeights,
    kKernelCount
  };

  Grid grid{};
  Selection selection{};
  Segments segments{};
  uint32_t first_segment = 0;  // Of the grid, which the first of `segments` adds to.
  ElementType weight_type{};
  uint32_t band = kUsualBand;

  constexpr uint64_t Items() const { return selection.raster.Items(); }
  constexpr bool LongSegments() const {
    return segments.count == 1 || segments.length >= HistogramTuning::kLongSegment;
  }
  constexpr bool ShortRows() const { return !LongSegments() && !segments.HasOffsets(); }
  // The most segments that its items lie in.
  constexpr uint64_t MostSegments() const {
    if (segments.HasOffsets() || segments.count == 1 || Items() == 0) return segments.count;
    return (segments.first_item + Items() - 1) / segments.length -
           segments.first_item / segments.length + 1;
  }
  // Whether it reads one column and nothing else, which has kernels of its own.
  constexpr bool OneColumn() const {
    return grid.axis_count == 1 && !grid.weighted && selection.filter_count == 0 &&
           LongSegments() &&
           (selection.raster.channels == 1 || SizeOf(grid.axes[0].sample_type) == 1);
  }

  constexpr uint64_t BytesPerItem() const {
    uint64_t bytes = selection.FilterBytesPerItem() + (grid.weighted ? SizeOf(weight_type) : 0);
    for (uint32_t i = 0; i < grid.axis_count; ++i) {
      bytes += selection.raster.channels * SizeOf(grid.axes[i].sample_type);
    }
    return bytes;
  }

  // In the bytes that a copy moves in that time, on the data that suits it least.
  constexpr uint64_t WorkPerItem() const {
    using Tuning = HistogramTuning;
    const bool cached = grid.Slots() <= Tuning::kCachedSlots;
    uint64_t work = cached ? 0 : Tuning::kSlowSampleWork;
    if (!OneColumn() || grid.axes[0].cells != 0) work += Tuning::kSlowSampleWork;
    for (uint32_t i = 0; i < grid.axis_count; ++i) {
      const Axis& axis = grid.axes[i];
      if (axis.cells != 0 && axis.TableBytes() > Tuning::kCachedTableBytes)
        work += std::bit_width(axis.bins) * Tuning::kUncachedStepWork;
    }
    return BytesPerItem() + work * grid.channels;
  }

  constexpr std::array<BufferUse, kBufferCount> Buffers() const {
    std::array<BufferUse, kBufferCount> uses{};
    for (uint32_t i = 0; i < grid.axis_count; ++i) {
      uses[kSamples + i] = selection.raster.Use(grid.axes[i].sample_type);
      const uint64_t table = grid.axes[i].TableBytes();
      uses[kTables + i] = {Access::kRead, table, table <= HistogramTuning::kTinyTableBytes};
    }
    uses[kCounters] = {Access::kUpdate, grid.CounterBytes()};
    uses[kWeights] = {Access::kRead, grid.weighted ? Items() * SizeOf(weight_type) : 0, true};
    uses[kOtherBands] = {Access::kUpdate, grid.weighted ? sizeof(uint64_t) : 0};
    uses[kOffsets].bytes = segments.OffsetBytes();
    selection.AddFilterUses(uses);
    return uses;
  }

  constexpr uint64_t MovedBytes() const { return Items() * BytesPerItem() + grid.CounterBytes(); }

  constexpr uint32_t Kernel() const {
    if (OneColumn()) return static_cast<uint32_t>(grid.axes[0].sample_type);
    if (!grid.weighted) return kAnyCounts;
    return FitsFloat(weight_type) ? kFloatWeights : kDoubleWeights;
  }
};

// Adds counters to others, of which other launches may be adding to the same.
struct MergeSpec {
  static constexpr const char* kName = "merge";
  enum Buffer : uint8_t { kFrom, kInto, kBufferCount };

  uint64_t count = 0;
  bool doubles = false;  // Else uint64_t.

  constexpr std::array<BufferUse, kBufferCount> Buffers() const {
    return {{{Access::kRead, count * 8}, {Access::kUpdate, count * 8}}};
  }
  constexpr uint64_t MovedBytes() const { return 3 * count * 8; }
  static constexpr uint32_t Kernel() { return 0; }
};

}  // namespace primd::kernels
