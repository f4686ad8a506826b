// Histograms of a batch.
//
// Method. A block counts its share of the samples in shared memory, and adds its counters to the
// result at the end, so no scratch memory grows with the bins. Each kernel joins three pieces:
//
//   where samples come from    one column of vectors, or tiles of any columns    samples.cuh
//   how they find their slots  a guess, or a guided search                       bin_finder.h
//   what is added, and where   words, packed counters or limbs  tallies.cuh, weight_tally.cuh
//
// Counts are exact because BinFinder is, and because no counter overflows unnoticed.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <vector>

#include "kernels/core/cuda/launch.h"
#include "kernels/histogram/bin_finder.h"
#include "kernels/histogram/cuda/block.cuh"
#include "kernels/histogram/cuda/tallies.cuh"
#include "kernels/histogram/cuda/weight_tally.cuh"
#include "kernels/histogram/tile_stages.h"

namespace primd::kernels::gpu {
namespace {

template <typename Tally, typename Count>
__device__ void WithTally(const HistogramBlock& block, Count count) {
  Tally tally(block);
  count(tally);
  tally.Flush();
}

template <bool kDrops, typename Count>
__device__ void WithCountTally(const HistogramBlock& block, Count count) {
  if (block.cut.counter_bits == 32) {
    WithTally<WordTally<kDrops>>(block, count);
  } else if (!kDrops && block.cut.slices == 1 && !block.cut.spills) {
    WithTally<PackedTally</*kHoldsAll=*/true>>(block, count);
  } else {
    WithTally<PackedTally</*kHoldsAll=*/false>>(block, count);
  }
}

template <typename Sample>
__device__ BinFinder<KeyOf<Sample>> FinderOf(const Problem<HistogramSpec>& problem) {
  return {problem.spec.grid.axes[0], problem.buffers[HistogramSpec::kTables]};
}

template <typename Sample, size_t kCount>
__device__ std::array<KeyOf<Sample>, kCount> ToKeys(const std::array<Sample, kCount>& samples) {
  std::array<KeyOf<Sample>, kCount> keys;
  for (size_t i = 0; i < kCount; ++i) keys[i] = ToKey(samples[i]);
  return keys;
}

template <typename Sample>
struct OneColumn {
  __device__ static void Count(const HistogramBlock& block) {
    const Problem<HistogramSpec>& problem = block.problem;
    WithCountTally</*kDrops=*/false>(block, [&](auto& tally) {
      const auto count = [&](auto slots_of) {
        ForEachVector<Sample>(
            problem.buffers[HistogramSpec::kSamples], problem.spec.selection.raster, block.items,
            [&](const auto& samples, uint32_t) { tally.Add(slots_of(ToKeys(samples))); });
      };
      FinderOf<Sample>(problem).With(count, tally.EdgesThatMatter());
    });
  }
};

// One-byte samples are counted by value, in every channel, and only those 256 values are then put
// into bins. Given 32 copies of each counter, every lane has a bank to itself.
struct Bytes {
  __device__ static void Count(const HistogramBlock& block) {
    const uint32_t channels = block.problem.spec.selection.raster.channels;
    if (channels == 1) CountValues<1>(block);
    if (channels == 2) CountValues<2>(block);
    if (channels == 3) CountValues<3>(block);
    if (channels == 4) CountValues<4>(block);
    __syncthreads();
    for (uint32_t i = threadIdx.x; i < block.problem.spec.grid.channels * kByteValues;
         i += SampleTuning::kThreads) {
      FlushValue(block, i / kByteValues, i % kByteValues);
    }
  }

  template <uint32_t kChannels>
  __device__ static void CountValues(const HistogramBlock& block) {
    const Problem<HistogramSpec>& problem = block.problem;
    const uint32_t stride = block.cut.copies * sizeof(uint32_t);
    std::byte* own = block.Counters<std::byte>() + LaneId() * sizeof(uint32_t) % stride;
    ForEachVector<uint8_t, kChannels>(
        problem.buffers[HistogramSpec::kSamples], problem.spec.selection.raster, block.items,
        [&](const auto& values, uint32_t channel) {
#pragma unroll
          for (uint32_t i = 0; i < values.size(); ++i) {
            std::byte* counters =
                own + (channel + i % kChannels) % kChannels * kByteValues * stride;
            atomicAdd(reinterpret_cast<uint32_t*>(counters + values[i] * stride), 1);
          }
        });
  }

