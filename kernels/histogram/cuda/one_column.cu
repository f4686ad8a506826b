// The kernels that read one column, as whole vectors.

#include <array>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "kernels/histogram/bin_finder.h"
#include "kernels/histogram/cuda/kernels.cuh"

namespace primd::kernels::gpu {
namespace {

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

// For a pass of quantiles.h. A key without any target's prefix goes below the bins.
template <typename Key>
class DigitFinder {
 public:
  // All threads call it. The first warp lists the distinct prefixes of the block's row.
  __device__ explicit DigitFinder(const HistogramBlock& block)
      : digit_(block.problem.spec.digit), targets_(block.Notes<Targets>()) {
    static_assert(HistogramTuning::kMostComparedTargets <= kWarpSize);
    const uint32_t own = threadIdx.x;
    const auto prefix_of = [&](uint32_t target) {
      const auto* all = block.problem.Get<const uint64_t>(HistogramSpec::kEarlier);
      return digit_.is_first ? 0 : all[block.segments.begin * digit_.targets + target];
    };
    const bool is_new = own < digit_.targets && (own == 0 || prefix_of(own) != prefix_of(own - 1));
    const uint32_t earlier = __popc(__ballot_sync(~0U, is_new) & ((1U << LaneId()) - 1));
    if (is_new) targets_[earlier] = {static_cast<BitsOf<Key>>(prefix_of(own)), own << digit_.bits};
    count_ = __syncthreads_count(is_new);
  }

  template <size_t kCount>
  __device__ std::array<uint32_t, kCount> operator()(const std::array<Key, kCount>& keys) const {
    std::array<uint32_t, kCount> slots;  // At first, those of their targets.
    for (uint32_t& slot : slots) slot = kNoSlot;
#pragma unroll 1
    for (uint32_t index = 0; index < count_; ++index) {
      const Target target = targets_[index];
      for (size_t i = 0; i < kCount; ++i)
        slots[i] = PrefixOf(digit_, keys[i]) == target.prefix ? target.first_bin : slots[i];
    }
    for (size_t i = 0; i < kCount; ++i)
      slots[i] = slots[i] == kNoSlot ? 0 : SlotOfDigit(digit_, keys[i], slots[i]);
    return slots;
  }

 private:
  struct alignas(2 * sizeof(Key)) Target {
    BitsOf<Key> prefix;
    uint32_t first_bin;
  };
  using Targets = std::array<Target, HistogramTuning::kMostComparedTargets>;

  const Digit digit_;
  Targets& targets_;
  uint32_t count_;
};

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
      if (problem.spec.digit.bits != 0) return count(DigitFinder<KeyOf<Sample>>(block));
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

}  // namespace

HistogramKernelPointer OneColumnKernel(uint32_t kernel) {
  return Visit(static_cast<ElementType>(kernel), []<typename Sample>(Sample) {
    return &HistogramKernel<std::conditional_t<sizeof(Sample) == 1, Bytes, OneColumn<Sample>>>;
  });
}

}  // namespace primd::kernels::gpu
