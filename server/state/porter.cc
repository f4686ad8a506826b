#include "server/state/porter.h"

#include <algorithm>
#include <atomic>
#include <mutex>
#include <thread>

#include "base/rounding.h"
#include "base/status_macros.h"

namespace primd::state {
namespace {

constexpr unsigned kMostThreads = 4;
// How much may be on its way to or from the disk.
constexpr uint64_t kWindowBytes = 64 << 20;

}  // namespace

Porter::Porter(const engine::Fleet& fleet)
    : buffers_(std::clamp(std::thread::hardware_concurrency(), 1U, kMostThreads) * kChunkBytes) {
  // Without a pin, copies are only slower.
  for (const auto& engine : fleet.engines())
    pins_.push_back(engine->device().Pin(buffers_).value_or(nullptr));
}

absl::StatusOr<std::vector<uint64_t>> Porter::Write(const File& file, uint64_t bytes, Move fetch) {
  std::vector<uint64_t> checksums(CeilDiv(bytes, kChunkBytes));
  PRIMD_RETURN_IF_ERROR(file.Reserve(bytes));
  const auto write = [&](uint64_t offset, std::span<std::byte> chunk) {
    PRIMD_RETURN_IF_ERROR(fetch(offset, chunk));
    checksums[offset / kChunkBytes] = ChecksumOf(chunk);
    PRIMD_RETURN_IF_ERROR(file.Write(offset, chunk));
    file.StartWriting(offset, chunk.size());
    return offset < kWindowBytes ? absl::OkStatus()
                                 : file.FinishWriting(offset - kWindowBytes, kChunkBytes);
  };
  PRIMD_RETURN_IF_ERROR(ForEachChunk(bytes, write));
  return checksums;
}

absl::Status Porter::Read(const File& file, uint64_t bytes, std::span<const uint64_t> checksums,
                          Move deliver) {
  if (checksums.size() != CeilDiv(bytes, kChunkBytes)) return Damaged();
  return ForEachChunk(bytes, [&](uint64_t offset, std::span<std::byte> chunk) {
    file.StartReading(offset + kWindowBytes, kChunkBytes);
    PRIMD_RETURN_IF_ERROR(file.Read(offset, chunk));
    return ChecksumOf(chunk) == checksums[offset / kChunkBytes] ? deliver(offset, chunk)
                                                                : Damaged();
  });
}

absl::Status Porter::ForEachChunk(uint64_t bytes, Move move) {
  std::atomic<uint64_t> next = 0;
  std::mutex mutex;
  absl::Status outcome;
  const auto work = [&](uint64_t buffer_at) {
    for (uint64_t at = next.fetch_add(kChunkBytes); at < bytes; at = next.fetch_add(kChunkBytes)) {
      const std::span chunk(&buffers_[buffer_at], std::min(kChunkBytes, bytes - at));
      const absl::Status status = errors::UnlessOutOfMemory([&] { return move(at, chunk); });
      if (status.ok()) continue;
      next = bytes;
      const std::scoped_lock lock(mutex);
      outcome.Update(status);
    }
  };
  std::vector<std::jthread> helpers;
  for (uint64_t at = kChunkBytes; at < std::min<uint64_t>(bytes, buffers_.size());
       at += kChunkBytes)
    helpers.emplace_back(work, at);
  work(0);
  helpers.clear();
  return outcome;
}

}  // namespace primd::state
