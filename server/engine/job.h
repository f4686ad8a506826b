#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <memory>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "base/status_macros.h"
#include "server/engine/admission.h"
#include "server/engine/device.h"
#include "server/errors/error.h"
#include "server/plan/plan.h"

namespace primd::engine {

using Clock = std::chrono::steady_clock;

// How a job was run. Times are summed over its batches.
struct Execution {
  size_t device = 0;
  uint32_t batch_size = 0;  // Of the largest.
  Seconds queue_time{};
  Seconds run_time{};
  StageTimes stages;
};

// What the queue knows of a job from one turn to the next.
struct History {
  uint64_t arrival = 0;  // Among all jobs.
  uint64_t work = 0;
  uint64_t touched_bytes = 0;  // By the whole job, as far as that is known at its start.
};

// A plan on its way through the engine. Whoever submits it keeps it alive, with all that the plan
// borrows, until Finish. Its memory stays reserved until TakeReservation or its destruction, so a
// reply that is slow to leave counts against the queue's limits.
class Job {
 public:
  // `message_bytes` is the size of the request as it came, which is reserved if the plan needs
  // less.
  Job(std::unique_ptr<plan::Plan> plan, Clock::time_point deadline, uint64_t message_bytes = 0)
      : plan_(std::move(plan)), deadline_(deadline), message_bytes_(message_bytes) {}
  virtual ~Job() = default;

  // Called exactly once, by a lane or from within Submit, with no lock held. It should not block.
  // The engine does not touch the job afterwards.
  virtual void Finish(const absl::StatusOr<Execution>& execution) = 0;

  // Called by a lane before its reservation grows to this size, once the data has decided that.
  virtual absl::Status MayGrowTo(uint64_t /*bytes*/) { return absl::OkStatus(); }

  // Thread-safe. The job is dropped before its next piece, unless it has begun to write.
  void Cancel() { cancelled_.store(true, std::memory_order_relaxed); }

  // Hands over a finished job's room in the queue, so that it can return ahead of the job's end.
  Admission::Reservation TakeReservation() { return std::move(reservation_); }

  // OK for as long as someone waits for the result.
  absl::Status CheckWanted(Clock::time_point now) const {
    if (now >= deadline_) {
      return errors::Error(errors::Reason::kDeadlineExceeded, "the request's deadline has passed");
    }
    if (cancelled_.load(std::memory_order_relaxed)) {
      return errors::Error(errors::Reason::kCancelled, "the request was cancelled");
    }
    return absl::OkStatus();
  }

  // So far, also if it has failed.
  const Execution& execution() const { return execution_; }
  bool started() const { return started_; }
  plan::Plan& plan() const { return *plan_; }
  uint64_t host_bytes() const { return std::max(plan_->host_bytes(), message_bytes_); }

 protected:
  // Lets go of its arrays and temporary results. For Finish, before the client hears the answer.
  void DropPlan() { plan_.reset(); }

 private:
  friend class Engine;

  absl::Status GrowTo(uint64_t bytes) {
    if (bytes <= reservation_.bytes.amount()) return absl::OkStatus();
    PRIMD_RETURN_IF_ERROR(MayGrowTo(bytes));
    return reservation_.bytes.GrowTo(bytes);
  }

  std::unique_ptr<plan::Plan> plan_;
  const Clock::time_point deadline_;
  const uint64_t message_bytes_;
  std::atomic<bool> cancelled_ = false;
  Clock::time_point waiting_since_;
  Execution execution_;
  History history_;
  bool started_ = false;
  Admission::Reservation reservation_;
};

}  // namespace primd::engine
