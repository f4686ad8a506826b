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
};
struct MemcpyStep {
  StepResult output;
  StepResult offsets;  // Of rows.
};
struct FillStep {
  uint32_t index;
};

// It can be executed any number of times. Only results that are given a placement come back.
class Run {
 public:
  ScanStep Scan(Operand input, ScanOptions options = {});
  HistogramStep Histogram(Operand samples, Bins bins, HistogramOptions options = {});
  HistogramStep Histogram(Samples samples, Axes axes, HistogramOptions options = {});
  MemcpyStep Memcpy(Operand source, CopySelection selection, MemcpyOptions options = {});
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
  struct FillArguments {
    Array accumulator;
    Samples samples;
    FillOptions options;
  };

  StepResult OfLastStep(const char* field) const;

  std::vector<std::variant<ScanArguments, HistogramArguments, MemcpyArguments, FillArguments>>
      steps_;
};

struct RunResult {
  const ScanResult& operator[](const ScanStep& step) const;
  const HistogramResult& operator[](const HistogramStep& step) const;
  const MemcpyResult& operator[](const MemcpyStep& step) const;
  const FillResult& operator[](const FillStep& step) const;

  std::vector<std::variant<FillResult, ScanResult, HistogramResult, MemcpyResult>> steps;
  Execution execution;
};

}  // namespace primd
