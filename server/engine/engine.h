// Runs jobs on one device.
//
// Submit reserves a job's memory or refuses it. The job waits in a BatchQueue until a lane's thread
// takes it, with every compatible job that is waiting. That thread drops the jobs that nobody waits
// for any more, runs the rest as one batch, and finishes each.
#pragma once

#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <span>
#include <thread>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "server/engine/admission.h"
#include "server/engine/batch_queue.h"
#include "server/engine/device.h"
#include "server/engine/job.h"

namespace primd::engine {

// A batch that has run. The tasks are valid during the call that receives it.
struct BatchReport {
  size_t lane;
  std::span<const Task> tasks;
  Seconds run_time;
  StageTimes stages;
};

// Thread-safe.
class Engine {
 public:
  struct Options {
    size_t lanes = 3;
    Load max_load{.requests = 65536, .bytes = 1 << 30};
    BatchLimits batch{};
    std::function<Clock::time_point()> now = Clock::now;
    // Called by lanes, at the same time, before the batch's jobs finish.
    std::function<void(const BatchReport&)> on_batch = [](const BatchReport&) {};
    // Called once, by a lane, if the device is lost. Every job fails from then on.
    std::function<void(const absl::Status&)> on_device_failure = [](const absl::Status&) {};
  };

  // The device must outlive the engine, and the engine its jobs.
  static absl::StatusOr<std::unique_ptr<Engine>> Create(Device& device, Options options);

  ~Engine() { Drain(); }

  // Never blocks. A job that is refused is finished before this returns.
  void Submit(Job& job);

  // Refuses new jobs, and waits until the accepted ones have finished. One thread may call it.
  void Drain();

  const Device& device() const { return device_; }
  const Options& options() const { return options_; }
  Load load() const { return admission_.load(); }
  size_t waiting() const;
  // The error that lost the device, or OK.
  absl::Status health() const;

 private:
  Engine(Device& device, Options options);

  absl::Status Enqueue(Job& job);
  std::vector<Job*> AwaitBatch();
  void Serve(size_t index, Lane& lane);
  absl::Status Run(size_t index, Lane& lane, std::span<Job* const> jobs);
  absl::Status LatchFailure(const absl::Status& cause);

  const Device& device_;
  const Options options_;
  Admission admission_;

  mutable std::mutex mutex_;  // Guards the next four.
  std::condition_variable work_or_drain_;
  BatchQueue queue_;
  bool draining_ = false;
  absl::Status failure_;

  std::vector<std::jthread> threads_;
};

}  // namespace primd::engine
