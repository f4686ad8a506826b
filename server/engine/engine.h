// Runs jobs on one device.
//
// Submit reserves a job's host memory or refuses it. Once the job holds its arrays, a lane's thread
// starts its plan, which yields a list of launches. That waits in a BatchQueue until a lane takes
// it, with every compatible list that is waiting, and runs them as one batch. Then each plan either
// ends, or yields its next list, which goes back into the queue. So large work, being cut into
// pieces, lets smaller requests pass.
//
// There is a thread for each lane, and it takes whichever is idle. So a submitter can take one too.
#pragma once

#include <atomic>
#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <limits>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "server/arrays/heap.h"
#include "server/engine/admission.h"
#include "server/engine/array_locks.h"
#include "server/engine/batch_queue.h"
#include "server/engine/device.h"
#include "server/engine/job.h"
#include "server/engine/start_line.h"

namespace primd::engine {

// A batch that has run. Its launch lists are valid during the call that receives it.
struct BatchReport {
  size_t device;
  size_t lane;
  Batch lists;
  Seconds run_time;
  StageTimes stages;
};

inline absl::Status Draining() {
  return errors::Error(errors::Reason::kDraining, "the server is shutting down");
}

// Whether the thread that submits a lone, brief job to an idle engine runs it too. To hand the job
// to another core and back would take about as long.
enum class Submitter : uint8_t { kNeverWaits, kMayRunIt };

// Thread-safe.
class Engine {
 public:
  struct Options {
    size_t lanes = 4;
    BatchLimits batch{};
    uint64_t max_piece_bytes = std::numeric_limits<uint64_t>::max();  // If below the device's own.
    // While jobs arrive at least this often, one idle lane spins instead of sleeping, since waking
    // a thread can take longer than a small job does.
    std::chrono::microseconds spin{0};
    std::function<Clock::time_point()> now = Clock::now;
    // Called by lanes, at the same time, before the batch's jobs go on.
    std::function<void(const BatchReport&)> on_batch = [](const BatchReport&) {};
  };

  // Which of the server's devices it is, and how much of that it may fill.
  struct Assignment {
    size_t index;
    std::string id;
    arrays::Heap::Limits limits;
  };

  // The device and the admission must outlive the engine, and the engine its jobs and arrays.
  Engine(Device& device, const Assignment& assignment, Admission& admission, Options options);
  ~Engine();

  absl::Status StartLanes();

  // A job that is refused is finished before this returns.
  void Submit(std::span<Job* const> jobs, Submitter submitter);

  // Has the device maintain itself, and loses it if that fails. It may block for as long as the
  // device does.
  void Maintain();
  // Loses the device if a lane has been at one piece of work for `patience` of these looks.
  // Counting looks, rather than time, means that a process which was suspended is not taken for
  // hung. It never blocks on the device, and one thread may call it.
  void LookAtLanes(uint64_t patience);

  // Refuses new jobs from now on.
  void Close();
  // Closes, and waits until the accepted jobs have finished. One thread may call it.
  void Drain();

  const std::string& id() const { return id_; }
  Device& device() const { return device_; }
  const arrays::Heap& heap() const { return heap_; }
  arrays::Heap& heap() { return heap_; }
  size_t lanes() const { return options_.lanes; }
  // The jobs that it has accepted and not finished, and those of them that no lane works on.
  size_t active() const { return active_; }
  size_t waiting() const;
  uint64_t BytesServed(const tenants::Tenant& tenant) const;
  // The error that lost the device, or OK. Every job fails from then on.
  absl::Status health() const;

 private:
  // What has become of the jobs that a lane had in hand.
  struct Progress {
    std::vector<Turn> continuing;
    std::vector<std::pair<Job*, absl::Status>> ended;
    size_t lane = 0;
    bool long_batch = false;  // Whether they ran as one that was not small.
  };

  // A lane's count is odd while it works.
  struct LaneActivity {
    alignas(64) std::atomic<uint64_t> count = 0;  // On a cache line of its own.
    uint64_t seen = 0;
    uint64_t looks = 0;  // Since it last changed.
  };

  std::optional<Admission::Reservation> ReserveTogether(std::span<Job* const> jobs);
  absl::Status Enqueue(Job& job, std::optional<Admission::Reservation>& together,
                       Clock::time_point now);
  void RunLoneJob(std::unique_lock<std::mutex>& lock);
  void Serve();
  bool Work(std::unique_lock<std::mutex>& lock, bool just_started);
  Size LargestToTake() const;
  bool HasWork() const;
  void WakeIfWork();
  void AwaitWork(std::unique_lock<std::mutex>& lock);
  absl::Status CheckWorthRunning(const Job& job, Clock::time_point now) const;
  void Start(Job& job, Clock::time_point now, Progress& progress);
  void Advance(Job& job, Clock::time_point now, Seconds took, Progress& progress);
  void RunBatch(std::vector<Turn> turns, Progress& progress);
  absl::Status Run(std::span<const Turn> turns, Progress& progress);
  void Settle(Progress& progress);
  absl::Status LatchFailure(const absl::Status& cause);

  Device& device_;
  const std::string id_;
  Admission& admission_;
  const Options options_;
  arrays::Heap heap_;
  std::atomic<bool> failed_ = false;  // Saves the lock when asking for failure_.
  std::vector<std::unique_ptr<Lane>> lanes_;
  std::vector<LaneActivity> activities_;
  std::atomic<Clock::duration> recent_wait_{};  // For a lane, by the job that last got one.

  mutable std::mutex mutex_;  // Guards the rest, but for reads of what is atomic.
  std::condition_variable changed_;
  std::vector<size_t> idle_lanes_;  // The last is the warmest.
  ArrayLocks locks_;
  StartLine unstarted_;
  BatchQueue queue_;
  uint64_t arrivals_ = 0;
  // While it equals that, the one job that there is belongs to its submitter.
  std::optional<uint64_t> arrivals_when_taken_;
  size_t long_batches_ = 0;  // That are running.
  std::atomic<size_t> active_ = 0;
  bool closed_ = false;
  absl::Status failure_;
  Clock::time_point last_arrival_;
  bool frequent_arrivals_ = false;     // The last two arrivals were within `spin` of each other.
  bool spinning_ = false;              // A thread spins,
  std::atomic<bool> arrived_ = false;  // until this is set.

  std::vector<std::jthread> threads_;
};

}  // namespace primd::engine
