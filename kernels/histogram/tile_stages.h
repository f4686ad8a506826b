// The stages that take a stretch of items through any mix of columns, on any device.
//
// Each stage reads one column for the whole stretch. So types are told apart once a stretch, and
// the code grows with their number rather than with the number of their combinations. A device
// supplies a Tile, which says how a thread holds its part of a stretch:
//
//   kCapacity, size()                how many items the thread can hold, and holds
//   Index                            the type with which it counts them
//   kGroupItems                      how many of those should share their branches
//   stretch, IndexOf(i)              where its i-th lies in the stretch, which may be past the end
//   Read(elements, stride, body)     calls body(i, element) for each. Past the end it gives any
//                                    value or none, so what it fills must start as zeros
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <type_traits>

#include "kernels/core/interval.h"
#include "kernels/histogram/bin_finder.h"
#include "kernels/histogram/extent.h"
#include "kernels/histogram/sample_key.h"
#include "kernels/histogram/selection.h"
#include "kernels/histogram/spec.h"

namespace primd::kernels {

// The slot of an item that is not selected.
inline constexpr uint32_t kNoSlot = ~0U;

template <typename Tile, typename T>
using TileOf = std::array<T, Tile::kCapacity>;

// One element for each item of a stretch.
struct TileColumn {
  const void* buffer;
  ElementType type;
  uint64_t first;
  uint32_t stride = 1;
};

template <typename Tile, typename Body>
PRIMD_ON_DEVICE void ForEachItem(const Tile& tile, Body body) {
  PRIMD_UNROLL
  for (uint32_t i = 0; i < tile.size(); ++i) body(i);
}

// Calls `body(first, group)` with the values from each multiple of kGroupItems on.
template <typename Tile, typename T, typename Body>
PRIMD_ON_DEVICE void ForEachGroup(const Tile& tile, const TileOf<Tile, T>& values, Body body) {
  PRIMD_UNROLL
  for (typename Tile::Index first = 0; first < tile.size(); first += Tile::kGroupItems) {
    std::array<T, Tile::kGroupItems> group;
    for (typename Tile::Index i = 0; i < group.size(); ++i) group[i] = values[first + i];
    body(first, group);
  }
}

template <typename Key, typename Tile>
PRIMD_ON_DEVICE TileOf<Tile, Key> ReadKeys(const Tile& tile, const TileColumn& column) {
  TileOf<Tile, Key> keys{};
  Visit(column.type, [&]<typename T>(T) {
    if constexpr (std::is_same_v<KeyOf<T>, Key>) {
      tile.Read(static_cast<const T*>(column.buffer) + column.first, column.stride,
                [&](uint32_t i, T element) { keys[i] = ToKey(element); });
    }
  });
  return keys;
}

// As doubles or, for a column that FitsFloat, as floats.
template <typename Real = double, typename Tile>
PRIMD_ON_DEVICE TileOf<Tile, Real> ReadReals(const Tile& tile, const TileColumn& column) {
  TileOf<Tile, Real> values{};
  Visit(column.type, [&]<typename T>(T) {
    if constexpr (std::is_same_v<Real, double> || FitsFloat(TypeOf<T>())) {
      tile.Read(static_cast<const T*>(column.buffer) + column.first, column.stride,
                [&](uint32_t i, T element) { values[i] = static_cast<Real>(Widen(element)); });
    }
  });
  return values;
}

// The samples of the `selected`th of the selected channels.
constexpr TileColumn SamplesOf(const void* buffer, ElementType type, const Raster& raster,
                               const Stretch& stretch, uint32_t selected) {
  return {buffer, type, stretch.element + raster.selected[selected], raster.channels};
}

// Gives kNoSlot to the items that a filter rejects, and to those past the end.
template <typename Spec, typename Tile>
PRIMD_ON_DEVICE void DropUnselected(const Problem<Spec>& problem, const Tile& tile,
                                    TileOf<Tile, uint32_t>& slots) {
  const Selection& selection = problem.spec.selection;
  for (uint32_t index = 0; index < selection.filter_count; ++index) {
    const Filter& filter = selection.filters[index];
    VisitKey(filter.type, [&]<typename Key>(Key) {
      const auto keys = ReadKeys<Key>(
          tile, {problem.buffers[Spec::kFilters + index], filter.type, tile.stretch.item});
      const auto lo = FromBits<Key>(filter.lo);
      const auto hi = FromBits<Key>(filter.hi);
      const bool inverted = filter.inverted;
      ForEachItem(tile, [&](uint32_t i) {
        slots[i] = (lo <= keys[i] && keys[i] <= hi) == inverted ? kNoSlot : slots[i];
      });
    });
  }
  if (tile.IndexOf(tile.size() - 1) < tile.stretch.items) return;
  ForEachItem(tile, [&](uint32_t i) {
    if (tile.IndexOf(i) >= tile.stretch.items) slots[i] = kNoSlot;
  });
}

// The items lie in `segments`, and their slots are counted from the first slot of those.
template <typename Tile>
PRIMD_ON_DEVICE TileOf<Tile, uint32_t> FindSlots(const Problem<HistogramSpec>& problem,
                                                 const Tile& tile, const Interval& segments,
                                                 uint32_t channel) {
  const HistogramSpec& spec = problem.spec;
  const Stretch& stretch = tile.stretch;
  TileOf<Tile, uint32_t> slots;
  ForEachItem(tile, [&](uint32_t i) { slots[i] = channel; });

  if (segments.size() > 1 && spec.ShortRows()) {
    const auto length = static_cast<uint32_t>(spec.segments.length);
    const auto first =
        static_cast<uint32_t>(spec.segments.first_item + stretch.item - segments.begin * length);
    // Multiplying by this divides exactly, since a row and a stretch are short.
    const uint32_t reciprocal = ((1U << 31) - 1) / length + 1;
    ForEachItem(tile, [&, row = first / length, column = first % length,
                       channels = spec.grid.channels](uint32_t i) {
      const auto later =
          static_cast<uint32_t>(uint64_t{2 * (column + tile.IndexOf(i))} * reciprocal >> 32);
      slots[i] += (row + later) * channels;
    });
  } else if (segments.size() > 1) {
    const void* offsets = problem.buffers[HistogramSpec::kOffsets];
    const auto segment_of = [&](uint32_t index, Interval among) {
      return SegmentOf(spec.segments, stretch.item + std::min(index, stretch.items - 1), offsets,
                       among);
    };
    const Interval own{segment_of(0, segments), segment_of(stretch.items, segments) + 1};
    ForEachItem(tile, [&](uint32_t i) {
      const uint64_t segment = own.size() == 1 ? own.begin : segment_of(tile.IndexOf(i), own);
      slots[i] += static_cast<uint32_t>(segment - segments.begin) * spec.grid.channels;
    });
  }

  for (uint32_t index = 0; index < spec.grid.axis_count; ++index) {
    const Axis& axis = spec.grid.axes[index];
    VisitKey(axis.sample_type, [&]<typename Key>(Key) {
      const auto keys =
          ReadKeys<Key>(tile, SamplesOf(problem.buffers[HistogramSpec::kSamples + index],
                                        axis.sample_type, spec.selection.raster, stretch, channel));
      const uint32_t axis_slots = axis.Slots();
      BinFinder<Key>(axis, problem.buffers[HistogramSpec::kTables + index])
          .With([&](auto slots_of) {
            ForEachGroup(tile, keys, [&](auto at, const auto& group) {
              for (const uint32_t slot : slots_of(group)) {
                slots[at] = slots[at] * axis_slots + slot;
                ++at;
              }
            });
          });
    });
  }
  DropUnselected(problem, tile, slots);
  return slots;
}

template <typename Real = double, typename Tile>
PRIMD_ON_DEVICE TileOf<Tile, Real> ReadWeights(const Problem<HistogramSpec>& problem,
                                               const Tile& tile) {
  return ReadReals<Real>(tile, {problem.buffers[HistogramSpec::kWeights], problem.spec.weight_type,
                                tile.stretch.item});
}

}  // namespace primd::kernels
