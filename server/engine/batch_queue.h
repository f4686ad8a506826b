#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>
#include <vector>

#include "server/engine/job.h"

namespace primd::engine {

struct BatchLimits {
  size_t jobs = 4096;
  uint64_t bytes = 16 << 20;  // Also the size of each lane's slab.
};

// A job, and what it must run next.
struct Turn {
  using Kernels = absl::InlinedVector<uint64_t, 2>;

  // It reads the chain, so that the queue, which is under a lock, need not.
  Turn(Job* owner, const plan::Chain* steps);

  Job* job;
  const plan::Chain* chain;
  Kernels kernels;
  uint64_t bytes = 0;  // Its room in the slab, or its work.
};

// The jobs that wait for a lane, and the rule that fuses them. There is no timer: an idle server
// runs a job at once, and a busy one fuses whatever has piled up. Not thread-safe.
class BatchQueue {
 public:
  explicit BatchQueue(BatchLimits limits) : limits_(limits) {}

  bool empty() const { return by_kernel_.empty(); }
  size_t size() const { return size_; }

  void Push(const Turn& turn);

  // Takes the oldest job and then, in order, those that need its kernels, up to the first that does
  // not fit. A job that exceeds the limits by itself goes alone. The queue may not be empty.
  std::vector<Turn> TakeBatch();

 private:
  struct Entry {
    Turn turn;
    uint64_t arrival;
  };

  const BatchLimits limits_;
  std::map<Turn::Kernels, std::deque<Entry>> by_kernel_;  // Holds no empty line.
  uint64_t arrivals_ = 0;
  size_t size_ = 0;
};

}  // namespace primd::engine
