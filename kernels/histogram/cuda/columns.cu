// The kernels that read several plain columns which are alike, as whole vectors.

#include <cstdint>

#include "kernels/histogram/cuda/columns.cuh"
#include "kernels/histogram/cuda/kernels.cuh"
#include "kernels/histogram/cuda/weight_tally.cuh"

namespace primd::kernels::gpu {
namespace {

using Tuning = HistogramTuning;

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
  return kernel == HistogramSpec::kPlainLinked
             ? HistogramKernel<PlainLinked<PlainColumns<Bits, kMaxAxes, /*kLinked=*/true>>>
             : HistogramKernel<PlainCounts<PlainColumns<Bits, Tuning::kMostPlainColumns>>>;
}

}  // namespace

HistogramKernelPointer PlainColumnsKernel(uint32_t kernel) {
  return kernel < HistogramSpec::kPlainCounts + HistogramSpec::kToWide
             ? KernelOfWidth<uint32_t>(kernel)
             : KernelOfWidth<uint64_t>(kernel - HistogramSpec::kToWide);
}

}  // namespace primd::kernels::gpu
