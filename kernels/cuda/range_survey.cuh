// The pass that precedes a memcpy. It checks every range, and notes how many items precede every
// 32nd, so that a warp can start to copy anywhere.
//
// 32 ranges make a bundle, and a problem's bundles are cut into at most kMaxChapters chapters. A
// block surveys a chapter. Each block of the copy then adds up the chapters' totals for itself,
// which is quicker than another launch, and needs no memory to be cleared.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cub/block/block_scan.cuh>

#include "kernels/cuda/batch_table.cuh"
#include "kernels/memcpy.h"

namespace primd::kernels::gpu {

inline constexpr int kMaxChapters = 256;

// One problem's survey, in scratch memory.
struct Survey {
  static constexpr uint64_t kFaulty = ~uint64_t{0};
  static constexpr uint64_t kMinChapterBundles = 16;

  uint64_t* words;
  uint32_t bundles;
  uint32_t chapter_bundles;
  uint32_t chapters;

  // Lays out that of the next problem at `free_words`, and advances those.
  static Survey Take(const MemcpySpec& spec, uint64_t*& free_words) {
    const uint64_t bundles = CeilDiv(spec.ranges.count, kWarpSize);
    const uint64_t chapter_bundles = std::max(CeilDiv(bundles, kMaxChapters), kMinChapterBundles);
    const Survey survey{free_words, static_cast<uint32_t>(bundles),
                        static_cast<uint32_t>(chapter_bundles),
                        static_cast<uint32_t>(CeilDiv(bundles, chapter_bundles))};
    free_words += survey.chapters + bundles;
    return survey;
  }
  static uint64_t MostWords(const MemcpySpec& spec) {
    const uint64_t bundles = CeilDiv(spec.ranges.count, kWarpSize);
    return bundles + CeilDiv(bundles, kMinChapterBundles);
  }

  // The items of each chapter, or kFaulty.
  __device__ uint64_t* ChapterItems() const { return words; }
  // For each bundle, the items before it in its chapter. Not set if each range is one item.
  __device__ uint64_t* BundleStarts() const { return words + chapters; }
  __device__ uint32_t BundlesIn(uint32_t chapter) const {
    return min(chapter_bundles, bundles - chapter * chapter_bundles);
  }
};

struct SurveyedUnits : Units {
  Survey survey;
};

// Called by all kMaxChapters threads of a problem's `block`. Returns whether it may copy, and sets
// `chapter_starts`, in shared memory, to the items before each chapter.
__device__ inline bool ReadSurvey(const Problem<MemcpySpec>& problem, const Survey& survey,
                                  uint64_t block, uint64_t* chapter_starts) {
  const uint64_t items = threadIdx.x < survey.chapters ? survey.ChapterItems()[threadIdx.x] : 0;
  uint64_t total = 0;
  cub::BlockScan<uint64_t, kMaxChapters, cub::BLOCK_SCAN_WARP_SCANS>().ExclusiveSum(
      items, chapter_starts[threadIdx.x], total);
  const bool refused =
      __syncthreads_or(items == Survey::kFaulty) != 0 || total != problem.spec.copied_items;
  if (block == 0 && threadIdx.x == 0) *problem.Get<uint64_t>(MemcpySpec::kVerdict) = refused;
  return !refused;
}

cudaError_t LoadSurveyKernel();
size_t SurveyTableBytes(Batch<MemcpySpec> batch);
// Fills `words` with the batch's surveys, as Survey::Take lays them out.
cudaError_t LaunchSurveyKernel(Batch<MemcpySpec> batch, uint64_t* words, Workspace& workspace);

}  // namespace primd::kernels::gpu
