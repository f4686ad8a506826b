#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <mutex>
#include <utility>

#include "absl/status/statusor.h"
#include "server/arrays/array.h"

namespace primd::arrays {

// Holds one device's arrays and temporary results to a quota. It never waits and never evicts.
// Thread-safe, and it must outlive the memory that it hands out.
class Heap {
 public:
  struct Use {
    uint64_t blocks = 0;
    uint64_t bytes = 0;
  };
  using Allocator = std::function<absl::StatusOr<Memory>(uint64_t bytes)>;

  Heap(size_t device, Use quota, Allocator allocate)
      : device_(device), quota_(quota), allocate_(std::move(allocate)) {}

  // The memory holds stale bytes, which the caller must overwrite before anyone can read them.
  absl::StatusOr<Memory> Allocate(uint64_t bytes);

  // An error if so many bytes would not fit even an empty heap.
  absl::Status CheckCouldHold(uint64_t bytes) const;

  size_t device() const { return device_; }
  Use quota() const { return quota_; }
  Use used() const;

 private:
  absl::Status Reserve(uint64_t bytes);
  void Release(uint64_t bytes);

  const size_t device_;
  const Use quota_;
  const Allocator allocate_;
  mutable std::mutex mutex_;
  Use used_;
};

}  // namespace primd::arrays
