#include "client/cpp/transport/retries.h"

#include <algorithm>
#include <cmath>

#include "absl/random/random.h"
#include "absl/strings/match.h"
#include "client/cpp/transport/footprint.h"
#include "client/cpp/types/errors.h"

namespace primd::internal {
namespace {

using google::protobuf::Message;
using Seconds = std::chrono::duration<double>;

constexpr Seconds kFirstPause(0.01);  // It doubles each time.
constexpr Seconds kLongestPause(1);
// An attempt that is lost only after so long has met silence, rather than a refusal. One more is
// worth the wait, since the first may have been a long call.
constexpr Seconds kSilence(2);
constexpr int kMostSilences = 2;
constexpr std::chrono::milliseconds kRedialPause(1);  // In which a balancer drops the connection.

// The server gives a reason for whatever it refuses, so these come from gRPC.
bool IsLostConnection(const absl::Status& status) {
  // Short of buffers, it resets calls.
  const bool reset = absl::IsResourceExhausted(status) && !IsUnsent(status) &&
                     !absl::StrContains(status.message(), "larger than max");
  return ReasonOf(status).empty() &&
         (reset || absl::IsUnavailable(status) || absl::IsCancelled(status) ||
          absl::IsUnknown(status) || absl::IsInternal(status));
}

}  // namespace

bool IsLeaving(const absl::Status& status) {
  return absl::IsUnavailable(status) && !ReasonOf(status).empty();
}

bool NeedsNewConnection(const absl::Status& status) {
  return IsLeaving(status) || IsAfterSilence(status) ||
         (absl::IsUnavailable(status) && IsUnsent(status));
}

bool IsAbsent(const absl::Status& status) { return IsLeaving(status) || IsLostConnection(status); }

bool MayStillRun(const absl::Status& failure) {
  const std::string reason = ReasonOf(failure);
  return (reason.empty() && !IsUnsent(failure)) || reason == "DEVICE_FAILED";
}

std::optional<Retries::Time> Retries::After(const absl::Status& failure, const Message* sent,
                                            Time deadline, bool awaits_restart) {
  const bool lost = IsLostConnection(failure);
  const auto hint = RetryHintOf(failure);
  const bool safe =
      hint || (lost && (sent == nullptr || IsUnsent(failure) || !Footprint::Of(*sent).writes));
  // After a loss that may have changed something, an earlier "nothing was changed" would mislead.
  if (!lost || !safe || ReasonOf(verdict_).empty()) verdict_ = failure;
  has_left_ |= sent != nullptr && !IsUnsent(failure);
  if (has_left_) verdict_ = WithoutUnsent(verdict_);
  const bool met_silence = lost && Time::clock::now() - attempted_ > kSilence;
  // A server that took the message and then said nothing is frozen, rather than restarting.
  if (met_silence && sent != nullptr && !IsUnsent(failure)) may_wait_ = false;
  if (!safe) return std::nullopt;
  if (IsTurnedAway(failure) && redials_left_-- > 0)
    return attempted_ = Time::clock::now() + kRedialPause;
  if (awaits_restart && may_wait_) {
    verdict_ = WithoutUnsent(verdict_);  // So that no caller starts the wait again.
    return WhileAway(deadline);
  }
  silences_ += met_silence ? 1 : 0;
  if (made_ == most_ || silences_ == kMostSilences) return std::nullopt;
  return AfterPause(made_++, hint.value_or(std::chrono::milliseconds(0)), deadline);
}

std::optional<Retries::Time> Retries::WhileAway(Time deadline) {
  if (!may_wait_) return std::nullopt;
  if (waits_ == 0)
    waits_until_ = deadline != Time::max() ? deadline : Time::clock::now() + kLongestRestart;
  return AfterPause(waits_++, {}, waits_until_);
}

std::optional<Retries::Time> Retries::AfterPause(int earlier_pauses,
                                                 std::chrono::milliseconds least, Time end) {
  thread_local absl::BitGen random;  // So that those refused together do not come back together.
  const Seconds pause =
      std::max(std::min(kFirstPause * std::exp2(earlier_pauses), kLongestPause), Seconds(least)) *
      absl::Uniform(random, 1.0, 1.5);
  attempted_ = Time::clock::now() + std::chrono::ceil<Time::duration>(pause);
  return attempted_ < end ? std::optional(attempted_) : std::nullopt;
}

}  // namespace primd::internal
