// The checks of a scan. pieces.cc runs it.

#include "server/ops/scan/scan.h"

#include <functional>
#include <numeric>
#include <tuple>
#include <utility>

#include "base/result_types.h"
#include "base/status_macros.h"
#include "server/errors/error.h"
#include "server/ops/core/offsets.h"

namespace primd::plan {

using errors::Error;
using errors::Reason;
using kernels::ScanOp;

Scan::Scan(Arguments arguments)
    : given_(arguments.input),
      arguments_(std::move(arguments)),
      output_("output", arguments_.output_to),
      total_("total", arguments_.total_to) {
  Uses(given_);
  if (given_->integer_null_bits())
    arguments_.input.value =
        std::make_shared<Value>(ResultType(), Shape(), Buffer{nullptr, 0, true});
  if (arguments_.offsets) UsesSnapshotOf(*arguments_.offsets);
  if (arguments_.keys) Uses(*arguments_.keys);
  Makes(output_);
  Makes(total_);
}

ElementType Scan::ResultType() const {
  const auto into = output_.goes<Into>() ? std::optional(output_.value->type) : std::nullopt;
  const ElementType input = given_->meaning() == Meaning::kBool ? ElementType::kBool : given_->type;
  return ScanResultType(input, arguments_.op, arguments_.result_type, into);
}

absl::Status Scan::Check(const Limits& /*limits*/) {
  arguments_.input->shape = given_->shape;
  PRIMD_RETURN_IF_ERROR(CheckMeaning());
  PRIMD_RETURN_IF_ERROR(CheckRule());
  PRIMD_RETURN_IF_ERROR(CheckSegments());
  PRIMD_RETURN_IF_ERROR(CheckCarry());
  PRIMD_RETURN_IF_ERROR(DescribeResults());
  return CheckOverlaps();
}

absl::Status Scan::CheckMeaning() {
  const std::optional<Operand>& keys = arguments_.keys;
  if (keys && (*keys)->logical && (*keys)->logical->labels && (*keys)->logical->labels->repeated)
    return Unsuitable(*keys, "there are too many different ones to compare with each other");
  const Meaning meaning = given_->meaning();
  const bool orders = arguments_.op == ScanOp::kMin || arguments_.op == ScanOp::kMax;
  const bool suits = meaning <= Meaning::kBool || (meaning != Meaning::kLabel && orders) ||
                     (meaning == Meaning::kDuration && arguments_.op == ScanOp::kSum);
  if (!suits) return Unsuitable(given_, "those have no such scan");
  if (given_->integer_null_bits() && !arguments_.skip_nan && !IsFloat(ResultType())) {
    return Error(Reason::kInvalidValue, given_.field, " has nulls, which a result of ",
                 NameOf(ResultType()), " cannot carry on; set skip_nan to pass over them");
  }
  if (meaning <= Meaning::kBool || ResultType() != given_->type) return absl::OkStatus();
  const auto logical = std::make_shared<arrays::LogicalType>(given_->logical->format);
  // The extreme of no times is no time.
  if (orders && (given_->null_bits() || arguments_.exclusive)) {
    const uint64_t least = uint64_t{1} << (8 * SizeOf(given_->type) - 1);
    logical->null_bits = arguments_.op == ScanOp::kMax ? least : least - 1;
  }
  PRIMD_RETURN_IF_ERROR(output_.Inherit(given_, logical));
  return total_.Inherit(given_, logical);
}

absl::Status Scan::CheckRule() {
  rule_ = {arguments_.input->type, ResultType(),       arguments_.op,
           arguments_.exclusive,   arguments_.reverse, arguments_.skip_nan};
  if (IsBitwise(rule_.op) && IsFloat(rule_.output_type)) {
    return Error(Reason::kInvalidType, "the result type is ", NameOf(rule_.output_type),
                 "; for and, or and xor it must be an integer type or bool");
  }
  if (arguments_.initial) {
    PRIMD_ASSIGN_OR_RETURN(rule_.initial,
                           ElementFromNumber("initial", *arguments_.initial, rule_.output_type));
  }
  return absl::OkStatus();
}

absl::Status Scan::CheckSegments() {
  const auto& [offsets, keys, axis] =
      std::tie(arguments_.offsets, arguments_.keys, arguments_.axis);
  if (arguments_.include_total && (!arguments_.exclusive || offsets || keys || axis)) {
    return Error(Reason::kInvalidValue,
                 "include_total is set; it needs an exclusive scan without offsets, keys or an "
                 "axis, and others can use total_to");
  }
  const Value& input = *arguments_.input.value;
  slabs_ = {1, input.count(), 1};
  if (offsets)
    return CheckOffsets(*offsets, input.shape ? std::optional(input.count()) : std::nullopt);
  if (keys && OperandsSized() && (*keys)->count() != input.count()) {
    return Error(Reason::kInvalidShape, "keys has ", (*keys)->count(),
                 " elements; it must have as many as input, ", input.count());
  }
  if (!axis || !input.shape) return absl::OkStatus();

  const Shape& shape = *input.shape;
  const int64_t axes = std::ssize(shape);
  if (*axis < -axes || *axis >= axes) {
    return Error(Reason::kInvalidValue, "axis is ", *axis, "; for this input it must be between ",
                 -axes, " and ", axes - 1);
  }
  const auto own = shape.begin() + (*axis + axes) % axes;  // NOLINT(readability-qualified-auto)
  slabs_ = {std::reduce(shape.begin(), own, uint64_t{1}, std::multiplies()), *own,
            std::reduce(own + 1, shape.end(), uint64_t{1}, std::multiplies())};
  return absl::OkStatus();
}

ScanCarry::Kind Scan::CarryKind() const {
  return {rule_, arguments_.keys ? std::optional((*arguments_.keys)->type) : std::nullopt,
          slabs_.columns};
}

absl::Status Scan::CheckCarry() {
  if (!UsesCarry() || (arguments_.axis && !arguments_.input->shape)) return absl::OkStatus();
  if (slabs_.count != 1) {
    return Error(Reason::kInvalidValue, "the axes before axis have ", slabs_.count,
                 " elements; with a carry they must have 1");
  }
  if (slabs_.columns > kMaxCarriedLines) {
    return Error(Reason::kLimitExceeded, "the axes after axis have ", slabs_.columns,
                 " elements; with a carry they may have ", kMaxCarriedLines,
                 ", and a retry will not help");
  }
  if (arguments_.carry.empty()) return absl::OkStatus();
  std::optional<ScanCarry> carry = ScanCarry::Decode(CarryKind(), arguments_.carry);
  if (!carry) {
    return Error(Reason::kInvalidValue, "carry must come from a scan with the result type ",
                 NameOf(rule_.output_type),
                 " and the same op, direction, type of keys and extent after its axis");
  }
  carry_ = *std::move(carry);
  return absl::OkStatus();
}

absl::Status Scan::DescribeResults() {
  std::optional<Shape> output;
  std::optional<Shape> total;
  if (const std::optional<Shape>& input = arguments_.input->shape) {
    output = arguments_.axis ? *input : Shape{slabs_.rows + (arguments_.include_total ? 1 : 0)};
    total = Shape{1};
    if (arguments_.axis && input->size() > 1) {
      const int64_t axes = std::ssize(*input);
      total = *input;
      total->erase(total->begin() + (*arguments_.axis + axes) % axes);
      // An input without elements can have any extents.
      PRIMD_RETURN_IF_ERROR(CountOf("output", rule_.output_type, *output).status());
    }
  }
  if (const std::optional<Operand>& offsets = arguments_.offsets) {
    total = (*offsets)->shape ? std::optional(Shape{(*offsets)->count() - 1}) : std::nullopt;
  }
  PRIMD_RETURN_IF_ERROR(output_.Describe(rule_.output_type, std::move(output)));
  return total_.Describe(rule_.output_type, std::move(total));
}

absl::Status Scan::CheckOverlaps() const {
  if (const Into* into = total_.goes<Into>()) PRIMD_RETURN_IF_ERROR(CheckApart(into->slice));
  const Into* into = output_.goes<Into>();
  if (into == nullptr) return absl::OkStatus();
  const Value& input = *arguments_.input.value;
  const bool in_place = into->slice->type == input.type &&
                        into->slice->Items(FirstOutput(), 0).data == input.buffer.data;
  if (into->slice->Overlaps(input) && !in_place) {
    return Error(Reason::kOverlap,
                 "output_to overlaps input; it must be the same elements, or others");
  }
  return CheckApart(into->slice, &given_);
}

// Only now is it known whether a later step wants the total.
absl::StatusOr<bool> Scan::Prepare() {
  if (!arguments_.keys || !total_.wanted()) return true;
  return Error(Reason::kInvalidValue,
               "the total is wanted of a scan by keys; segments have totals only by offsets or "
               "along an axis");
}

// A carry is held as it came, decoded, and as it leaves.
uint64_t Scan::WorkingBytes() const {
  return UsesCarry() ? 3 * slabs_.columns * sizeof(kernels::AnyCarry) : 0;
}

}  // namespace primd::plan
