#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "kernels/element_type.h"
#include "kernels/problem.h"

namespace primd::kernels {

enum class ScanOp : uint8_t { kSum, kMin, kMax };

// Converts `count` elements to `output_type`, then combines each with all before it.
struct ScanSpec {
  static constexpr const char* kName = "scan";
  // The output may be the input itself if both have one type. They may not overlap otherwise.
  enum Buffer : uint8_t {
    kInput,
    kOutput,
    kTotal,  // If `totals`: the CarryOf these elements alone. There must be at least one.
    kBufferCount
  };

  uint64_t count = 0;
  ElementType input_type{};
  ElementType output_type{};
  ScanOp op = ScanOp::kSum;
  bool exclusive = false;
  bool totals = false;
  // The bits of a CarryOf that comes before the first element. See ScanCarry.
  std::optional<uint64_t> carry{};

  constexpr std::array<BufferUse, kBufferCount> Buffers() const {
    return {{{Access::kRead, count * SizeOf(input_type)},
             {Access::kWrite, count * SizeOf(output_type)},
             {Access::kUpdate, totals ? sizeof(uint64_t) : 0}}};
  }

  constexpr uint64_t MovedBytes() const {
    return count * (SizeOf(input_type) + SizeOf(output_type));
  }

  constexpr uint32_t Kernel() const {
    return static_cast<uint32_t>(op) << 16 | static_cast<uint32_t>(input_type) << 8 |
           static_cast<uint32_t>(output_type);
  }
};

}  // namespace primd::kernels
