// What the engine needs of a GPU, of the CPU, or of a test's fake.
#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <span>
#include <string>

#include "absl/status/statusor.h"
#include "server/plan/plan.h"

namespace primd::engine {

using Seconds = std::chrono::duration<double>;

struct Task {
  const plan::Step* step;
  plan::Outputs* outputs;
};

// Where a batch's time went.
struct StageTimes {
  Seconds transfer_in{};
  Seconds kernel{};
  Seconds transfer_out{};
};

// Runs one batch at a time, beside the device's other lanes. One thread uses it.
class Lane {
 public:
  virtual ~Lane() = default;

  // Runs tasks that have one Kernel(), and returns once their outputs are set.
  // RESOURCE_EXHAUSTED means that the batch did not fit. After any other error the device is lost.
  virtual absl::StatusOr<StageTimes> Run(std::span<const Task> batch) = 0;
};

struct DeviceInfo {
  std::string id;  // "cuda:0" or "cpu".
  std::string name;
  uint64_t memory_bytes = 0;
};

struct MemoryUse {
  uint64_t device_bytes = 0;  // By every process on the GPU.
  uint64_t pinned_bytes = 0;
};

// Outlives its lanes. Its const methods are thread-safe.
class Device {
 public:
  virtual ~Device() = default;

  virtual const DeviceInfo& info() const = 0;
  virtual MemoryUse memory_use() const = 0;

  // The lane moves a batch of up to `slab_bytes` in one transfer each way, and a larger in several.
  virtual absl::StatusOr<std::unique_ptr<Lane>> NewLane(uint64_t slab_bytes) = 0;
};

// A lane starts each buffer at a multiple of this, and the batcher counts the padding.
inline constexpr uint64_t kBufferAlignment = 64;

}  // namespace primd::engine
