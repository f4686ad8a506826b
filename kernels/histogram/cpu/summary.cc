// Each core takes some of the shares.

#include "kernels/histogram/summary.h"

#include <cstdint>

#include "kernels/core/cpu/parallel.h"
#include "kernels/core/cpu/run.h"
#include "kernels/filter/cpu/tile.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/histogram/cpu/summary.cc"
#include "kernels/core/cpu/vectors.h"

HWY_BEFORE_NAMESPACE();
namespace primd::kernels::cpu::HWY_NAMESPACE {
namespace {

// Each tile has sums of its own, which loses far less to rounding than long ones would.
HWY_FLATTEN Summary SummaryOf(const Problem<SummarySpec>& problem, Interval items) {
  Summary all{};
  ForEachTile<WideTile>(problem.spec.selection.raster, items, [&](const WideTile& tile) {
    Summarizer<WideTile, SummaryTuning::kCpuLanes> summarizer;
    summarizer.Add(problem, tile);
    all.Merge(summarizer.Of(problem.spec.keeps), problem.spec.keeps);
  });
  return all;
}

}  // namespace
}  // namespace primd::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace primd::kernels::cpu {
namespace {

HWY_EXPORT(SummaryOf);

}  // namespace

template <>
void Run(const Problem<SummarySpec>& problem) {
  const SummarySpec& spec = problem.spec;
  ForEachPiece(spec.Items(), spec.ShareItems(), sizeof(double),
               [&](uint64_t share, uint64_t begin, uint64_t end) {
                 problem.Get<Summary>(SummarySpec::kSummaries)[share] =
                     HWY_DYNAMIC_DISPATCH(SummaryOf)(problem, {begin, end});
               });
}

}  // namespace primd::kernels::cpu
#endif
