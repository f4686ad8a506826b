#include "primd/run.h"

#include <string>
#include <utility>

namespace primd {

StepResult HistogramStep::MoreEdges(size_t index) const {
  return {counts.index, "more_axes[" + std::to_string(index) + "].edges"};
}

StepResult Run::OfLastStep(const char* field) const {
  return {static_cast<uint32_t>(steps_.size() - 1), field};
}

ScanStep Run::Scan(Operand input, ScanOptions options) {
  steps_.emplace_back(ScanArguments{std::move(input), std::move(options)});
  return {OfLastStep("output"), OfLastStep("total")};
}

HistogramStep Run::Histogram(Operand samples, Bins bins, HistogramOptions options) {
  return Histogram(Samples{std::move(samples)}, Axes{std::move(bins)}, std::move(options));
}

HistogramStep Run::Histogram(Samples samples, Axes axes, HistogramOptions options) {
  steps_.emplace_back(HistogramArguments{std::move(samples), std::move(axes), std::move(options)});
  return {OfLastStep("counts"),   OfLastStep("flow"),    OfLastStep("edges"),
          OfLastStep("y_edges"),  OfLastStep("squares"), OfLastStep("flow_squares"),
          OfLastStep("statistic")};
}

MemcpyStep Run::Memcpy(Operand source, CopySelection selection, MemcpyOptions options) {
  steps_.emplace_back(MemcpyArguments{std::move(source), std::move(selection), std::move(options)});
  return {OfLastStep("output"), OfLastStep("offsets")};
}

SelectStep Run::Select(SelectSource source, SelectOptions options) {
  steps_.emplace_back(SelectArguments{std::move(source), std::move(options)});
  return {OfLastStep("output")};
}

QuantileStep Run::Quantile(Operand samples, QuantileOptions options) {
  steps_.emplace_back(QuantileArguments{std::move(samples), std::move(options)});
  return {OfLastStep("output")};
}

FillStep Run::Fill(Array accumulator, Operand samples) {
  return Fill(std::move(accumulator), Samples{std::move(samples)});
}

FillStep Run::Fill(Array accumulator, Samples samples, FillOptions options) {
  steps_.emplace_back(
      FillArguments{std::move(accumulator), std::move(samples), std::move(options)});
  return {OfLastStep("").index};
}

const FillResult& RunResult::operator[](const FillStep& step) const {
  return std::get<FillResult>(steps.at(step.index));
}

const ScanResult& RunResult::operator[](const ScanStep& step) const {
  return std::get<ScanResult>(steps.at(step.output.index));
}

const HistogramResult& RunResult::operator[](const HistogramStep& step) const {
  return std::get<HistogramResult>(steps.at(step.counts.index));
}

const MemcpyResult& RunResult::operator[](const MemcpyStep& step) const {
  return std::get<MemcpyResult>(steps.at(step.output.index));
}

const SelectResult& RunResult::operator[](const SelectStep& step) const {
  return std::get<SelectResult>(steps.at(step.output.index));
}

const QuantileResult& RunResult::operator[](const QuantileStep& step) const {
  return std::get<QuantileResult>(steps.at(step.output.index));
}

}  // namespace primd
