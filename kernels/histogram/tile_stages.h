// The stages that take a tile of kernels/filter/tile.h to its slots, on any device. Each refines
// the slots that the one before has found.
#pragma once

#include <algorithm>
#include <cstdint>
#include <type_traits>

#include "kernels/core/interval.h"
#include "kernels/filter/tile.h"
#include "kernels/histogram/bin_finder.h"
#include "kernels/histogram/extent.h"
#include "kernels/histogram/quantiles.h"
#include "kernels/histogram/spec.h"
#include "kernels/histogram/statistics.h"

namespace primd::kernels {

// The slot of an item that is not selected.
inline constexpr uint32_t kNoSlot = ~0U;

// Gives kNoSlot to the items that the filter rejects, and to those past the end.
template <typename Spec, typename Tile>
PRIMD_ON_DEVICE void DropUnselected(const Problem<Spec>& problem, const Tile& tile,
                                    TileOf<Tile, uint32_t>& slots) {
  const bool is_full = tile.IndexOf(tile.size() - 1) < tile.stretch.items;
  if (problem.spec.selection.filter.count == 0 && is_full) return;
  const auto marks = MarksOf(problem, tile);
  ForEachItem(tile, [&](uint32_t i) { slots[i] = marks[i] < kFirstTermMark ? slots[i] : kNoSlot; });
}

// The number of each item's histogram. The items lie in `segments`, from whose first they count.
template <typename Tile>
PRIMD_ON_DEVICE TileOf<Tile, uint32_t> FindHistograms(const Problem<HistogramSpec>& problem,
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
  return slots;
}

template <typename Tile>
PRIMD_ON_DEVICE void AddAxis(const Problem<HistogramSpec>& problem, const Tile& tile,
                             uint32_t index, TileColumn samples, TileOf<Tile, uint32_t>& slots) {
  const Axis& axis = problem.spec.grid.axes[index];
  VisitKey(axis.sample_type, [&]<typename Key>(Key) {
    const auto keys = ReadKeys<Key>(tile, samples);
    const uint32_t axis_slots = axis.Slots();
    BinFinder<Key>(axis, problem.buffers[HistogramSpec::kTables + index]).With([&](auto slots_of) {
      ForEachGroup(tile, keys, [&](auto at, const auto& group) {
        auto own = slots_of(group);
        if (axis.has_null) PlaceNulls(group, axis.null_key, axis_slots, own);
        for (const uint32_t slot : own) {
          slots[at] = slots[at] * axis_slots + slot;
          ++at;
        }
      });
    });
  });
}

template <typename Tile>
PRIMD_ON_DEVICE TileOf<Tile, uint32_t> FindSlots(const Problem<HistogramSpec>& problem,
                                                 const Tile& tile, const Interval& segments,
                                                 uint32_t channel) {
  const HistogramSpec& spec = problem.spec;
  auto slots = FindHistograms(problem, tile, segments, channel);
  for (uint32_t index = 0; index < spec.grid.axis_count; ++index) {
    AddAxis(
        problem, tile, index,
        SamplesOf(problem.buffers[HistogramSpec::kSamples + index],
                  spec.grid.axes[index].sample_type, spec.selection.raster, tile.stretch, channel),
        slots);
  }
  DropUnselected(problem, tile, slots);
  return slots;
}

// Calls `body(slots)` for each part of a grid of linked histograms. Their terms are tested once,
// and their columns are then still in the cache, those that were read last above all.
template <typename Tile, typename Body>
PRIMD_ON_DEVICE void ForEachLinked(const Problem<HistogramSpec>& problem, const Tile& tile,
                                   uint32_t all_slots, Body body) {
  const Grid& grid = problem.spec.grid;
  const auto marks = MarksOf(problem, tile);
  uint32_t first_slot = all_slots;
  for (uint32_t index = grid.linked_count; index-- > 0;) {
    const Grid::Part part = grid.linked[index];
    TileOf<Tile, uint32_t> slots;
    ForEachItem(tile, [&](uint32_t i) { slots[i] = 0; });
    uint32_t part_slots = 1;
    for (uint32_t axis = part.first_axis; axis < part.end_axis; ++axis) {
      AddAxis(problem, tile, axis,
              {problem.buffers[HistogramSpec::kSamples + axis], grid.axes[axis].sample_type,
               tile.stretch.item},
              slots);
      part_slots *= grid.axes[axis].Slots();
    }
    first_slot -= part_slots;
    ForEachItem(tile, [&](uint32_t i) {
      slots[i] = (marks[i] & part.dropped) == 0 ? first_slot + slots[i] : kNoSlot;
    });
    body(slots);
  }
}

// For a pass of quantiles.h, whose rows are the segments.
template <typename Key, typename Tile>
PRIMD_ON_DEVICE void AddDigits(const Problem<HistogramSpec>& problem, const Tile& tile,
                               const Interval& segments, TileOf<Tile, uint32_t>& slots) {
  using Bits = BitsOf<Key>;
  const Digit digit = problem.spec.digit;
  const auto keys = ReadKeys<Key>(tile, {problem.buffers[HistogramSpec::kSamples],
                                         problem.spec.grid.axes[0].sample_type, tile.stretch.item});
  const auto* prefixes =
      problem.Get<const uint64_t>(HistogramSpec::kEarlier) + segments.begin * digit.targets;
  const auto prefixes_of = [&](uint32_t i) {  // An item past the end has those of the last row.
    return prefixes + std::min<uint64_t>(slots[i], segments.size() - 1) * digit.targets;
  };

  TileOf<Tile, uint32_t> targets;  // The first with each item's prefix.
  ForEachItem(tile, [&](uint32_t i) { targets[i] = digit.is_first ? 0 : digit.targets; });
  const uint64_t* const row = prefixes_of(0);
  const bool compares =
      row == prefixes_of(tile.size() - 1) && digit.targets <= HistogramTuning::kMostComparedTargets;
  if (!digit.is_first && compares) {
    for (uint32_t target = 0; target < digit.targets; ++target) {
      const auto prefix = static_cast<Bits>(row[target]);
      if (target != 0 && prefix == row[target - 1]) continue;
      ForEachItem(tile, [&](uint32_t i) {
        targets[i] = PrefixOf(digit, keys[i]) == prefix ? target : targets[i];
      });
    }
  } else if (!digit.is_first) {
    ForEachItem(tile, [&](uint32_t i) {
      targets[i] = FirstWithPrefix(PrefixOf(digit, keys[i]), prefixes_of(i), digit.targets);
    });
  }
  ForEachItem(tile, [&, row_slots = digit.Bins() + kFlowCount](uint32_t i) {
    const uint32_t slot = SlotOfDigit(digit, keys[i], targets[i] << digit.bits);
    slots[i] = targets[i] == digit.targets ? kNoSlot : slots[i] * row_slots + slot;
  });
}

template <typename Tile>
PRIMD_ON_DEVICE TileOf<Tile, uint32_t> FindDigits(const Problem<HistogramSpec>& problem,
                                                  const Tile& tile, const Interval& segments) {
  auto slots = FindHistograms(problem, tile, segments, 0);
  VisitKey(problem.spec.grid.axes[0].sample_type,
           [&]<typename Key>(Key) { AddDigits<Key>(problem, tile, segments, slots); });
  DropUnselected(problem, tile, slots);
  return slots;
}

constexpr TileColumn WeightsOf(const Problem<HistogramSpec>& problem, const Stretch& stretch) {
  return {problem.buffers[HistogramSpec::kWeights], problem.spec.weight_type, stretch.item};
}

// `counter_of` takes one of the slots.
template <typename Real, typename Tile>
PRIMD_ON_DEVICE TileOf<Tile, Real> ReadWeights(const Problem<HistogramSpec>& problem,
                                               const Tile& tile,
                                               const TileOf<Tile, uint32_t>& slots,
                                               auto counter_of) {
  auto weights = ReadReals<Real>(tile, WeightsOf(problem, tile.stretch));
  if constexpr (std::is_same_v<Real, double>) {
    if (!problem.spec.centred) return weights;
    ForEachItem(tile, [&](uint32_t i) {
      if (slots[i] != kNoSlot)
        weights[i] -= problem.Get<const double>(HistogramSpec::kEarlier)[counter_of(slots[i])];
    });
  }
  return weights;
}

// The weights of a grid that Folds.
template <typename Tile>
PRIMD_ON_DEVICE TileOf<Tile, uint64_t> ReadWords(const Problem<HistogramSpec>& problem,
                                                 const Tile& tile) {
  TileOf<Tile, uint64_t> words;
  const Keeps keeps = problem.spec.grid.keeps;
  const uint64_t zero = KeyOfZero(problem.spec.weight_type);
  VisitKey(problem.spec.weight_type, [&]<typename Key>(Key) {
    const auto keys = ReadKeys<Key>(tile, WeightsOf(problem, tile.stretch));
    ForEachItem(tile, [&](uint32_t i) { words[i] = WordOf(keeps, keys[i], zero); });
  });
  return words;
}

}  // namespace primd::kernels
