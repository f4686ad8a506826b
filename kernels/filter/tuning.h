// The numbers that decide how fast columns are read and filtered. None of them changes a result.
#pragma once

#include <cstdint>

namespace primd::kernels {

// cuda/samples.cuh
struct SampleTuning {
  static constexpr uint32_t kThreads = 1024;
  static constexpr uint32_t kLoadsInFlight = 4;
  static constexpr uint64_t kLeastShareBytes = 16 << 10;  // For each block.
  // A thread's part of a tile has so many groups, of so many consecutive items.
  static constexpr uint32_t kTileGroups = 2;
  static constexpr uint32_t kLongTileGroups = 4;
  static constexpr uint32_t kGroupItems = 4;
};

// cpu/tile.h
struct CpuTileTuning {
  static constexpr uint32_t kTileItems = 512;  // Few enough bytes for a core's first cache.
  static constexpr uint32_t kGroupItems = 64;
  static constexpr uint32_t kNarrowTileItems = 16;  // Rows no longer than this go without vectors.
};

// select.h
struct SelectTuning {
  // On a GPU. A warp takes several bundles in turn, unless there are few.
  static constexpr uint32_t kThreads = 256;
  static constexpr uint32_t kSiftingBlocks = 3;  // On each multiprocessor.
  static constexpr uint32_t kPackingBlocks = 4;
  static constexpr uint32_t kWarpBundles = 8;
  static constexpr uint64_t kFewBundles = 1 << 14;
  static constexpr uint64_t kCpuPieceBundles = 128;
};

}  // namespace primd::kernels
