// Launches work that treats each of a spec's `count` items by itself.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/cuda/batch_table.cuh"
#include "kernels/cuda/early_launch.cuh"
#include "kernels/cuda/launch.h"

namespace primd::kernels::gpu {

inline constexpr uint32_t kItemThreads = 256;

// A thread takes its items one after another, so a small problem ends soonest with one for each.
constexpr uint64_t ItemsPerBlock(uint64_t count) {
  return count <= 1024 * kItemThreads ? kItemThreads : 8 * kItemThreads;
}

template <typename Spec, typename Work>
__global__ void ItemKernel(const __grid_constant__ BatchTable<Spec> table) {
  AdmitNextKernel();
  const auto row = table.Find(blockIdx.x);
  const uint64_t count = row.problem.spec.count;
  const uint64_t begin = (blockIdx.x - row.first_unit) * ItemsPerBlock(count);
  const uint64_t end = min(begin + ItemsPerBlock(count), count);
  for (uint64_t item = begin + threadIdx.x; item < end; item += kItemThreads)
    Work{}(row.problem, item);
}

// Has `Work{}(problem, item)` called for each item of each problem.
template <typename Work, typename Spec>
cudaError_t LaunchForEachItem(Batch<Spec> batch, Workspace workspace) {
  BatchTable<Spec> table;
  PRIMD_RETURN_IF_CUDA_ERROR(table.Build(batch, workspace, [](const Spec& spec) {
    return CeilDiv(spec.count, ItemsPerBlock(spec.count));
  }));
  if (table.units() == 0) return cudaSuccess;
  ItemKernel<Spec, Work><<<table.units(), kItemThreads, 0, workspace.stream>>>(table);
  return cudaGetLastError();
}

}  // namespace primd::kernels::gpu

#define PRIMD_DEFINE_ITEM_LAUNCHER(Spec, Work)                                 \
  template <>                                                                  \
  cudaError_t Launcher<Spec>::Load(const Capacity& /*gpu*/) {                  \
    return LoadKernel(ItemKernel<Spec, Work>);                                 \
  }                                                                            \
  template <>                                                                  \
  size_t Launcher<Spec>::ScratchBytes(Batch<Spec> batch) {                     \
    return BatchTable<Spec>::ScratchBytes(batch);                              \
  }                                                                            \
  template <>                                                                  \
  cudaError_t Launcher<Spec>::Launch(Batch<Spec> batch, Workspace workspace) { \
    return LaunchForEachItem<Work>(batch, workspace);                          \
  }
