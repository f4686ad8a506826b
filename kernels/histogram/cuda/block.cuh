#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/core/cuda/batch_table.cuh"
#include "kernels/core/interval.h"
#include "kernels/filter/cuda/samples.cuh"
#include "kernels/histogram/cuda/cut.h"
#include "kernels/histogram/cuda/prefetcher.cuh"
#include "kernels/histogram/spec.h"

namespace primd::kernels::gpu {

using HistogramTable = BatchTable<HistogramSpec, HistogramCut>;

// What a block of a histogram works on. It lies at the start of shared memory, which spares the
// registers. Slots are counted from the first of the block's first segment.
struct HistogramBlock {
  Problem<HistogramSpec> problem;  // It leads to the block's own copies of the tables.
  HistogramCut cut;
  Interval items;
  Interval segments;
  uint32_t first_slot;  // In the grid.
  uint32_t window_first;
  uint32_t window_size;
  Prefetcher prefetcher;

  // Fills in all the above, and clears the counters. All threads call it.
  template <bool kTiles>
  __device__ void Open(const HistogramTable::Row& row) {
    CopyToShared(row.problem, &problem);
    CopyToShared<HistogramCut>(row, &cut);
    if (threadIdx.x == SampleTuning::kThreads - 1) FindShare(row);
    if (kTiles && threadIdx.x == SampleTuning::kThreads - 1 - kWarpSize)
      prefetcher.Open(row.problem);
    for (uint32_t axis = 0; axis < row.problem.spec.grid.axis_count; ++axis) {
      if (row.table_at[axis] != 0) CopyTable(row, axis);
    }
    const uint32_t words = (row.shared_bytes - row.counters_at) / sizeof(uint32_t);
    auto* counters = At<uint32_t>(row.counters_at);
    const uint32_t empty = row.problem.spec.grid.AddsFloats() ? kEmptyLimb : 0;
    for (uint32_t i = threadIdx.x; i < words; i += SampleTuning::kThreads) counters[i] = empty;
    __syncthreads();
    if (threadIdx.x < kMaxAxes && cut.table_at[threadIdx.x] != 0) {
      problem.buffers[HistogramSpec::kTables + threadIdx.x] = At<void>(cut.table_at[threadIdx.x]);
    }
    __syncthreads();
  }

  template <typename T>
  __device__ T* Counters() const {
    return At<T>(cut.counters_at);
  }

  // Room for what the source of its samples has prepared.
  template <typename T>
  __device__ T& Notes() const {
    static_assert(kNotesAt + sizeof(T) <= kBlockHeaderBytes);
    return *At<T>(kNotesAt);
  }

  // A function that adds an amount to a slot's counter, as other blocks and launches do too. It has
  // its own finder, so that a loop prepares the division only once.
  __device__ auto ResultAdder() const {
    return [counters = problem.Get<Atomic64>(HistogramSpec::kCounters),
            counter_of = CounterFinder(problem.spec.grid),
            first = first_slot](uint32_t slot, int64_t amount) {
      __builtin_assume(__isGlobal(counters));
      atomicAdd(counters + counter_of(first + slot), static_cast<Atomic64>(amount));
    };
  }
  __device__ void AddToResult(uint32_t slot, int64_t amount) const { ResultAdder()(slot, amount); }

  [[gnu::noinline]] __device__ uint32_t CounterOf(uint32_t slot) const {
    __builtin_assume(__isShared(this));
    return CounterFinder(problem.spec.grid)(first_slot + slot);
  }

 private:
  template <typename T>
  __device__ T* At(uint32_t offset) const {
    return reinterpret_cast<T*>(reinterpret_cast<std::byte*>(const_cast<HistogramBlock*>(this)) +
                                offset);
  }

  __device__ void FindShare(const HistogramTable::Row& row) {
    const HistogramSpec& spec = row.problem.spec;
    const auto unit = static_cast<uint32_t>(blockIdx.x - row.first_unit);
    const uint32_t share = unit / row.slices;
    Interval all{0, spec.Items()};
    if (spec.segments.count > 1 && spec.LongSegments()) {
      const auto [count, length, first_item, type] = spec.segments;
      const uint64_t start = (first_item / length + share / row.shares) * length;
      all = {max(start, first_item) - first_item, min(start + length - first_item, all.end)};
    }
    items = ShareOf(all, share % row.shares, row.shares);
    if (items.size() == 0) return;

    segments = SegmentsOf(spec.segments, items, row.problem.buffers[HistogramSpec::kOffsets]);
    const uint32_t slots = spec.grid.SlotsPerSegment();
    first_slot = (spec.first_segment + static_cast<uint32_t>(segments.begin)) * slots;
    window_first = unit % row.slices * row.window;
    window_size = min(row.window, static_cast<uint32_t>(segments.size()) * slots - window_first);
  }

  __device__ void CopyTable(const HistogramTable::Row& row, uint32_t axis) {
    const auto* from = row.problem.Get<const uint32_t>(HistogramSpec::kTables + axis);
    auto* to = At<uint32_t>(row.table_at[axis]);
    const auto words =
        static_cast<uint32_t>(row.problem.spec.grid.axes[axis].TableBytes() / sizeof(uint32_t));
    for (uint32_t i = threadIdx.x; i < words; i += SampleTuning::kThreads) to[i] = __ldg(from + i);
  }
};
static_assert(sizeof(HistogramBlock) <= kNotesAt);

}  // namespace primd::kernels::gpu
