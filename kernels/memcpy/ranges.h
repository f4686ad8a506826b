// Which bytes a memcpy copies, and where to. Every way to say that comes down to a list of ranges,
// each a run of the source's items.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "kernels/core/indices.h"
#include "kernels/core/problem.h"
#include "kernels/memcpy/tuning.h"

namespace primd::kernels {

// Whether [offset, offset + size) lies within `limit`. It cannot overflow.
constexpr bool Fits(uint64_t offset, uint64_t size, uint64_t limit) {
  return offset <= limit && size <= limit - offset;
}

// All that the columns say of one range, as LoadIndexBits gives it.
struct RangeEntries {
  uint64_t start;
  uint64_t extent;   // For a row, its first offset.
  uint64_t row_end;  // And its second.
  uint64_t place;
};

struct Range {
  enum Fault : uint8_t { kNone, kNoSuchRow, kOutsideSource, kOutsideDestination };

  uint64_t first_item = 0;
  uint64_t items = 0;
  uint64_t to = 0;  // In bytes, unless the ranges are packed.
  Fault fault = kNone;
};

struct RangeSpec {
  // The first buffers of a spec that has ranges.
  enum Column : uint8_t { kStarts, kExtents, kPlaces, kColumnCount };
  enum Kind : uint8_t {
    kStretches,     // Range i has extents[i] items, from starts[i] on.
    kItems,         // It is item starts[i].
    kItemsInOrder,  // It is item i.
    kRows,          // It runs from extents[starts[i]] to extents[starts[i] + 1].
  };
  enum Placing : uint8_t {
    kPacked,    // Each range follows the one before it.
    kByOffset,  // Range i goes to byte places[i].
    kByIndex,   // It goes to item places[i].
  };

  uint64_t count = 0;
  uint64_t source_items = 0;
  uint64_t item_bytes = 1;
  uint64_t rows = 0;
  uint64_t room = 0;  // Of the destination: in items if placed by index, and else in bytes.
  Kind kind = kStretches;
  Placing placing = kPacked;
  std::array<ElementType, kColumnCount> types{ElementType::kU64, ElementType::kU64,
                                              ElementType::kU64};

  constexpr bool OfOneItem() const { return kind == kItems || kind == kItemsInOrder; }
  constexpr uint64_t PlaceBytes() const { return placing == kByIndex ? item_bytes : 1; }
  constexpr uint64_t SourceBytes() const { return source_items * item_bytes; }
  // Whether they gather many words from a small table, which is quick whatever the indices are.
  constexpr bool IsLookup() const {
    return kind == kItems && placing == kPacked && item_bytes != 0 && 8 % item_bytes == 0 &&
           SourceBytes() <= LookupTuning::kMostTableBytes &&
           count >= source_items * LookupTuning::kLeastUsesOfEachWord;
  }

  // The greatest bits that an entry of single items may have. They must have a source, and room.
  constexpr uint64_t LastIndex(Column column) const {
    return std::min(LargestIndex(types[column]), (column == kStarts ? source_items : room) - 1);
  }

  constexpr uint64_t Length(Column column) const {
    return std::array{kind == kItemsInOrder ? 0 : count,
                      kind == kRows ? rows + 1 : (OfOneItem() ? 0 : count),  // NOLINT(*-nested-*)
                      placing == kPacked ? 0 : count}[column];
  }
  constexpr BufferUse Use(Column column) const {
    return {Access::kRead, Length(column) * IndexBytes(types[column])};
  }
  constexpr uint64_t ReadBytes() const {
    const uint64_t extents =
        kind == kRows ? 2 * count * IndexBytes(types[kExtents]) : Use(kExtents).bytes;
    return Use(kStarts).bytes + extents + Use(kPlaces).bytes;
  }

