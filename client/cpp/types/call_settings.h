#pragma once

#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <functional>
#include <mutex>
#include <stop_token>
#include <string>

#include "absl/status/status.h"
#include "primd/client.h"
#include "primd/v1/operand.pb.h"

namespace primd::internal {

// What all the messages of one call share.
struct CallSettings {
  // A thread that waits looks up so often.
  static constexpr std::chrono::milliseconds kWaitPeriod{50};

  // On the thread that makes the call.
  explicit CallSettings(const CallOptions& options = {});

  CallSettings WithoutProgress() const;

  // An error once the call has been stopped, or its deadline has passed.
  absl::Status CheckWanted() const;

  // Waits until `done()`, and meanwhile runs `on_wait` without the lock.
  template <typename Done>
  void Wait(std::unique_lock<std::mutex>& lock, std::condition_variable& changed, Done done) const {
    do {
      if (!on_wait) continue;
      lock.unlock();
      on_wait();
      lock.lock();
    } while (!changed.wait_for(lock, kWaitPeriod, done));
  }

  // For each response that has one.
  void Report(const v1::Execution& execution) const;

  std::chrono::system_clock::time_point deadline = std::chrono::system_clock::time_point::max();
  bool once = false;  // Whether no message is worth a retry.
  // Whether the call has another way to go, should no stream take it at once.
  bool may_bounce = false;
  std::stop_token stop;
  std::string traceparent;
  std::function<void(uint64_t, uint64_t)> progress;
  std::function<void(const Execution&)> on_execution;
  // Any thread may call it, at any rate. It runs the caller's only on that thread, when it is due.
  std::function<void()> on_wait;
};

Execution ToExecution(const v1::Execution& message);

}  // namespace primd::internal
