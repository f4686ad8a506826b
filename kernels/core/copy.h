#pragma once

#include <array>
#include <cstdint>

#include "kernels/core/problem.h"

namespace primd::kernels {

// Fills the destination from the source, which may not overlap it, or with zeros.
struct CopySpec {
  static constexpr const char* kName = "copy";
  enum Buffer : uint8_t { kSource, kDestination, kBufferCount };

  uint64_t bytes = 0;
  bool zeros = false;

  constexpr std::array<BufferUse, kBufferCount> Buffers() const {
    return {{{Access::kRead, zeros ? 0 : bytes, true}, {Access::kWrite, bytes, true}}};
  }
  constexpr uint64_t MovedBytes() const { return zeros ? bytes : 2 * bytes; }
  static constexpr uint32_t Kernel() { return 0; }
};

}  // namespace primd::kernels
