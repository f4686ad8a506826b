// The copy of a memcpy's ranges, balanced by bytes.
//
// Method. A problem's ranges are laid end to end, each with kRangeWeight more for the work of
// reading it, and that run is cut into equal shares, one for each warp. So a huge range is spread
// over the GPU, and tiny or empty ones are taken 32 at a time. A warp looks up the bundle in which
// its share starts, and works out the rest from the columns.
//
// Two neighbours compute the cut between them by one formula, so each byte is copied once.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cub/warp/warp_scan.cuh>

#include "kernels/core/cuda/early_launch.cuh"
#include "kernels/core/cuda/warp_search.cuh"
#include "kernels/core/interval.h"
#include "kernels/memcpy/cuda/copy_kernels.h"
#include "kernels/memcpy/cuda/range_sums.cuh"
#include "kernels/memcpy/cuda/short_copy.cuh"
#include "kernels/memcpy/tuning.h"

namespace primd::kernels::gpu {
namespace {

using Tuning = RangeCopyTuning;

constexpr int kWarps = Tuning::kThreads / kWarpSize;

struct Shares : SummedUnits {
  Interval run;  // The positions of the problem's part.
  uint32_t share;
};
using Table = BatchTable<MemcpySpec, Shares>;

// Where a range lies in the run.
constexpr uint64_t Position(const RangeSpec& ranges, uint64_t range, uint64_t items_before) {
  return items_before * ranges.item_bytes + range * Tuning::kRangeWeight;
}

constexpr Interval RunOf(const MemcpySpec& spec) {
  if (spec.OfWords()) {
    const auto [begin, end] = spec.WordsOfPart();
    return {Position(spec.ranges, begin, begin), Position(spec.ranges, end, end)};
  }
  return PartOf(Position(spec.ranges, spec.ranges.count, spec.copied_items), spec.part, spec.parts);
}

struct Bundle {
  uint64_t first_range;
  uint64_t items_before;
};

__device__ __forceinline__ Bundle BundleAt(const Table::Row& row, const uint64_t* section_starts,
                                           uint64_t position) {
  if (const RangeSpec& ranges = row.problem.spec.ranges; ranges.OfOneItem()) {
    const uint64_t range = position / Position(ranges, 1, 1);
    return {range, range};
  }
  const RangeSums& sums = row.sums;
  const auto last_at_or_before = [&](uint32_t count, auto bundle_of) {
    const auto key = [&](uint64_t i) {
      const Bundle bundle = bundle_of(i + 1);
      return Position(row.problem.spec.ranges, bundle.first_range, bundle.items_before);
    };
    return static_cast<uint32_t>(WarpCountBelow(count - 1, key, position + 1));
  };
  const uint32_t section = last_at_or_before(sums.sections, [&](uint64_t i) {
    return Bundle{i * sums.section_bundles * kWarpSize, section_starts[i]};
  });
  const auto in_section = [&](uint64_t i) {
    const uint64_t bundle = section * sums.section_bundles + i;
    return Bundle{bundle * kWarpSize, section_starts[section] + sums.BundleStarts()[bundle]};
  };
  return in_section(last_at_or_before(sums.BundlesIn(section), in_section));
}

// The part of a range, which lies at `position`, that falls to `share`.
__device__ Span Clip(const uint8_t* from, uint8_t* destination, uint64_t to, uint64_t bytes,
                     uint64_t position, Interval share) {
  const auto bytes_before = [&](uint64_t cut) -> uint64_t {
    if (cut <= position) return 0;
    const uint64_t skip = cut - position;
    if (skip >= bytes) return bytes;
    return skip - min(skip, (to + skip) % Tuning::kCutAlignment);
  };
  const uint64_t skip = bytes_before(share.begin);
  return {from + skip, destination + to + skip,
          static_cast<uint32_t>(bytes_before(share.end) - skip)};
}

__device__ __forceinline__ void CopyShare(const Problem<MemcpySpec>& problem, Bundle bundle,
                                          Interval share) {
  const MemcpySpec& spec = problem.spec;
  const RangeSpec& ranges = spec.ranges;
  const auto* source = problem.Get<const uint8_t>(MemcpySpec::kSource);
  do {
    const uint64_t index = bundle.first_range + LaneId();
    Range range = ranges.Resolve(ranges.Load(problem.buffers.data(), min(index, ranges.count - 1)));
    if (index >= ranges.count) range.items = 0;

    cub::WarpScan<uint64_t>::TempStorage unused;  // A full warp needs shuffles alone.
    uint64_t before = 0;
    uint64_t total = 0;
    cub::WarpScan<uint64_t>(unused).ExclusiveSum(range.items, before, total);
    before += bundle.items_before;
    bundle = {bundle.first_range + kWarpSize, bundle.items_before + total};

    const uint64_t position = Position(ranges, index, before);
    if (spec.offset_type && position - share.begin < share.size()) {
      void* offsets = problem.buffers[MemcpySpec::kOffsets];
      StoreIndex(offsets, *spec.offset_type, index + 1, spec.first_offset + before + range.items);
      if (index == 0) StoreIndex(offsets, *spec.offset_type, 0, spec.first_offset);
    }
    if (ranges.placing == RangeSpec::kPacked) range.to = before * ranges.item_bytes;
    if (range.fault != Range::kNone) {  // Only a single item can get this far.
      MemcpySpec::Refuse(problem);
      range = {};
    }
    CopySpans(Clip(source + range.first_item * ranges.item_bytes,
                   problem.Get<uint8_t>(MemcpySpec::kDestination), range.to,
                   range.items * ranges.item_bytes, position, share),
              {source, source + ranges.source_items * ranges.item_bytes});
  } while (Position(ranges, bundle.first_range, bundle.items_before) < share.end);
}

__global__ void __launch_bounds__(Tuning::kThreads, Tuning::kBlocksPerMultiprocessor)
    RangeCopyKernel(const __grid_constant__ Table table) {
  __shared__ uint64_t section_starts[RangeSumsTuning::kMaxSections];
  AwaitEarlierKernels();
  table.With(blockIdx.x, [](const Table::Row& row) {
    const uint64_t block = blockIdx.x - row.first_unit;
    if (!row.problem.spec.ranges.OfOneItem() && !ReadSums(row.problem, row.sums, section_starts))
      return;
    const uint64_t begin = row.run.begin + (block * kWarps + WarpId()) * row.share;
    if (begin >= row.run.end) return;
    CopyShare(row.problem, BundleAt(row, section_starts, begin),
              {begin, min(begin + row.share, row.run.end)});
  });
}

}  // namespace

cudaError_t RangeCopy::Load() { return LoadKernel(RangeCopyKernel); }

size_t RangeCopy::TableBytes(Batch<MemcpySpec> batch) { return Table::ScratchBytes(batch); }

cudaError_t RangeCopy::Launch(Batch<MemcpySpec> batch, uint64_t* sum_words, Workspace& workspace) {
  uint64_t weight = 0;
  for (const Problem<MemcpySpec>& problem : batch) weight += RunOf(problem.spec).size();
  const int resident_warps =
      workspace.gpu.multiprocessors * Tuning::kBlocksPerMultiprocessor * kWarps;
  const uint64_t fair_share = RoundUp(weight / resident_warps + 1, Tuning::kMinShare);

  Table table;
  PRIMD_RETURN_IF_CUDA_ERROR(table.Build(batch, workspace, [&](const MemcpySpec& spec) {
    const bool is_short = spec.CopiedBytes() < spec.ranges.count * Tuning::kShortRangeBytes;
    const uint64_t share =
        std::min(fair_share, is_short ? Tuning::kMaxShortShare : Tuning::kMaxShare);
    const Interval run = RunOf(spec);
    // An empty part may still have to give its verdict.
    const uint64_t blocks = std::max<uint64_t>(CeilDiv(run.size(), share * kWarps), 1);
    return Shares{{{blocks}, RangeSums::Take(spec, sum_words)}, run, static_cast<uint32_t>(share)};
  }));
  return LaunchEarly(RangeCopyKernel, {table.units(), Tuning::kThreads}, workspace, table);
}

}  // namespace primd::kernels::gpu
