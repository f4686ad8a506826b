#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "kernels/core/interval.h"
#include "kernels/core/problem.h"
#include "kernels/memcpy/ranges.h"

namespace primd::kernels {

// Copies one or more ranges. If one is faulty, or they do not add up to `copied_items`, it is
// refused: nothing is written but the verdict. Single items, of which `copied_items` is the number,
// may instead be checked as they are copied, and then leave any of the source in the destination.
struct MemcpySpec {
  static constexpr const char* kName = "memcpy";
  enum Buffer : uint8_t {
    kSource = RangeSpec::kColumnCount,
    kDestination,  // Overlaps no other buffer.
    kOffsets,      // With an `offset_type`: the items before each range, and after the last.
    kVerdict,      // A uint64_t, which starts as 0, and becomes 1 if it is refused.
    kBufferCount
  };

  RangeSpec ranges;
  uint64_t copied_items = 0;  // If they are packed, the destination must have room for them.
  std::optional<ElementType> offset_type{};
  uint64_t first_offset = 0;
  // Much work is spread over several launches, each of which does one part.
  uint32_t part = 0;
  uint32_t parts = 1;
  // Whether ranges that are placed by index may share one. The last is then what is copied there.
  // None may be faulty.
  bool may_collide = false;

  static constexpr void Refuse(const auto& problem) {
    *problem.template Get<uint64_t>(kVerdict) = 1;
  }

  constexpr uint64_t CopiedBytes() const { return copied_items * ranges.item_bytes; }
  constexpr uint64_t OffsetBytes() const {
    return offset_type ? (ranges.count + 1) * IndexBytes(*offset_type) : 0;
  }

  // Whether each range is one item that a single access can move, given the alignment.
  constexpr bool OfWords() const {
    return ranges.OfOneItem() && ranges.placing != RangeSpec::kByOffset && !offset_type &&
           ranges.item_bytes != 0 && 16 % ranges.item_bytes == 0;
  }
  // Which kernel a part gets depends on its batch, so all must cut such a copy here.
  constexpr Interval WordsOfPart() const { return PartOf(ranges.count, part, parts); }

  constexpr std::array<BufferUse, kBufferCount> Buffers() const {
    const Access whole = parts == 1 ? Access::kWrite : Access::kUpdate;
    const bool fills = ranges.placing == RangeSpec::kPacked && CopiedBytes() == ranges.room;
    return {{ranges.Use(RangeSpec::kStarts),
             ranges.Use(RangeSpec::kExtents),
             ranges.Use(RangeSpec::kPlaces),
             {Access::kRead, ranges.SourceBytes()},
             {fills ? whole : Access::kUpdate, ranges.room * ranges.PlaceBytes(), fills},
             {whole, OffsetBytes()},
             {Access::kUpdate, sizeof(uint64_t), true}}};
  }
  constexpr uint64_t MovedBytes() const {
    return (2 * CopiedBytes() + OffsetBytes()) / parts + ranges.ReadBytes();
  }
  constexpr uint32_t Kernel() const { return OfWords() ? 1 : 0; }
};

}  // namespace primd::kernels
