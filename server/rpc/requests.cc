#include <cstdint>
#include <optional>
#include <span>

#include "base/status_macros.h"
#include "google/protobuf/unknown_field_set.h"
#include "server/plan/error.h"
#include "server/plan/operations.h"
#include "server/rpc/element_types.h"
#include "server/rpc/translate.h"

namespace primd::rpc {
namespace {

using plan::Error;
using plan::Reason;

template <typename Message>
absl::Status CheckKnown(const Message& message, const char* field) {
  const auto& unknown = Message::GetReflection()->GetUnknownFields(message);
  if (unknown.empty()) return absl::OkStatus();
  return Error(Reason::kUnknownField, field, " has field number ", unknown.field(0).number(),
               ", which this server does not know; is the client newer?");
}

// Whether the field is there, and holds only what this server knows.
template <typename Message>
absl::Status CheckGiven(bool present, const Message& message, const char* field) {
  if (!present) return Error(Reason::kMissingField, field, " is missing; it must be given");
  return CheckKnown(message, field);
}

absl::StatusOr<std::optional<kernels::ElementType>> ToType(v1::ElementType type, const char* field,
                                                           const char* member = "") {
  if (type == v1::ELEMENT_TYPE_UNSPECIFIED) return std::nullopt;
  for (const kernels::ElementType known : kernels::kElementTypes) {
    if (ToProto(known) == type) return known;
  }
  return Error(Reason::kInvalidType, field, member, " is ", static_cast<int>(type),
               "; it must be a value of ElementType");
}

template <typename T>
std::span<const T> SpanOf(const google::protobuf::RepeatedField<T>& list) {
  return {list.data(), static_cast<size_t>(list.size())};
}

absl::StatusOr<plan::Operand> ToOperand(bool present, const v1::Operand& operand,
                                        const char* field) {
  PRIMD_RETURN_IF_ERROR(CheckGiven(present, operand, field));
  PRIMD_ASSIGN_OR_RETURN(const auto type, ToType(operand.type(), field, ".type"));
  const bool has_data = operand.storage_case() == v1::Operand::kData;
  const int forms = int{has_data} + int{!operand.ints().empty()} + int{!operand.uints().empty()} +
                    int{!operand.doubles().empty()};
  if (forms > 1) {
    return Error(Reason::kInvalidValue, field, " has ", forms,
                 " of data, ints, uints and doubles; it may have only one");
  }
  const std::span shape = SpanOf(operand.shape());
  if (has_data) {
    return plan::OperandFromBytes(field, type, shape, std::as_bytes(std::span(operand.data())));
  }
  if (!operand.doubles().empty()) {
    return plan::OperandFromList(field, type, shape, SpanOf(operand.doubles()));
  }
  if (!operand.uints().empty()) {
    return plan::OperandFromList(field, type, shape, SpanOf(operand.uints()));
  }
  return plan::OperandFromList(field, type, shape, SpanOf(operand.ints()));
}

absl::StatusOr<std::optional<plan::Operand>> ToOptionalOperand(bool present,
                                                               const v1::Operand& operand,
                                                               const char* field) {
  if (!present) return std::nullopt;
  return ToOperand(present, operand, field);
}

// Even edges are computed in floating point, so here an integer becomes a double, as in NumPy.
absl::StatusOr<double> ToBound(const v1::Number& number, const char* field) {
  PRIMD_RETURN_IF_ERROR(CheckKnown(number, field));
  switch (number.value_case()) {
    case v1::Number::kIntValue:
      return static_cast<double>(number.int_value());
    case v1::Number::kUintValue:
      return static_cast<double>(number.uint_value());
    case v1::Number::kDoubleValue:
      return number.double_value();
    case v1::Number::VALUE_NOT_SET:
      break;
  }
  return Error(Reason::kMissingField, field, " is missing; a range needs both ends");
}

absl::StatusOr<kernels::ScanOp> ToOp(v1::ScanOp op) {
  switch (op) {
    case v1::SCAN_OP_UNSPECIFIED:
    case v1::SCAN_OP_SUM:
      return kernels::ScanOp::kSum;
    case v1::SCAN_OP_MIN:
      return kernels::ScanOp::kMin;
    case v1::SCAN_OP_MAX:
      return kernels::ScanOp::kMax;
    default:
      return Error(Reason::kInvalidValue, "op is ", static_cast<int>(op),
                   "; it must be a value of ScanOp");
  }
}

}  // namespace

absl::StatusOr<plan::Plan> ToPlan(const v1::ScanRequest& request, const plan::Limits& limits) {
  PRIMD_RETURN_IF_ERROR(CheckKnown(request, "the request"));
  plan::ScanArguments arguments;
  PRIMD_ASSIGN_OR_RETURN(arguments.input, ToOperand(request.has_input(), request.input(), "input"));
  PRIMD_ASSIGN_OR_RETURN(arguments.op, ToOp(request.op()));
  PRIMD_ASSIGN_OR_RETURN(arguments.result_type, ToType(request.result_type(), "result_type"));
  arguments.exclusive = request.exclusive();
  return MakePlan(arguments, limits);
}

absl::StatusOr<plan::Plan> ToPlan(const v1::HistogramRequest& request, const plan::Limits& limits) {
  PRIMD_RETURN_IF_ERROR(CheckKnown(request, "the request"));
  plan::HistogramArguments arguments;
  PRIMD_ASSIGN_OR_RETURN(arguments.samples,
                         ToOperand(request.has_samples(), request.samples(), "samples"));
  const v1::Bins& bins = request.bins();
  PRIMD_RETURN_IF_ERROR(CheckGiven(request.has_bins(), bins, "bins"));
  if (bins.kind_case() == v1::Bins::KIND_NOT_SET) {
    return Error(Reason::kMissingField, "bins.count is missing; it must be given");
  }
  arguments.bins = bins.count();
  if (bins.has_range()) {
    PRIMD_RETURN_IF_ERROR(CheckKnown(bins.range(), "bins.range"));
    PRIMD_ASSIGN_OR_RETURN(const double lo, ToBound(bins.range().lo(), "bins.range.lo"));
    PRIMD_ASSIGN_OR_RETURN(const double hi, ToBound(bins.range().hi(), "bins.range.hi"));
    arguments.range = {lo, hi};
  }
  arguments.return_edges = request.return_edges();
  return MakePlan(arguments, limits);
}

absl::StatusOr<plan::Plan> ToPlan(const v1::MemcpyRequest& request, const plan::Limits& limits) {
  PRIMD_RETURN_IF_ERROR(CheckKnown(request, "the request"));
  plan::MemcpyArguments arguments;
  PRIMD_ASSIGN_OR_RETURN(arguments.source,
                         ToOperand(request.has_source(), request.source(), "source"));
  const v1::ByteRanges& ranges = request.ranges();
  PRIMD_RETURN_IF_ERROR(CheckGiven(request.has_ranges(), ranges, "ranges"));
  PRIMD_ASSIGN_OR_RETURN(
      arguments.source_offsets,
      ToOperand(ranges.has_source_offsets(), ranges.source_offsets(), "ranges.source_offsets"));
  PRIMD_ASSIGN_OR_RETURN(arguments.sizes,
                         ToOperand(ranges.has_sizes(), ranges.sizes(), "ranges.sizes"));
  PRIMD_ASSIGN_OR_RETURN(arguments.destination_offsets,
                         ToOptionalOperand(request.has_destination_offsets(),
                                           request.destination_offsets(), "destination_offsets"));
  PRIMD_ASSIGN_OR_RETURN(
      arguments.destination,
      ToOptionalOperand(request.has_destination(), request.destination(), "destination"));
  PRIMD_ASSIGN_OR_RETURN(arguments.result_type, ToType(request.result_type(), "result_type"));
  return MakePlan(arguments, limits);
}

}  // namespace primd::rpc
