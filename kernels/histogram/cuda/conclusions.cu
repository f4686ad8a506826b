// The launches that follow a count, each of which has a thread for each of its items.

#include "kernels/core/cuda/item_launcher.cuh"
#include "kernels/histogram/quantiles.h"
#include "kernels/histogram/statistics.h"

namespace primd::kernels::gpu {

PRIMD_DEFINE_ITEM_LAUNCHER(StatisticSpec, WriteStatistic)
PRIMD_DEFINE_ITEM_LAUNCHER(NarrowSpec, NarrowTarget)
PRIMD_DEFINE_ITEM_LAUNCHER(InterpolateSpec, WriteQuantile)

}  // namespace primd::kernels::gpu
