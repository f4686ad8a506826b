// Where samples come from. A block has a share of a problem's items, and its warps take turns with
// stretches of that. They read a stretch as one column of whole vectors, or else as a WarpTile.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>

#include "kernels/core/cuda/batch_table.cuh"
#include "kernels/core/element_type.h"
#include "kernels/core/interval.h"
#include "kernels/filter/selection.h"
#include "kernels/filter/tuning.h"

namespace primd::kernels::gpu {

inline constexpr uint32_t kSampleWarps = SampleTuning::kThreads / kWarpSize;

__device__ inline void PrefetchToL2(const void* address) {
  asm volatile("prefetch.global.L2 [%0];" ::"l"(address));
}

// In proportion to the work, up to `most`. No share has 2^32 items.
constexpr uint64_t SharesOf(uint64_t items, uint64_t item_bytes, uint64_t most) {
  return std::max(std::min(CeilDiv(items * item_bytes, SampleTuning::kLeastShareBytes), most),
                  CeilDiv(items, uint64_t{1} << 31));
}

// Shares start a whole number of cache lines apart, whatever the type.
inline constexpr uint64_t kShareGranule = 128;

constexpr Interval ShareOf(Interval items, uint32_t share, uint32_t shares) {
  const auto [begin, end] = PartOf(CeilDiv(items.size(), kShareGranule), share, shares);
  return {std::min(items.end, items.begin + begin * kShareGranule),
          std::min(items.end, items.begin + end * kShareGranule)};
}

// Each row is cut into stretches of `most` items. Those are numbered through all rows.
__device__ inline uint64_t StretchAt(const Raster& raster, uint64_t item, uint32_t most) {
  return item / raster.columns * CeilDiv(raster.columns, most) + item % raster.columns / most;
}

// The `index`th that the share touches. It is out of line to spare the registers of other rasters.
[[gnu::noinline]] __device__ inline Stretch StretchOfRows(const Raster& raster,
                                                          const Interval& share, uint32_t index,
                                                          uint32_t most) {
  const uint64_t number = StretchAt(raster, share.begin, most) + index;
  const uint64_t row = number / CeilDiv(raster.columns, most);
  const uint64_t row_item = row * raster.columns;
  const uint64_t column = (number - row * CeilDiv(raster.columns, most)) * most;
  const uint64_t begin = max(share.begin, row_item + column);
  const uint64_t end = min(share.end, row_item + min(raster.columns, column + most));
  return {begin, raster.RowStart(row) + (begin - row_item) * raster.channels,
          static_cast<uint32_t>(end - begin)};
}

// Calls `body` with this warp's stretches of a share that is not empty.
template <uint32_t kMost, typename Body>
__device__ void ForEachStretch(const Raster& raster, const Interval& share, Body body) {
  const bool one_row = raster.OneRow();
  const auto count = static_cast<uint32_t>(one_row ? CeilDiv(share.size(), kMost)
                                                   : StretchAt(raster, share.end - 1, kMost) + 1 -
                                                         StretchAt(raster, share.begin, kMost));
  for (uint32_t i = WarpId(); i < count; i += kSampleWarps) {
    const uint64_t item = share.begin + i * kMost;
    body(one_row ? Stretch{item, item * raster.channels,
                           min(kMost, static_cast<uint32_t>(share.end - item))}
                 : StretchOfRows(raster, share, i, kMost));
  }
}

// Calls `consume(samples, channel)` with all elements of the share that fall to this thread, as
// arrays of consecutive ones, and with the channel of the first.
template <typename Sample, uint32_t kChannels = 1, typename Consume>
__device__ void ForEachVector(const void* buffer, const Raster& raster, const Interval& share,
                              Consume consume) {
  constexpr uint32_t kPerVector = kVectorBytes / sizeof(Sample);
  constexpr uint32_t kMost = SampleTuning::kLoadsInFlight * kWarpSize / kChannels * kPerVector;
  ForEachStretch<kMost>(raster, share, [&](const Stretch& stretch) {
    const Sample* samples = static_cast<const Sample*>(buffer) + stretch.element;
    const uint32_t count = stretch.items * kChannels;
    const uint32_t head =
        min(count, (kPerVector - Misalignment(samples) / uint32_t{sizeof(Sample)}) % kPerVector);
    const uint32_t vectors = (count - head) / kPerVector;

    uint4 loaded[SampleTuning::kLoadsInFlight]{};
#pragma unroll
    for (uint32_t i = 0; i < SampleTuning::kLoadsInFlight; ++i) {
      const uint32_t vector = i * kWarpSize + LaneId();
      if (vector < vectors)
        loaded[i] = __ldcs(reinterpret_cast<const uint4*>(samples + head) + vector);
    }
    // What lies before and after the vectors is less than a warp.
    if (LaneId() < count - vectors * kPerVector) {
      const uint32_t loose = LaneId() + (LaneId() < head ? 0 : vectors * kPerVector);
      consume(std::array{samples[loose]}, loose % kChannels);
    }
#pragma unroll
    for (uint32_t i = 0; i < SampleTuning::kLoadsInFlight; ++i) {
      const uint32_t vector = i * kWarpSize + LaneId();
      if (vector >= vectors) break;
      consume(std::bit_cast<std::array<Sample, kPerVector>>(loaded[i]),
              (head + vector * kPerVector) % kChannels);
    }
  });
}

// For kernels/filter/tile.h. A warp holds the stretch, with its lanes side by side in groups of
// items.
template <uint32_t kGroups>
struct WarpTileOf {
  using Index = uint32_t;
  static constexpr uint32_t kGroupItems = SampleTuning::kGroupItems;
  static constexpr uint32_t kCapacity = kGroups * kGroupItems;
  static constexpr uint32_t kItems = kCapacity * kWarpSize;

