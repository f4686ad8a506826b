// Histograms of a batch.
//
// Method. A block counts its share of the samples in shared memory, and adds its counters to the
// result at the end, so no scratch memory grows with the bins. Each kernel joins three pieces:
//
//   where samples come from    vectors of plain columns, or tiles of any         samples.cuh
//   how they find their slots  a guess, or a guided search                       bin_finder.h
//   what is added, and where   words, packed counters or limbs            the tallies
//
// Counts are exact because BinFinder is, and because no counter overflows unnoticed.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "kernels/core/cuda/launch.h"
#include "kernels/histogram/cuda/kernels.cuh"

namespace primd::kernels::gpu {
namespace {

HistogramKernelPointer KernelFor(uint32_t kernel) {
  if (kernel < HistogramSpec::kAnyCounts) return OneColumnKernel(kernel);
  if (kernel >= HistogramSpec::kPlainCounts) return PlainColumnsKernel(kernel);
  if (kernel >= HistogramSpec::kMixedCounts) return MixedColumnsKernel(kernel);
  return kernel < HistogramSpec::kFloatWeights ? CountsKernel(kernel) : WeightsKernel(kernel);
}

uint64_t SumsBytes(Batch<HistogramSpec> batch) {
  uint64_t bytes = 0;
  for (const Problem<HistogramSpec>& problem : batch) bytes += ExactSums::Bytes(problem.spec);
  return bytes;
}

}  // namespace

template <>
cudaError_t Launcher<HistogramSpec>::Load(const Capacity& gpu) {
  for (uint32_t kernel = 0; kernel < HistogramSpec::kKernelCount; ++kernel) {
    PRIMD_RETURN_IF_CUDA_ERROR(LoadKernel(KernelFor(kernel), gpu.shared_bytes));
  }
  return ExactSums::Load();
}

template <>
size_t Launcher<HistogramSpec>::ScratchBytes(Batch<HistogramSpec> batch) {
  return HistogramTable::ScratchBytes(batch) + ScratchFor<std::byte>(SumsBytes(batch)) +
         ExactSums::RoundingBytes(batch);
}

template <>
cudaError_t Launcher<HistogramSpec>::Launch(Batch<HistogramSpec> batch, Workspace workspace) {
  const bool weighted = batch.front().spec.grid.AddsFloats();
  const uint64_t sums_bytes = SumsBytes(batch);
  auto* memory = TakeScratch<std::byte>(workspace, sums_bytes);
  if (weighted)
    PRIMD_RETURN_IF_CUDA_ERROR(cudaMemsetAsync(memory, 0, sums_bytes, workspace.stream));
  std::vector<ExactSums> sums;
  uint32_t shared_bytes = 0;
  HistogramTable table;
  PRIMD_RETURN_IF_CUDA_ERROR(table.Build(batch, workspace, [&](const HistogramSpec& spec) {
    HistogramCut cut = CutHistogram(spec, workspace.gpu);
    if (weighted) cut.sums = sums.emplace_back(ExactSums::Take(spec, memory));
    shared_bytes = std::max(shared_bytes, cut.shared_bytes);
    return cut;
  }));
  if (table.units() == 0) return cudaSuccess;

  const auto kernel = KernelFor(batch.front().spec.Kernel());
  kernel<<<table.units(), SampleTuning::kThreads, shared_bytes, workspace.stream>>>(table);
  PRIMD_RETURN_IF_CUDA_ERROR(cudaGetLastError());
  return weighted ? ExactSums::AddToResults(batch, sums, workspace) : cudaSuccess;
}

}  // namespace primd::kernels::gpu
