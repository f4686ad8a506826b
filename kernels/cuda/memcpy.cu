// A memcpy is two launches. The survey has finished before the copy starts, and the copy skips a
// problem that failed it.

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "kernels/cuda/launch.h"
#include "kernels/cuda/memcpy_kernels.h"
#include "kernels/cuda/range_survey.cuh"

namespace primd::kernels::gpu {
namespace {

uint64_t SurveyWords(Batch<MemcpySpec> batch) {
  uint64_t words = 0;
  for (const Problem<MemcpySpec>& problem : batch) words += Survey::MostWords(problem.spec);
  return words;
}

}  // namespace

template <>
cudaError_t Launcher<MemcpySpec>::Load(const Capacity& /*gpu*/) {
  PRIMD_RETURN_IF_CUDA_ERROR(LoadSurveyKernel());
  PRIMD_RETURN_IF_CUDA_ERROR(WordCopy::Load());
  return RangeCopy::Load();
}

template <>
size_t Launcher<MemcpySpec>::ScratchBytes(Batch<MemcpySpec> batch) {
  return ScratchFor<uint64_t>(SurveyWords(batch)) + SurveyTableBytes(batch) +
         std::max(RangeCopy::TableBytes(batch), WordCopy::TableBytes(batch));
}

template <>
cudaError_t Launcher<MemcpySpec>::Launch(Batch<MemcpySpec> batch, Workspace workspace) {
  auto* surveys = TakeScratch<uint64_t>(workspace, SurveyWords(batch));
  PRIMD_RETURN_IF_CUDA_ERROR(LaunchSurveyKernel(batch, surveys, workspace));
  return std::ranges::all_of(batch, WordCopy::Serves)
             ? WordCopy::Launch(batch, surveys, workspace)
             : RangeCopy::Launch(batch, surveys, workspace);
}

}  // namespace primd::kernels::gpu