  // Of a raster that has one row, without channels.
  __device__ static WarpTileOf From(uint64_t item, uint64_t end) {
    return {{item, item, static_cast<uint32_t>(min(end - item, uint64_t{kItems}))}};
  }

  static constexpr uint32_t size() { return kCapacity; }
  __device__ static uint32_t IndexOf(uint32_t i) {
    // Volatile, or the compiler works out every index of every column ahead of the loops, and
    // spills.
    uint32_t lane;
    asm volatile("mov.u32 %0, %1;" : "=r"(lane) : "r"(LaneId()));
    return (i / kGroupItems * kWarpSize + lane) * kGroupItems + i % kGroupItems;
  }

  template <typename T, typename Body>
  __device__ __forceinline__ void Read(const T* elements, uint32_t stride, Body body) const {
    struct alignas(std::min<size_t>(kGroupItems * sizeof(T), kVectorBytes)) Group {
      T items[kGroupItems];
    };
    __builtin_assume(__isGlobal(elements));
    if (stretch.items == kItems && stride == 1 && Misalignment(elements) % alignof(Group) == 0) {
      Group groups[kGroups];
#pragma unroll
      for (uint32_t i = 0; i < kGroups; ++i) {
        groups[i] = reinterpret_cast<const Group*>(elements)[i * kWarpSize + LaneId()];
      }
#pragma unroll
      for (uint32_t i = 0; i < kCapacity; ++i)
        body(i, groups[i / kGroupItems].items[i % kGroupItems]);
    } else {
#pragma unroll
      for (uint32_t i = 0; i < kCapacity; ++i)
        body(i, elements[min(IndexOf(i), stretch.items - 1) * stride]);
    }
  }

  Stretch stretch;
};

using WarpTile = WarpTileOf<SampleTuning::kTileGroups>;
using LongTile = WarpTileOf<SampleTuning::kLongTileGroups>;  // For threads with more registers.

}  // namespace primd::kernels::gpu
