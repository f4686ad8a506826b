// Each block converts one stretch of one problem.

#include "kernels/convert.h"

#include <cstddef>
#include <cstdint>

#include "kernels/cuda/batch_table.cuh"
#include "kernels/cuda/launch.h"

namespace primd::kernels::gpu {
namespace {

using Table = BatchTable<ConvertSpec>;

constexpr int kThreads = 256;
constexpr uint64_t kBlockItems = 16 * kThreads;

__global__ void ConvertKernel(const __grid_constant__ Table table) {
  const Table::Row row = table.Find(blockIdx.x);
  const uint64_t begin = (blockIdx.x - row.first_unit) * kBlockItems;
  ConvertItems(row.problem, {begin + threadIdx.x, min(begin + kBlockItems, row.problem.spec.count)},
               kThreads);
}

}  // namespace

template <>
cudaError_t Launcher<ConvertSpec>::Load(const Capacity& /*gpu*/) {
  return LoadKernel(ConvertKernel);
}

template <>
size_t Launcher<ConvertSpec>::ScratchBytes(Batch<ConvertSpec> batch) {
  return Table::ScratchBytes(batch);
}

template <>
cudaError_t Launcher<ConvertSpec>::Launch(Batch<ConvertSpec> batch, Workspace workspace) {
  Table table;
  PRIMD_RETURN_IF_CUDA_ERROR(table.Build(
      batch, workspace, [](const ConvertSpec& spec) { return CeilDiv(spec.count, kBlockItems); }));
  if (table.units() == 0) return cudaSuccess;
  ConvertKernel<<<table.units(), kThreads, 0, workspace.stream>>>(table);
  return cudaGetLastError();
}

}  // namespace primd::kernels::gpu
