// The kernels that copy. Each takes TableBytes of the workspace's scratch.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/core/cuda/launch.h"
#include "kernels/memcpy/spec.h"

namespace primd::kernels::gpu {

// It follows the kernel of range_sums.cuh.
struct RangeCopy {
  static cudaError_t Load();
  static size_t TableBytes(Batch<MemcpySpec> batch);
  static cudaError_t Launch(Batch<MemcpySpec> batch, uint64_t* sum_words, Workspace& workspace);
};

struct WordCopy {
  static bool Serves(const Problem<MemcpySpec>& problem);
  static cudaError_t Load();
  static size_t TableBytes(Batch<MemcpySpec> batch);
  static cudaError_t Launch(Batch<MemcpySpec> batch, Workspace& workspace);
};

// For some of what WordCopy serves, and with its TableBytes.
struct Lookup {
  static bool Serves(const Problem<MemcpySpec>& problem);
  static cudaError_t Load(const Capacity& gpu);
  static cudaError_t Launch(Batch<MemcpySpec> batch, Workspace& workspace);
};

}  // namespace primd::kernels::gpu
