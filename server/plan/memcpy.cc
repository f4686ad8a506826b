#include <algorithm>
#include <cstdint>
#include <limits>
#include <string>
#include <utility>

#include "base/status_macros.h"
#include "server/plan/error.h"
#include "server/plan/operations.h"

namespace primd::plan {
namespace {

using kernels::MemcpySpec;

// No array is longer. It also catches negative offsets, which load as more.
constexpr uint64_t kMaxArrayBytes = std::numeric_limits<int64_t>::max();

uint64_t At(const Operand& column, uint64_t range) {
  return kernels::LoadIndex(column.bytes.view().data(), column.type, range);
}

// Such as "ranges.sizes[3] is -1".
std::string Describe(const Operand& column, uint64_t range) {
  const uint64_t value = At(column, range);
  return absl::StrCat(
      column.field, "[", range, "] is ",
      IsUnsigned(column.type) ? absl::StrCat(value) : absl::StrCat(static_cast<int64_t>(value)));
}

absl::Status CheckColumn(const Operand& column, const Operand& sizes) {
  if (!IsInteger(column.type)) {
    return Error(Reason::kInvalidType, column.field, ".type is ", NameOf(column.type),
                 "; it must be an integer type");
  }
  if (column.count() != sizes.count()) {
    return Error(Reason::kInvalidShape, column.field, " has ", column.count(),
                 " elements; it must have as many as ", sizes.field, ", which has ", sizes.count());
  }
  return absl::OkStatus();
}

struct Extent {
  uint64_t copied = 0;    // The sum of the sizes.
  uint64_t furthest = 0;  // Where the last byte written ends.
};

absl::StatusOr<Extent> CheckRanges(const MemcpyArguments& arguments) {
  const auto& placements = arguments.destination_offsets;
  const uint64_t room = arguments.destination ? arguments.destination->size() : kMaxArrayBytes;
  Extent extent;
  for (uint64_t range = 0; range < arguments.sizes.count(); ++range) {
    const auto outside = [&](const std::string& offset, const char* operand, uint64_t bytes) {
      return Error(Reason::kOutOfBounds, "range ", range, " is out of bounds: ", offset, " and ",
                   Describe(arguments.sizes, range), "; it must lie within the ", bytes,
                   " bytes of ", operand);
    };
    const uint64_t size = At(arguments.sizes, range);
    if (!kernels::Fits(At(arguments.source_offsets, range), size, arguments.source.size())) {
      return outside(Describe(arguments.source_offsets, range), "source", arguments.source.size());
    }
    const uint64_t to = placements ? At(*placements, range) : extent.copied;
    if (!kernels::Fits(to, size, room)) {
      return outside(
          placements ? Describe(*placements, range) : absl::StrCat("it is packed at ", to),
          arguments.destination ? "destination" : "the largest possible array", room);
    }
    // Neither the sizes nor their number exceed a message's 2^31 bytes, so the sum cannot wrap.
    extent.copied += size;
    extent.furthest = std::max(extent.furthest, to + size);
  }
  return extent;
}

absl::StatusOr<ElementType> ResultType(const MemcpyArguments& arguments, uint64_t bytes) {
  if (arguments.destination && arguments.result_type) {
    return Error(Reason::kInvalidValue, "result_type is ", NameOf(*arguments.result_type),
                 "; it must be left out when there is a destination");
  }
  if (arguments.destination) return arguments.destination->type;
  const ElementType type = arguments.result_type.value_or(arguments.source.type);
  if (bytes % SizeOf(type) == 0) return type;
  return Error(Reason::kInvalidShape, "the ranges make an output of ", bytes,
               " bytes; it must have a multiple of ", SizeOf(type), ", the size of ", NameOf(type),
               ", unless result_type is u8");
}

}  // namespace

absl::StatusOr<Plan> MakePlan(const MemcpyArguments& arguments, const Limits& limits) {
  const auto& [source, source_offsets, sizes, placements, destination, result_type] = arguments;
  PRIMD_RETURN_IF_ERROR(CheckColumn(sizes, sizes));
  PRIMD_RETURN_IF_ERROR(CheckColumn(source_offsets, sizes));
  if (placements) PRIMD_RETURN_IF_ERROR(CheckColumn(*placements, sizes));
  PRIMD_ASSIGN_OR_RETURN(const Extent extent, CheckRanges(arguments));
  const uint64_t bytes = destination ? destination->size() : extent.furthest;
  PRIMD_ASSIGN_OR_RETURN(const ElementType type, ResultType(arguments, bytes));

  Step step{MemcpySpec{.count = sizes.count(),
                       .source_bytes = source.size(),
                       .destination_bytes = bytes,
                       .copied_bytes = extent.copied,
                       .source_offset_type = source_offsets.type,
                       .size_type = sizes.type,
                       .destination_offset_type = placements ? placements->type : sizes.type,
                       .placed = placements.has_value()},
            {}};
  Sizer sizer(source.form);
  const auto bind = [&](MemcpySpec::Buffer buffer, const Operand& operand) {
    step.inputs[buffer] = operand.bytes;
    sizer.AddOperand(operand);
  };
  bind(MemcpySpec::kSource, source);
  bind(MemcpySpec::kSourceOffsets, source_offsets);
  bind(MemcpySpec::kSizes, sizes);
  if (placements) bind(MemcpySpec::kDestinationOffsets, *placements);
  if (destination) bind(MemcpySpec::kDestination, *destination);

  const uint64_t count = bytes / SizeOf(type);
  sizer.AddResult(type, count);
  return sizer.Finish(std::move(step), type, destination ? destination->shape : Shape{count},
                      limits);
}

}  // namespace primd::plan
