// The Exchange's Runs.

#include <utility>
#include <variant>

#include "client/cpp/requests/exchange.h"
#include "client/cpp/types/access.h"

namespace primd::internal {
namespace {

// Room for all that a step holds besides its elements, such as handles.
constexpr uint64_t kStepBytes = 1 << 10;

template <typename... Cases>
struct Overloaded : Cases... {  // NOLINT(misc-multiple-inheritance)
  using Cases::operator()...;
};
template <typename... Cases>
Overloaded(Cases...) -> Overloaded<Cases...>;

}  // namespace

void Exchange::Set(const Run& run, v1::RunRequest& request) {
  in_run_ = true;
  step_bytes_ = kStepBytes * Access::StepsOf(run).size();
  for (const auto& arguments : Access::StepsOf(run)) {
    v1::Step& step = *request.add_steps();
    std::visit(Overloaded{[&](const Access::ScanArguments& scan) {
                            Set(scan.input, scan.options, *step.mutable_scan());
                          },
                          [&](const Access::HistogramArguments& histogram) {
                            Set(histogram.samples, histogram.axes, histogram.options,
                                *step.mutable_histogram());
                          },
                          [&](const Access::MemcpyArguments& copy) {
                            Set(copy.source, copy.selection, copy.options, *step.mutable_memcpy());
                          },
                          [&](const Access::SelectArguments& select) {
                            Set(select.source, select.options, *step.mutable_select());
                          },
                          [&](const Access::QuantileArguments& quantile) {
                            Set(quantile.samples, quantile.options, *step.mutable_quantile());
                          },
                          [&](const Access::FillArguments& fill) {
                            Set(fill.accumulator, fill.samples, fill.options,
                                *step.mutable_histogram());
                          }},
               arguments);
  }
}

absl::StatusOr<RunResult> Exchange::Take(v1::RunResponse& response, const Run& run) {
  const auto& steps = Access::StepsOf(run);
  if (std::cmp_not_equal(response.steps_size(), steps.size())) {
    return absl::InternalError("the server answered another number of steps");
  }
  RunResult result{{}, ToExecution(response.execution())};
  for (int i = 0; i < response.steps_size(); ++i) {
    v1::StepResponse& step = *response.mutable_steps(i);
    auto& taken = result.steps.emplace_back();
    if (const auto* scan = std::get_if<Access::ScanArguments>(&steps[i])) {
      PRIMD_ASSIGN_OR_RETURN(taken, Take(*step.mutable_scan(), scan->options));
    } else if (const auto* histogram = std::get_if<Access::HistogramArguments>(&steps[i])) {
      PRIMD_ASSIGN_OR_RETURN(taken, Take(*step.mutable_histogram(), histogram->options));
    } else if (const auto* copy = std::get_if<Access::MemcpyArguments>(&steps[i])) {
      PRIMD_ASSIGN_OR_RETURN(taken, Take(*step.mutable_memcpy(), copy->options));
    } else if (const auto* select = std::get_if<Access::SelectArguments>(&steps[i])) {
      PRIMD_ASSIGN_OR_RETURN(taken, Take(*step.mutable_select(), select->options));
    } else if (const auto* quantile = std::get_if<Access::QuantileArguments>(&steps[i])) {
      PRIMD_ASSIGN_OR_RETURN(taken, Take(*step.mutable_quantile(), quantile->options));
    } else {
      PRIMD_ASSIGN_OR_RETURN(taken, Take(step.histogram(), FillOptions()));
    }
  }
  return result;
}

}  // namespace primd::internal
