#pragma once

#include <memory>

#include "absl/status/statusor.h"
#include "server/engine/device.h"

namespace primd::device {

// The host's cores, and its memory but for the bytes that the daemon needs `elsewhere`.
std::unique_ptr<engine::Device> OpenCpu(uint64_t elsewhere = 0);

// NOT_FOUND, with the cause, if there is no such GPU, no driver, or no CUDA in this build.
// Any other error means that the GPU is there and cannot be used.
absl::StatusOr<std::unique_ptr<engine::Device>> OpenCuda(int ordinal);
// How many GPUs there are, with the same errors.
absl::StatusOr<int> CountCuda();

}  // namespace primd::device
