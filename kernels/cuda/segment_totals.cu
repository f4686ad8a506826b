#include "kernels/segment_totals.h"

#include "kernels/cuda/item_launcher.cuh"

namespace primd::kernels::gpu {

PRIMD_DEFINE_ITEM_LAUNCHER(SegmentTotalsSpec, CollectTotal)

}  // namespace primd::kernels::gpu
