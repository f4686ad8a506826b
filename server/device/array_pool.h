#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <vector>

#include "absl/status/statusor.h"
#include "server/arrays/array.h"
#include "server/device/cuda_handles.h"

namespace primd::device {

// The GPU memory of arrays. To map or unmap a gigabyte takes milliseconds, so what is freed stays
// for the next array, however much is in use beside it. Thread-safe, and it outlives its memory.
class ArrayPool {
 public:
  using Clock = std::chrono::steady_clock;
  // Spare memory goes back to the GPU once nothing has been allocated for so long.
  static constexpr std::chrono::seconds kQuietTime{5};

  explicit ArrayPool(int ordinal) : ordinal_(ordinal) {}
  ~ArrayPool();
  absl::Status Open();

  // Valid on every stream. Any thread may let go of it, since that calls no driver; no lane may be
  // using it by then.
  absl::StatusOr<arrays::Memory> Allocate(uint64_t bytes);
  // The same in an allocation of its own, which is not kept for another array.
  absl::StatusOr<arrays::Sharing> AllocateShared(uint64_t bytes);

  // Someone must call it from time to time. It gives back the spare memory after a quiet time, and
  // when little of the GPU is free for other processes. It fails if the device has been lost.
  absl::Status Maintain(Clock::time_point now);
  absl::Status GiveBack();

  // What it holds of the GPU, in use or spare.
  uint64_t reserved_bytes() const { return stream_.ReservedBytes(); }

 private:
  struct Block {
    std::byte* address;
    uint64_t bytes;
  };

  std::byte* TakeFreed(uint64_t bytes);
  absl::Status ReturnFreedToPool();
  void UnmapFreed();

  const int ordinal_;
  PooledStream stream_;  // It runs nothing, so to wait for it is quick.

  std::mutex mutex_;
  std::vector<Block> freed_;  // Of which the driver has yet to hear.
  std::vector<arrays::Memory> freed_shared_;
  Clock::time_point last_allocation_;
};

}  // namespace primd::device
