#include "client/cpp/chunking/parallel.h"

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <mutex>
#include <thread>

#include "client/cpp/chunking/crew.h"

namespace primd::internal {
namespace {

constexpr uint64_t kPartBytes = 128 << 10;
// A thread takes as long to wake as to copy so many.
constexpr uint64_t kPartsPerThread = 3;
constexpr uint64_t kMostCopyingThreads = 8;

}  // namespace

absl::Status ForEach(uint64_t count, int threads, const CallSettings& settings,
                     const std::function<absl::Status(uint64_t)>& body) {
  // So that a caller who stops the call from its progress report has little to wait for.
  const uint64_t most_unreported = settings.progress ? 2 * threads : count;

  std::mutex mutex;
  std::condition_variable changed;
  uint64_t started = 0;
  uint64_t done = 0;
  uint64_t reported = 0;
  absl::Status status;
  const auto is_over = [&] { return !status.ok() || done == count; };

  const auto work = [&] {
    for (std::unique_lock lock(mutex);;) {
      changed.wait(lock, [&] {
        return is_over() || started - reported < most_unreported || started == count;
      });
      if (!status.ok() || started == count) return;
      const uint64_t number = started++;
      lock.unlock();
      const absl::Status outcome = body(number);
      lock.lock();
      status.Update(outcome);
      ++done;
      if (settings.progress || is_over()) changed.notify_all();
    }
  };
  const Crew crew(static_cast<int>(std::min<uint64_t>(threads, count)), work);

  std::unique_lock lock(mutex);
  while (settings.progress && reported < count) {
    settings.Wait(lock, changed, [&] { return is_over() || reported < done; });
    if (!status.ok()) break;
    lock.unlock();
    settings.progress(reported + 1, count);
    lock.lock();
    ++reported;
    changed.notify_all();
  }
  settings.Wait(lock, changed, [&] { return is_over() && done == started; });
  return status;
}

absl::Status ForEachChunk(const Sizes& sizes, uint64_t item_bytes, uint64_t count,
                          const CallSettings& settings, const ChunkBody& body) {
  const uint64_t chunk_items = std::max<uint64_t>(sizes.chunk_bytes / item_bytes, 1);
  const uint64_t step = chunk_items / sizes.parallel_chunks;
  const uint64_t growing = sizes.staggered && step != 0 ? sizes.parallel_chunks : 0;
  const auto start_of = [&](uint64_t chunk) {
    const uint64_t grown = std::min(chunk, growing);
    return std::min(step * grown * (grown + 1) / 2 + (chunk - grown) * chunk_items, count);
  };
  uint64_t chunks = count / chunk_items;
  while (start_of(chunks) < count) ++chunks;

  CallSettings in_chunks = settings;
  if (settings.progress) {
    in_chunks.progress = [&](uint64_t done, uint64_t /*all*/) {
      settings.progress(start_of(done) * item_bytes, count * item_bytes);
    };
  }
  return ForEach(chunks, sizes.parallel_chunks, in_chunks, [&](uint64_t chunk) {
    return body(start_of(chunk), start_of(chunk + 1) - start_of(chunk));
  });
}

absl::Status CopyInParts(uint64_t bytes, const ChunkBody& copy) {
  static const uint64_t cores = std::thread::hardware_concurrency();
  const uint64_t threads =
      std::min({bytes / (kPartsPerThread * kPartBytes), cores / 2, kMostCopyingThreads});
  if (threads < 2 || Crew::HasThisThread()) return copy(0, bytes);

  std::atomic<uint64_t> next = 0;
  std::mutex mutex;
  absl::Status status;
  const auto work = [&] {
    for (uint64_t at = 0; (at = next.fetch_add(kPartBytes)) < bytes;) {
      const absl::Status outcome = copy(at, std::min(kPartBytes, bytes - at));
      if (outcome.ok()) continue;
      next = bytes;
      const std::scoped_lock lock(mutex);
      status.Update(outcome);
    }
  };
  {
    const Crew crew(static_cast<int>(threads - 1), work);
    work();
  }
  return status;
}

}  // namespace primd::internal
