// The specs of a scan: along memory, and across it.
#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "kernels/core/element_type.h"
#include "kernels/core/problem.h"
#include "kernels/core/segments.h"

namespace primd::kernels {

// The last three are bitwise, and take no floats.
enum class ScanOp : uint8_t { kSum, kProduct, kMin, kMax, kAnd, kOr, kXor };

inline constexpr std::array kScanOps = {ScanOp::kSum, ScanOp::kProduct, ScanOp::kMin, ScanOp::kMax,
                                        ScanOp::kAnd, ScanOp::kOr,      ScanOp::kXor};

constexpr bool IsBitwise(ScanOp op) { return op >= ScanOp::kAnd; }

// Each element is converted to `output_type`, then combined with all before it in its segment.
struct ScanRule {
  ElementType input_type{};
  ElementType output_type{};
  ScanOp op = ScanOp::kSum;
  bool exclusive = false;
  bool reverse = false;  // "Before" then means at a higher index.
  bool skip_nan = false;
  std::optional<uint64_t> initial{};  // A packed output element, from which each segment starts.

  constexpr uint32_t Kernel() const {
    return static_cast<uint32_t>(op) << 16 | static_cast<uint32_t>(input_type) << 8 |
           static_cast<uint32_t>(output_type);
  }
};

// The sums that are often widened convert as they go, each with a Math of its own.
constexpr bool WidensAsItSums(const ScanRule& rule) {
  if (rule.op != ScanOp::kSum || SizeOf(rule.output_type) != 8) return false;
  if (IsFloat(rule.output_type)) return rule.input_type == ElementType::kF32;
  return !IsFloat(rule.input_type) && SizeOf(rule.input_type) < 8;
}

// Whether the input must be converted into the output, which is then scanned in place.
constexpr bool ConvertsFirst(const ScanRule& rule) {
  if (WidensAsItSums(rule)) return false;
  if (IsFloat(rule.output_type)) return rule.input_type != rule.output_type;
  return !IsInteger(rule.input_type) || !IsInteger(rule.output_type) ||
         SizeOf(rule.input_type) != SizeOf(rule.output_type);
}

// All that a scan has combined so far: a packed Carry of its Math. See math.h.
struct AnyCarry {
  std::array<uint64_t, 2> words;
};

// Where a scan starts afresh. The item that it reaches next after a cut is a head.
struct ScanCuts {
  enum Kind : uint8_t {
    kNone,
    kRows,     // Before each item whose number is a multiple of `count`.
    kOffsets,  // Before each item whose number is one of `count` integers that never decrease.
    kKeys,     // Between unequal keys. `count` may include one that the scan passed just before.
  };

  Kind kind = kNone;
  ElementType type{};  // Of the offsets or keys.
  uint64_t count = 0;
  uint64_t first_item = 0;  // The number of the problem's first.

  constexpr uint64_t Bytes() const { return kind >= kOffsets ? count * SizeOf(type) : 0; }
};

// A scan of consecutive elements.
struct ScanSpec {
  static constexpr const char* kName = "scan";
  // The output may be the input itself if both have one type. They may not overlap otherwise.
  enum Buffer : uint8_t {
    kInput,
    kOutput,
    kCuts,
    kCarry,    // If `returns_carry`: the AnyCarry after the last element. There must be one.
    kVerdict,  // If it `checks_offsets`: as in an OffsetCheckSpec.
    kBufferCount
  };

  // Wrong offsets can make each tile read them all, so only a small scan may check its own.
  static constexpr uint64_t kMaxCheckingItems = 1 << 22;
  static constexpr uint64_t kMaxCheckedOffsets = 1 << 17;

  uint64_t count = 0;
  ScanRule rule{};
  ScanCuts cuts{};
  std::optional<AnyCarry> carry{};  // What precedes the first element, in place of rule.initial.
  bool returns_carry = false;
  // An exclusive scan leaves each segment's total at the next head, for a SegmentTotalsSpec.
  bool leaves_totals = false;
  // Its cuts are all the offsets of all the items. If they are wrong, the output is garbage.
  bool checks_offsets = false;

  constexpr OffsetCheckSpec OffsetCheck() const { return {cuts.count, count, cuts.type}; }
  constexpr uint64_t Items() const { return count; }
  constexpr bool Segmented() const { return cuts.kind != ScanCuts::kNone; }

  constexpr std::array<BufferUse, kBufferCount> Buffers() const {
    return {{{Access::kRead, count * SizeOf(rule.input_type), true},
             {Access::kWrite, count * SizeOf(rule.output_type), !ConvertsFirst(rule)},
             {Access::kRead, cuts.Bytes()},
             {Access::kWrite, returns_carry ? sizeof(AnyCarry) : 0, true},
             {Access::kUpdate, checks_offsets ? sizeof(uint64_t) : 0}}};
  }
  constexpr uint64_t MovedBytes() const {
    return count * (SizeOf(rule.input_type) + SizeOf(rule.output_type)) + cuts.Bytes();
  }
  constexpr uint32_t Kernel() const { return (Segmented() ? 1 << 24 : 0) | rule.Kernel(); }
};

// A shape as seen from one axis: those before it, itself, and those after it.
struct Slabs {
  uint64_t count = 1;
  uint64_t rows = 0;
  uint64_t columns = 1;

  constexpr uint64_t Lines() const { return count * columns; }
  constexpr uint64_t Items() const { return Lines() * rows; }
};

// A scan down each column of each slab.
struct ColumnScanSpec {
  static constexpr const char* kName = "column_scan";
  enum Buffer : uint8_t {
    kInput,
    kOutput,   // As in a ScanSpec.
    kCarries,  // An AnyCarry for each line: read if it `continues`, set if it `returns_carries`.
    kTotals,   // If it `returns_totals`: an output element for each line.
    kBufferCount
  };

  Slabs slabs{};
  ScanRule rule{};
  bool continues = false;
  bool returns_carries = false;
  bool returns_totals = false;

  constexpr uint64_t Items() const { return slabs.Items(); }
  constexpr std::array<BufferUse, kBufferCount> Buffers() const {
    return {{{Access::kRead, slabs.Items() * SizeOf(rule.input_type)},
             {Access::kWrite, slabs.Items() * SizeOf(rule.output_type)},
             {Access::kUpdate, continues || returns_carries ? slabs.Lines() * sizeof(AnyCarry) : 0},
             {Access::kWrite, returns_totals ? slabs.Lines() * SizeOf(rule.output_type) : 0}}};
  }
  constexpr uint64_t MovedBytes() const {
    uint64_t bytes = 0;
    for (const BufferUse& use : Buffers()) bytes += use.bytes;
    return bytes;
  }
  constexpr uint32_t Kernel() const { return rule.Kernel(); }
};

}  // namespace primd::kernels
