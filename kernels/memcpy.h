#pragma once

#include <array>
#include <cstdint>
#include <type_traits>

#include "kernels/element_type.h"
#include "kernels/problem.h"

namespace primd::kernels {

// Copies `count` ranges of bytes. If one is out of bounds, none is copied.
struct MemcpySpec {
  static constexpr const char* kName = "memcpy";
  enum Buffer : uint8_t {
    kSource,
    kSourceOffsets,
    kSizes,
    kDestinationOffsets,  // Empty unless `placed`.
    kDestination,         // Overlaps no other buffer.
    kVerdict,             // A uint64_t that starts at 0. It becomes `count` minus the index of the
                          // first range that is out of bounds, if there is one.
    kBufferCount
  };

  uint64_t count = 0;
  uint64_t source_bytes = 0;
  uint64_t destination_bytes = 0;
  // The sum of the sizes. Unless `placed`, the destination must hold that many bytes.
  uint64_t copied_bytes = 0;
  ElementType source_offset_type = ElementType::kU64;
  ElementType size_type = ElementType::kU64;
  ElementType destination_offset_type = ElementType::kU64;
  // Whether there are destination offsets. Without them the ranges are packed in order.
  bool placed = false;

  constexpr std::array<BufferUse, kBufferCount> Buffers() const {
    const bool fills_destination = !placed && copied_bytes == destination_bytes;
    return {{{Access::kRead, source_bytes},
             {Access::kRead, count * SizeOf(source_offset_type)},
             {Access::kRead, count * SizeOf(size_type)},
             {Access::kRead, placed ? count * SizeOf(destination_offset_type) : 0},
             {fills_destination ? Access::kWrite : Access::kUpdate, destination_bytes},
             {Access::kUpdate, sizeof(uint64_t)}}};
  }

  constexpr uint64_t MovedBytes() const {
    const auto uses = Buffers();
    return 2 * copied_bytes + uses[kSourceOffsets].bytes + uses[kSizes].bytes +
           uses[kDestinationOffsets].bytes;
  }

  static constexpr uint32_t Kernel() { return 0; }
};

// Reads an integer of any type. A negative one comes out at 2^63 or more, beyond any buffer.
constexpr uint64_t LoadIndex(const void* values, ElementType type, uint64_t index) {
  return Visit(type, [=]<typename T>(T) {
    if constexpr (std::is_integral_v<T>) {
      return static_cast<uint64_t>(static_cast<const T*>(values)[index]);
    } else {
      return ~uint64_t{0};
    }
  });
}

// Whether [offset, offset + size) lies within `limit` bytes. It cannot overflow.
constexpr bool Fits(uint64_t offset, uint64_t size, uint64_t limit) {
  return offset <= limit && size <= limit - offset;
}

// A problem's ranges, read from its buffers.
class Ranges {
 public:
  constexpr explicit Ranges(const Problem<MemcpySpec>& problem) : problem_(problem) {}

  constexpr uint64_t Size(uint64_t range) const {
    return LoadIndex(problem_.buffers[MemcpySpec::kSizes], problem_.spec.size_type, range);
  }
  constexpr uint64_t SourceOffset(uint64_t range) const {
    return LoadIndex(problem_.buffers[MemcpySpec::kSourceOffsets], problem_.spec.source_offset_type,
                     range);
  }
  // `packed` is the sum of the sizes before `range`.
  constexpr uint64_t DestinationOffset(uint64_t range, uint64_t packed) const {
    if (!problem_.spec.placed) return packed;
    return LoadIndex(problem_.buffers[MemcpySpec::kDestinationOffsets],
                     problem_.spec.destination_offset_type, range);
  }

  constexpr bool InBounds(uint64_t range) const {
    const uint64_t size = Size(range);
    return Fits(SourceOffset(range), size, problem_.spec.source_bytes) &&
           Fits(DestinationOffset(range, 0), size, problem_.spec.destination_bytes);
  }

 private:
  const Problem<MemcpySpec>& problem_;
};

}  // namespace primd::kernels
