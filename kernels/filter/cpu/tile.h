#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "base/rounding.h"
#include "kernels/core/interval.h"
#include "kernels/filter/selection.h"
#include "kernels/filter/tuning.h"

namespace primd::kernels::cpu {

// For kernels/filter/tile.h. One thread holds the whole stretch.
template <uint32_t kItems, uint32_t kGroup>
struct CoreTile {
  using Index = size_t;  // A narrower one might wrap, which keeps a loop from becoming vectors.
  static constexpr uint32_t kCapacity = kItems;
  static constexpr uint32_t kGroupItems = kGroup;

  uint32_t size() const { return RoundUp(stretch.items, kGroupItems); }
  static uint32_t IndexOf(uint32_t i) { return i; }

  template <typename T, typename Body>
  void Read(const T* elements, uint32_t stride, Body body) const {
    if (stretch.items == kCapacity) Prefetch(elements, size_t{kCapacity} * stride * sizeof(T));
    if (stride == 1) {
      for (uint32_t i = 0; i < stretch.items; ++i) body(i, elements[i]);
    } else {
      for (uint32_t i = 0; i < stretch.items; ++i) body(i, elements[size_t{i} * stride]);
    }
  }

  // Asks for the next tile's bytes, or memory would lie idle while this one is counted.
  static void Prefetch(const void* own, size_t bytes) {
    constexpr size_t kCacheLineBytes = 64;
    const uintptr_t next = reinterpret_cast<uintptr_t>(own) + bytes;  // It may be past the buffer.
    for (size_t at = 0; at < bytes; at += kCacheLineBytes)
      __builtin_prefetch(reinterpret_cast<const void*>(next + at));  // NOLINT(*-no-int-to-ptr)
  }

  Stretch stretch;
};

using WideTile = CoreTile<CpuTileTuning::kTileItems, CpuTileTuning::kGroupItems>;
using NarrowTile = CoreTile<CpuTileTuning::kNarrowTileItems, 1>;

// Calls `body(tile)` with tiles that cover the items, each within one row.
template <typename Tile, typename Body>
void ForEachTile(const Raster& raster, Interval items, Body body) {
  for (uint64_t item = items.begin; item < items.end;) {
    const uint64_t column = item % raster.columns;
    const uint64_t count =
        std::min({items.end - item, raster.columns - column, uint64_t{Tile::kCapacity}});
    const uint64_t element = raster.RowStart(item / raster.columns) + column * raster.channels;
    body(Tile{{item, element, static_cast<uint32_t>(count)}});
    item += count;
  }
}

}  // namespace primd::kernels::cpu
