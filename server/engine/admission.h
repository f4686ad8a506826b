#pragma once

#include <atomic>
#include <cstdint>
#include <memory>

#include "absl/status/statusor.h"

namespace primd::engine {

// A number of requests, and the host memory that they and their replies hold.
struct Load {
  uint64_t requests = 0;
  uint64_t bytes = 0;
};

// Bounds the load that has been accepted and not yet answered. Thread-safe.
class Admission {
  struct Release {
    uint64_t bytes;
    void operator()(Admission* admission) const;
  };

 public:
  // One request's share, returned when it is destroyed. It may not outlive the Admission.
  using Reservation = std::unique_ptr<Admission, Release>;

  explicit Admission(Load limit) : limit_(limit) {}

  // Neither waits.
  absl::StatusOr<Reservation> Reserve(uint64_t bytes);
  absl::Status Grow(Reservation& reservation, uint64_t total_bytes);

  Load limit() const { return limit_; }
  Load load() const { return {requests_, bytes_}; }

 private:
  absl::Status Add(Load more, uint64_t total_bytes);

  const Load limit_;
  std::atomic<uint64_t> requests_ = 0;
  std::atomic<uint64_t> bytes_ = 0;
};

}  // namespace primd::engine