  // `columns` are a problem's buffers. It reads only within them, whatever they hold.
  constexpr RangeEntries Load(void* const* columns, uint64_t range) const {
    const auto load = [&](Column column, uint64_t index) {
      return LoadIndexBits(columns[column], types[column], index);
    };
    RangeEntries entries{};
    entries.start = kind == kItemsInOrder ? range : load(kStarts, range);
    if (placing != kPacked) entries.place = load(kPlaces, range);
    if (kind == kStretches) entries.extent = load(kExtents, range);
    if (kind == kRows && WithSign(entries.start, types[kStarts]) < rows) {
      entries.extent = load(kExtents, entries.start);
      entries.row_end = load(kExtents, entries.start + 1);
    }
    return entries;
  }

  // Bounds are checked in items, before anything is scaled to bytes. So nothing overflows.
  constexpr Range Resolve(const RangeEntries& entries) const {
    const uint64_t start = WithSign(entries.start, types[kStarts]);
    const uint64_t extent = WithSign(entries.extent, types[kExtents]);
    const uint64_t place = WithSign(entries.place, types[kPlaces]);
    Range range{start, OfOneItem() ? 1 : extent, place * PlaceBytes()};
    if (kind == kRows) {
      range.first_item = extent;
      range.items = WithSign(entries.row_end, types[kExtents]) - extent;
    }
    if (!Fits(place, placing == kByIndex ? 1 : range.items * item_bytes, room))
      range.fault = Range::kOutsideDestination;
    if (!Fits(range.first_item, range.items, source_items)) range.fault = Range::kOutsideSource;
    if (kind == kRows && start >= rows) range.fault = Range::kNoSuchRow;
    return range;
  }
};

// What ranges amount to. If one is `faulty`, the rest means nothing.
struct RangeTotals {
  uint64_t items;
  uint64_t furthest_end;  // In the destination, in the unit of its room, unless they are packed.
  uint64_t faulty;
  uint64_t unordered;  // Whether one starts, in the destination, before the one before it ends.
  uint64_t distinct;   // Items that are placed by index go to at least so many places.

  constexpr RangeTotals operator+(const RangeTotals& other) const {
    return {items + other.items, std::max(furthest_end, other.furthest_end), faulty | other.faulty,
            unordered | other.unordered, distinct + other.distinct};
  }
};

struct Measurement {
  RangeTotals totals;
  RangeEntries first;  // Of the first range, for an error message.
};

// Checks and adds up ranges.
struct MeasureSpec {
  static constexpr const char* kName = "measure";
  enum Buffer : uint8_t {
    kMeasurement = RangeSpec::kColumnCount,  // It starts as zeros.
    kList,                                   // If it `lists`: each Range.
    kBufferCount
  };

  RangeSpec ranges;
  bool checks_order = false;
  bool lists = false;

  // Of one range. It also writes what the buffers are to hold of that.
  constexpr RangeTotals Measure(void* const* buffers, uint64_t index) const {
    const RangeEntries entries = ranges.Load(buffers, index);
    const Range range = ranges.Resolve(entries);
    if (index == 0) static_cast<Measurement*>(buffers[kMeasurement])->first = entries;
    if (lists) static_cast<Range*>(buffers[kList])[index] = range;

    const Range before =
        checks_order && index != 0 ? ranges.Resolve(ranges.Load(buffers, index - 1)) : Range();
    const bool unordered = range.to < before.to + before.items * ranges.item_bytes;
    const uint64_t end = ranges.placing == RangeSpec::kByIndex
                             ? entries.place + 1
                             : range.to + range.items * ranges.item_bytes;
    return {range.items, end, range.fault, unordered ? 1U : 0U, 0};
  }

  constexpr std::array<BufferUse, kBufferCount> Buffers() const {
    return {{ranges.Use(RangeSpec::kStarts),
             ranges.Use(RangeSpec::kExtents),
             ranges.Use(RangeSpec::kPlaces),
             {Access::kUpdate, sizeof(Measurement)},
             {Access::kWrite, lists ? ranges.count * sizeof(Range) : 0}}};
  }
  constexpr uint64_t MovedBytes() const { return ranges.ReadBytes(); }
  static constexpr uint32_t Kernel() { return 0; }
};

}  // namespace primd::kernels
