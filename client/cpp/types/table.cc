#include "primd/table.h"

#include <algorithm>
#include <array>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "base/text.h"
#include "client/cpp/types/access.h"
#include "client/cpp/types/errors.h"

namespace primd {
namespace {

using internal::Access;
using Field = internal::Description::Field;

constexpr size_t kMostListedNames = 30;

// For each of kElementTypes.
constexpr std::array<std::string_view, kElementTypes.size()> kFormats = {
    "c", "s", "i", "l", "C", "S", "I", "L", "f", "g", "b", "e", ""};

}  // namespace

absl::StatusOr<Table> Table::Of(const Array& array) {
  if (array.is_table()) return Table(array);
  return internal::Refusal(absl::StatusCode::kInvalidArgument, "INVALID_TYPE",
                           "it is an array, and not a table");
}

std::vector<Column> Table::columns() const {
  std::vector<Column> all;
  for (const Field& field : Access::DescriptionOf(array_)->fields) {
    all.push_back({field.name, Access::Retyped(array_, field.type, field.description),
                   field.metadata, field.required});
  }
  return all;
}

absl::StatusOr<Array> Table::column(std::string_view name) const {
  const std::vector<Field>& fields = Access::DescriptionOf(array_)->fields;
  if (const auto field = std::ranges::find(fields, name, &Field::name); field != fields.end())
    return Access::Retyped(array_, field->type, field->description);
  const auto quote = [](std::string* out, const Field& each) { *out += Quoted(each.name); };
  const size_t listed = std::min(fields.size(), kMostListedNames);
  return internal::Refusal(absl::StatusCode::kNotFound, "UNKNOWN_ARRAY",
                           absl::StrCat("the table has no column ", Quoted(name), "; it has ",
                                        absl::StrJoin(std::span(fields).first(listed), ", ", quote),
                                        listed < fields.size() ? " and more" : ""));
}

const std::string& Table::metadata() const { return Access::DescriptionOf(array_)->metadata; }

std::string_view LabelList::operator[](size_t index) const {
  const std::span<const int64_t> at = offsets.values<int64_t>();
  return {reinterpret_cast<const char*>(bytes.bytes().data()) + at[index],
          static_cast<size_t>(at[index + 1] - at[index])};
}

std::string FormatOf(const Array& array) {
  if (const LogicalType* logical = array.logical()) return logical->format;
  return FormatOf(array.type());
}

std::string FormatOf(ElementType type) {
  return std::string(kFormats[std::ranges::find(kElementTypes, type) - kElementTypes.begin()]);
}

std::optional<ElementType> ElementTypeOf(std::string_view format) {
  if (const auto* plain = std::ranges::find(kFormats, format);
      !format.empty() && plain != kFormats.end())
    return kElementTypes[plain - kFormats.begin()];
  if (format == "tdD") return ElementType::kI32;
  const bool has_unit =
      format.size() >= 3 && std::string_view("smun").find(format[2]) != std::string_view::npos;
  const bool is_timestamp = format.starts_with("ts") && format.size() >= 4 && format[3] == ':';
  const bool is_duration = format.starts_with("tD") && format.size() == 3;
  if (format == "tdm" || (has_unit && (is_timestamp || is_duration))) return ElementType::kI64;
  return std::nullopt;
}

}  // namespace primd
