#pragma once

#include <array>
#include <bit>
#include <cstdint>

#include "kernels/core/element_type.h"
#include "kernels/core/problem.h"
#include "kernels/core/segments.h"
#include "kernels/filter/selection.h"
#include "kernels/histogram/grid.h"
#include "kernels/histogram/tuning.h"
#include "kernels/histogram/weight_bands.h"

namespace primd::kernels {

inline constexpr uint32_t kNoCondition = kMaxFilterConditions;

// Adds each selected sample, or its weight, to the counter of its slot. What one problem adds to a
// sum has the same bits on every run.
//
// A problem of the usual `band` may leave out the weights of others, as weight_bands.h says. It
// then marks those bands, each of which needs a problem of its own.
struct HistogramSpec {
  static constexpr const char* kName = "histogram";
  // NOLINTNEXTLINE(readability-enum-initial-value): some stand for several buffers.
  enum Buffer : uint8_t {
    kSamples,                       // One for each axis, all in the selection's raster.
    kTables = kSamples + kMaxAxes,  // One for each axis.
    kCounters = kTables + kMaxAxes,
    kWeights,
    kOtherBands,  // If it AddsFloats: a uint64_t with a bit for each band, which starts at 0.
    kOffsets,
    kEarlier,  // What an earlier pass has found: a `digit`'s prefixes, or the centres.
    kFilter,
    kBufferCount = kFilter + kFilterBuffers
  };

  // The values of Kernel() that follow those for one column, which are its types.
  enum AnyColumns : uint8_t {
    kAnyCounts = kElementTypes.size(),
    kLinked,
    kDigits,
    kFloatWeights,
    kDoubleWeights,
    kFolds,
    kMixedCounts,  // These two take PlainColumns that are not AlikeColumns.
    kMixedLinked,
    kPlainCounts,  // These three take AlikeColumns of 4 bytes and, kToWide further on, of 8.
    kPlainLinked,
    kPlainSums,
  };
  static constexpr uint32_t kToWide = kPlainSums + 1 - kPlainCounts;
  static constexpr uint32_t kKernelCount = kPlainCounts + 2 * kToWide;

  Grid grid{};
  Selection selection{};
  Segments segments{};
  uint32_t first_segment = 0;  // Of the grid, which the first of `segments` adds to.
  ElementType weight_type{};
  bool centred = false;  // Each weight is less a double for its counter.
  uint32_t band = kUsualBand;
  Digit digit{};
  uint32_t reread_bytes = 0;  // For each item: of the columns that are the same as another.
  // For each axis: a bit for a condition that tests its very samples, if any does. No two have one.
  std::array<uint16_t, kMaxAxes> own_condition{};

  constexpr bool FloatWeights() const { return FitsFloat(weight_type) && !centred; }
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
    const Raster& raster = selection.raster;
    const bool has_bytes = SizeOf(grid.axes[0].sample_type) == 1;
    return grid.axis_count == 1 && !grid.Weighted() && selection.filter.count == 0 &&
           !grid.axes[0].has_null &&
           digit.targets <= (has_bytes ? 0 : HistogramTuning::kMostComparedTargets) &&
           LongSegments() && (raster.channels == 1 || (has_bytes && !raster.strided));
  }

  // A column is an axis, with its own condition, or one of the other conditions.
  constexpr uint32_t ColumnCount() const {
    uint32_t count = grid.axis_count + selection.filter.count;
    for (const uint16_t own : own_condition) count -= own != 0 ? 1 : 0;
    return count;
  }
  constexpr uint32_t ConditionOfColumn(uint32_t column) const {
    uint32_t owned = 0;
    for (const uint16_t own : own_condition) owned |= own;
    for (uint32_t i = 0, other = grid.axis_count; i < selection.filter.count; ++i) {
      if (column < grid.axis_count ? own_condition[column] >> i == 1
                                   : (owned >> i & 1) == 0 && other++ == column)
        return i;
    }
    return kNoCondition;
  }
  // Whether `test(type, has a null or is a set)` holds for each axis and condition.
  template <typename Test>
  constexpr bool AllColumns(Test test) const {
    bool all = true;
    for (uint32_t i = 0; all && i < grid.axis_count; ++i)
      all = test(grid.axes[i].sample_type, grid.axes[i].has_null);
    for (uint32_t i = 0; all && i < selection.filter.count; ++i)
      all = test(selection.filter.conditions[i].type, selection.filter.conditions[i].is_set);
    return all;
  }
  // Whether they have one width, of 4 or 8 bytes, and neither nulls nor sets.
  constexpr bool AlikeColumns() const {
    const uint64_t width = SizeOf(grid.axes[0].sample_type);
    return width >= 4 && AllColumns([&](ElementType type, bool has_more) {
             return SizeOf(type) == width && !has_more;
           });
  }
  // Whether it reads a few columns of built-in types, and tests only ranges and sets that an item
  // must all pass. That has kernels of its own too.
  constexpr bool PlainColumns() const {
    using Tuning = HistogramTuning;
    const uint32_t most =
        grid.Weighted() ? Tuning::kMostWeightedPlainColumns : Tuning::kMostPlainColumns;
    bool plain = grid.axis_count != 0 && digit.bits == 0 && LongSegments() &&
                 selection.raster.OneRow() && selection.raster.channels == 1 &&
                 ColumnCount() <= (grid.linked_count != 0 ? kMaxAxes : most) &&
                 AllColumns([](ElementType type, bool) { return IsBuiltIn(type); });
    if (grid.linked_count != 0) plain &= grid.SlotsPerSegment() <= Tuning::kMostPlainLinkedSlots;
    if (grid.Weighted()) {
      plain &= grid.AddsFloats() && !centred && IsFloat(weight_type) && AlikeColumns() &&
               SizeOf(weight_type) == SizeOf(grid.axes[0].sample_type);
    }
    for (uint32_t i = 0; i < selection.filter.count; ++i)
      plain &= selection.filter.conditions[i].StandsAlone();
    return plain;
  }

