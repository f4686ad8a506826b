#pragma once

#include <atomic>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <utility>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "client/cpp/types/call_settings.h"

namespace primd::internal {

// To wake a thread takes longer than much of what it waits for. So one thread at a time may spin
// instead, if there are cores to spare. Thread-safe.
class Spinner {
 public:
  // Returns false if it gave up, or did not try.
  bool Until(absl::FunctionRef<bool()> done);

 private:
  std::atomic<bool> spinning_ = false;
};

// Set by one thread, and awaited by another.
class Signal {
 public:
  void Set();
  void Await(const CallSettings& settings);

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  std::atomic<bool> set_ = false;
};

// Waits for what `start` gives to the callback that it is passed.
template <typename Result, typename Start>
absl::StatusOr<Result> Await(const CallSettings& settings, Start start) {
  struct Answer {
    Signal signal;
    absl::StatusOr<Result> result;
  };
  // Shared, because the waiter may wake and return while Set is still running.
  const auto answer = std::make_shared<Answer>();
  start([answer](absl::StatusOr<Result> result) {
    answer->result = std::move(result);
    answer->signal.Set();
  });
  answer->signal.Await(settings);
  return std::move(answer->result);
}

}  // namespace primd::internal
