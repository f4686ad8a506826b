// The kernels that count several plain columns which are not alike, as those of a table.

#include <cstdint>

#include "kernels/histogram/cuda/columns.cuh"

namespace primd::kernels::gpu {

HistogramKernelPointer MixedColumnsKernel(uint32_t kernel) {
  return ByWidth(kernel, []<typename Bits>(Bits, uint32_t narrow) -> HistogramKernelPointer {
    return narrow == HistogramSpec::kMixedLinked ? HistogramKernel<PlainLinked<Bits, true>>
                                                 : HistogramKernel<PlainCounts<Bits, true>>;
  });
}

}  // namespace primd::kernels::gpu
