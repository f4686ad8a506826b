#include "messages.h"

#include <utility>

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"

namespace primd::wire {
namespace {

v1::ElementType ToProto(std::optional<ElementType> type) {
  return type ? static_cast<v1::ElementType>(*type) : v1::ELEMENT_TYPE_UNSPECIFIED;
}

void Set(const Operand& operand, v1::Operand& message) {
  message.set_type(ToProto(operand.type()));
  message.mutable_shape()->Add(operand.shape().begin(), operand.shape().end());
  message.mutable_data()->assign(reinterpret_cast<const char*>(operand.bytes().data()),
                                 operand.bytes().size());
}

void Set(const Number& number, v1::Number& message) {
  if (const auto* value = std::get_if<int64_t>(&number)) message.set_int_value(*value);
  if (const auto* value = std::get_if<uint64_t>(&number)) message.set_uint_value(*value);
  if (const auto* value = std::get_if<double>(&number)) message.set_double_value(*value);
}

absl::StatusOr<HostArray> Take(v1::Operand& message) {
  if (message.type() == v1::ELEMENT_TYPE_UNSPECIFIED || !v1::ElementType_IsValid(message.type())) {
    return absl::InternalError(absl::StrCat("the server sent an array of type ",
                                            static_cast<int>(message.type()),
                                            ", which this client does not know"));
  }
  return HostArray(static_cast<ElementType>(message.type()),
                   Shape(message.shape().begin(), message.shape().end()),
                   std::move(*message.mutable_data()));
}

Execution ToExecution(const v1::Execution& message) {
  return {.device = message.device(),
          .batch_size = message.batch_size(),
          .queue_time = std::chrono::duration<double>(message.queue_seconds()),
          .run_time = std::chrono::duration<double>(message.run_seconds())};
}

}  // namespace

v1::ScanRequest ToRequest(const Operand& input, const ScanOptions& options) {
  v1::ScanRequest request;
  Set(input, *request.mutable_input());
  request.set_op(static_cast<v1::ScanOp>(options.op));
  request.set_exclusive(options.exclusive);
  request.set_result_type(ToProto(options.result_type));
  return request;
}

v1::HistogramRequest ToRequest(const Operand& samples, const Bins& bins,
                               const HistogramOptions& options) {
  v1::HistogramRequest request;
  Set(samples, *request.mutable_samples());
  request.mutable_bins()->set_count(bins.count);
  if (bins.range) {
    v1::BinRange& range = *request.mutable_bins()->mutable_range();
    Set(bins.range->lo, *range.mutable_lo());
    Set(bins.range->hi, *range.mutable_hi());
  }
  request.set_return_edges(options.return_edges);
  return request;
}

v1::MemcpyRequest ToRequest(const Operand& source, const ByteRanges& ranges,
                            const MemcpyOptions& options) {
  v1::MemcpyRequest request;
  Set(source, *request.mutable_source());
  Set(ranges.source_offsets, *request.mutable_ranges()->mutable_source_offsets());
  Set(ranges.sizes, *request.mutable_ranges()->mutable_sizes());
  if (options.destination_offsets) {
    Set(*options.destination_offsets, *request.mutable_destination_offsets());
  }
  if (options.destination) Set(*options.destination, *request.mutable_destination());
  request.set_result_type(ToProto(options.result_type));
  return request;
}

absl::StatusOr<ScanResult> ToResult(v1::ScanResponse& response) {
  PRIMD_ASSIGN_OR_RETURN(HostArray output, Take(*response.mutable_output()));
  return ScanResult{std::move(output), ToExecution(response.execution())};
}

absl::StatusOr<HistogramResult> ToResult(v1::HistogramResponse& response) {
  HistogramResult result;
  PRIMD_ASSIGN_OR_RETURN(result.counts, Take(*response.mutable_counts()));
  PRIMD_ASSIGN_OR_RETURN(result.flow, Take(*response.mutable_flow()));
  if (response.has_edges()) {
    PRIMD_ASSIGN_OR_RETURN(result.edges, Take(*response.mutable_edges()));
  }
  result.execution = ToExecution(response.execution());
  return result;
}

absl::StatusOr<MemcpyResult> ToResult(v1::MemcpyResponse& response) {
  PRIMD_ASSIGN_OR_RETURN(HostArray output, Take(*response.mutable_output()));
  return MemcpyResult{std::move(output), ToExecution(response.execution())};
}

absl::StatusOr<ServerInfo> ToResult(const v1::GetInfoResponse& response) {
  const v1::Limits& limits = response.limits();
  ServerInfo info{.version = response.version(),
                  .commit = response.commit(),
                  .instance_id = response.instance_id(),
                  .devices = {},
                  .limits = {.max_message_bytes = limits.max_message_bytes(),
                             .max_bins = limits.max_bins(),
                             .max_queued_requests = limits.max_queued_requests(),
                             .max_queued_bytes = limits.max_queued_bytes(),
                             .max_touched_bytes = limits.max_touched_bytes()}};
  for (const v1::Device& device : response.devices()) {
    info.devices.push_back({device.id(), device.name(), device.memory_bytes(), device.lanes()});
  }
  return info;
}

}  // namespace primd::wire
