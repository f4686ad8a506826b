#include <utility>

#include "server/plan/operations.h"

namespace primd::plan {
namespace {

using kernels::ScanSpec;

ElementType DefaultResultType(ElementType input, kernels::ScanOp op) {
  if (op != kernels::ScanOp::kSum || !IsInteger(input)) return input;
  return IsUnsigned(input) ? ElementType::kU64 : ElementType::kI64;
}

}  // namespace

absl::StatusOr<Plan> MakePlan(const ScanArguments& arguments, const Limits& limits) {
  const Operand& input = arguments.input;
  const ScanSpec spec{
      .count = input.count(),
      .input_type = input.type,
      .output_type = arguments.result_type.value_or(DefaultResultType(input.type, arguments.op)),
      .op = arguments.op,
      .exclusive = arguments.exclusive};
  Step step{spec, {}};
  step.inputs[ScanSpec::kInput] = input.bytes;

  Sizer sizer(input.form);
  sizer.AddOperand(input);
  sizer.AddResult(spec.output_type, spec.count);
  return sizer.Finish(std::move(step), spec.output_type, {spec.count}, limits);
}

}  // namespace primd::plan
