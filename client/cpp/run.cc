#include "primd/run.h"

#include <utility>

namespace primd {

StepResult Run::OfLastStep(const char* field) const {
  return {static_cast<uint32_t>(steps_.size() - 1), field};
}

ScanStep Run::Scan(Operand input, ScanOptions options) {
  steps_.emplace_back(ScanArguments{std::move(input), std::move(options)});
  return {OfLastStep("output")};
}

HistogramStep Run::Histogram(Operand samples, Bins bins, HistogramOptions options) {
  steps_.emplace_back(HistogramArguments{std::move(samples), std::move(bins), std::move(options)});
  return {OfLastStep("counts"), OfLastStep("flow"), OfLastStep("edges")};
}

MemcpyStep Run::Memcpy(Operand source, ByteRanges ranges, MemcpyOptions options) {
  steps_.emplace_back(MemcpyArguments{std::move(source), std::move(ranges), std::move(options)});
  return {OfLastStep("output")};
}

void Run::Fill(Array accumulator, Operand samples) {
  steps_.emplace_back(FillArguments{std::move(accumulator), std::move(samples)});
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

}  // namespace primd
