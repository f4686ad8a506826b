#include "server/arrays/table.h"

#include <array>
#include <utility>

#include "base/contract.h"
#include "base/text.h"
#include "kernels/core/convert.h"
#include "server/arrays/array.h"
#include "server/errors/error.h"

namespace primd::arrays {
namespace {

using errors::Error;
using errors::Reason;
using kernels::ElementType;

constexpr size_t kMaxFormatBytes = 255;
constexpr uint64_t kColumnBytes = 1024;  // Besides its name and metadata.

bool CanBeNull(ElementType type, uint64_t bits) {
  if (type == ElementType::kBool || (SizeOf(type) < 8 && bits >> 8 * SizeOf(type) != 0))
    return false;
  return Visit(type, [&]<typename T>(T) {
    return IsInteger(type) || kernels::IsNan(kernels::Widen(kernels::Unpack<T>(bits)));
  });
}

bool Suits(const std::string& format, ElementType type, bool has_nulls) {
  constexpr std::string_view kFormats = "csilCSILefg";
  using enum ElementType;
  constexpr std::array kTypes = {kI8, kI16, kI32, kI64, kU8, kU16, kU32, kU64, kF16, kF32, kF64};
  const size_t own = format.size() == 1 ? kFormats.find(format[0]) : std::string::npos;
  if (own == std::string::npos) return false;
  const bool may_widen = has_nulls && IsInteger(kTypes[own]) && SizeOf(kTypes[own]) < 8;
  return type == kTypes[own] || (may_widen && type == kTypes[own + 1]);
}

}  // namespace

absl::Status LogicalType::Check(ElementType type) const {
  if (format.empty() ||
      format.size() + (labels ? labels->index_format.size() : 0) > kMaxFormatBytes)
    return Error(Reason::kInvalidValue, "format must have from 1 to ", kMaxFormatBytes, " bytes");
  if (null_bits && !CanBeNull(type, *null_bits)) {
    return Error(Reason::kInvalidValue, "null_bits is ", *null_bits, " for ", NameOf(type),
                 "; it must be an element of an integer type, or a NaN");
  }
  if (meaning() != Meaning::kNumber && !IsInteger(type)) {
    return Error(Reason::kInvalidType, "it holds ", NameOf(type), "; for the format ",
                 Quoted(format), " it must hold integers");
  }
  // Integers may be wider than their format's, to leave room for a null, but only by one step.
  if (meaning() == Meaning::kNumber && !Suits(format, type, null_bits.has_value())) {
    return Error(Reason::kInvalidType, "it holds ", NameOf(type), ", which the format ",
                 Quoted(format), " does not stand for");
  }
  if (meaning() != Meaning::kLabel) return absl::OkStatus();
  if (labels && type == ElementType::kU32 && labels->offsets->type == ElementType::kI64 &&
      labels->offsets->bytes > sizeof(int64_t) && labels->bytes->type == ElementType::kU8)
    return absl::OkStatus();
  return Error(
      Reason::kInvalidType,
      "labels need values of u32, two or more label_offsets of i64, and label_bytes of u8");
}

absl::StatusOr<std::unique_ptr<Table>> Table::Of(std::vector<Column> columns,
                                                 std::string metadata) {
  if (columns.empty() || columns.size() > kMaxColumns) {
    return Error(columns.empty() ? Reason::kMissingField : Reason::kLimitExceeded, "the table has ",
                 columns.size(), " columns; it must have from 1 to ", kMaxColumns);
  }
  auto table = std::make_unique<Table>();
  table->columns_ = std::move(columns);
  table->metadata_ = std::move(metadata);
  const Column& first = table->columns_.front();
  for (const Column& column : table->columns_) {
    if (!table->by_name_.try_emplace(column.name, &column).second)
      return Error(Reason::kInvalidValue, "two columns are called ", Quoted(column.name));
    if (column.array->shape.size() != 1 || column.array->accumulator != nullptr) {
      return Error(Reason::kInvalidShape, "the column ", Quoted(column.name),
                   " must have one axis, and be no accumulator");
    }
    if (column.array->shape != first.array->shape) {
      return Error(Reason::kInvalidShape, "the column ", Quoted(column.name), " has ",
                   column.array->shape[0], " rows, and ", Quoted(first.name), " has ",
                   first.array->shape[0]);
    }
    const auto is_apart = [&](const auto& array) { return array->device != first.array->device; };
    const auto* labels =
        column.logical && column.logical->labels ? &*column.logical->labels : nullptr;
    if (is_apart(column.array) ||
        (labels != nullptr && (is_apart(labels->offsets) || is_apart(labels->bytes)))) {
      return Error(Reason::kOtherDevice, "the columns ", Quoted(column.name), " and ",
                   Quoted(first.name), " are on different devices");
    }
  }
  return table;
}

absl::StatusOr<const Column*> Table::Find(const std::string& name) const {
  if (const auto found = by_name_.find(name); found != by_name_.end()) return found->second;
  return Error(Reason::kUnknownArray, "the table has no column ", Quoted(name));
}

uint64_t Table::Bytes() const {
  uint64_t bytes = 0;
  for (const Column& column : columns_) {
    bytes += column.array->bytes;
    if (column.logical && column.logical->labels)
      bytes += column.logical->labels->offsets->bytes + column.logical->labels->bytes->bytes;
  }
  return bytes;
}

uint64_t Table::DescriptionBytes() const {
  uint64_t bytes = metadata_.size();
  for (const Column& column : columns_)
    bytes += kColumnBytes + column.name.size() + column.metadata.size();
  return bytes;
}

}  // namespace primd::arrays
