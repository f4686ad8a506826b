#include <algorithm>
#include <cmath>
#include <span>
#include <utility>
#include <vector>

#include "base/status_macros.h"
#include "kernels/even_bins.h"
#include "server/plan/error.h"
#include "server/plan/operations.h"

namespace primd::plan {
namespace {

using kernels::HistogramSpec;

absl::Status CheckBins(const HistogramArguments& arguments, const Limits& limits) {
  if (arguments.bins == 0 || arguments.bins > limits.max_bins) {
    return Error(arguments.bins == 0 ? Reason::kInvalidValue : Reason::kLimitExceeded,
                 "bins.count is ", arguments.bins, "; it must be between 1 and ", limits.max_bins);
  }
  if (!arguments.range) return absl::OkStatus();
  const auto [lo, hi] = *arguments.range;
  if (std::isfinite(lo) && std::isfinite(hi) && lo <= hi) return absl::OkStatus();
  return Error(Reason::kInvalidEdges, "bins.range is [", Exactly(lo), ", ", Exactly(hi),
               "]; both ends must be finite, and lo may not exceed hi");
}

// Real is the type in which NumPy would compute the edges.
template <typename Edge, typename Real>
absl::StatusOr<std::vector<Edge>> EvenEdges(Real lo, Real hi, uint64_t bins) {
  if (lo == hi) {
    lo -= Real{0.5};
    hi += Real{0.5};
  }
  std::vector<Edge> edges(bins + 1);
  if (kernels::FillEvenEdges(lo, hi, std::span(edges))) return edges;
  return Error(Reason::kInvalidEdges, "bins.count is ", bins, " over [", Exactly(lo), ", ",
               Exactly(hi), "]; the edges must be finite and distinct in ",
               NameOf(kernels::TypeOf<Edge>()));
}

template <typename Sample, typename Edge = kernels::EdgeOf<Sample>>
absl::StatusOr<std::vector<Edge>> EdgesFor(const HistogramArguments& arguments) {
  const std::span samples = arguments.samples.elements<Sample>();
  if (arguments.range || samples.empty()) {
    const auto [lo, hi] = arguments.range.value_or(BinRange{0, 1});
    return EvenEdges<Edge>(lo, hi, arguments.bins);
  }
  Sample lo = samples.front();
  Sample hi = lo;
  for (const Sample& sample : samples) {
    if (!std::isfinite(sample)) {
      return Error(Reason::kInvalidEdges, arguments.samples.field, "[", &sample - samples.data(),
                   "] is ", Exactly(static_cast<double>(sample)),
                   "; without bins.range every sample must be finite");
    }
    lo = std::min(lo, sample);
    hi = std::max(hi, sample);
  }
  return EvenEdges<Edge>(static_cast<Edge>(lo), static_cast<Edge>(hi), arguments.bins);
}

template <typename Sample>
absl::StatusOr<Step> MakeStep(const HistogramArguments& arguments) {
  const Operand& samples = arguments.samples;
  PRIMD_ASSIGN_OR_RETURN(auto edges, EdgesFor<Sample>(arguments));
  Step step{HistogramSpec{.count = samples.count(),
                          .bins = static_cast<uint32_t>(arguments.bins),
                          .sample_type = samples.type,
                          .guess = kernels::CalibrateGuess(edges, samples.type)},
            {}};
  step.inputs[HistogramSpec::kSamples] = samples.bytes;
  step.inputs[HistogramSpec::kEdges] = HostBytes(std::move(edges));
  return step;
}

}  // namespace

absl::StatusOr<Plan> MakePlan(const HistogramArguments& arguments, const Limits& limits) {
  PRIMD_RETURN_IF_ERROR(CheckBins(arguments, limits));
  const Operand& samples = arguments.samples;
  const ElementType edge_type = kernels::EdgeTypeOf(samples.type);

  Sizer sizer(samples.form);
  sizer.AddOperand(samples);
  sizer.AddHostBytes((arguments.bins + 1) * SizeOf(edge_type));
  sizer.AddResult(ElementType::kI64, arguments.bins + kernels::kFlowCount);
  if (arguments.return_edges) sizer.AddResult(edge_type, arguments.bins + 1);
  PRIMD_RETURN_IF_ERROR(sizer.CheckReply(limits));

  PRIMD_ASSIGN_OR_RETURN(Step step, Visit(samples.type, [&]<typename Sample>(Sample) {
                           return MakeStep<Sample>(arguments);
                         }));
  return sizer.Finish(std::move(step), ElementType::kI64, {arguments.bins}, limits);
}

}  // namespace primd::plan
