// The kernels that read several plain columns which are alike, as whole vectors.

#include <cstdint>

#include "kernels/histogram/cuda/columns.cuh"
#include "kernels/histogram/cuda/weight_tally.cuh"

namespace primd::kernels::gpu {
namespace {

template <typename Bits>
struct Sums {
  __device__ static void Count(const HistogramBlock& block) {
    using Columns = PlainColumns<Bits, HistogramTuning::kMostWeightedPlainColumns>;
    const Columns columns(block);
    WithTally<WeightTally<typename Columns::Real>>(block, [&](auto& tally) {
      columns.template ForEachVector</*kWeighted=*/true>(
          [&](const auto& slots, const auto& weights) { tally.Add(slots, weights); });
    });
  }
};

}  // namespace

HistogramKernelPointer PlainColumnsKernel(uint32_t kernel) {
  return ByWidth(kernel, [kernel]<typename Bits>(Bits, uint32_t narrow) -> HistogramKernelPointer {
    if (narrow >= HistogramSpec::kMixedCounts) return MixedColumnsKernel(kernel);
    if (narrow == HistogramSpec::kPlainSums) return HistogramKernel<Sums<Bits>>;
    return narrow == HistogramSpec::kPlainLinked ? HistogramKernel<PlainLinked<Bits, false>>
                                                 : HistogramKernel<PlainCounts<Bits, false>>;
  });
}

}  // namespace primd::kernels::gpu
