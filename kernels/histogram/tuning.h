// The numbers that decide a histogram's speed. None of them changes a count. Those that size the
// pieces of weighted samples, or a summary's shares, change the last bits of their sums.
#pragma once

#include <array>
#include <cstdint>

namespace primd::kernels {

// Both devices.
struct HistogramTuning {
  // From this length on, segments are counted one at a time.
  static constexpr uint64_t kLongSegment = 1 << 14;
  // Cells of the guide by which bin_finder.h searches uneven edges.
  static constexpr uint32_t kCellsPerBin = 4;
  // Every block reads the table. Across the bus, that beats a transfer only for a tiny one, and
  // for so few samples that there are few blocks.
  static constexpr uint64_t kTinyTableBytes = 1088;
  static constexpr uint64_t kFewSamples = 1 << 16;
  // So many stretches of the edges decide whether its cells go by logarithms.
  static constexpr uint32_t kCrowdingStretches = 32;
  // Up to so many even bins, the host makes a table or their edges sooner than it starts a kernel.
  static constexpr uint32_t kMostHostBins = 512;
  // The edges that the host prepares before it lets other requests pass: about a millisecond's.
  static constexpr uint32_t kPieceEdges = 1 << 16;

  // What a sample may cost beyond its bytes, in bytes of a copy: unless it is counted from vectors
  // into even bins, if its counter or its table does not stay in a cache, and then for each step of
  // a search.
  static constexpr uint64_t kSlowSampleWork = 64;
  static constexpr uint32_t kCachedSlots = 1 << 16;
  static constexpr uint64_t kCachedTableBytes = 256 << 10;
  static constexpr uint64_t kUncachedStepWork = 8;

  // A piece of weighted samples is so many times one that is short whatever the data. On a GPU each
  // counter that it may reach takes 80 bytes of scratch memory, so it reaches only about so many.
  static constexpr uint64_t kWeightedPieceFactor = 4;
  static constexpr uint64_t kMostWeightedCounters = 1 << 21;

  // A thread has registers for so many PlainColumns, unless they are linked.
  static constexpr uint32_t kMostPlainColumns = 4;
  static constexpr uint32_t kMostWeightedPlainColumns = 3;

  // Linked histograms have at most so many slots together, for which a block has a word each.
  static constexpr uint32_t kMostLinkedSlots = 40 << 10;
  static constexpr uint32_t kMixedItems = 8;  // That a thread takes of a column at a time.
  static constexpr uint32_t kMostPlainLinkedSlots = 10 << 10;  // Any GPU has words for so many.
  // Their rows are wide, so a piece that has proved quick may move so many times the usual bytes.
  static constexpr uint64_t kLinkedPieceFactor = 4;

  // A pass for quantiles has at most so many bins for each row, unless its digits would be shorter
  // than this. It takes so many quantiles, and rows for so many counters.
  static constexpr uint64_t kMostDigitBins = 1 << 15;
  static constexpr uint32_t kLeastDigitBits = 4;
  static constexpr uint64_t kSamplesPerDigitBin = 4;
  static constexpr uint32_t kPassQuantiles = 128;
  static constexpr uint64_t kPassCounters = 1 << 22;
  // Up to so many targets, to try each is quicker than to search them.
  static constexpr uint32_t kMostComparedTargets = 32;
};

// summary.h
struct SummaryTuning {
  static constexpr uint64_t kMostShares = 792;  // Three waves of blocks on a Hopper.
  static constexpr uint64_t kShareGranule = 8192;
  static constexpr uint32_t kThreads = 256;
  static constexpr uint32_t kBlocksPerMultiprocessor = 2;
  static constexpr uint32_t kCpuLanes = 16;
};

// cuda/cut.cu
struct CutTuning {
  // Each slice reads all samples again. With more, atomics on the result are quicker.
  static constexpr uint32_t kMostSlices = 9;
  static constexpr uint32_t kMostWeightedSlices = 24;
  // With fewer samples than this for each slot, clearing and flushing windows would be most of the
  // work.
  static constexpr uint64_t kLeastSamplesPerSlot = 2;
  static constexpr std::array<uint32_t, 3> kPackedCounterBits = {16, 8, 6};
  // With room for fewer rows than this, a block would spend much of it on partial ones.
  static constexpr uint64_t kLeastRowsInBlock = 8;
  // A copy of a counter must be cleared and added up, which so many samples pay for.
  static constexpr uint64_t kSamplesPerCopiedCounter = 4;
  // Blocks for each multiprocessor, when segments keep them from being equal in number.
  static constexpr uint64_t kWaves = 4;
  // The most of shared memory that a table of edges may take. A search always reads its table. A
  // guess seldom does, and so leaves more room to the counters.
  static constexpr uint32_t RoomForTable(uint32_t room, bool searched) {
    return searched ? room * 3 / 4 : room / 6;
  }
  // A block that counts short segments leaves room for somewhat more slots than an average share's.
  static constexpr uint64_t WithSpareSlots(uint64_t slots) { return slots * 5 / 4; }
};

// cpu/
struct CpuHistogramTuning {
  static constexpr uint64_t kPieceItems = 1 << 16;
  static constexpr uint64_t kWeightedPieceItems = 1 << 18;
  static constexpr uint64_t kMostPieceItems = 1 << 24;  // Its own counters have 32 bits.
  // Of cpu/conclusions.cc, where an item takes as long as a copy of so many bytes.
  static constexpr uint64_t kConclusionPieceItems = 1 << 12;
  static constexpr uint64_t kConclusionItemWork = 64;
  // A piece has counters of its own if it has the first of these many samples for each. With the
  // others, to clear and add them up is a small part of its work.
  static constexpr uint64_t kLeastSamplesPerSlot = 1;
  static constexpr uint64_t kSamplesPerSlot = 128;
  static constexpr uint64_t kWeightsPerSlot = 8;
  static constexpr uint64_t kMostOwnBytes = 8 << 20;
  // It has several copies of counters that take no more than this, so that all stay in that cache.
  static constexpr uint32_t kCopies = 4;
  static constexpr uint64_t kMostCopiedBytes = 6 << 10;
};

}  // namespace primd::kernels
