#include "server/plan/scan.h"

#include <algorithm>
#include <utility>

#include "server/errors/error.h"
#include "server/plan/context.h"

namespace primd::plan {

using errors::Error;
using errors::Reason;
using kernels::ScanCarry;
using kernels::ScanSpec;

Scan::Scan(Arguments arguments)
    : arguments_(std::move(arguments)), output_("output", arguments_.output_to) {
  Uses(arguments_.input);
  Makes(output_);
}

ElementType Scan::ResultType() const {
  if (arguments_.result_type) return *arguments_.result_type;
  if (output_.goes<Into>() != nullptr) return output_.value->type;
  const ElementType input = arguments_.input->type;
  if (arguments_.op != kernels::ScanOp::kSum || !IsInteger(input)) return input;
  return IsUnsigned(input) ? ElementType::kU64 : ElementType::kI64;
}

absl::Status Scan::Check(const Limits& /*limits*/) {
  const Value& input = *arguments_.input.value;
  spec_ = {input.count(), input.type, ResultType(), arguments_.op, arguments_.exclusive};
  for (const ElementType type : {spec_.input_type, spec_.output_type}) {
    if (IsBuiltIn(type)) continue;
    return Error(Reason::kInvalidType, "the scan has the type ", NameOf(type),
                 "; its input and its result must be integers, f32 or f64");
  }
  const std::optional carry =
      arguments_.carry.empty() ? ScanCarry(spec_) : ScanCarry::Decode(spec_, arguments_.carry);
  if (!carry) {
    return Error(Reason::kInvalidValue,
                 "carry must come from a scan with the same op and the result type ",
                 NameOf(spec_.output_type));
  }
  carry_ = *carry;
  const Value& output = *output_.value;
  if (output.Overlaps(input) && output.region.data != input.region.data) {
    return Error(Reason::kOverlap,
                 "output_to overlaps input; it must be the same elements, or others");
  }
  return output_.Describe(spec_.output_type,
                          input.shape ? std::optional(Shape{spec_.count}) : std::nullopt);
}

Procedure Scan::Run(Context& context) {
  PRIMD_CO_RETURN_IF_ERROR(context.Allocate(output_));
  const Value& input = *arguments_.input.value;
  const Value& output = *output_.value;
  const uint64_t piece = context.ItemsPerPiece({&input, &output});
  for (uint64_t at = 0; at < spec_.count; at += piece) {
    if (at != 0) {
      co_await context.Sync();
      carry_.Add(total_);
    }
    ScanSpec spec = spec_;
    spec.count = std::min(piece, spec_.count - at);
    spec.carry = carry_.bits();
    spec.totals = arguments_.return_carry || at + spec.count < spec_.count;
    const Step step{
        spec,
        {input.Items(at, spec.count), output.Items(at, spec.count), Region::OfObject(total_)}};
    co_await context.Emit(step);
  }
  co_return co_await context.Deliver(output_);
}

std::string Scan::Carry() const {
  if (!arguments_.return_carry) return "";
  ScanCarry carry = carry_;
  if (spec_.count != 0) carry.Add(total_);
  return carry.Encode();
}

}  // namespace primd::plan
