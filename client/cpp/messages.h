// Between the client's types and the wire's messages.
#pragma once

#include "absl/status/statusor.h"
#include "primd/operations.h"
#include "primd/v1/service.pb.h"

namespace primd::wire {

v1::ScanRequest ToRequest(const Operand& input, const ScanOptions& options);
v1::HistogramRequest ToRequest(const Operand& samples, const Bins& bins,
                               const HistogramOptions& options);
v1::MemcpyRequest ToRequest(const Operand& source, const ByteRanges& ranges,
                            const MemcpyOptions& options);

// These move the arrays out of the response.
absl::StatusOr<ScanResult> ToResult(v1::ScanResponse& response);
absl::StatusOr<HistogramResult> ToResult(v1::HistogramResponse& response);
absl::StatusOr<MemcpyResult> ToResult(v1::MemcpyResponse& response);
absl::StatusOr<ServerInfo> ToResult(const v1::GetInfoResponse& response);

}  // namespace primd::wire
