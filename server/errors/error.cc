#include "server/errors/error.h"

#include <array>
#include <charconv>
#include <cmath>
#include <utility>

#include "absl/strings/cord.h"

namespace primd::errors {
namespace {

constexpr const char* kReasonPayload = "primd/reason";
constexpr const char* kHintPayload = "primd/retry-after-ms";

struct Cause {
  const char* name;
  absl::StatusCode code;
  RetryHint hint{};
};

constexpr Cause CauseOf(Reason reason) {
  using Code = absl::StatusCode;
  using std::chrono_literals::operator""ms;
  switch (reason) {
      // clang-format off
    case Reason::kMissingField:     return {"MISSING_FIELD",     Code::kInvalidArgument};
    case Reason::kUnknownField:     return {"UNKNOWN_FIELD",     Code::kInvalidArgument};
    case Reason::kInvalidValue:     return {"INVALID_VALUE",     Code::kInvalidArgument};
    case Reason::kInvalidType:      return {"INVALID_TYPE",      Code::kInvalidArgument};
    case Reason::kInvalidShape:     return {"INVALID_SHAPE",     Code::kInvalidArgument};
    case Reason::kInvalidEdges:     return {"INVALID_EDGES",     Code::kInvalidArgument};
    case Reason::kInvalidDescriptor: return {"INVALID_DESCRIPTOR", Code::kInvalidArgument};
    case Reason::kOverlap:          return {"OVERLAP",           Code::kInvalidArgument};
    case Reason::kOutOfBounds:      return {"OUT_OF_BOUNDS",     Code::kOutOfRange};
    case Reason::kUnknownArray:     return {"UNKNOWN_ARRAY",     Code::kNotFound};
    case Reason::kLostArray:        return {"LOST_ARRAY",        Code::kNotFound};
    case Reason::kArrayBehind:      return {"ARRAY_BEHIND",      Code::kFailedPrecondition};
    case Reason::kStateUnwritable:  return {"STATE_UNWRITABLE",  Code::kFailedPrecondition};
    case Reason::kUnknownRegion:    return {"UNKNOWN_REGION",    Code::kNotFound};
    case Reason::kOtherReplica:     return {"OTHER_REPLICA",     Code::kFailedPrecondition};
    case Reason::kOtherDevice:      return {"OTHER_DEVICE",      Code::kFailedPrecondition};
    case Reason::kNameTaken:        return {"NAME_TAKEN",        Code::kAlreadyExists};
    case Reason::kVersionChanged:   return {"VERSION_CHANGED",   Code::kAborted};
    case Reason::kArrayMoved:       return {"ARRAY_MOVED",       Code::kAborted, 1ms};
    case Reason::kStaleFill:        return {"STALE_FILL",        Code::kFailedPrecondition};
    case Reason::kQuotaFull:        return {"QUOTA_FULL",        Code::kResourceExhausted};
    case Reason::kLimitExceeded:    return {"LIMIT_EXCEEDED",    Code::kResourceExhausted};
    case Reason::kQueueFull:        return {"QUEUE_FULL",        Code::kResourceExhausted, 10ms};
    case Reason::kOutOfMemory:      return {"OUT_OF_MEMORY",     Code::kResourceExhausted, 50ms};
    case Reason::kCancelled:        return {"CANCELLED",         Code::kCancelled};
    case Reason::kDeadlineExceeded: return {"DEADLINE_EXCEEDED", Code::kDeadlineExceeded};
    case Reason::kDraining:         return {"DRAINING",          Code::kUnavailable, 1ms};
    case Reason::kDeviceFailed:     return {"DEVICE_FAILED",     Code::kUnavailable, 10ms};
    case Reason::kUnauthenticated:  return {"UNAUTHENTICATED",   Code::kUnauthenticated};
    case Reason::kMalformedMessage: return {"MALFORMED_MESSAGE", Code::kInvalidArgument};
      // clang-format on
  }
  __builtin_unreachable();
}

}  // namespace

absl::Status MakeError(Reason reason, const std::string& message) {
  const Cause cause = CauseOf(reason);
  absl::Status status(cause.code, message);
  status.SetPayload(kReasonPayload, absl::Cord(cause.name));
  return WithRetryHint(std::move(status), cause.hint);
}

absl::Status Prefixed(const std::string& prefix, const absl::Status& error) {
  return Reworded(error, absl::StrCat(prefix, error.message()));
}

absl::Status Reworded(const absl::Status& error, const std::string& message) {
  absl::Status status(error.code(), message);
  status.SetPayload(kReasonPayload, absl::Cord(ReasonOf(error)));
  return WithRetryHint(std::move(status), RetryHintOf(error));
}

std::string ReasonOf(const absl::Status& status) {
  return std::string(status.GetPayload(kReasonPayload).value_or(absl::Cord()));
}

RetryHint RetryHintOf(const absl::Status& status) {
  const auto payload = status.GetPayload(kHintPayload);
  return payload ? RetryHint(std::stol(std::string(*payload))) : std::nullopt;
}

absl::Status WithRetryHint(absl::Status status, RetryHint hint) {
  if (hint) {
    status.SetPayload(kHintPayload, absl::Cord(absl::StrCat(hint->count())));
  } else {
    status.ErasePayload(kHintPayload);
  }
  return status;
}

std::string Exactly(long double number) {
  if (number == std::trunc(number) && number != 0 && std::abs(number) < 0x1p64L) {
    return absl::StrCat(number < 0 ? "-" : "", static_cast<uint64_t>(std::abs(number)));
  }
  const auto value = static_cast<double>(number);
  std::array<char, 32> text{};
  return {text.data(), std::to_chars(text.data(), text.data() + text.size(), value).ptr};
}

}  // namespace primd::errors
