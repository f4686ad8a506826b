#include "server/plan/range_check.h"

#include <algorithm>
#include <string>

#include "kernels/indices.h"
#include "server/errors/error.h"

namespace primd::plan {

absl::Status CheckHoldsIntegers(const Operand& column) {
  if (IsInteger(column->type)) return absl::OkStatus();
  return errors::Error(errors::Reason::kInvalidType, column.field, ".type is ",
                       NameOf(column->type), "; it must be an integer type");
}

std::string DescribeElement(const Column& column, uint64_t first, uint64_t index) {
  const uint64_t value = kernels::LoadIndex(column.values, column.type, index - first);
  return absl::StrCat(
      column.field, "[", index, "] is ",
      IsUnsigned(column.type) ? absl::StrCat(value) : absl::StrCat(static_cast<int64_t>(value)));
}

absl::StatusOr<kernels::RangeTotals> CheckRanges(const RangeGroup& group, uint64_t source_bytes,
                                                 std::optional<uint64_t> destination_bytes) {
  const uint64_t room = destination_bytes.value_or(kMaxArrayBytes);
  const auto& placements = group.destination_offsets;
  kernels::RangeTotals totals{};
  for (uint64_t i = 0; i < group.count; ++i) {
    const auto at = [i](const Column& column) {
      return kernels::LoadIndex(column.values, column.type, i);
    };
    const auto describe = [&](const Column& column) {
      return DescribeElement(column, group.first, group.first + i);
    };
    const auto outside = [&](const std::string& offset, const char* operand, uint64_t bytes) {
      return errors::Error(errors::Reason::kOutOfBounds, "range ", group.first + i,
                           " is out of bounds: ", offset, " and ", describe(group.sizes),
                           "; it must lie within the ", bytes, " bytes of ", operand);
    };

    const uint64_t size = at(group.sizes);
    if (!kernels::Fits(at(group.source_offsets), size, source_bytes)) {
      return outside(describe(group.source_offsets), "source", source_bytes);
    }
    const uint64_t to = placements ? at(*placements) : group.packed_at + totals.copied_bytes;
    if (!kernels::Fits(to, size, room)) {
      return outside(placements ? describe(*placements) : absl::StrCat("it is packed at ", to),
                     destination_bytes ? "destination" : "the largest possible array", room);
    }
    totals.copied_bytes += size;  // A group is too short for sizes that fit in memory to wrap.
    totals.furthest_end = std::max(totals.furthest_end, to + size);
  }
  return totals;
}

}  // namespace primd::plan
