// The Translator's Runs and transfers. Each operation has a file of its own, and so do operands.

#include "server/protocol/translator.h"

#include <utility>

#include "base/status_macros.h"
#include "server/ops/transfer/transfer.h"
#include "server/protocol/fields.h"

namespace primd::protocol {

using errors::Error;
using errors::Reason;

absl::Status Translator::TranslateStep(const v1::Step& step, v1::StepResponse& response) {
  PRIMD_RETURN_IF_ERROR(CheckKnown(step, "the step"));
  if (step.has_scan()) return Translate(step.scan(), *response.mutable_scan());
  if (step.has_histogram()) return Translate(step.histogram(), *response.mutable_histogram());
  if (step.has_memcpy()) return Translate(step.memcpy(), *response.mutable_memcpy());
  if (step.has_select()) return Translate(step.select(), *response.mutable_select());
  if (step.has_quantile()) return Translate(step.quantile(), *response.mutable_quantile());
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
  PRIMD_ASSIGN_OR_RETURN(plan::ToNewArray options, ToNewArray(request.options(), "options"));
  options.shared = request.shared();
  plan::Create::Arguments arguments{
      *type, {request.shape().begin(), request.shape().end()}, options};
  if (request.has_values()) {
    PRIMD_ASSIGN_OR_RETURN(arguments.values, ToOperand(true, request.values(), "values", type));
  }
  PRIMD_ASSIGN_OR_RETURN(const plan::Create* create, plan_.Add<plan::Create>(std::move(arguments)));
  responders_.emplace_back([&backend = backend_, &response, create, options] {
    Describe(backend, {create->results()[0]->value->array, "", options.lease},
             *response.mutable_array());
  });
  return absl::OkStatus();
}

absl::Status Translator::Translate(const v1::ShareArrayRequest& request,
                                   v1::ShareArrayResponse& response) {
  PRIMD_RETURN_IF_ERROR(CheckKnown(request, "the request"));
  PRIMD_ASSIGN_OR_RETURN(plan::Slice slice, ToSlice(request.slice(), "slice"));
  slice.offset = 0;
  slice.count.reset();
  PRIMD_ASSIGN_OR_RETURN(const auto whole, plan::OperandFromSlice({"slice"}, slice));
  PRIMD_RETURN_IF_ERROR(plan_.Add<plan::Share>(whole).status());
  responders_.emplace_back([&fleet = backend_.fleet, &response, array = whole->array.get()] {
    response.set_sharing(array->sharing->id);
    response.set_size_bytes(array->sharing->bytes);
    response.set_uuid(fleet.engines()[array->device]->device().info().uuid);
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

}  // namespace primd::protocol
