// The numbers that decide a scan's speed. Those that size a tile, a group of tiles, a chunk of rows
// or a piece also fix the order in which floats are added, and so the last bits of their sums.
#pragma once

#include <cstdint>

#include "kernels/core/cuda/hardware.h"

namespace primd::kernels {

// cuda/block_scan.cuh
struct ScanTuning {
  static constexpr int kThreads = 256;
  static constexpr int kWarps = kThreads / kWarpSize;
  static constexpr int kRows = 8;  // Output vectors that a thread has in each tile.
  static constexpr int kVectors = kThreads * kRows;
  static constexpr int kStages = 2;  // Tiles in shared memory. The current one is in registers.
  static constexpr int kBlocksPerMultiprocessor = 2;
};

// cuda/tile_prefix.cuh
struct TilePrefixTuning {
  static constexpr int kTilesPerLane = 4;  // A warp combines so many totals a lane at once.
};

// cuda/heads.cu
struct HeadsTuning {
  static constexpr int kThreads = 128;
  static constexpr int kLoadsInFlight = 16;
  // To pass over this many offsets ahead of a tile's own is quicker than to search among them.
  static constexpr int kSearchSlack = kLoadsInFlight * kWarpSize / 2;
};

// cuda/column_scan.cu
struct ColumnScanTuning {
  static constexpr int kThreads = 256;
  static constexpr int kLoadsInFlight = 8;
  // With fewer columns than fill the GPU, each is cut into chunks of so many rows.
  static constexpr uint64_t kLinesThatFillTheGpu = 1 << 17;
  static constexpr uint64_t kChunkRows = 64;
};

// cuda/narrow_columns.cu
struct NarrowColumnsTuning {
  static constexpr int kThreads = 256;
  static constexpr uint64_t kMostColumns = 16;
  static constexpr uint64_t kLeastSlabItems = 2048;
};

// cpu/
struct CpuScanTuning {
  static constexpr uint64_t kPieceItems = 1 << 13;  // It also bounds the error; see cpu/scan.cc.
  static constexpr uint64_t kStripLines = 256;      // Columns that one core walks down together.
};

}  // namespace primd::kernels
