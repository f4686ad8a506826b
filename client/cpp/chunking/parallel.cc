#include "client/cpp/chunking/parallel.h"

#include <algorithm>
#include <condition_variable>
#include <mutex>
#include <thread>
#include <vector>

#include "base/rounding.h"

namespace primd::internal {
namespace {

// A thread takes as long to start as to copy a part.
constexpr uint64_t kPartBytes = 256 << 10;
constexpr uint64_t kPartsPerThread = 3;
constexpr uint64_t kMostCopyingThreads = 8;

thread_local bool is_worker = false;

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
    is_worker = true;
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
  std::vector<std::jthread> workers(std::min<uint64_t>(threads, count));
  for (std::jthread& worker : workers) worker = std::jthread(work);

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
  CallSettings in_chunks = settings;
  if (settings.progress) {
    in_chunks.progress = [&](uint64_t chunks, uint64_t /*all*/) {
      settings.progress(std::min(chunks * chunk_items, count) * item_bytes, count * item_bytes);
    };
  }
  return ForEach(CeilDiv(count, chunk_items), sizes.parallel_chunks, in_chunks,
                 [&](uint64_t chunk) {
                   const uint64_t first = chunk * chunk_items;
                   return body(first, std::min(chunk_items, count - first));
                 });
}

absl::Status CopyInParts(uint64_t bytes, const ChunkBody& copy) {
  static const uint64_t cores = std::thread::hardware_concurrency();
  const uint64_t threads =
      std::min({bytes / (kPartsPerThread * kPartBytes), cores / 2, kMostCopyingThreads});
  if (threads < 2 || is_worker) return copy(0, bytes);
  return ForEach(CeilDiv(bytes, kPartBytes), static_cast<int>(threads), CallSettings(),
                 [&](uint64_t part) {
                   return copy(part * kPartBytes, std::min(kPartBytes, bytes - part * kPartBytes));
                 });
}

}  // namespace primd::internal
