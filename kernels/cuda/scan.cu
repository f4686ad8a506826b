// Launches the scan of block_scan.cuh.

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "kernels/cuda/batch_table.cuh"
#include "kernels/cuda/block_scan.cuh"
#include "kernels/cuda/launch.h"
#include "kernels/scan_operators.h"

namespace primd::kernels::gpu {
namespace {

using Table = BatchTable<ScanSpec>;

constexpr uint64_t TileItems(const ScanSpec& spec) {
  return ScanTuning::kTileOutputBytes / SizeOf(spec.output_type);
}

uint64_t Tiles(const ScanSpec& spec) { return CeilDiv(spec.count, TileItems(spec)); }

// A block for each tile.
__global__ void ConvertKernel(const __grid_constant__ Table table) {
  const Table::Row row = table.Find(blockIdx.x);
  const uint64_t tile_items = TileItems(row.problem.spec);
  const uint64_t begin = (blockIdx.x - row.first_unit) * tile_items;
  ConvertItems(row.problem, begin + threadIdx.x, min(begin + tile_items, row.problem.spec.count),
               blockDim.x);
}

template <typename Scan>
__global__ void __launch_bounds__(ScanTuning::kThreads, ScanTuning::kBlocksPerMultiprocessor)
    ScanKernel(const __grid_constant__ Table table, uint32_t* tickets,
               typename Scan::Total* totals) {
  extern __shared__ __align__(128) std::byte shared[];
  Scan(*reinterpret_cast<Scan::Shared*>(shared), table, tickets, totals).Run();
}

template <typename Scan>
cudaError_t LaunchScan(const Table& table, Workspace workspace) {
  std::byte* const state = workspace.scratch.data();
  auto* tickets = TakeScratch<uint32_t>(workspace, 1);
  auto* totals = TakeScratch<typename Scan::Total>(workspace, table.units());
  PRIMD_RETURN_IF_CUDA_ERROR(
      cudaMemsetAsync(state, 0, workspace.scratch.data() - state, workspace.stream));

  const int resident = workspace.gpu.multiprocessors * ScanTuning::kBlocksPerMultiprocessor;
  const auto blocks = static_cast<unsigned>(std::min<uint64_t>(table.units(), resident));
  ScanKernel<Scan>
      <<<blocks, ScanTuning::kThreads, sizeof(typename Scan::Shared), workspace.stream>>>(
          table, tickets, totals);
  return cudaGetLastError();
}

}  // namespace

template <>
cudaError_t Launcher<ScanSpec>::Load(const Capacity& /*gpu*/) {
  for (const ScanOp op : {ScanOp::kSum, ScanOp::kMin, ScanOp::kMax}) {
    for (const ElementType input : kElementTypes) {
      if (!IsBuiltIn(input)) continue;
      for (const ElementType output : {input, ElementType::kU64}) {
        const auto load = []<typename In, typename Out, typename Op>(In, Out, Op) {
          using Scan = BlockScan<In, Out, Op>;
          return LoadKernel(ScanKernel<Scan>, sizeof(typename Scan::Shared));
        };
        PRIMD_RETURN_IF_CUDA_ERROR(VisitScanKernel({0, input, output, op}, load));
      }
    }
  }
  return LoadKernel(ConvertKernel);
}

template <>
size_t Launcher<ScanSpec>::ScratchBytes(Batch<ScanSpec> batch) {
  uint64_t tiles = 0;
  for (const Problem<ScanSpec>& problem : batch) tiles += Tiles(problem.spec);
  return Table::ScratchBytes(batch) + ScratchFor<uint32_t>(1) +
         ScratchFor<PublishedTotal<uint64_t>>(tiles);
}

template <>
cudaError_t Launcher<ScanSpec>::Launch(Batch<ScanSpec> batch, Workspace workspace) {
  Table table;
  PRIMD_RETURN_IF_CUDA_ERROR(table.Build(batch, workspace, Tiles));
  if (table.units() == 0) return cudaSuccess;

  const ScanSpec& spec = batch.front().spec;
  if (ConvertsFirst(spec)) {
    ConvertKernel<<<table.units(), ScanTuning::kThreads, 0, workspace.stream>>>(table);
  }
  return VisitScanKernel(spec, [&]<typename In, typename Out, typename Op>(In, Out, Op) {
    return LaunchScan<BlockScan<In, Out, Op>>(table, workspace);
  });
}

}  // namespace primd::kernels::gpu
