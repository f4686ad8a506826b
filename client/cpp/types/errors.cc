#include "client/cpp/types/errors.h"

#include <string>

#include "absl/strings/cord.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "base/contract.h"

namespace primd {
namespace {

constexpr const char* kUnsentKey = "primd-unsent";
constexpr const char* kTurnedAway = "turned away";  // A value of that key.
constexpr const char* kSilenceKey = "primd-silence";

std::string PayloadOf(const absl::Status& status, const char* key) {
  return std::string(status.GetPayload(key).value_or(absl::Cord()));
}

}  // namespace

std::string ReasonOf(const absl::Status& status) { return PayloadOf(status, kReasonKey); }

std::string RequestIdOf(const absl::Status& status) { return PayloadOf(status, kRequestIdKey); }

std::optional<std::chrono::milliseconds> RetryHintOf(const absl::Status& status) {
  uint32_t milliseconds = 0;
  if (!absl::SimpleAtoi(PayloadOf(status, kRetryHintKey), &milliseconds)) return std::nullopt;
  return std::chrono::milliseconds(milliseconds);
}

namespace internal {

absl::Status Refusal(absl::StatusCode code, const char* reason, const std::string& message,
                     std::optional<std::chrono::milliseconds> hint) {
  absl::Status status(code, message);
  status.SetPayload(kReasonKey, absl::Cord(reason));
  if (hint) status.SetPayload(kRetryHintKey, absl::Cord(absl::StrCat(hint->count())));
  return status;
}

absl::Status Reworded(const absl::Status& status, const std::string& message) {
  absl::Status reworded(status.code(), message);
  status.ForEachPayload(
      [&](absl::string_view key, const absl::Cord& payload) { reworded.SetPayload(key, payload); });
  return reworded;
}

absl::Status Unsent(absl::Status status) {
  status.SetPayload(kUnsentKey, absl::Cord("1"));
  return status;
}

bool IsUnsent(const absl::Status& status) { return status.GetPayload(kUnsentKey).has_value(); }

absl::Status WithoutUnsent(absl::Status status) {
  status.ErasePayload(kUnsentKey);
  return status;
}

absl::Status TurnedAway(absl::Status status) {
  status.SetPayload(kUnsentKey, absl::Cord(kTurnedAway));
  return status;
}

bool IsTurnedAway(const absl::Status& status) {
  return PayloadOf(status, kUnsentKey) == kTurnedAway;
}

absl::Status AfterSilence(absl::Status status) {
  status.SetPayload(kSilenceKey, absl::Cord("1"));
  return status;
}

bool IsAfterSilence(const absl::Status& status) {
  return status.GetPayload(kSilenceKey).has_value();
}

absl::Status ToStatus(const v1::Failure& failure) {
  const auto code = static_cast<absl::StatusCode>(failure.code());
  absl::Status status(code == absl::StatusCode::kOk ? absl::StatusCode::kUnknown : code,
                      failure.message());
  status.SetPayload(kReasonKey, absl::Cord(failure.reason()));
  if (!failure.request_id().empty())
    status.SetPayload(kRequestIdKey, absl::Cord(failure.request_id()));
  if (failure.retry_after_ms() != 0)
    status.SetPayload(kRetryHintKey, absl::Cord(absl::StrCat(failure.retry_after_ms())));
  return status;
}

}  // namespace internal
}  // namespace primd
