#include "server/engine/engine.h"

#include <utility>

#include "base/status_macros.h"
#include "server/plan/error.h"

namespace primd::engine {

using plan::Error;
using plan::Reason;

absl::StatusOr<std::unique_ptr<Engine>> Engine::Create(Device& device, Options options) {
  if (options.lanes == 0 || options.batch.jobs == 0 || options.batch.bytes == 0) {
    return absl::InvalidArgumentError("an engine needs at least one lane, and room in a batch");
  }
  std::unique_ptr<Engine> engine(new Engine(device, std::move(options)));
  for (size_t index = 0; index < engine->options_.lanes; ++index) {
    PRIMD_ASSIGN_OR_RETURN(auto lane, device.NewLane(engine->options_.batch.bytes));
    engine->threads_.emplace_back(
        [self = engine.get(), index, lane = std::move(lane)] { self->Serve(index, *lane); });
  }
  return engine;
}

Engine::Engine(Device& device, Options options)
    : device_(device),
      options_(std::move(options)),
      admission_(options_.max_load),
      queue_(options_.batch) {}

void Engine::Submit(Job& job) {
  if (absl::Status refusal = Enqueue(job); !refusal.ok()) {
    job.Finish(std::move(refusal));
    return;
  }
  work_or_drain_.notify_one();
}

absl::Status Engine::Enqueue(Job& job) {
  PRIMD_ASSIGN_OR_RETURN(auto reservation, admission_.Reserve(job.plan().host_bytes));
  job.admitted_ = options_.now();
  const std::scoped_lock lock(mutex_);
  PRIMD_RETURN_IF_ERROR(failure_);
  if (draining_) return Error(Reason::kDraining, "the server is shutting down");
  job.reservation_ = std::move(reservation);
  queue_.Push(job);
  return absl::OkStatus();
}

void Engine::Drain() {
  {
    const std::scoped_lock lock(mutex_);
    draining_ = true;
  }
  work_or_drain_.notify_all();
  threads_.clear();
}

// Empty once the engine has drained.
std::vector<Job*> Engine::AwaitBatch() {
  std::unique_lock lock(mutex_);
  work_or_drain_.wait(lock, [this] { return draining_ || !queue_.empty(); });
  return queue_.empty() ? std::vector<Job*>() : queue_.TakeBatch();
}

void Engine::Serve(size_t index, Lane& lane) {
  for (std::vector<Job*> jobs = AwaitBatch(); !jobs.empty(); jobs = AwaitBatch()) {
    std::erase_if(jobs, [now = options_.now()](Job* job) {
      absl::Status wanted = job->CheckWanted(now);
      if (wanted.ok()) return false;
      job->Finish(std::move(wanted));
      return true;
    });
    if (jobs.empty()) continue;

    const absl::Status together = Run(index, lane, jobs);
    if (together.ok()) continue;
    // A batch that does not fit may be the fault of one job, so each gets a try of its own.
    const bool retry = absl::IsResourceExhausted(together) && jobs.size() > 1;
    for (Job* job : jobs) {
      absl::Status alone = retry ? Run(index, lane, {&job, 1}) : together;
      if (!alone.ok()) job->Finish(std::move(alone));
    }
  }
}

// Finishes all the jobs, or returns an error and finishes none.
absl::Status Engine::Run(size_t index, Lane& lane, std::span<Job* const> jobs) {
  PRIMD_RETURN_IF_ERROR(health());
  std::vector<plan::Outputs> outputs(jobs.size());
  std::vector<Task> tasks(jobs.size());
  for (size_t i = 0; i < jobs.size(); ++i) tasks[i] = {&jobs[i]->plan().step, &outputs[i]};

  const Clock::time_point start = options_.now();
  const absl::StatusOr<StageTimes> stages = lane.Run(tasks);
  const Clock::time_point end = options_.now();
  if (absl::IsResourceExhausted(stages.status())) {
    return Error(Reason::kOutOfMemory, device_.info().id, " has no room for the request (",
                 stages.status().message(), "); a retry may help");
  }
  if (!stages.ok()) return LatchFailure(stages.status());

  options_.on_batch({index, tasks, end - start, *stages});
  for (size_t i = 0; i < jobs.size(); ++i) {
    Job& job = *jobs[i];
    if (absl::Status wanted = job.CheckWanted(end); !wanted.ok()) {
      job.Finish(std::move(wanted));
      continue;
    }
    job.Finish(Completion{std::move(outputs[i]),
                          {.batch_size = static_cast<uint32_t>(jobs.size()),
                           .queue_time = start - job.admitted_,
                           .run_time = end - start,
                           .stages = *stages}});
  }
  return absl::OkStatus();
}

absl::Status Engine::LatchFailure(const absl::Status& cause) {
  absl::Status failure =
      Error(Reason::kDeviceFailed, device_.info().id, " failed: ", cause.message());
  {
    const std::scoped_lock lock(mutex_);
    PRIMD_RETURN_IF_ERROR(failure_);
    failure_ = failure;
  }
  options_.on_device_failure(failure);
  return failure;
}

size_t Engine::waiting() const {
  const std::scoped_lock lock(mutex_);
  return queue_.size();
}

absl::Status Engine::health() const {
  const std::scoped_lock lock(mutex_);
  return failure_;
}

}  // namespace primd::engine
