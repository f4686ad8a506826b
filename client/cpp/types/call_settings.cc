#include "client/cpp/types/call_settings.h"

#include <memory>
#include <thread>

#include "base/traceparent.h"

namespace primd::internal {
namespace {

// Longer timeouts mean none, and would overflow the clock.
constexpr std::chrono::years kLongestTimeout(100);

}  // namespace

CallSettings::CallSettings(const CallOptions& options)
    : stop(options.stop),
      traceparent(TraceparentIn(options.traceparent)),
      progress(options.progress),
      on_execution(options.on_execution) {
  if (options.timeout && *options.timeout < kLongestTimeout) {
    deadline = std::chrono::system_clock::now() +
               std::chrono::ceil<std::chrono::system_clock::duration>(*options.timeout);
  }
  if (!options.on_wait) return;
  using Clock = std::chrono::steady_clock;
  on_wait = [look_up = options.on_wait, caller = std::this_thread::get_id(),
             due = std::make_shared<Clock::time_point>(Clock::now() + kWaitPeriod)] {
    if (std::this_thread::get_id() != caller || Clock::now() < *due) return;
    *due = Clock::now() + kWaitPeriod;
    look_up();
  };
}

CallSettings CallSettings::WithoutProgress() const {
  CallSettings quiet = *this;
  quiet.progress = nullptr;
  return quiet;
}

absl::Status CallSettings::CheckWanted() const {
  if (stop.stop_requested()) return absl::CancelledError("the call was cancelled");
  if (std::chrono::system_clock::now() < deadline) return absl::OkStatus();
  return absl::DeadlineExceededError("the call's deadline has passed");
}

void CallSettings::Report(const v1::Execution& execution) const {
  if (on_execution) on_execution(ToExecution(execution));
}

Execution ToExecution(const v1::Execution& message) {
  using Seconds = std::chrono::duration<double>;
  return {.device = message.device(),
          .batch_size = message.batch_size(),
          .queue_time = Seconds(message.queue_seconds()),
          .run_time = Seconds(message.run_seconds()),
          .transfer_in_time = Seconds(message.transfer_in_seconds()),
          .kernel_time = Seconds(message.kernel_seconds()),
          .transfer_out_time = Seconds(message.transfer_out_seconds()),
          .transport = message.local() ? "local" : "grpc",
          .request_id = message.request_id(),
          .replica = message.replica()};
}

}  // namespace primd::internal
