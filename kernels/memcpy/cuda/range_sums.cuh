// The pass that precedes a memcpy, unless that is of single items. It checks every range, and notes
// how many items precede every 32nd, so that a warp can start to copy anywhere.
//
// 32 ranges make a bundle, and a problem's bundles are cut into at most kMaxSections sections. A
// block checks and adds up a section. Each block of the copy then adds up the sections' totals for
// itself, which is quicker than another launch, and needs no memory to be cleared.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cub/block/block_scan.cuh>

#include "base/rounding.h"
#include "kernels/core/cuda/batch_table.cuh"
#include "kernels/memcpy/spec.h"
#include "kernels/memcpy/tuning.h"

namespace primd::kernels::gpu {

// One problem's sums, in scratch memory.
struct RangeSums {
  static constexpr uint64_t kFaulty = ~uint64_t{0};

  uint64_t* words;
  uint32_t bundles;
  uint32_t section_bundles;
  uint32_t sections;

  // Lays out those of the next problem at `free_words`, and advances those.
  static RangeSums Take(const MemcpySpec& spec, uint64_t*& free_words) {
    const uint64_t bundles = BundlesOf(spec);
    const uint64_t section_bundles = std::max(CeilDiv(bundles, RangeSumsTuning::kMaxSections),
                                              RangeSumsTuning::kMinSectionBundles);
    const RangeSums sums{free_words, static_cast<uint32_t>(bundles),
                         static_cast<uint32_t>(section_bundles),
                         static_cast<uint32_t>(CeilDiv(bundles, section_bundles))};
    free_words += sums.sections + bundles;
    return sums;
  }
  static uint64_t MostWords(const MemcpySpec& spec) {
    return BundlesOf(spec) + std::min<uint64_t>(BundlesOf(spec), RangeSumsTuning::kMaxSections);
  }
  static uint64_t BundlesOf(const MemcpySpec& spec) {
    return spec.ranges.OfOneItem() ? 0 : CeilDiv(spec.ranges.count, kWarpSize);
  }

  // The items of each section, or kFaulty.
  __device__ uint64_t* SectionItems() const { return words; }
  // For each bundle, the items before it in its section.
  __device__ uint64_t* BundleStarts() const { return words + sections; }
  __device__ uint32_t BundlesIn(uint32_t section) const {
    return min(section_bundles, bundles - section * section_bundles);
  }
};

struct SummedUnits : Units {
  RangeSums sums;
};

// Called by all kMaxSections threads of a block. Returns whether it may copy, and sets
// `section_starts`, in shared memory, to the items before each section.
__device__ inline bool ReadSums(const Problem<MemcpySpec>& problem, const RangeSums& sums,
                                uint64_t* section_starts) {
  const uint64_t items = threadIdx.x < sums.sections ? sums.SectionItems()[threadIdx.x] : 0;
  uint64_t total = 0;
  cub::BlockScan<uint64_t, RangeSumsTuning::kMaxSections, cub::BLOCK_SCAN_WARP_SCANS>()
      .ExclusiveSum(items, section_starts[threadIdx.x], total);
  const bool refused =
      __syncthreads_or(items == RangeSums::kFaulty) != 0 || total != problem.spec.copied_items;
  if (refused && threadIdx.x == 0) MemcpySpec::Refuse(problem);
  return !refused;
}

cudaError_t LoadSumsKernel();
size_t SumsTableBytes(Batch<MemcpySpec> batch);
// Fills `words` with the batch's sums, as RangeSums::Take lays them out.
cudaError_t LaunchSumsKernel(Batch<MemcpySpec> batch, uint64_t* words, Workspace& workspace);

}  // namespace primd::kernels::gpu
