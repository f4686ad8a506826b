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

#include <array>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "kernels/filter/sample_key.h"
#include "kernels/filter/selection.h"

namespace primd::kernels {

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

// A key is in a set if it has reached an odd number of the keys at which that starts or ends. The
// keys take each step of their search together, so that their loads overlap.
template <typename Key, size_t kCount>
PRIMD_ON_DEVICE std::array<uint32_t, kCount> AreInSet(const std::array<Key, kCount>& keys,
                                                      const Key* turns, uint32_t count) {
  std::array<uint32_t, kCount> last{};
  for (; count > 1; count -= count / 2) {
    PRIMD_UNROLL
    for (size_t i = 0; i < kCount; ++i)
      last[i] += turns[last[i] + count / 2] <= keys[i] ? count / 2 : 0;
  }
  PRIMD_UNROLL
  for (size_t i = 0; i < kCount; ++i) last[i] = keys[i] >= turns[0] ? ~last[i] & 1 : 0;
  return last;
}

// The marks of filter.h. An item past the end has failed every term.
template <typename Spec, typename Tile>
PRIMD_ON_DEVICE TileOf<Tile, uint32_t> MarksOf(const Problem<Spec>& problem, const Tile& tile) {
  TileOf<Tile, uint32_t> marks;
  ForEachItem(tile, [&](uint32_t i) { marks[i] = 0; });
  const Filter& filter = problem.spec.selection.filter;
  for (uint32_t index = 0; index < filter.count; ++index) {
    const Condition condition = filter.conditions[index];
    VisitKey(condition.type, [&]<typename Key>(Key) {
      const auto keys = ReadKeys<Key>(
          tile, {problem.buffers[Spec::kFilter + index], condition.type, tile.stretch.item});
      const auto mark = [&](uint32_t& own, bool holds) {
        const uint32_t more = holds ? condition.marks_if_true : condition.marks_if_false;
        own |= (own & condition.skip_mark) == 0 ? more : 0;
      };
      const auto in_range = [lo = FromBits<Key>(condition.lo), hi = FromBits<Key>(condition.hi)](
                                Key key) { return (lo <= key) & (key <= hi); };
      if (condition.is_set) {
        const auto* turns = reinterpret_cast<const Key*>(
            static_cast<const std::byte*>(problem.buffers.back()) + condition.lo);
        ForEachGroup(tile, keys, [&](auto at, const auto& group) {
          for (const uint32_t holds : AreInSet(group, turns, static_cast<uint32_t>(condition.hi)))
            mark(marks[at++], holds != 0);
        });
      } else if (!condition.StandsAlone()) {
        ForEachItem(tile, [&](uint32_t i) { mark(marks[i], in_range(keys[i])); });
      } else {  // The most common, in fewer instructions.
        ForEachItem(tile, [&](uint32_t i) {
          marks[i] = in_range(keys[i]) ? marks[i] : marks[i] | condition.marks_if_false;
        });
      }
    });
  }
  if (tile.IndexOf(tile.size() - 1) < tile.stretch.items) return marks;
  ForEachItem(tile, [&](uint32_t i) {
    if (tile.IndexOf(i) >= tile.stretch.items) marks[i] = kAllTermMarks | kPastEndMark;
  });
  return marks;
}

}  // namespace primd::kernels
