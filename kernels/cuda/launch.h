// The operations on a GPU. Each call serves a whole batch with a fixed number of launches.
//
//   LoadKernels<ScanSpec>(gpu);
//   const size_t bytes = ScratchBytes(batch);
//   Launch(batch, {.stream = stream, .scratch = {memory, bytes}, .gpu = gpu});
//
// Launch only queues work on the stream, and allocates no device memory. The batch may go away when
// it returns; the buffers and the scratch memory are in use until the stream has passed that work.
#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <span>

#include "kernels/histogram.h"
#include "kernels/memcpy.h"
#include "kernels/problem.h"
#include "kernels/scan.h"

namespace primd::kernels::gpu {

inline constexpr size_t kScratchAlignment = 256;

// What launches need to know of the current device.
struct Capacity {
  int multiprocessors = 0;
  size_t shared_bytes = 0;  // The most that one block may have.

  static Capacity Of(const cudaDeviceProp& properties) {
    return {properties.multiProcessorCount, properties.sharedMemPerBlockOptin};
  }
};

struct Workspace {
  cudaStream_t stream = nullptr;
  std::span<std::byte> scratch;  // Device memory with any contents, at kScratchAlignment.
  Capacity gpu;
};

// Must be called once on each device. It fails if this build's kernels cannot run there.
template <typename Spec>
[[nodiscard]] cudaError_t LoadKernels(const Capacity& gpu);
template <>
cudaError_t LoadKernels<ScanSpec>(const Capacity& gpu);
template <>
cudaError_t LoadKernels<HistogramSpec>(const Capacity& gpu);
template <>
cudaError_t LoadKernels<MemcpySpec>(const Capacity& gpu);

size_t ScratchBytes(Batch<ScanSpec> batch);
size_t ScratchBytes(Batch<HistogramSpec> batch);
size_t ScratchBytes(Batch<MemcpySpec> batch);

[[nodiscard]] cudaError_t Launch(Batch<ScanSpec> batch, Workspace workspace);
[[nodiscard]] cudaError_t Launch(Batch<HistogramSpec> batch, Workspace workspace);
[[nodiscard]] cudaError_t Launch(Batch<MemcpySpec> batch, Workspace workspace);

}  // namespace primd::kernels::gpu
