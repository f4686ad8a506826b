#include "server/plan/budget.h"

#include <utility>

#include "base/rounding.h"
#include "base/status_macros.h"
#include "server/errors/error.h"

namespace primd::plan {
namespace {

using errors::Error;
using errors::Reason;

// The most that it can take in a message. A varint carries seven bits a byte.
uint64_t WireBytes(const Value& value, Form form) {
  if (form == Form::kBytes) return value.bytes();
  const uint64_t varint = CeilDiv(8 * SizeOf(value.type), 7);
  return SaturatingProduct(value.count(), IsFloat(value.type) ? sizeof(double) : varint);
}

// In memory a list takes 64 bits an entry, besides its packed copy.
uint64_t HeldBytes(const Value& value, Form form) {
  const uint64_t entry = form == Form::kList ? sizeof(uint64_t) : 0;
  return SaturatingProduct(value.count(), SizeOf(value.type) + entry);
}

}  // namespace

void Budget::ChargeOperands(const Operation& operation) {
  for (const auto& [operand, mode] : operation.uses()) {
    if (operand->value->buffer.on_device || operand->value->buffer.shared) continue;
    host_bytes_ = SaturatingAdd(host_bytes_, HeldBytes(*operand->value, operand->form));
  }
}

absl::Status Budget::ChargeWork(Operation& operation) {
  uint64_t touched = operation.RevisitedBytes();
  for (const auto& [operand, mode] : operation.uses()) {
    if (mode != Mode::kWrite) touched = SaturatingAdd(touched, operand->value->bytes());
  }
  for (Result* result : operation.results()) {
    if (result->value->shape && !std::exchange(result->charged, true)) {
      PRIMD_RETURN_IF_ERROR(ChargeResponse(*result));
    }
    // The others are made only if they are wanted. A later step that reads one is charged for it.
    if (result == operation.results().front() || result->wanted())
      touched = SaturatingAdd(touched, result->value->bytes());
  }
  // This comes after the results, since one that overflows may need less.
  const uint64_t working = std::max(operation.WorkingBytes(), operation.working_bytes_);
  host_bytes_ =
      SaturatingAdd(host_bytes_, working - std::exchange(operation.working_bytes_, working));

  touched_bytes_ =
      SaturatingAdd(touched_bytes_, touched - std::exchange(operation.touched_bytes_, touched));
  if (touched_bytes_ <= limits_.max_touched_bytes) return absl::OkStatus();
  return Error(Reason::kLimitExceeded, "the request would touch ", touched_bytes_,
               " bytes; max_touched_bytes is ", limits_.max_touched_bytes,
               ", and a retry will not help");
}

absl::Status Budget::ChargeResponse(Result& result) {
  result.MoveIntoRoom();
  const auto* response = result.goes<ToResponse>();
  if (response == nullptr) return absl::OkStatus();
  Value& value = *result.value;
  const uint64_t bytes = SaturatingAdd(response_bytes_, WireBytes(value, response->form));
  if (bytes <= limits_.max_message_bytes) {
    response_bytes_ = bytes;
    host_bytes_ = SaturatingAdd(host_bytes_, HeldBytes(value, response->form));
    return absl::OkStatus();
  }
  if (const std::optional<ToNewArray> overflow = response->overflow) {
    overflowed_ = true;
    result.placement = *overflow;
    value.buffer.on_device = true;
    return absl::OkStatus();
  }
  return Error(Reason::kLimitExceeded, result.field, " has ", value.count(), " elements of ",
               NameOf(value.type), ", so the response could take ", bytes,
               " bytes; max_message_bytes is ", limits_.max_message_bytes,
               ", and a retry will not help; send it to an array instead");
}

}  // namespace primd::plan
