#pragma once

#include <google/protobuf/message.h>

#include <chrono>
#include <optional>

#include "absl/status/status.h"

namespace primd::internal {

// Whether the server has said that it is going away, so that a new connection may find another.
bool IsLeaving(const absl::Status& status);

// Whether that, or the connection would make the next call wait: it is between two tries to
// connect, or its server has fallen silent.
bool NeedsNewConnection(const absl::Status& status);
// Whether the server is leaving, or did not answer at all.
bool IsAbsent(const absl::Status& status);
// Whether the server may yet be at a request that has failed so. It gives a reason once it has
// stopped.
bool MayStillRun(const absl::Status& failure);

// Decides whether, and when, one message is sent again.
class Retries {
 public:
  using Time = std::chrono::system_clock::time_point;

  // How long a call without a deadline waits for a server to restart.
  static constexpr std::chrono::minutes kLongestRestart{5};

  explicit Retries(int most) : most_(most), may_wait_(most != 0) {}

  // Nothing if it is not to be. `sent` is null if the message never left. While it
  // `awaits_restart`, attempts are not counted.
  std::optional<Time> After(const absl::Status& failure, const google::protobuf::Message* sent,
                            Time deadline, bool awaits_restart = false);
  // The next look for a server that is restarting.
  std::optional<Time> WhileAway(Time deadline);

  bool made_any() const { return made_ != 0 || waits_ != 0; }
  void Stop() {
    most_ = made_;
    may_wait_ = false;
    redials_left_ = 0;
  }

  // What to report in the end. A server's own refusal says more than its absence afterwards.
  const absl::Status& verdict() const { return verdict_; }

 private:
  // Proxies close sound connections from time to time, so to meet a few counts as no attempt.
  static constexpr int kFreeRedials = 8;

  std::optional<Time> AfterPause(int earlier_pauses, std::chrono::milliseconds least, Time end);

  int most_;
  bool may_wait_;
  int waits_ = 0;
  Time waits_until_;
  int made_ = 0;
  int silences_ = 0;
  int redials_left_ = kFreeRedials;
  bool has_left_ = false;  // In any attempt.
  Time attempted_ = Time::clock::now();
  absl::Status verdict_;
};

}  // namespace primd::internal