  constexpr uint64_t BytesPerItem() const {
    uint64_t bytes = selection.FilterBytesPerItem() + (grid.Weighted() ? SizeOf(weight_type) : 0);
    for (uint32_t i = 0; i < grid.axis_count; ++i) {
      bytes += selection.raster.channels * SizeOf(grid.axes[i].sample_type);
    }
    return bytes - reread_bytes;
  }

  // In the bytes that a copy moves in that time, on the data that suits it least.
  constexpr uint64_t WorkPerItem() const {
    using Tuning = HistogramTuning;
    const bool cached = grid.SlotsPerSegment() <= Tuning::kCachedSlots * grid.channels;
    uint64_t work = cached ? 0 : Tuning::kSlowSampleWork;
    bool slow = grid.Weighted() || !(OneColumn() || PlainColumns());
    for (uint32_t i = 0; i < grid.axis_count; ++i) {
      const Axis& axis = grid.axes[i];
      slow |= axis.cells != 0;
      if (axis.cells != 0 && axis.TableBytes() > Tuning::kCachedTableBytes)
        work += std::bit_width(axis.bins) * Tuning::kUncachedStepWork;
    }
    return BytesPerItem() + (work + (slow ? Tuning::kSlowSampleWork : 0)) * grid.channels;
  }

  constexpr std::array<BufferUse, kBufferCount> Buffers() const {
    std::array<BufferUse, kBufferCount> uses{};
    const bool few = Items() <= HistogramTuning::kFewSamples;
    for (uint32_t i = 0; i < grid.axis_count; ++i) {
      uses[kSamples + i] = selection.raster.Use(grid.axes[i].sample_type);
      const uint64_t table = grid.axes[i].TableBytes();
      uses[kTables + i] = {Access::kRead, table, few && table <= HistogramTuning::kTinyTableBytes};
    }
    uses[kCounters] = {Access::kUpdate, grid.CounterBytes()};
    uses[kWeights] = {Access::kRead, grid.Weighted() ? Items() * SizeOf(weight_type) : 0, true};
    uses[kOtherBands] = {Access::kUpdate, grid.AddsFloats() ? sizeof(uint64_t) : 0};
    if (centred) uses[kEarlier].bytes = grid.Counters() * sizeof(double);
    if (digit.bits != 0 && !digit.is_first)
      uses[kEarlier].bytes = segments.count * digit.targets * sizeof(uint64_t);
    uses[kOffsets].bytes = segments.OffsetBytes();
    selection.AddFilterUses(uses);
    return uses;
  }

  constexpr uint64_t MovedBytes() const { return Items() * BytesPerItem() + grid.CounterBytes(); }

  constexpr uint32_t Kernel() const {
    if (OneColumn()) return static_cast<uint32_t>(grid.axes[0].sample_type);
    if (PlainColumns()) {
      if (!AlikeColumns()) return grid.linked_count != 0 ? kMixedLinked : kMixedCounts;
      const uint32_t counts = grid.linked_count != 0 ? kPlainLinked : kPlainCounts;
      return (grid.Weighted() ? uint32_t{kPlainSums} : counts) +
             (SizeOf(grid.axes[0].sample_type) == 8 ? kToWide : 0);
    }
    if (grid.linked_count != 0) return kLinked;
    if (digit.bits != 0) return kDigits;
    if (!grid.Weighted()) return kAnyCounts;
    if (grid.Folds()) return kFolds;
    return FloatWeights() ? kFloatWeights : kDoubleWeights;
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
