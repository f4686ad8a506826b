// The host's check of a memcpy's ranges, which also words the error for those checked on a device.
#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "kernels/memcpy.h"
#include "server/plan/operand.h"

namespace primd::plan {

// No array is longer. It also catches negative offsets, which load as more.
inline constexpr uint64_t kMaxArrayBytes = std::numeric_limits<int64_t>::max();

// Offsets or sizes in host memory.
struct Column {
  const char* field;
  ElementType type;
  const void* values;
};

// An error unless the operand can hold offsets or sizes.
absl::Status CheckHoldsIntegers(const Operand& column);

// Such as "sizes[3] is -1". The column's values start at its element `first`.
std::string DescribeElement(const Column& column, uint64_t first, uint64_t index);

// Consecutive ranges of a memcpy.
struct RangeGroup {
  uint64_t first;  // The index of the first, among all.
  uint64_t count;
  uint64_t packed_at;  // The sum of the sizes before it.
  Column source_offsets;
  Column sizes;
  std::optional<Column> destination_offsets;
};

// Adds the group up, or names its first range that is out of bounds.
absl::StatusOr<kernels::RangeTotals> CheckRanges(const RangeGroup& group, uint64_t source_bytes,
                                                 std::optional<uint64_t> destination_bytes);

}  // namespace primd::plan
