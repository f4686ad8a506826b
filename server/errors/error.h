// Every cause for which the server fails a request, and the one table that gives each its code.
#pragma once

#include <chrono>
#include <cstdint>
#include <new>
#include <optional>
#include <string>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"

namespace primd::errors {

enum class Reason : uint8_t {
  kMissingField,
  kUnknownField,
  kInvalidValue,
  kInvalidType,
  kInvalidShape,
  kInvalidEdges,
  kInvalidDescriptor,
  kOverlap,
  kOutOfBounds,
  kUnknownArray,
  kLostArray,
  kArrayBehind,
  kStateUnwritable,
  kUnknownRegion,
  kOtherReplica,
  kOtherDevice,
  kNameTaken,
  kVersionChanged,
  kArrayMoved,
  kStaleFill,
  kQuotaFull,
  kLimitExceeded,
  kQueueFull,
  kOutOfMemory,
  kCancelled,
  kDeadlineExceeded,
  kDraining,
  kDeviceFailed,
  kUnauthenticated,
  kMalformedMessage,
};

absl::Status MakeError(Reason reason, const std::string& message);

// A message names the field, its value and the rule that it breaks.
template <typename... Parts>
absl::Status Error(Reason reason, const Parts&... message) {
  return MakeError(reason, absl::StrCat(message...));
}

// What `work` returns or, if it finds the host out of memory, that error.
template <typename Work>
auto UnlessOutOfMemory(Work work) -> decltype(work()) {
  try {
    return work();
  } catch (const std::bad_alloc&) {
    return Error(Reason::kOutOfMemory,
                 "the daemon's host has no memory for the request; a retry may help");
  }
}

// The same error with another message, and with `prefix` before its own.
absl::Status Reworded(const absl::Status& error, const std::string& message);
absl::Status Prefixed(const std::string& prefix, const absl::Status& error);

// The stable name that travels with an Error, such as "QUEUE_FULL". Empty for any other status.
std::string ReasonOf(const absl::Status& status);

// A hint says that the request changed nothing, and may succeed if it is sent again after so long.
using RetryHint = std::optional<std::chrono::milliseconds>;
RetryHint RetryHintOf(const absl::Status& status);
absl::Status WithRetryHint(absl::Status status, RetryHint hint);

// Text that reads back as the integer or double `number`. absl::StrCat would cut it to six digits.
std::string Exactly(long double number);

}  // namespace primd::errors
