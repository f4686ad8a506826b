#include "server/engine/engine.h"

#include <algorithm>

#include "base/status_macros.h"
#include "server/errors/error.h"

namespace primd::engine {
namespace {

using errors::Error;
using errors::Reason;

// Each piece leaves the bus idle one way for a round trip through the engine.
constexpr uint64_t kSlabsInSharedPiece = 4;
// So that lanes share a flood, and a batch stays within a core's cache.
constexpr size_t kMostStarts = 256;
// A job is brief if it touches no more than this part of a piece. One that proves slow is handed
// on.
constexpr uint64_t kBriefFraction = 32;
constexpr std::chrono::microseconds kLongestLoneRun(100);
constexpr std::chrono::milliseconds kLongestHint(1000);

}  // namespace

Engine::Engine(Device& device, const Assignment& assignment, Admission& admission, Options options)
    : device_(device),
      id_(assignment.id),
      admission_(admission),
      options_(std::move(options)),
      heap_(
          assignment.index, assignment.limits,
          [this](uint64_t bytes) -> absl::StatusOr<arrays::Memory> {
            auto memory = device_.Allocate(bytes);
            if (memory.ok() || absl::IsResourceExhausted(memory.status())) return memory;
            return LatchFailure(memory.status());
          },
          std::bind_front(&Device::AllocateShared, &device_)),
      activities_(options_.lanes),
      queue_(options_.batch) {}

Engine::~Engine() { Drain(); }

absl::Status Engine::StartLanes() {
  for (size_t index = 0; index < options_.lanes; ++index) {
    PRIMD_ASSIGN_OR_RETURN(auto lane, device_.NewLane(options_.batch.bytes));
    lanes_.push_back(std::move(lane));
    idle_lanes_.push_back(options_.lanes - 1 - index);
  }
  while (threads_.size() < lanes_.size()) threads_.emplace_back([this] { Serve(); });
  return absl::OkStatus();
}

void Engine::Submit(std::span<Job* const> jobs, Submitter submitter) {
  std::vector<std::pair<Job*, absl::Status>> refused;
  const Clock::time_point now = options_.now();
  const bool may_run =
      submitter == Submitter::kMayRunIt && jobs.size() == 1 &&
      jobs[0]->plan().touched_bytes() < device_.info().piece_bytes / kBriefFraction;
  {
    std::optional<Admission::Reservation> together = ReserveTogether(jobs);
    std::unique_lock lock(mutex_);
    for (Job* job : jobs) {
      absl::Status status = Enqueue(*job, together, now);
      if (!status.ok()) refused.emplace_back(job, std::move(status));
    }
    frequent_arrivals_ = now - std::exchange(last_arrival_, now) < options_.spin;
    if (may_run && refused.empty() && active_ == 1) RunLoneJob(lock);
    WakeIfWork();
  }
  for (const auto& [job, status] : refused) {
    // Room comes free about as soon as the jobs that are ahead get their lanes.
    errors::RetryHint hint = errors::RetryHintOf(status);
    if (hint && absl::IsResourceExhausted(status)) {
      hint = std::clamp(std::chrono::ceil<std::chrono::milliseconds>(recent_wait_.load()), *hint,
                        kLongestHint);
    }
    job->Finish(errors::WithRetryHint(status, hint));
  }
}

// Nothing, unless there are several jobs, which are one tenant's and all fit.
std::optional<Admission::Reservation> Engine::ReserveTogether(std::span<Job* const> jobs) {
  if (jobs.size() < 2) return std::nullopt;
  const tenants::Tenant& tenant = jobs.front()->plan().tenant();
  Load load{.requests = jobs.size()};
  for (const Job* job : jobs) {
    const bool overflows = __builtin_add_overflow(load.bytes, job->host_bytes(), &load.bytes);
    if (overflows || &job->plan().tenant() != &tenant) return std::nullopt;
  }
  absl::StatusOr<Admission::Reservation> room = admission_.Reserve(tenant, load);
  return room.ok() ? std::optional(*std::move(room)) : std::nullopt;
}

absl::Status Engine::Enqueue(Job& job, std::optional<Admission::Reservation>& together,
                             Clock::time_point now) {
  PRIMD_RETURN_IF_ERROR(failure_);
  if (closed_) return Draining();
  if (together) {
    job.reservation_ = together->Split(job.host_bytes());
  } else {
    PRIMD_ASSIGN_OR_RETURN(job.reservation_,
                           admission_.Reserve(job.plan().tenant(), {1, job.host_bytes()}));
  }
  job.waiting_since_ = now;
  job.history_.arrival = arrivals_++;
  job.history_.touched_bytes = job.plan().touched_bytes();
  job.execution_.device = heap_.device();
  ++active_;
  if (locks_.Acquire(job)) unstarted_.Push(job);
  return absl::OkStatus();
}

void Engine::Close() {
  {
    const std::scoped_lock lock(mutex_);
    closed_ = true;
  }
  changed_.notify_all();
}

void Engine::Drain() {
  Close();
  threads_.clear();
  lanes_.clear();
}

// For as long as it is the only one, and not large.
void Engine::RunLoneJob(std::unique_lock<std::mutex>& lock) {
  const Clock::time_point end = options_.now() + kLongestLoneRun;
  const uint64_t arrivals = arrivals_;
  arrivals_when_taken_ = arrivals;
  while (arrivals_ == arrivals && HasWork() && queue_.size() == queue_.size(Size::kMedium) &&
         options_.now() < end) {
    Work(lock, /*just_started=*/false);
  }
  if (arrivals_ == arrivals) arrivals_when_taken_.reset();
}

void Engine::Serve() {
  std::unique_lock lock(mutex_);
  for (bool just_started = false;; just_started = Work(lock, just_started)) {
    AwaitWork(lock);
    if (!HasWork()) return;
  }
}

// Takes a lane, and either starts jobs or runs a batch, without the lock. Returns whether it
// started jobs. That comes first, so that what has arrived can join the batch. But never twice in a
// row, or a stream of arrivals could keep a thread from running anything.
bool Engine::Work(std::unique_lock<std::mutex>& lock, bool just_started) {
  std::vector<Job*> starting;
  std::vector<Turn> turns;
  Progress progress;
  const bool starts = !unstarted_.empty() && (queue_.empty(LargestToTake()) || !just_started);
  if (starts) {
    starting = unstarted_.Take(kMostStarts);
  } else {
    turns = queue_.TakeBatch(LargestToTake());
    progress.long_batch = turns.front().size != Size::kSmall;
    long_batches_ += progress.long_batch ? 1 : 0;
  }
  progress.lane = idle_lanes_.back();
  idle_lanes_.pop_back();
  WakeIfWork();
  lock.unlock();

  ++activities_[progress.lane].count;
  const Clock::time_point now = options_.now();
  for (Job* job : starting) Start(*job, now, progress);
  if (!starts) RunBatch(std::move(turns), progress);
  Settle(progress);
  lock.lock();
  return starts;
}

bool Engine::HasWork() const {
  return !idle_lanes_.empty() && (!unstarted_.empty() || !queue_.empty(LargestToTake()));
}

void Engine::WakeIfWork() {
  if (!HasWork()) return;
  if (spinning_ && !arrived_) {
    arrived_ = true;
  } else {
    changed_.notify_one();
  }
}

// One lane is kept for small jobs, so that they wait for no piece of a larger one.
Size Engine::LargestToTake() const {
  return long_batches_ != 0 && long_batches_ + 1 == options_.lanes ? Size::kSmall : Size::kLargest;
}

void Engine::AwaitWork(std::unique_lock<std::mutex>& lock) {
  const auto ready = [this] {
    return (HasWork() && arrivals_when_taken_ != arrivals_) || (closed_ && active_ == 0);
  };
  if (ready()) return;
  const Clock::time_point end = Clock::now() + options_.spin;
  if (frequent_arrivals_ && !spinning_) {
    spinning_ = true;
    arrived_ = false;
    lock.unlock();
    while (!arrived_ && Clock::now() < end) __builtin_ia32_pause();
    lock.lock();
    spinning_ = false;
    frequent_arrivals_ &= arrived_;
  }
  changed_.wait(lock, ready);
}

absl::Status Engine::CheckWorthRunning(const Job& job, Clock::time_point now) const {
  PRIMD_RETURN_IF_ERROR(health());
  return job.plan().has_written() ? absl::OkStatus() : job.CheckWanted(now);
}

// A job that has to wait at a gate keeps its arrays, and goes back to the start line when it is
// answered. It is another thread's from then on.
void Engine::Start(Job& job, Clock::time_point now, Progress& progress) {
  const auto come_back = [this, &job](const absl::Status& answer) {
    job.plan().NoteAnswer(answer);
    const std::scoped_lock lock(mutex_);
    unstarted_.Push(job);
    WakeIfWork();
  };
  const absl::StatusOr<bool> passed =
      errors::UnlessOutOfMemory([&] { return job.plan().PassGates(come_back); });
  if (!passed.ok()) {
    progress.ended.emplace_back(&job, passed.status());
  } else if (*passed) {
    Advance(job, now, {}, progress);
  }
}

// Lets the job's plan work out its next launch list. The kernels of its last `took` so long.
void Engine::Advance(Job& job, Clock::time_point now, Seconds took, Progress& progress) {
  const auto next_list = [&]() -> absl::StatusOr<const plan::LaunchList*> {
    PRIMD_RETURN_IF_ERROR(CheckWorthRunning(job, now));
    if (std::exchange(job.started_, true)) return job.plan().Continue(took);
    const plan::Pace pace{
        .staged_bytes = options_.batch.bytes,
        .moved_bytes = std::min(device_.info().piece_bytes, options_.max_piece_bytes),
        .shared_bytes = kSlabsInSharedPiece * options_.batch.bytes,
        .time = device_.info().piece_time};
    return job.plan().Start({heap_, pace, [&job](uint64_t bytes) { return job.GrowTo(bytes); }});
  };
  const absl::StatusOr<const plan::LaunchList*> next = errors::UnlessOutOfMemory(next_list);
  if (next.ok() && *next != nullptr) {
    job.history_ =
        progress.continuing.emplace_back(&job, job.plan().tenant(), *next, job.history_).history;
  } else {
    progress.ended.emplace_back(&job, next.ok() ? job.CheckWanted(now) : next.status());
  }
}

void Engine::RunBatch(std::vector<Turn> turns, Progress& progress) {
  std::erase_if(turns, [&, now = options_.now()](const Turn& turn) {
    const absl::Status worth = CheckWorthRunning(*turn.job, now);
    if (!worth.ok()) progress.ended.emplace_back(turn.job, worth);
    return !worth.ok();
  });
  if (turns.empty()) return;

  const absl::Status together = Run(turns, progress);
  if (together.ok()) return;
  // A batch that does not fit may be the fault of one job, so each gets a try of its own.
  const bool retry = absl::IsResourceExhausted(together) && turns.size() > 1;
  for (const Turn& turn : turns) {
    const absl::Status alone = retry ? Run({&turn, 1}, progress) : together;
    if (!alone.ok()) progress.ended.emplace_back(turn.job, alone);
  }
}

// Advances or ends all the jobs, or returns an error and does neither.
absl::Status Engine::Run(std::span<const Turn> turns, Progress& progress) {
  std::vector<const plan::LaunchList*> lists(turns.size());
  std::ranges::transform(turns, lists.begin(), &Turn::list);
  const Clock::time_point start = options_.now();
  absl::StatusOr<StageTimes> stages;
  const absl::Status returned = errors::UnlessOutOfMemory([&] {
    stages = lanes_[progress.lane]->Run(lists);
    return absl::OkStatus();
  });
  if (!returned.ok()) {  // Any part of the batch may have run.
    for (const Turn& turn : turns) {
      turn.job->plan().NoteMayHaveRun();
      progress.ended.emplace_back(turn.job, returned);
    }
    return absl::OkStatus();
  }
  const Clock::time_point end = options_.now();
  if (absl::IsResourceExhausted(stages.status())) {
    return Error(Reason::kOutOfMemory, id_, " has no room for the request (",
                 stages.status().message(), "); a retry may help");
  }
  if (!stages.ok()) return LatchFailure(stages.status());

  recent_wait_.store(start - turns.front().job->waiting_since_, std::memory_order_relaxed);
  options_.on_batch({heap_.device(), progress.lane, lists, end - start, *stages});
  for (const Turn& turn : turns) {
    Job* const job = turn.job;
    Execution& execution = job->execution_;
    execution.batch_size = std::max(execution.batch_size, static_cast<uint32_t>(turns.size()));
    execution.queue_time += start - std::exchange(job->waiting_since_, end);
    execution.run_time += end - start;
    execution.stages.transfer_in += stages->transfer_in;
    execution.stages.kernel += stages->kernel;
    execution.stages.transfer_out += stages->transfer_out;
    Advance(*job, end, stages->kernel, progress);
  }
  return absl::OkStatus();
}

void Engine::Settle(Progress& progress) {
  for (auto& [job, status] : progress.ended) {
    if (!status.ok() && job->plan().may_show_writes())
      status = errors::WithRetryHint(status, std::nullopt);
    if (!status.ok()) job->execution_.queue_time += options_.now() - job->waiting_since_;
    job->plan().End(/*failed=*/!status.ok());
  }
  ++activities_[progress.lane].count;
  {
    const std::scoped_lock lock(mutex_);
    idle_lanes_.push_back(progress.lane);
    long_batches_ -= progress.long_batch ? 1 : 0;
    for (const Turn& turn : progress.continuing) queue_.Push(turn);
    for (const auto& [job, status] : progress.ended) locks_.Release(*job, unstarted_);
    active_ -= progress.ended.size();
    if (closed_ && active_ == 0) changed_.notify_all();
    // This thread will be back for the work, unless it has answers to send first.
    if (!progress.ended.empty()) WakeIfWork();
  }
  for (const auto& [job, status] : progress.ended) {
    job->Finish(status.ok() ? absl::StatusOr<Execution>(job->execution_) : status);
  }
}

void Engine::Maintain() {
  if (const absl::Status state = device_.Maintain(); !state.ok()) LatchFailure(state).IgnoreError();
}

void Engine::LookAtLanes(uint64_t patience) {
  for (LaneActivity& activity : activities_) {
    const uint64_t count = activity.count;
    const bool stuck = std::exchange(activity.seen, count) == count && count % 2 == 1;
    activity.looks = stuck ? activity.looks + 1 : 0;
    if (activity.looks < patience) continue;
    LatchFailure(absl::DeadlineExceededError("a lane is hung")).IgnoreError();
  }
}

absl::Status Engine::LatchFailure(const absl::Status& cause) {
  const std::scoped_lock lock(mutex_);
  failure_.Update(Error(Reason::kDeviceFailed, id_, " failed: ", cause.message()));
  failed_ = true;
  return failure_;
}

size_t Engine::waiting() const {
  const std::scoped_lock lock(mutex_);
  return locks_.waiting() + unstarted_.size() + queue_.size();
}

uint64_t Engine::BytesServed(const tenants::Tenant& tenant) const {
  const std::scoped_lock lock(mutex_);
  return queue_.BytesServed(tenant);
}

absl::Status Engine::health() const {
  if (!failed_) return absl::OkStatus();
  const std::scoped_lock lock(mutex_);
  return failure_;
}

}  // namespace primd::engine
