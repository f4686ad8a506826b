// The numbers that decide a memcpy's speed. None of them changes a result.
#pragma once

#include <cstdint>

namespace primd::kernels {

// cuda/range_sums.cu
struct RangeSumsTuning {
  static constexpr int kThreads = 512;
  static constexpr int kBlocksPerMultiprocessor = 2;
  static constexpr int kBundlesInFlight = 4;
  // Each block of the copy that follows has a thread for each section.
  static constexpr int kMaxSections = 256;
  static constexpr uint64_t kMinSectionBundles = 16;
};

// cuda/range_copy.cu
struct RangeCopyTuning {
  static constexpr int kThreads = RangeSumsTuning::kMaxSections;
  static constexpr int kBlocksPerMultiprocessor = 4;
  // Reading a range's entries counts as copying so many bytes.
  static constexpr uint64_t kRangeWeight = 16;
  // Cuts within a range fall on such offsets of the destination, which keeps warps' rounds full.
  // They may not depend on its address, since each part may find it at another.
  static constexpr uint64_t kCutAlignment = 512;
  static constexpr uint64_t kMinShare = 1 << 10;
  static constexpr uint64_t kMaxShare = 8 << 10;
  // Short ranges take longer shares, since the bundles at a share's ends are only partly its own.
  static constexpr uint64_t kMaxShortShare = 16 << 10;
  static constexpr uint64_t kShortRangeBytes = 1 << 10;
};

// cuda/short_copy.cuh
struct ShortCopyTuning {
  static constexpr int kCellsInFlight = 2;
  // From this length on, a span takes a whole warp.
  static constexpr uint32_t kLongBytes = 1 << 10;
};

// cuda/word_copy.cu
struct WordCopyTuning {
  static constexpr int kThreads = 256;
  static constexpr int kBlocksPerMultiprocessor = 4;
  static constexpr int kWordsInFlight = 8;
  static constexpr uint64_t kBlockWords = 8 * kWordsInFlight * kThreads;
};

// cuda/lookup.cu
struct LookupTuning {
  static constexpr int kThreads = 1024;
  static constexpr int kLoadsInFlight = 4;
  static constexpr uint64_t kLeastBlockWords = 1 << 13;
  // The table must be small, and used often enough to pay for each block's copy of it.
  static constexpr uint64_t kMostTableBytes = 512 << 10;
  static constexpr uint64_t kLeastUsesOfEachWord = 16;
};

// cuda/measure.cu
struct MeasureTuning {
  static constexpr uint64_t kMarksPerItem = 8;
};

// cpu/
struct CpuMemcpyTuning {
  static constexpr uint64_t kPieceBytes = 1 << 18;
  static constexpr uint64_t kPieceRanges = 1 << 15;
  // Each stripe of a scatter reads all the indices, which only long items pay for.
  static constexpr uint64_t kItemBytesPerStripe = 64;
};

}  // namespace primd::kernels
