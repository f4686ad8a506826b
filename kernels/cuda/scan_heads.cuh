#pragma once

#include "kernels/cuda/launch.h"
#include "kernels/cuda/scan_tile.cuh"

namespace primd::kernels::gpu {

cudaError_t LoadHeadsKernel();

// Sets up all of `state` for the scan of problems that have cuts.
cudaError_t LaunchHeadsKernel(const ScanTable& table, const ScanState& state, uint32_t tile_items,
                              const Workspace& workspace);

}  // namespace primd::kernels::gpu
