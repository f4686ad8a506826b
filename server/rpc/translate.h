// Between the wire's messages and the server's own types.
#pragma once

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "primd/v1/histogram.pb.h"
#include "primd/v1/memcpy.pb.h"
#include "primd/v1/scan.pb.h"
#include "server/plan/plan.h"

namespace primd::rpc {

// The plan borrows the request's bytes. A field that this server does not know is an error: to
// ignore a newer client's option would be to give it a wrong answer.
absl::StatusOr<plan::Plan> ToPlan(const v1::ScanRequest& request, const plan::Limits& limits);
absl::StatusOr<plan::Plan> ToPlan(const v1::HistogramRequest& request, const plan::Limits& limits);
absl::StatusOr<plan::Plan> ToPlan(const v1::MemcpyRequest& request, const plan::Limits& limits);

// Moves the outputs into the response.
absl::Status Respond(const v1::ScanRequest& request, const plan::Plan& plan, plan::Outputs& outputs,
                     v1::ScanResponse& response);
absl::Status Respond(const v1::HistogramRequest& request, const plan::Plan& plan,
                     plan::Outputs& outputs, v1::HistogramResponse& response);
absl::Status Respond(const v1::MemcpyRequest& request, const plan::Plan& plan,
                     plan::Outputs& outputs, v1::MemcpyResponse& response);

}  // namespace primd::rpc