  __device__ static void FlushValue(const HistogramBlock& block, uint32_t selected, uint8_t value) {
    const HistogramSpec& spec = block.problem.spec;
    const uint32_t copies = block.cut.copies;
    const auto* counters =
        block.Counters<uint32_t>() +
        (spec.selection.raster.selected[selected] * kByteValues + value) * copies;
    uint32_t count = 0;
    for (uint32_t copy = 0; copy < copies; ++copy)
      count += counters[(copy + LaneId()) & (copies - 1)];
    if (count == 0) return;

    const ElementType type = spec.grid.axes[0].sample_type;
    uint32_t key = ToKey(value);
    if (type == ElementType::kI8) key = ToKey(static_cast<int8_t>(value));
    if (type == ElementType::kBool) key = ToKey(Bool{value});
    FinderOf<uint8_t>(block.problem).With([&](auto slots_of) {
      block.AddToResult(selected * spec.grid.Slots() + slots_of(std::array{key})[0], count);
    });
  }
};

// Calls `tally.Add(slot, weight)` for each sample or, if `Weight` is void, `tally.Add(slots)` with
// arrays. A slot may be kNoSlot.
template <typename Weight, typename Tally>
PRIMD_ON_DEVICE void CountTile(const Problem<HistogramSpec>& problem, const WarpTile& tile,
                               const Interval& segments, Tally& tally) {
  for (uint32_t channel = 0; channel < problem.spec.grid.channels; ++channel) {
    const auto slots = FindSlots(problem, tile, segments, channel);
    if constexpr (!std::is_void_v<Weight>) {
      const auto weights = ReadWeights<Weight>(problem, tile);
      ForEachItem(tile, [&](uint32_t i) { tally.Add(slots[i], weights[i]); });
    } else {
      ForEachGroup(tile, slots, [&](uint32_t, const auto& group) { tally.Add(group); });
    }
  }
}

template <typename Weight>
struct AnyColumns {
  __device__ static void Count(const HistogramBlock& block) {
    const Problem<HistogramSpec>& problem = block.problem;
    const auto count = [&](auto& tally) {
      ForEachStretch<WarpTile::kItems>(
          problem.spec.selection.raster, block.items, [&](const Stretch& stretch) {
            block.prefetcher.FetchNext(stretch, block.items.end);
            CountTile<Weight>(problem, WarpTile{stretch}, block.segments, tally);
          });
    };
    if constexpr (!std::is_void_v<Weight>) {
      WithTally<WeightTally<Weight>>(block, count);
    } else {
      WithCountTally</*kDrops=*/true>(block, count);
    }
  }
};

template <typename Source>
__global__ void __launch_bounds__(SampleTuning::kThreads, 1)
    HistogramKernel(const __grid_constant__ HistogramTable table) {
  extern __shared__ __align__(kVectorBytes) std::byte shared[];
  auto& block = *reinterpret_cast<HistogramBlock*>(shared);
  block.Open(table.FindInPlace(blockIdx.x));
  if (block.items.size() != 0) Source::Count(block);
}

// `kernel` is a HistogramSpec::Kernel().
auto KernelFor(uint32_t kernel) {
  if (kernel == HistogramSpec::kAnyCounts) return &HistogramKernel<AnyColumns<void>>;
  if (kernel == HistogramSpec::kFloatWeights) return &HistogramKernel<AnyColumns<float>>;
  if (kernel == HistogramSpec::kDoubleWeights) return &HistogramKernel<AnyColumns<double>>;
  return Visit(static_cast<ElementType>(kernel), []<typename Sample>(Sample) {
    return &HistogramKernel<std::conditional_t<sizeof(Sample) == 1, Bytes, OneColumn<Sample>>>;
  });
}

uint64_t SumsBytes(Batch<HistogramSpec> batch) {
  uint64_t bytes = 0;
  for (const Problem<HistogramSpec>& problem : batch) bytes += ExactSums::Bytes(problem.spec);
  return bytes;
}

}  // namespace

template <>
cudaError_t Launcher<HistogramSpec>::Load(const Capacity& gpu) {
  for (uint32_t kernel = 0; kernel < HistogramSpec::kKernelCount; ++kernel) {
    PRIMD_RETURN_IF_CUDA_ERROR(LoadKernel(KernelFor(kernel), gpu.shared_bytes));
  }
  return ExactSums::Load();
}

template <>
size_t Launcher<HistogramSpec>::ScratchBytes(Batch<HistogramSpec> batch) {
  return HistogramTable::ScratchBytes(batch) + ScratchFor<std::byte>(SumsBytes(batch)) +
         ExactSums::RoundingBytes(batch);
}

template <>
cudaError_t Launcher<HistogramSpec>::Launch(Batch<HistogramSpec> batch, Workspace workspace) {
  const bool weighted = batch.front().spec.grid.weighted;
  auto* memory = TakeScratch<std::byte>(workspace, SumsBytes(batch));
  if (weighted)
    PRIMD_RETURN_IF_CUDA_ERROR(cudaMemsetAsync(memory, 0, SumsBytes(batch), workspace.stream));
  std::vector<ExactSums> sums;
  uint32_t shared_bytes = 0;
  HistogramTable table;
  PRIMD_RETURN_IF_CUDA_ERROR(table.Build(batch, workspace, [&](const HistogramSpec& spec) {
    HistogramCut cut = CutHistogram(spec, workspace.gpu);
    if (weighted) cut.sums = sums.emplace_back(ExactSums::Take(spec, memory));
    shared_bytes = std::max(shared_bytes, cut.shared_bytes);
    return cut;
  }));
  if (table.units() == 0) return cudaSuccess;

  const auto kernel = KernelFor(batch.front().spec.Kernel());
  kernel<<<table.units(), SampleTuning::kThreads, shared_bytes, workspace.stream>>>(table);
  PRIMD_RETURN_IF_CUDA_ERROR(cudaGetLastError());
  return weighted ? ExactSums::AddToResults(batch, sums, workspace) : cudaSuccess;
}

}  // namespace primd::kernels::gpu
