// GPU memory that processes share by a descriptor. NVIDIA's driver is loaded at the first call, and
// nothing of CUDA is needed to build this. All of it is thread-safe.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "base/descriptor.h"

namespace primd {

// GPUs go by their ordinals, which differ between processes. Their UUIDs do not.
absl::StatusOr<std::string> UuidOfGpu(int gpu);
absl::StatusOr<int> GpuWithUuid(const std::string& uuid);

// It lasts while any process has the descriptor or a mapping.
struct GpuAllocation {
  Descriptor file;
  std::shared_ptr<std::byte> mapping;  // Nothing on the GPU may be using it when it goes.
  uint64_t bytes = 0;
};

// It has at least so many bytes. Those are stale, and the rest are zeros.
absl::StatusOr<GpuAllocation> AllocateOnGpu(int gpu, uint64_t bytes);
// The mapping waits for all of this process's work on the GPU before it goes.
absl::StatusOr<std::shared_ptr<std::byte>> MapOnGpu(int gpu, const Descriptor& file,
                                                    uint64_t bytes);

// Copies after the work on a CUDA stream, and waits for that. Null is the legacy default stream.
absl::Status CopyOnGpu(int gpu, void* stream, const std::byte* from, std::byte* to, uint64_t bytes);

}  // namespace primd
