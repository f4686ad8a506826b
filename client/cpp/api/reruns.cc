#include "client/cpp/api/reruns.h"

#include <algorithm>
#include <variant>

#include "client/cpp/types/operands.h"

namespace primd::internal {
namespace {

bool IsFresh(const Placement& placement) {
  return std::holds_alternative<std::monostate>(placement) ||
         std::holds_alternative<ToHost>(placement) || std::holds_alternative<NewArray>(placement) ||
         std::holds_alternative<HostBuffer>(placement);
}

struct StepMayRerun {
  bool operator()(const Access::ScanArguments& step) const {
    return MayRerun(step.input, step.options);
  }
  bool operator()(const Access::HistogramArguments& step) const {
    return MayRerun(step.samples.x, step.options);
  }
  bool operator()(const Access::MemcpyArguments& step) const {
    return MayRerun(step.source, step.options);
  }
  bool operator()(const Access::SelectArguments& step) const {
    return MayRerun(step.source, step.options);
  }
  bool operator()(const Access::QuantileArguments& step) const {
    return MayRerun(step.samples, step.options);
  }
  bool operator()(const Access::FillArguments& /*step*/) const { return false; }
};

}  // namespace

bool MayRerun(const Operand& input, const ScanOptions& options) {
  return !IsOnServer(input) && IsFresh(options.output_to) && IsFresh(options.total_to);
}

bool MayRerun(const Operand& samples, const HistogramOptions& options) {
  bool may = !IsOnServer(samples);
  ForEachPlacement(options, [&](const Placement& placement) { may &= IsFresh(placement); });
  return may;
}

bool MayRerun(const SelectSource& source, const SelectOptions& options) {
  const auto* input = std::get_if<Operand>(&source);
  bool may = (input == nullptr || !IsOnServer(*input)) && IsFresh(options.output_to);
  ForEachColumn(options, [&](const Operand& column) { may &= !IsOnServer(column); });
  return may;
}

bool MayRerun(const Operand& samples, const QuantileOptions& options) {
  return !IsOnServer(samples) && IsFresh(options.output_to);
}

bool MayRerun(const Operand& source, const MemcpyOptions& options) {
  return !IsOnServer(source) && !(options.destination && IsOnServer(*options.destination)) &&
         IsFresh(options.output_to) && IsFresh(options.offsets_to);
}

bool MayRerun(const Run& run) {
  return std::ranges::all_of(Access::StepsOf(run),
                             [](const auto& step) { return std::visit(StepMayRerun(), step); });
}

}  // namespace primd::internal
