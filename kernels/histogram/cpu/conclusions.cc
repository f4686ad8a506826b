// The launches that follow a count, each of which treats its items one by one.

#include <cstdint>
#include <limits>

#include "kernels/core/cpu/parallel.h"
#include "kernels/core/cpu/run.h"
#include "kernels/histogram/quantiles.h"
#include "kernels/histogram/statistics.h"
#include "kernels/histogram/tuning.h"

namespace primd::kernels::cpu {
namespace {

template <typename Work, typename Spec>
void ForEachItemOf(const Problem<Spec>& problem) {
  ForEachPiece(problem.spec.count, CpuHistogramTuning::kConclusionPieceItems,
               CpuHistogramTuning::kConclusionItemWork,
               [&](uint64_t, uint64_t begin, uint64_t end) {
                 for (uint64_t item = begin; item < end; ++item) Work{}(problem, item);
               });
}

}  // namespace

template <>
void Run(const Problem<StatisticSpec>& problem) {
  ForEachItemOf<WriteStatistic>(problem);
}

template <>
void Run(const Problem<NarrowSpec>& problem) {
  ForEachItemOf<NarrowTarget>(problem);
}

template <>
void Run(const Problem<InterpolateSpec>& problem) {
  ForEachItemOf<WriteQuantile>(problem);
}

}  // namespace primd::kernels::cpu
