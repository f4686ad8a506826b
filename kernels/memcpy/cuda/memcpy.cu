// A memcpy is two launches. The first checks the ranges and adds them up. The second copies, and
// skips a problem that failed the check. Single items need only the second, which checks each as it
// goes. Where they may collide, the launches of winners.cu come first.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "kernels/core/cuda/launch.h"
#include "kernels/memcpy/cuda/copy_kernels.h"
#include "kernels/memcpy/cuda/range_sums.cuh"
#include "kernels/memcpy/cuda/winners.h"

namespace primd::kernels::gpu {
namespace {

uint64_t SumsWords(Batch<MemcpySpec> batch) {
  uint64_t words = 0;
  for (const Problem<MemcpySpec>& problem : batch) words += RangeSums::MostWords(problem.spec);
  return words;
}

}  // namespace

template <>
cudaError_t Launcher<MemcpySpec>::Load(const Capacity& gpu) {
  PRIMD_RETURN_IF_CUDA_ERROR(Lookup::Load(gpu));
  PRIMD_RETURN_IF_CUDA_ERROR(LoadSumsKernel());
  PRIMD_RETURN_IF_CUDA_ERROR(Winners::Load());
  PRIMD_RETURN_IF_CUDA_ERROR(WordCopy::Load());
  return RangeCopy::Load();
}

template <>
size_t Launcher<MemcpySpec>::ScratchBytes(Batch<MemcpySpec> batch) {
  return Winners::ScratchBytes(batch) + ScratchFor<uint64_t>(SumsWords(batch)) +
         SumsTableBytes(batch) +
         std::max(RangeCopy::TableBytes(batch), WordCopy::TableBytes(batch));
}

template <>
cudaError_t Launcher<MemcpySpec>::Launch(Batch<MemcpySpec> batch, Workspace workspace) {
  std::vector<Problem<MemcpySpec>> agreed;
  if (std::ranges::any_of(batch, [](const auto& problem) { return problem.spec.may_collide; })) {
    agreed.assign(batch.begin(), batch.end());
    PRIMD_RETURN_IF_CUDA_ERROR(Winners::Choose(agreed, workspace));
    batch = agreed;
  }
  if (std::ranges::all_of(batch, Lookup::Serves)) return Lookup::Launch(batch, workspace);
  if (std::ranges::all_of(batch, WordCopy::Serves)) return WordCopy::Launch(batch, workspace);
  auto* sum_words = TakeScratch<uint64_t>(workspace, SumsWords(batch));
  PRIMD_RETURN_IF_CUDA_ERROR(LaunchSumsKernel(batch, sum_words, workspace));
  return RangeCopy::Launch(batch, sum_words, workspace);
}

}  // namespace primd::kernels::gpu
