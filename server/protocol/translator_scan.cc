#include <utility>

#include "base/status_macros.h"
#include "server/ops/scan/scan.h"
#include "server/protocol/fields.h"
#include "server/protocol/translator.h"

namespace primd::protocol {
namespace {

absl::StatusOr<kernels::ScanOp> ToOp(v1::ScanOp op) {
  switch (op) {
    case v1::SCAN_OP_UNSPECIFIED:
    case v1::SCAN_OP_SUM:
      return kernels::ScanOp::kSum;
    case v1::SCAN_OP_MIN:
      return kernels::ScanOp::kMin;
    case v1::SCAN_OP_MAX:
      return kernels::ScanOp::kMax;
    case v1::SCAN_OP_PRODUCT:
      return kernels::ScanOp::kProduct;
    case v1::SCAN_OP_AND:
      return kernels::ScanOp::kAnd;
    case v1::SCAN_OP_OR:
      return kernels::ScanOp::kOr;
    case v1::SCAN_OP_XOR:
      return kernels::ScanOp::kXor;
    default:
      return UnknownEnum("op", op, "ScanOp");
  }
}

}  // namespace

absl::Status Translator::Translate(const v1::ScanRequest& request, v1::ScanResponse& response) {
  PRIMD_RETURN_IF_ERROR(CheckKnown(request, "the request"));
  plan::Scan::Arguments arguments;
  PRIMD_ASSIGN_OR_RETURN(arguments.input, ToColumn(request.has_input(), request.input(), "input"));
  PRIMD_ASSIGN_OR_RETURN(arguments.op, ToOp(request.op()));
  PRIMD_ASSIGN_OR_RETURN(arguments.result_type, ToType(request.result_type(), "result_type"));
  PRIMD_ASSIGN_OR_RETURN(arguments.output_to,
                         ToPlacement(request.output_to(), "output_to", arguments.input.form));
  PRIMD_ASSIGN_OR_RETURN(arguments.total_to, ToPlacement(request.total_to(), "total_to",
                                                         arguments.input.form, /*optional=*/true));
  PRIMD_ASSIGN_OR_RETURN(arguments.offsets,
                         ToOptionalOperand(request.has_offsets(), request.offsets(), "offsets"));
  PRIMD_ASSIGN_OR_RETURN(arguments.keys,
                         ToOptionalColumn(request.has_keys(), request.keys(), "keys"));
  if (request.segments_case() == v1::ScanRequest::kAxis) arguments.axis = request.axis();
  if (request.has_initial()) {
    PRIMD_ASSIGN_OR_RETURN(arguments.initial, ToNumber(request.initial(), "initial"));
  }
  arguments.exclusive = request.exclusive();
  arguments.reverse = request.reverse();
  arguments.skip_nan = request.skip_nan();
  arguments.include_total = request.include_total();
  arguments.carry = request.carry();
  arguments.return_carry = request.return_carry();
  PRIMD_ASSIGN_OR_RETURN(const plan::Scan* scan, plan_.Add<plan::Scan>(std::move(arguments)));

  Show(*scan->results()[0], [&response] { return response.mutable_output(); });
  Show(*scan->results()[1], [&response] { return response.mutable_total(); });
  if (request.return_carry())
    responders_.emplace_back([&response, scan] { response.set_carry(scan->Carry()); });
  return absl::OkStatus();
}

}  // namespace primd::protocol
