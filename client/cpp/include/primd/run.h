// Steps that feed each other on the device, in one round trip.
//
//   primd::Run run;
//   const auto starts = run.Scan(sizes, {.exclusive = true});
//   const auto copy = run.Memcpy(text, {starts.output, sizes}, {.output_to = primd::ToHost()});
//   absl::StatusOr<primd::RunResult> result = client.Execute(run);
//   (*result)[copy].output.values<char>();
#pragma once

#include <cstdint>
#include <variant>
#include <vector>

#include "primd/operand.h"
#include "primd/operations.h"

namespace primd {

// Each names its step's results, for later steps to take as operands.
struct ScanStep {
  StepResult output;
  StepResult total;
};
struct HistogramStep {
  StepResult counts;
  StepResult flow;
  StepResult edges;
  StepResult y_edges;
  StepResult squares;
  StepResult flow_squares;
  StepResult statistic;

  // Of the axis that is `more[index]`.
  StepResult MoreEdges(size_t index) const;
};
struct MemcpyStep {
  StepResult output;
  StepResult offsets;  // Of rows.
};
struct SelectStep {
  StepResult output;
};
struct QuantileStep {
  StepResult output;
};
struct FillStep {
  uint32_t index;
};

// Consecutive histograms that have a resident column in common are counted in one pass.
//
// It can be executed any number of times. Only results that are given a placement come back.
class Run {
 public:
  ScanStep Scan(Operand input, ScanOptions options = {});
  HistogramStep Histogram(Operand samples, Bins bins, HistogramOptions options = {});
  HistogramStep Histogram(Samples samples, Axes axes, HistogramOptions options = {});
  MemcpyStep Memcpy(Operand source, CopySelection selection, MemcpyOptions options = {});
  SelectStep Select(SelectSource source, SelectOptions options);
  QuantileStep Quantile(Operand samples, QuantileOptions options);
  // Adds samples to an accumulator.
  FillStep Fill(Array accumulator, Operand samples);
  FillStep Fill(Array accumulator, Samples samples, FillOptions options = {});

 private:
  friend struct internal::Access;
  struct ScanArguments {
    Operand input;
    ScanOptions options;
  };
  struct HistogramArguments {
    Samples samples;
    Axes axes;
    HistogramOptions options;
  };
  struct MemcpyArguments {
    Operand source;
    CopySelection selection;
    MemcpyOptions options;
  };
  struct SelectArguments {
    SelectSource source;
    SelectOptions options;
  };
  struct QuantileArguments {
    Operand samples;
    QuantileOptions options;
  };
  struct FillArguments {
    Array accumulator;
    Samples samples;
    FillOptions options;
  };

  StepResult OfLastStep(const char* field) const;

  std::vector<std::variant<ScanArguments, HistogramArguments, MemcpyArguments, FillArguments,
                           SelectArguments, QuantileArguments>>
      steps_;
};

struct RunResult {
  const ScanResult& operator[](const ScanStep& step) const;
  const HistogramResult& operator[](const HistogramStep& step) const;
  const MemcpyResult& operator[](const MemcpyStep& step) const;
  const SelectResult& operator[](const SelectStep& step) const;
  const QuantileResult& operator[](const QuantileStep& step) const;
  const FillResult& operator[](const FillStep& step) const;

  std::vector<std::variant<FillResult, ScanResult, HistogramResult, MemcpyResult, SelectResult,
                           QuantileResult>>
      steps;
  Execution execution;
};

}  // namespace primd
