// Launches the scan of block_scan.cuh, after whatever must precede it.

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "base/rounding.h"
#include "kernels/core/cuda/launch.h"
#include "kernels/scan/cuda/block_scan.cuh"
#include "kernels/scan/cuda/heads.cuh"
#include "kernels/scan/math.h"

namespace primd::kernels::gpu {
namespace {

uint32_t LeadOf(const Problem<ScanSpec>& problem) {
  const ScanSpec& spec = problem.spec;
  const ElementType type = spec.rule.output_type;
  if (IsFloat(type) || SizeOf(type) > 2 || spec.Segmented() || spec.count == 0) return 0;
  return reinterpret_cast<uintptr_t>(problem.buffers[ScanSpec::kOutput]) % kVectorBytes /
         SizeOf(type);
}

uint32_t TotalWords(const ScanSpec& spec) {
  return VisitMath(spec.rule, []<typename Math>(const Math&) {
    return uint32_t{sizeof(PublishedTotal<typename Math::Value>) / sizeof(uint64_t)};
  });
}

ScanCut Cut(const Problem<ScanSpec>& problem) {
  const ScanSpec& spec = problem.spec;
  const uint32_t lead = LeadOf(problem);
  return VisitMath(spec.rule, [&]<typename Math>(const Math& math) {
    const auto seed = SeedOf(math, spec.rule);
    return ScanCut{{CeilDiv(lead + spec.count, TileItems(spec))},
                   Pack<AnyCarry>(seed),
                   spec.carry.value_or(Pack<AnyCarry>(static_cast<Math::Carry>(seed))),
                   ConvertsFirst(spec.rule) ? ScanSpec::kOutput : ScanSpec::kInput,
                   lead};
  });
}

uint32_t HeadWords(const ScanSpec& spec) { return spec.Segmented() ? TileItems(spec) / 32 : 0; }

}  // namespace

template <>
cudaError_t Launcher<ScanSpec>::Load(const Capacity& gpu) {
  PRIMD_RETURN_IF_CUDA_ERROR(Launcher<ConvertSpec>::Load(gpu));
  PRIMD_RETURN_IF_CUDA_ERROR(LoadHeadsKernel());
  PRIMD_RETURN_IF_CUDA_ERROR(ScanKernels<true>::Load(gpu));
  return ScanKernels<false>::Load(gpu);
}

template <>
size_t Launcher<ScanSpec>::ScratchBytes(Batch<ScanSpec> batch) {
  uint64_t tiles = 0;
  for (const Problem<ScanSpec>& problem : batch)
    tiles += problem.spec.count / TileItems(problem.spec) + 2;
  const ScanSpec& spec = batch.front().spec;
  return std::max(Launcher<ConvertSpec>::ScratchBytes(ConversionsOf(batch)),
                  ScanTable::ScratchBytes(batch) + ScratchFor<uint32_t>(1) +
                      ScratchFor<uint64_t>(tiles * TotalWords(spec)) +
                      ScratchFor<uint32_t>(tiles * HeadWords(spec)));
}

template <>
cudaError_t Launcher<ScanSpec>::Launch(Batch<ScanSpec> batch, Workspace workspace) {
  PRIMD_RETURN_IF_CUDA_ERROR(Launcher<ConvertSpec>::Launch(ConversionsOf(batch), workspace));
  ScanTable table;
  PRIMD_RETURN_IF_CUDA_ERROR(table.Build(batch, workspace, Cut));
  if (table.units() == 0) return cudaSuccess;

  const ScanSpec& spec = batch.front().spec;
  std::byte* const zeros = workspace.scratch.data();
  const ScanState state{
      .tickets = TakeScratch<uint32_t>(workspace, 1),
      .totals = TakeScratch<uint64_t>(workspace, table.units() * TotalWords(spec)),
      .total_words = TotalWords(spec),
      .heads = TakeScratch<uint32_t>(workspace, table.units() * HeadWords(spec))};
  if (spec.Segmented()) {
    const bool checks =
        std::ranges::any_of(batch, [](const auto& problem) { return problem.spec.checks_offsets; });
    PRIMD_RETURN_IF_CUDA_ERROR(LaunchHeadsKernel(table, state, TileItems(spec), checks, workspace));
    return ScanKernels<true>::Launch(spec.rule, table, state, workspace);
  }
  PRIMD_RETURN_IF_CUDA_ERROR(
      cudaMemsetAsync(zeros, 0, workspace.scratch.data() - zeros, workspace.stream));
  return ScanKernels<false>::Launch(spec.rule, table, state, workspace);
}

}  // namespace primd::kernels::gpu
