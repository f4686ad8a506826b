// Lets a kernel's blocks take their places while the kernel before it is still running, which
// hides the time of a launch. The order of their work is unchanged. Older GPUs launch as usual.
#pragma once

#include <cuda_runtime.h>

#include <cstddef>
#include <cstdint>

#include "kernels/core/cuda/launch.h"

namespace primd::kernels::gpu {

// The next kernel may be launched early once each block of this one has called this, or ended.
__device__ inline void AdmitNextKernel() {
#if __CUDA_ARCH__ >= 900
  cudaTriggerProgrammaticLaunchCompletion();
#endif
}

// Each thread of a kernel that is launched early calls this before it touches global memory.
__device__ inline void AwaitEarlierKernels() {
#if __CUDA_ARCH__ >= 900
  cudaGridDependencySynchronize();
#endif
}

struct LaunchSize {
  uint64_t blocks;
  uint32_t threads;
  size_t shared_bytes = 0;
};

template <typename... Parameters, typename... Arguments>
cudaError_t LaunchEarly(void (*kernel)(Parameters...), LaunchSize grid, const Workspace& workspace,
                        const Arguments&... arguments) {
  cudaLaunchAttribute early{};
  early.id = cudaLaunchAttributeProgrammaticStreamSerialization;
  early.val.programmaticStreamSerializationAllowed = 1;
  const cudaLaunchConfig_t config{.gridDim = static_cast<unsigned>(grid.blocks),
                                  .blockDim = grid.threads,
                                  .dynamicSmemBytes = grid.shared_bytes,
                                  .stream = workspace.stream,
                                  .attrs = &early,
                                  .numAttrs = workspace.gpu.early_launches ? 1U : 0U};
  return cudaLaunchKernelEx(&config, kernel, arguments...);
}

}  // namespace primd::kernels::gpu
