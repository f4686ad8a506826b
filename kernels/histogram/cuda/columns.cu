// The kernels that read several plain columns, as whole vectors.

#include <cstdint>

#include "kernels/histogram/cuda/columns.cuh"
#include "kernels/histogram/cuda/kernels.cuh"
#include "kernels/histogram/cuda/weight_tally.cuh"

namespace primd::kernels::gpu {
namespace {

using Tuning = HistogramTuning;

template <typename Bits>
struct Counts {
  __device__ static void Count(const HistogramBlock& block) {
    const PlainColumns<Bits, Tuning::kMostPlainColumns> columns(block);
    WithCountTally</*kDrops=*/true>(block, [&](auto& tally) {
      columns.template ForEachVector</*kWeighted=*/false>(
          [&](const auto& slots) { tally.Add(slots); });
    });
  }
};

template <typename Bits>
struct Linked {
  __device__ static void Count(const HistogramBlock& block) {
    static_assert(Tuning::kMostPlainLinkedSlots < kFirstTermMark);
    const PlainColumns<Bits, kMaxAxes, /*kLinked=*/true> columns(block);
    WithTally<WordTally</*kDrops=*/true>>(block, [&](auto& tally) {
      columns.template ForEachVector</*kWeighted=*/false>(
          [&](const auto& slots) { tally.Add(slots); });
    });
  }
};

template <typename Bits>
struct Sums {
  __device__ static void Count(const HistogramBlock& block) {
    using Columns = PlainColumns<Bits, Tuning::kMostWeightedPlainColumns>;
    const Columns columns(block);
    WithTally<WeightTally<typename Columns::Real>>(block, [&](auto& tally) {
      columns.template ForEachVector</*kWeighted=*/true>(
          [&](const auto& slots, const auto& weights) { tally.Add(slots, weights); });
    });
  }
};

template <typename Bits>
HistogramKernelPointer KernelOfWidth(uint32_t kernel) {
  if (kernel == HistogramSpec::kPlainSums) return HistogramKernel<Sums<Bits>>;
  return kernel == HistogramSpec::kPlainLinked ? HistogramKernel<Linked<Bits>>
                                               : HistogramKernel<Counts<Bits>>;
}

}  // namespace

HistogramKernelPointer PlainColumnsKernel(uint32_t kernel) {
  return kernel < HistogramSpec::kPlainCounts + HistogramSpec::kToWide
             ? KernelOfWidth<uint32_t>(kernel)
             : KernelOfWidth<uint64_t>(kernel - HistogramSpec::kToWide);
}

}  // namespace primd::kernels::gpu
