#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <optional>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "server/engine/admission.h"
#include "server/engine/device.h"
#include "server/plan/error.h"
#include "server/plan/plan.h"

namespace primd::engine {

using Clock = std::chrono::steady_clock;

// How a job was run.
struct Execution {
  uint32_t batch_size = 0;
  Seconds queue_time{};
  Seconds run_time{};
  StageTimes stages;
};

struct Completion {
  plan::Outputs outputs;
  Execution execution;
};

// A plan on its way through the engine. Whoever submits it keeps it alive, with all that the plan
// borrows, until Finish. Its memory stays reserved until it is destroyed, so a reply that is slow
// to leave counts against the queue's limits.
class Job {
 public:
  Job(plan::Plan plan, Clock::time_point deadline) : plan_(std::move(plan)), deadline_(deadline) {}
  virtual ~Job() = default;

  // Called exactly once, by a lane or from within Submit, with no lock held. It should not block.
  // The engine does not touch the job afterwards.
  virtual void Finish(absl::StatusOr<Completion> completion) = 0;

  // Thread-safe. A job that has not started is dropped; one that has runs to its end.
  void Cancel() { cancelled_.store(true, std::memory_order_relaxed); }

  // OK for as long as someone waits for the result.
  absl::Status CheckWanted(Clock::time_point now) const {
    if (now >= deadline_) {
      return plan::Error(plan::Reason::kDeadlineExceeded, "the request's deadline has passed");
    }
    if (cancelled_.load(std::memory_order_relaxed)) {
      return plan::Error(plan::Reason::kCancelled, "the request was cancelled");
    }
    return absl::OkStatus();
  }

  const plan::Plan& plan() const { return plan_; }

 private:
  friend class Engine;

  const plan::Plan plan_;
  const Clock::time_point deadline_;
  std::atomic<bool> cancelled_ = false;
  Clock::time_point admitted_;
  std::optional<Admission::Reservation> reservation_;
};

}  // namespace primd::engine
