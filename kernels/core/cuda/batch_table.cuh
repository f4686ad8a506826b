// How one launch serves many problems. Each problem is cut into units of work (tiles, blocks or
// ranges), the batch's units are numbered in a row, and a table leads from a unit to its problem.
#pragma once

#include <cuda_runtime.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <type_traits>
#include <vector>

#include "base/check.h"
#include "base/rounding.h"
#include "kernels/core/cuda/hardware.h"
#include "kernels/core/cuda/launch.h"
#include "kernels/core/problem.h"
#include "kernels/core/search.h"

#define PRIMD_RETURN_IF_CUDA_ERROR(expression)                                      \
  do {                                                                              \
    if (const cudaError_t primd_error = (expression); primd_error != cudaSuccess) { \
      return primd_error;                                                           \
    }                                                                               \
  } while (false)

namespace primd::kernels::gpu {

using Atomic64 = unsigned long long;  // NOLINT(google-runtime-int): as atomicAdd spells it.

__device__ inline uint32_t LaneId() { return threadIdx.x % kWarpSize; }
__device__ inline uint32_t WarpId() { return threadIdx.x / kWarpSize; }

// How far `address` lies past the last vector boundary.
__device__ inline uint32_t Misalignment(const void* address) {
  return reinterpret_cast<uintptr_t>(address) % kVectorBytes;
}

// For what a block reads again and again. Its first eight warps call it, and a barrier must follow.
template <typename T>
__device__ void CopyToShared(const T& object, void* shared) {
  static_assert(alignof(T) == sizeof(uint64_t) && sizeof(T) <= 8 * kWarpSize * sizeof(uint64_t));
  if (threadIdx.x >= sizeof(T) / sizeof(uint64_t)) return;
  static_cast<uint64_t*>(shared)[threadIdx.x] =
      reinterpret_cast<const uint64_t*>(&object)[threadIdx.x];
}

// Loads `kernel` on the current device, and allows it `shared_bytes` of dynamic shared memory.
template <typename Kernel>
cudaError_t LoadKernel(Kernel* kernel, size_t shared_bytes = 0) {
  return cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                              static_cast<int>(shared_bytes));
}

template <typename T>
constexpr size_t ScratchFor(uint64_t count) {
  return RoundUp(count * sizeof(T), kScratchAlignment);
}

template <typename T>
T* TakeScratch(Workspace& workspace, uint64_t count) {
  const size_t bytes = ScratchFor<T>(count);
  PRIMD_CHECK(bytes <= workspace.scratch.size());
  T* taken = reinterpret_cast<T*>(workspace.scratch.data());
  workspace.scratch = workspace.scratch.subspan(bytes);
  return taken;
}

// All that most kernels need to know of how a problem is cut.
struct Units {
  uint64_t units;
};

// Passed to kernels by value, as a __grid_constant__. A Cut has at least the members of Units.
template <typename Spec, typename Cut = Units>
class BatchTable {
 public:
  struct Row : Cut {
    Problem<Spec> problem;
    uint64_t first_unit;
  };

  static size_t ScratchBytes(Batch<Spec> batch) { return ScratchFor<Row>(batch.size()); }

  // Cuts each problem as `cut` says, given the problem or its spec, and queues the table's upload.
  template <typename Cutter>
  cudaError_t Build(Batch<Spec> batch, Workspace& workspace, Cutter cut) {
    std::vector<Row> rows;
    rows.reserve(batch.size());
    for (const Problem<Spec>& problem : batch) {
      const Row row{{CutOf(problem, cut)}, problem, units_};
      if (row.units != 0) rows.push_back(row);
      units_ += row.units;
    }
    size_ = static_cast<uint32_t>(rows.size());
    if (size_ == 1) only_ = rows.front();
    if (size_ <= 1) return cudaSuccess;
    rows_ = TakeScratch<Row>(workspace, size_);
    const auto kept = std::make_shared<const std::vector<Row>>(std::move(rows));
    workspace.uploads->push_back(kept);
    return cudaMemcpyAsync(rows_, kept->data(), size_ * sizeof(Row), cudaMemcpyHostToDevice,
                           workspace.stream);
  }

  constexpr uint64_t units() const { return units_; }

  __device__ Row Find(uint64_t unit) const { return size_ == 1 ? Row(only_) : Row(Search(unit)); }
  // For rows too large for registers.
  __device__ const Row& FindInPlace(uint64_t unit) const {
    return size_ == 1 ? only_ : Search(unit);
  }
  // Calls `body(row)`. It is compiled twice, so that a lone problem's fields stay constants.
  template <typename Body>
  __device__ __forceinline__ void With(uint64_t unit, Body body) const {
    if (size_ == 1) return body(only_);
    body(Search(unit));
  }

 private:
  static auto CutOf(const Problem<Spec>& problem, auto& cut) {
    if constexpr (std::is_invocable_v<decltype(cut), Spec>) {
      return cut(problem.spec);
    } else {
      return cut(problem);
    }
  }

  __device__ const Row& Search(uint64_t unit) const {
    return rows_[LastAtOrBelow(size_, [&](uint32_t i) { return rows_[i].first_unit; }, unit)];
  }

  Row only_{};  // A lone problem travels with the launch, which saves a transfer.
  Row* rows_ = nullptr;
  uint32_t size_ = 0;
  uint64_t units_ = 0;
};

}  // namespace primd::kernels::gpu
