#include "kernels/histogram/edges.h"

#include <cstdint>

#include "kernels/core/cpu/parallel.h"
#include "kernels/core/cpu/run.h"
#include "kernels/histogram/tuning.h"

namespace primd::kernels::cpu {

template <>
void Run(const Problem<EdgesSpec>& problem) {
  ForEachPiece(
      problem.spec.count, CpuHistogramTuning::kPieceItems, problem.spec.EntryBytes(),
      [&](uint64_t, uint64_t begin, uint64_t end) { WriteEntries(problem, {begin, end}); });
}

}  // namespace primd::kernels::cpu
