#pragma once

#include <condition_variable>
#include <cstdint>
#include <functional>
#include <mutex>

#include "absl/status/status.h"
#include "client/cpp/routing/client_core.h"

namespace primd::internal {

// Runs `body` for each number below `count` on several threads, and reports progress, in those
// numbers, on this one. They start in order. It stops at the first error.
absl::Status ForEach(uint64_t count, int threads, const CallSettings& settings,
                     const std::function<absl::Status(uint64_t)>& body);

using ChunkBody = std::function<absl::Status(uint64_t first, uint64_t count)>;

// The same for consecutive chunks of the items. Its progress is in bytes.
absl::Status ForEachChunk(const Sizes& sizes, uint64_t item_bytes, uint64_t count,
                          const CallSettings& settings, const ChunkBody& body);

// Has `copy` move so many bytes, in parts that hold whole elements. One core is slower than the
// bus, so several share a long copy, unless this thread is already one of ForEach's.
absl::Status CopyInParts(uint64_t bytes, const ChunkBody& copy);

// Lets threads through in the order of their chunks.
class Turnstile {
 public:
  // Runs `body` once all elements before `first` have passed, unless one of their bodies failed.
  absl::Status Pass(uint64_t first, uint64_t count, const std::function<absl::Status()>& body) {
    std::unique_lock lock(mutex_);
    moved_.wait(lock, [&] { return next_ == first || !status_.ok(); });
    if (status_.ok()) status_ = body();
    next_ += count;
    moved_.notify_all();
    return status_;
  }

 private:
  std::mutex mutex_;
  std::condition_variable moved_;
  uint64_t next_ = 0;
  absl::Status status_;
};

}  // namespace primd::internal
