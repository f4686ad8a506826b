// A warp takes a bundle as one tile, and each lane keeps a part of the sieve for its own items. To
// pack them, the warp lines up those that passed in shared memory, and writes that out in order.

#include "kernels/filter/select.h"

#include <cstddef>
#include <cstdint>
#include <cub/warp/warp_reduce.cuh>
#include <cub/warp/warp_scan.cuh>

#include "kernels/core/cuda/batch_table.cuh"
#include "kernels/core/cuda/launch.h"
#include "kernels/filter/cuda/samples.cuh"
#include "kernels/filter/tile.h"

namespace primd::kernels::gpu {
namespace {

using Tuning = SelectTuning;

constexpr uint32_t kWarps = Tuning::kThreads / kWarpSize;
using LaneSieve = uint16_t;
static_assert(LongTile::kItems == kBundleItems && LongTile::kCapacity == 8 * sizeof(LaneSieve));

constexpr uint32_t BlockBundles(uint64_t items) {
  return BundlesOf(items) <= Tuning::kFewBundles ? kWarps : kWarps * Tuning::kWarpBundles;
}

// Calls `body(bundle, tile)` with this warp's.
template <typename Body>
__device__ __forceinline__ void ForEachBundle(uint64_t items, uint64_t block, Body body) {
  const uint64_t end = min((block + 1) * BlockBundles(items), BundlesOf(items));
  for (uint64_t bundle = block * BlockBundles(items) + WarpId(); bundle < end; bundle += kWarps)
    body(bundle, LongTile::From(bundle * kBundleItems, items));
}

PRIMD_ON_DEVICE void Sift(const Problem<SiftSpec>& problem, uint64_t bundle, const LongTile& tile) {
  const auto marks = MarksOf(problem, tile);
  uint32_t passed = 0;
  ForEachItem(tile, [&](uint32_t i) { passed |= marks[i] < kFirstTermMark ? 1 << i : 0; });
  problem.Get<LaneSieve>(SiftSpec::kSieve)[bundle * kWarpSize + LaneId()] = passed;
  cub::WarpReduce<uint32_t>::TempStorage unused;  // A full warp needs shuffles alone.
  const uint32_t count = cub::WarpReduce<uint32_t>(unused).Sum(__popc(passed));
  if (LaneId() == 0) problem.Get<uint32_t>(SiftSpec::kCounts)[bundle] = count;
}

__global__ void __launch_bounds__(Tuning::kThreads, Tuning::kSiftingBlocks)
    SiftKernel(const __grid_constant__ BatchTable<SiftSpec> table) {
  __shared__ uint64_t shared[sizeof(Problem<SiftSpec>) / sizeof(uint64_t)];
  const auto& row = table.FindInPlace(blockIdx.x);
  CopyToShared(row.problem, shared);
  __syncthreads();
  const auto& problem = *reinterpret_cast<const Problem<SiftSpec>*>(shared);
  ForEachBundle(problem.spec.Items(), blockIdx.x - row.first_unit,
                [&](uint64_t bundle, const LongTile& tile) { Sift(problem, bundle, tile); });
}

template <typename Word>
PRIMD_ON_DEVICE void Pack(const Problem<PackSpec>& problem, uint64_t bundle, const LongTile& tile,
                          Word* line) {
  const PackSpec& spec = problem.spec;
  const uint32_t passed = problem.Get<LaneSieve>(PackSpec::kSieve)[bundle * kWarpSize + LaneId()];
  const uint32_t start = bundle == 0 ? 0 : problem.Get<uint32_t>(PackSpec::kEnds)[bundle - 1];
  auto* output = problem.Get<Word>(PackSpec::kOutput);
  if (sizeof(Word) == 1 && spec.gives == PackSpec::kMask) {
    ForEachItem(tile, [&](uint32_t i) {
      if (LongTile::IndexOf(i) < tile.stretch.items)
        output[tile.stretch.item + LongTile::IndexOf(i)] = passed >> i & 1;
    });
    return;
  }
  TileOf<LongTile, Word> words;
  if (sizeof(Word) == 8 && spec.gives == PackSpec::kIndices) {
    ForEachItem(tile, [&](uint32_t i) {
      words[i] = spec.first_index + tile.stretch.item + LongTile::IndexOf(i);
    });
  } else {
    tile.Read(problem.Get<const Word>(PackSpec::kInput) + tile.stretch.item, 1,
              [&](uint32_t i, Word word) { words[i] = word; });
  }

  // One scan serves all groups, with a byte of the word for each.
  constexpr uint32_t kGroup = LongTile::kGroupItems;
  constexpr uint32_t kGroups = LongTile::kCapacity / kGroup;
  uint32_t own = 0;
  for (uint32_t group = 0; group < kGroups; ++group)
    own |= __popc(passed & ((1 << kGroup) - 1) << group * kGroup) << 8 * group;
  uint32_t before = 0;
  uint32_t totals = 0;
  cub::WarpScan<uint32_t>::TempStorage unused;
  cub::WarpScan<uint32_t>(unused).ExclusiveSum(own, before, totals);
  uint32_t total = 0;
#pragma unroll
  for (uint32_t group = 0; group < kGroups; ++group) {
    Word* next = line + total + (before >> 8 * group & 0xFF);
    for (uint32_t i = group * kGroup; i < (group + 1) * kGroup; ++i) {
      if ((passed >> i & 1) != 0) *next++ = words[i];
    }
    total += totals >> 8 * group & 0xFF;
  }
  __syncwarp();
  const auto wanted = static_cast<uint32_t>(spec.passed);
  const uint32_t count = min(total, wanted - min(wanted, start));
#pragma unroll 4
  for (uint32_t i = LaneId(); i < count; i += kWarpSize) (output + start)[i] = line[i];
  __syncwarp();
}

template <typename Word>
__global__ void __launch_bounds__(Tuning::kThreads, Tuning::kPackingBlocks)
    PackKernel(const __grid_constant__ BatchTable<PackSpec> table) {
  __shared__ Word lines[kWarps][kBundleItems];
  table.With(blockIdx.x, [](const auto& row) {
    ForEachBundle(row.problem.spec.items, blockIdx.x - row.first_unit,
                  [&](uint64_t bundle, const LongTile& tile) {
                    Pack(row.problem, bundle, tile, lines[WarpId()]);
                  });
  });
}

auto PackKernelFor(uint32_t word_bytes) {
  return VisitWord(word_bytes, []<typename Word>(Word) { return &PackKernel<Word>; });
}

template <typename Spec>
cudaError_t LaunchOnBundles(auto kernel, Batch<Spec> batch, Workspace& workspace) {
  BatchTable<Spec> table;
  PRIMD_RETURN_IF_CUDA_ERROR(table.Build(batch, workspace, [](const Spec& spec) {
    return CeilDiv(BundlesOf(spec.Items()), BlockBundles(spec.Items()));
  }));
  if (table.units() == 0) return cudaSuccess;
  kernel<<<table.units(), Tuning::kThreads, 0, workspace.stream>>>(table);
  return cudaGetLastError();
}

}  // namespace

template <>
cudaError_t Launcher<SiftSpec>::Load(const Capacity& /*gpu*/) {
  return LoadKernel(SiftKernel);
}

template <>
size_t Launcher<SiftSpec>::ScratchBytes(Batch<SiftSpec> batch) {
  return BatchTable<SiftSpec>::ScratchBytes(batch);
}

template <>
cudaError_t Launcher<SiftSpec>::Launch(Batch<SiftSpec> batch, Workspace workspace) {
  return LaunchOnBundles(SiftKernel, batch, workspace);
}

template <>
cudaError_t Launcher<PackSpec>::Load(const Capacity& /*gpu*/) {
  for (const uint32_t word_bytes : {1, 2, 4, 8})
    PRIMD_RETURN_IF_CUDA_ERROR(LoadKernel(PackKernelFor(word_bytes)));
  return cudaSuccess;
}

template <>
size_t Launcher<PackSpec>::ScratchBytes(Batch<PackSpec> batch) {
  return BatchTable<PackSpec>::ScratchBytes(batch);
}

template <>
cudaError_t Launcher<PackSpec>::Launch(Batch<PackSpec> batch, Workspace workspace) {
  return LaunchOnBundles(PackKernelFor(batch.front().spec.word_bytes), batch, workspace);
}

}  // namespace primd::kernels::gpu
