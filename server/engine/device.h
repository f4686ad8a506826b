// What the engine needs of a GPU, of the CPU, or of a test's fake.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "absl/status/statusor.h"
#include "base/rounding.h"
#include "base/status_macros.h"
#include "base/system_memory.h"
#include "server/arrays/array.h"
#include "server/arrays/shared_region.h"
#include "server/plan/launch.h"

namespace primd::engine {

using Seconds = std::chrono::duration<double>;

// Launch lists that need the same kernels in the same order.
using Batch = std::span<const plan::LaunchList* const>;

// Where a batch's time went.
struct StageTimes {
  Seconds transfer_in{};
  Seconds kernel{};
  Seconds transfer_out{};
};

// Runs one batch at a time, beside the device's other lanes. One thread uses it at a time.
class Lane {
 public:
  virtual ~Lane() = default;

  // Fuses the first launches of all the lists into one, then the second ones, and so on. Returns
  // when all have finished.
  // RESOURCE_EXHAUSTED means that the batch did not fit, and none of it ran. After any other error
  // the device is lost. If it throws std::bad_alloc, any part of the batch may have run.
  virtual absl::StatusOr<StageTimes> Run(Batch batch) = 0;
};

struct DeviceInfo {
  std::string id;  // "cuda:0" or "cpu".
  std::string name;
  uint64_t memory_bytes = 0;
  uint64_t piece_bytes = 0;  // What it moves in a time that a small request can bear to wait.
  Seconds piece_time{1};     // That time, for work that is slower than a copy.
  std::optional<uint64_t> free_bytes{};  // When it was opened, if others had some of its memory.
  std::string uuid{};                    // Of a GPU.
};

struct MemoryUse {
  uint64_t device_bytes = 0;  // By every process on the GPU.
  uint64_t pinned_bytes = 0;
};

// Outlives its lanes and its memory. Its const methods are thread-safe.
class Device {
 public:
  virtual ~Device() = default;

  virtual const DeviceInfo& info() const = 0;
  virtual MemoryUse memory_use() const = 0;

  // Called several times a second. It may give back spare memory. An error means that the device
  // has been lost, even while it ran nothing. Thread-safe.
  virtual absl::Status Maintain() { return absl::OkStatus(); }

  // Memory that every lane can use. Thread-safe. Its errors mean what a lane's do.
  virtual absl::StatusOr<arrays::Memory> Allocate(uint64_t bytes) = 0;

  // The same in an allocation of its own. Whatever that has beyond the `bytes` is zeros.
  virtual absl::StatusOr<arrays::Sharing> AllocateShared(uint64_t bytes) {
    bytes = RoundUp(std::max<uint64_t>(bytes, 1), getpagesize());
    PRIMD_ASSIGN_OR_RETURN(SealedMemory made, MapSealedMemory(bytes, /*populate=*/true));
    return arrays::Sharing{std::move(made.file), std::move(made.mapping), bytes};
  }

  // Lets lanes and kernels reach host memory, at the same addresses. Thread-safe, and slow.
  virtual absl::StatusOr<arrays::Pin> Pin(std::span<std::byte> /*memory*/) { return nullptr; }

  // Copies to, from or within its memory, beside the lanes, and waits for that. Thread-safe.
  virtual absl::Status Copy(const std::byte* from, std::byte* to, uint64_t bytes) {
    std::copy_n(from, bytes, to);
    return absl::OkStatus();
  }

  // The lane moves a batch of up to `slab_bytes` in one transfer each way, and a larger in several.
  virtual absl::StatusOr<std::unique_ptr<Lane>> NewLane(uint64_t slab_bytes) = 0;
};

}  // namespace primd::engine
