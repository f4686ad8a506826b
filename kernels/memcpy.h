#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "kernels/indices.h"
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
  // Much work is spread over several launches, each of which copies one part of the bytes.
  uint32_t part = 0;
  uint32_t parts = 1;

  constexpr std::array<BufferUse, kBufferCount> Buffers() const {
    const bool fills_destination = !placed && parts == 1 && copied_bytes == destination_bytes;
    return {{{Access::kRead, source_bytes},
             {Access::kRead, count * SizeOf(source_offset_type)},
             {Access::kRead, count * SizeOf(size_type)},
             {Access::kRead, placed ? count * SizeOf(destination_offset_type) : 0},
             {fills_destination ? Access::kWrite : Access::kUpdate, destination_bytes},
             {Access::kUpdate, sizeof(uint64_t)}}};
  }

  constexpr uint64_t MovedBytes() const {
    const auto uses = Buffers();
    return 2 * copied_bytes / parts + uses[kSourceOffsets].bytes + uses[kSizes].bytes +
           uses[kDestinationOffsets].bytes;
  }

  constexpr uint32_t Kernel() const { return parts == 1 ? 0 : 1; }
};

// What a set of ranges amounts to. It starts as zeros.
struct RangeTotals {
  uint64_t copied_bytes;
  uint64_t furthest_end;   // In the destination, if the ranges are placed.
  uint64_t out_of_bounds;  // Not 0 if any range is, and the rest then means nothing.
};

// Checks and adds up the ranges of a memcpy whose size the host does not know.
struct MeasureSpec {
  static constexpr const char* kName = "measure";
  enum Buffer : uint8_t { kTotals, kSourceOffsets, kSizes, kDestinationOffsets, kBufferCount };

  MemcpySpec ranges;

  constexpr std::array<BufferUse, kBufferCount> Buffers() const {
    const auto uses = ranges.Buffers();
    return {{{Access::kUpdate, sizeof(RangeTotals)},
             uses[MemcpySpec::kSourceOffsets],
             uses[MemcpySpec::kSizes],
             uses[MemcpySpec::kDestinationOffsets]}};
  }
  constexpr uint64_t MovedBytes() const { return ranges.MovedBytes(); }
  static constexpr uint32_t Kernel() { return 0; }
};

// Whether [offset, offset + size) lies within `limit` bytes. It cannot overflow.
constexpr bool Fits(uint64_t offset, uint64_t size, uint64_t limit) {
  return offset <= limit && size <= limit - offset;
}

// A problem's ranges, read from its buffers.
class Ranges {
 public:
  template <typename Spec>
  constexpr Ranges(const MemcpySpec& spec, const Problem<Spec>& problem)
      : spec_(spec),
        source_offsets_(problem.buffers[Spec::kSourceOffsets]),
        sizes_(problem.buffers[Spec::kSizes]),
        destination_offsets_(problem.buffers[Spec::kDestinationOffsets]) {}

  constexpr uint64_t Size(uint64_t range) const {
    return LoadIndex(sizes_, spec_.size_type, range);
  }
  constexpr uint64_t SourceOffset(uint64_t range) const {
    return LoadIndex(source_offsets_, spec_.source_offset_type, range);
  }
  // `packed` is the sum of the sizes before `range`.
  constexpr uint64_t DestinationOffset(uint64_t range, uint64_t packed) const {
    return spec_.placed ? LoadIndex(destination_offsets_, spec_.destination_offset_type, range)
                        : packed;
  }

  constexpr bool InBounds(uint64_t range) const {
    const uint64_t size = Size(range);
    return Fits(SourceOffset(range), size, spec_.source_bytes) &&
           Fits(DestinationOffset(range, 0), size, spec_.destination_bytes);
  }

  // Adds every `stride`th range from `first` on.
  constexpr void AddUp(uint64_t first, uint64_t stride, RangeTotals& totals) const {
    for (uint64_t range = first; range < spec_.count; range += stride) {
      totals.copied_bytes += Size(range);
      totals.furthest_end =
          std::max(totals.furthest_end, DestinationOffset(range, 0) + Size(range));
      totals.out_of_bounds |= InBounds(range) ? 0 : 1;
    }
  }

 private:
  const MemcpySpec& spec_;
  const void* source_offsets_;
  const void* sizes_;
  const void* destination_offsets_;
};

}  // namespace primd::kernels
