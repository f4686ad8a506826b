// Batched memcpy, balanced by bytes.
//
// Method. One kernel checks every range of the batch and notes its size. A scan of the sizes lays
// the ranges end to end, which is also where packed ones go. A last kernel cuts that run into equal
// shares, one for each warp, so a huge range is spread over the GPU and tiny ones are taken 32 at a
// time. Every range also weighs kRangeWeight bytes, so that empty ones are shared out too.
//
// The check has finished before the copy starts, and the copy skips a problem that failed it.

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "kernels/cuda/batch_table.cuh"
#include "kernels/cuda/launch.h"
#include "kernels/cuda/warp_copy.cuh"
#include "kernels/cuda/warp_search.cuh"
#include "kernels/memcpy.h"
#include "kernels/scan.h"

namespace primd::kernels::gpu {
namespace {

using Table = BatchTable<MemcpySpec>;

constexpr int kThreads = 256;
constexpr int kWarps = kThreads / kWarpSize;
constexpr int kBlocksPerMultiprocessor = 4;
constexpr uint64_t kRangeWeight = 128;  // A cache line, so that cuts keep aligned ranges aligned.
constexpr uint64_t kMinShare = 2 << 10;
constexpr uint64_t kMaxShare = 8 << 10;

// A thread for each range, and one for the entry that the scan turns into the total.
__global__ void CheckKernel(const __grid_constant__ Table table, uint64_t* sizes) {
  const uint64_t unit = uint64_t{blockIdx.x} * kThreads + threadIdx.x;
  if (unit == table.units()) sizes[unit] = 0;
  if (unit >= table.units()) return;

  const Table::Row row = table.Find(unit);
  const Ranges ranges(row.problem.spec, row.problem);
  const uint64_t range = unit - row.first_unit;
  const bool in_bounds = ranges.InBounds(range);
  sizes[unit] = in_bounds ? ranges.Size(range) : 0;
  if (!in_bounds) {
    atomicMax(row.problem.Get<Atomic64>(MemcpySpec::kVerdict), row.units - range);
  }
}

// Where range `unit` starts in the run that the warps share out.
__device__ uint64_t Position(const uint64_t* starts, uint64_t unit) {
  return starts[unit] + unit * kRangeWeight;
}

// The part of range `unit` that lies in [begin, end).
__device__ Span Clip(const Table& table, const uint64_t* starts, uint64_t unit, uint64_t begin,
                     uint64_t end) {
  const uint64_t position = Position(starts, unit);
  const uint64_t from = max(position, begin);
  const uint64_t to = min(position + starts[unit + 1] - starts[unit], end);
  if (from >= to) return {};

  const Table::Row row = table.Find(unit);
  const Problem<MemcpySpec>& problem = row.problem;
  const Ranges ranges(problem.spec, problem);
  const uint64_t range = unit - row.first_unit;
  const uint64_t packed = starts[unit] - starts[row.first_unit];
  const uint64_t skip = from - position;
  const bool refused = *problem.Get<const uint64_t>(MemcpySpec::kVerdict) != 0;
  return {problem.Get<const uint8_t>(MemcpySpec::kSource) + ranges.SourceOffset(range) + skip,
          problem.Get<uint8_t>(MemcpySpec::kDestination) + ranges.DestinationOffset(range, packed) +
              skip,
          refused ? 0 : static_cast<uint32_t>(to - from)};
}

__global__ void __launch_bounds__(kThreads, kBlocksPerMultiprocessor)
    CopyKernel(const __grid_constant__ Table table, const uint64_t* starts, uint64_t share,
               uint64_t first_block) {
  const uint64_t begin = ((first_block + blockIdx.x) * kWarps + WarpId()) * share;
  const uint64_t end = begin + share;
  const uint64_t count = table.units();
  const auto position = [=](uint64_t unit) { return Position(starts, unit); };
  for (uint64_t unit = WarpCountBelow(count, position, begin + 1) - 1 + LaneId();;
       unit += kWarpSize) {
    const bool mine = unit < count && Position(starts, unit) < end;
    CopySpans(mine ? Clip(table, starts, unit, begin, end) : Span{});
    if (!__all_sync(kAllLanes, mine)) return;
  }
}

Problem<ScanSpec> ScanOfSizes(uint64_t* sizes, uint64_t ranges) {
  return {{ranges + 1, {ElementType::kU64, ElementType::kU64, ScanOp::kSum, /*exclusive=*/true}},
          {sizes, sizes}};
}

cudaError_t LaunchTogether(Batch<MemcpySpec> batch, Workspace workspace) {
  Table table;
  PRIMD_RETURN_IF_CUDA_ERROR(
      table.Build(batch, workspace, [](const MemcpySpec& spec) { return spec.count; }));
  const uint64_t ranges = table.units();
  if (ranges == 0) return cudaSuccess;

  auto* starts = TakeScratch<uint64_t>(workspace, ranges + 1);
  CheckKernel<<<CeilDiv(ranges + 1, kThreads), kThreads, 0, workspace.stream>>>(table, starts);
  const Problem<ScanSpec> scan = ScanOfSizes(starts, ranges);
  PRIMD_RETURN_IF_CUDA_ERROR(Launcher<ScanSpec>::Launch({&scan, 1}, workspace));

  uint64_t weight = ranges * kRangeWeight;
  for (const Problem<MemcpySpec>& problem : batch) weight += problem.spec.copied_bytes;
  const int resident_warps = workspace.gpu.multiprocessors * kBlocksPerMultiprocessor * kWarps;
  const uint64_t share = std::min(RoundUp(CeilDiv(weight, resident_warps), kMinShare), kMaxShare);
  const MemcpySpec& spec = batch.front().spec;
  const Interval blocks = PartOf(CeilDiv(weight, share * kWarps), spec.part, spec.parts);
  if (blocks.begin == blocks.end) return cudaSuccess;
  CopyKernel<<<blocks.end - blocks.begin, kThreads, 0, workspace.stream>>>(table, starts, share,
                                                                           blocks.begin);
  return cudaGetLastError();
}

}  // namespace

template <>
cudaError_t Launcher<MemcpySpec>::Load(const Capacity& gpu) {
  PRIMD_RETURN_IF_CUDA_ERROR(Launcher<ScanSpec>::Load(gpu));
  PRIMD_RETURN_IF_CUDA_ERROR(LoadKernel(CheckKernel));
  return LoadKernel(CopyKernel);
}

template <>
size_t Launcher<MemcpySpec>::ScratchBytes(Batch<MemcpySpec> batch) {
  uint64_t ranges = 0;
  for (const Problem<MemcpySpec>& problem : batch) ranges += problem.spec.count;
  const Problem<ScanSpec> scan = ScanOfSizes(nullptr, ranges);
  return Table::ScratchBytes(batch) + ScratchFor<uint64_t>(ranges + 1) +
         Launcher<ScanSpec>::ScratchBytes({&scan, 1});
}

template <>
cudaError_t Launcher<MemcpySpec>::Launch(Batch<MemcpySpec> batch, Workspace workspace) {
  const MemcpySpec& first = batch.front().spec;
  if (first.parts > 1 && batch.size() > 1) {  // A part is a stretch of the whole launch's blocks.
    for (const Problem<MemcpySpec>& problem : batch) {
      PRIMD_RETURN_IF_CUDA_ERROR(LaunchTogether({&problem, 1}, workspace));
    }
    return cudaSuccess;
  }
  return LaunchTogether(batch, workspace);
}

}  // namespace primd::kernels::gpu
