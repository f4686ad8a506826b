// A selection is a scan between two launches. The first sifts the items: it notes which pass, and
// how many in each bundle. The scan adds those up, and so tells the second where each bundle goes.
#pragma once

#include <array>
#include <cstdint>

#include "base/rounding.h"
#include "kernels/core/problem.h"
#include "kernels/filter/selection.h"

namespace primd::kernels {

inline constexpr uint32_t kBundleItems = 512;

constexpr uint64_t BundlesOf(uint64_t items) { return CeilDiv(items, kBundleItems); }
// A bit for each item. Their order within a bundle is the device's own affair.
constexpr uint64_t SieveBytes(uint64_t items) { return BundlesOf(items) * (kBundleItems / 8); }

struct SiftSpec {
  static constexpr const char* kName = "sift";
  // NOLINTNEXTLINE(readability-enum-initial-value): some stand for several buffers.
  enum Buffer : uint8_t {
    kSieve,
    kCounts,  // A uint32_t for each bundle.
    kFilter,
    kBufferCount = kFilter + kFilterBuffers
  };

  Selection selection{};  // Of one row, without channels.

  constexpr uint64_t Items() const { return selection.raster.columns; }
  constexpr std::array<BufferUse, kBufferCount> Buffers() const {
    std::array<BufferUse, kBufferCount> uses{
        {{Access::kWrite, SieveBytes(Items())},
         {Access::kWrite, BundlesOf(Items()) * sizeof(uint32_t)}}};
    selection.AddFilterUses(uses);
    return uses;
  }
  constexpr uint64_t MovedBytes() const {
    return Items() * selection.FilterBytesPerItem() + SieveBytes(Items());
  }
  static constexpr uint32_t Kernel() { return 0; }
};

// Writes what it `gives` of the first `passed` items that have passed.
struct PackSpec {
  static constexpr const char* kName = "pack";
  enum Buffer : uint8_t {
    kSieve,
    kEnds /* The counts, added up. */,
    kInput,
    kOutput,
    kBufferCount
  };
  enum Gives : uint8_t {
    kItems,
    kIndices,  // As uint64_t, from `first_index` on.
    kMask,     // A byte for each item, whether it has passed or not.
  };

  uint64_t items = 0;
  uint64_t passed = 0;
  uint64_t first_index = 0;
  uint8_t word_bytes = 0;  // Of the output.
  Gives gives = kItems;

  constexpr uint64_t Items() const { return items; }
  constexpr uint64_t InputBytes() const { return gives == kItems ? items * word_bytes : 0; }
  constexpr uint64_t OutputBytes() const { return gives == kMask ? items : passed * word_bytes; }
  constexpr std::array<BufferUse, kBufferCount> Buffers() const {
    return {{{Access::kRead, SieveBytes(items)},
             {Access::kRead, BundlesOf(items) * sizeof(uint32_t)},
             {Access::kRead, InputBytes(), true},
             {Access::kWrite, OutputBytes(), true}}};
  }
  constexpr uint64_t MovedBytes() const { return SieveBytes(items) + InputBytes() + OutputBytes(); }
  constexpr uint32_t Kernel() const { return word_bytes; }
};

// Calls `visitor` with an unsigned zero of so many bytes.
template <typename Visitor>
constexpr decltype(auto) VisitWord(uint32_t bytes, Visitor visitor) {
  if (bytes == 1) return visitor(uint8_t{});
  if (bytes == 2) return visitor(uint16_t{});
  if (bytes == 4) return visitor(uint32_t{});
  return visitor(uint64_t{});
}

}  // namespace primd::kernels
