// The Translator's requests. Its other files have histograms, their samples, copies and operands.

#include "server/rpc/translator.h"

#include <utility>

#include "base/status_macros.h"
#include "server/plan/scan.h"
#include "server/plan/transfer.h"
#include "server/rpc/fields.h"

namespace primd::rpc {
namespace {

using errors::Error;
using errors::Reason;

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
  PRIMD_ASSIGN_OR_RETURN(arguments.input, ToOperand(request.has_input(), request.input(), "input"));
  PRIMD_ASSIGN_OR_RETURN(arguments.op, ToOp(request.op()));
  PRIMD_ASSIGN_OR_RETURN(arguments.result_type, ToType(request.result_type(), "result_type"));
  PRIMD_ASSIGN_OR_RETURN(arguments.output_to,
                         ToPlacement(request.output_to(), "output_to", arguments.input.form));
  PRIMD_ASSIGN_OR_RETURN(arguments.total_to, ToPlacement(request.total_to(), "total_to",
                                                         arguments.input.form, /*optional=*/true));
  PRIMD_ASSIGN_OR_RETURN(arguments.offsets,
                         ToOptionalOperand(request.has_offsets(), request.offsets(), "offsets"));
  PRIMD_ASSIGN_OR_RETURN(arguments.keys,
                         ToOptionalOperand(request.has_keys(), request.keys(), "keys"));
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

absl::Status Translator::TranslateStep(const v1::Step& step, v1::StepResponse& response) {
  PRIMD_RETURN_IF_ERROR(CheckKnown(step, "the step"));
  if (step.has_scan()) return Translate(step.scan(), *response.mutable_scan());
  if (step.has_histogram()) return Translate(step.histogram(), *response.mutable_histogram());
  if (step.has_memcpy()) return Translate(step.memcpy(), *response.mutable_memcpy());
  return Missing("operation");
}

absl::Status Translator::Translate(const v1::RunRequest& request, v1::RunResponse& response) {
  PRIMD_RETURN_IF_ERROR(CheckKnown(request, "the request"));
  if (std::cmp_greater(request.steps_size(), backend_.limits.max_steps)) {
    return Error(Reason::kLimitExceeded, "steps has ", request.steps_size(),
                 " entries; max_steps is ", backend_.limits.max_steps,
                 ", and a retry will not help");
  }
  in_run_ = true;
  plan_.NameSteps();
  for (int i = 0; i < request.steps_size(); ++i) {
    PRIMD_RETURN_IF_ERROR(plan_.AtStep(i, TranslateStep(request.steps(i), *response.add_steps())));
  }
  return absl::OkStatus();
}

absl::Status Translator::Translate(const v1::CreateArrayRequest& request,
                                   v1::CreateArrayResponse& response) {
  PRIMD_RETURN_IF_ERROR(CheckKnown(request, "the request"));
  PRIMD_ASSIGN_OR_RETURN(const auto type, ToType(request.type(), "type"));
  if (!type) return Missing("type");
  PRIMD_ASSIGN_OR_RETURN(const plan::ToNewArray options, ToNewArray(request.options(), "options"));
  PRIMD_ASSIGN_OR_RETURN(
      const plan::Create* create,
      plan_.Add<plan::Create>({*type, {request.shape().begin(), request.shape().end()}, options}));
  responders_.emplace_back([&backend = backend_, &response, create, options] {
    Describe(backend, {create->results()[0]->value->array, "", options.lease},
             *response.mutable_array());
  });
  return absl::OkStatus();
}

absl::Status Translator::Translate(const v1::WriteArrayRequest& request,
                                   v1::WriteArrayResponse& response) {
  PRIMD_RETURN_IF_ERROR(CheckKnown(request, "the request"));
  PRIMD_ASSIGN_OR_RETURN(plan::Slice slice, ToSlice(request.into(), "into"));
  PRIMD_ASSIGN_OR_RETURN(const auto values, ToOperand(request.has_values(), request.values(),
                                                      "values", slice.array->type));
  slice.count = slice.count.value_or(values->count());
  PRIMD_ASSIGN_OR_RETURN(const auto into, plan::OperandFromSlice({"into"}, slice));
  PRIMD_ASSIGN_OR_RETURN(const plan::Transfer* write,
                         plan_.Add<plan::Transfer>({values, plan::Into{into}}));
  responders_.emplace_back([&response, write] { response.set_version(write->version()); });
  return absl::OkStatus();
}

absl::Status Translator::Translate(const v1::ReadArrayRequest& request,
                                   v1::ReadArrayResponse& response) {
  PRIMD_RETURN_IF_ERROR(CheckKnown(request, "the request"));
  PRIMD_ASSIGN_OR_RETURN(const plan::Slice slice, ToSlice(request.slice(), "slice"));
  PRIMD_ASSIGN_OR_RETURN(const auto from, plan::OperandFromSlice({"slice"}, slice));
  PRIMD_ASSIGN_OR_RETURN(const plan::Form form, ToForm(request.form(), plan::Form::kBytes));
  plan::Placement to = plan::ToResponse{form};
  if (request.has_into_shared()) {
    if (request.form() != v1::FORM_UNSPECIFIED)
      return Error(Reason::kInvalidValue, "form and into_shared are both set; only one may be");
    PRIMD_ASSIGN_OR_RETURN(const auto into, ToShared({"into_shared"}, request.into_shared()));
    to = plan::Into{into};
  }
  PRIMD_ASSIGN_OR_RETURN(const plan::Transfer* read, plan_.Add<plan::Transfer>({from, to}));
  Show(*read->results()[0], [&response] { return response.mutable_values(); });
  responders_.emplace_back([&response, read] { response.set_version(read->version()); });
  return absl::OkStatus();
}

}  // namespace primd::rpc
