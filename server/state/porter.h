#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "server/engine/fleet.h"
#include "server/state/file.h"

namespace primd::state {

// Part of the format, since each chunk has a checksum. It also fits a core's cache, and is a short
// wait for requests that need the bus.
inline constexpr uint64_t kChunkBytes = 1 << 20;

// Carries memory between the devices and files, a chunk at a time and on a few threads. One thread
// may use it at a time.
class Porter {
 public:
  // Gets the chunk that starts at an offset. Several threads call it at once.
  using Move = absl::FunctionRef<absl::Status(uint64_t offset, std::span<std::byte> chunk)>;

  explicit Porter(const engine::Fleet& fleet);

  // Returns the checksums of the chunks.
  absl::StatusOr<std::vector<uint64_t>> Write(const File& file, uint64_t bytes, Move fetch);
  absl::Status Read(const File& file, uint64_t bytes, std::span<const uint64_t> checksums,
                    Move deliver);

 private:
  // It stops at the first error.
  absl::Status ForEachChunk(uint64_t bytes, Move move);

  std::vector<std::byte> buffers_;  // A chunk for each thread.
  std::vector<arrays::Pin> pins_;
};

}  // namespace primd::state
