#include "server/protocol/tagged_call.h"

#include <chrono>

#include "base/status_macros.h"
#include "base/traceparent.h"
#include "server/protocol/catalog.h"
#include "server/protocol/fields.h"

namespace primd::protocol {
namespace {

using engine::Clock;
using Tagged = v1::TaggedRequest;

Clock::time_point DeadlineOf(const Tagged& request, Clock::time_point arrival) {
  const engine::Seconds timeout(request.timeout_seconds());
  const bool matters = timeout.count() > 0 && timeout < std::chrono::years(1);
  return matters ? arrival + std::chrono::ceil<Clock::duration>(timeout) : Clock::time_point::max();
}

}  // namespace

TaggedCall::TaggedCall(const Backend& backend, const tenants::Tenant& tenant, Tagged& request,
                       Clock::time_point arrival)
    : PlannedCall(backend, tenant, metrics::NewRequestId(), DeadlineOf(request, arrival),
                  request.ByteSizeLong()),
      tenant_(tenant),
      tag_(request.tag()),
      operation_(request.operation_case()),
      arrival_(arrival) {
  request_.Swap(&request);
  response_.set_tag(tag());
}

absl::Status TaggedCall::Translate() {
  PRIMD_RETURN_IF_ERROR(CheckKnown(request_, "the tagged request"));
  const bool sensible = request_.timeout_seconds() >= 0;
  if (!sensible) {
    return errors::Error(errors::Reason::kInvalidValue, "timeout_seconds is ",
                         errors::Exactly(request_.timeout_seconds()), "; it must be at least 0");
  }
  if (request_.has_release()) {
    v1::ReleaseArraysResponse nothing;
    PRIMD_RETURN_IF_ERROR(CheckKnown(request_.release(), "release"));
    PRIMD_RETURN_IF_ERROR(
        protocol::Answer(backend(), plan().tenant(), request_.release(), nothing));
  }
  PRIMD_RETURN_IF_ERROR(TranslateOperation());
  bytes_ = host_bytes();
  return absl::OkStatus();
}

absl::Status TaggedCall::TranslateOperation() {
  switch (operation_) {
    case Tagged::kScan:
      return PlannedCall::Translate(request_.scan(), *response_.mutable_scan());
    case Tagged::kHistogram:
      return PlannedCall::Translate(request_.histogram(), *response_.mutable_histogram());
    case Tagged::kMemcpy:
      return PlannedCall::Translate(request_.memcpy(), *response_.mutable_memcpy());
    case Tagged::kSelect:
      return PlannedCall::Translate(request_.select(), *response_.mutable_select());
    case Tagged::kQuantile:
      return PlannedCall::Translate(request_.quantile(), *response_.mutable_quantile());
    case Tagged::kRun:
      return PlannedCall::Translate(request_.run(), *response_.mutable_run());
    case Tagged::kCreateArray:
      return PlannedCall::Translate(request_.create_array(), *response_.mutable_create_array());
    case Tagged::kWriteArray:
      return PlannedCall::Translate(request_.write_array(), *response_.mutable_write_array());
    case Tagged::kReadArray:
      return PlannedCall::Translate(request_.read_array(), *response_.mutable_read_array());
    case Tagged::OPERATION_NOT_SET:
      break;
  }
  return Missing("operation");
}

void TaggedCall::Answer(const absl::StatusOr<engine::Execution>& outcome) {
  outcome_ = Conclude(outcome).status();
  if (outcome_.ok()) return;
  SetFailure(outcome_, *response_.mutable_failure());
  response_.mutable_failure()->set_request_id(id());
  Tagged rest;  // No reservation may cover the whole.
  rest.set_traceparent(TraceparentIn(request_.traceparent()));
  rest.Swap(&request_);
}

}  // namespace primd::protocol
