#pragma once

#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <mutex>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"

namespace primd::arrays {

// Stands before an array for the sake of whoever saves it. A request is inside from before its
// first write to the array until it ends. One that has to wait takes no thread. Thread-safe.
class WriteGate {
 public:
  using Answer = std::function<void(const absl::Status&)>;

  // Returns whether the writer is inside now. If not, `answer` will say that it is, or why it is
  // refused.
  bool Enter(const Answer& answer);
  void Leave();

  // Runs `work` while no writer is inside. Several threads may do so at once, and writers that have
  // had to wait get their turn before the next.
  absl::Status WithoutWriters(absl::FunctionRef<absl::Status()> work);

  // Writers wait from now on, and `knock` is called when the first does. It may not block.
  void Lock(std::function<void()> knock);
  // How often it has been locked.
  uint64_t locks() const;
  // Lets writers in, unless it has been locked more than `seen_locks` times: then it knocks again.
  void Unlock(uint64_t seen_locks);
  // Refuses the writers that wait, and stays locked.
  void Refuse(const absl::Status& cause);

 private:
  using Guard = std::unique_lock<std::mutex>;

  // These let go of the mutex.
  void AdmitIfOpen(Guard guard);
  void KnockIfAnyWaits(Guard guard);

  mutable std::mutex mutex_;
  std::condition_variable changed_;
  size_t inside_ = 0;
  size_t readers_ = 0;
  uint64_t locks_ = 0;
  std::function<void()> knock_;  // Set while it is locked.
  std::vector<Answer> waiting_;
};

}  // namespace primd::arrays
