#include "client/cpp/types/description.h"

#include <utility>

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"

namespace primd::internal {
namespace {

std::optional<LogicalType> LogicalTypeIn(const auto& message) {
  return message.has_logical() ? std::optional(ToLogicalType(message.logical())) : std::nullopt;
}

std::shared_ptr<const Description> Shared(Description description) {
  return std::make_shared<const Description>(std::move(description));
}

}  // namespace

absl::StatusOr<std::shared_ptr<const Description>> Description::Of(const v1::ArrayInfo& info) {
  if (info.table().columns().empty() || info.shape().empty())
    return info.has_logical() ? Shared({LogicalTypeIn(info)}) : nullptr;
  Description table{.rows = info.shape(0), .metadata = info.table().metadata()};
  for (const v1::ColumnInfo& column : info.table().columns()) {
    PRIMD_ASSIGN_OR_RETURN(const ElementType type, ToType(column.type()));
    table.fields.push_back({column.name(), type, column.metadata(), column.required(),
                            Shared({LogicalTypeIn(column), column.name(), table.rows})});
  }
  return Shared(std::move(table));
}

std::shared_ptr<const Description> Description::Of(const v1::Operand& result) {
  return result.has_logical() ? Shared({LogicalTypeIn(result)}) : nullptr;
}

std::shared_ptr<const Description> Description::OfPart(v1::Part which) const {
  return Shared({.column = column, .rows = rows, .part = which});
}

absl::StatusOr<ElementType> ToType(v1::ElementType type) {
  if (type != v1::ELEMENT_TYPE_UNSPECIFIED && v1::ElementType_IsValid(type))
    return static_cast<ElementType>(type);
  return absl::InternalError(absl::StrCat("the server sent an array of type ",
                                          static_cast<int>(type),
                                          ", which this client does not know"));
}

LogicalType ToLogicalType(const v1::LogicalType& message) {
  LogicalType logical{message.format()};
  if (message.has_null_bits()) logical.null_bits = message.null_bits();
  if (const v1::Labels& labels = message.labels(); message.has_labels()) {
    logical.labels = {labels.count(), labels.bytes(), labels.index_format(), labels.ordered(),
                      labels.repeated()};
  }
  return logical;
}

void SetLogicalType(const LogicalType& logical, v1::LogicalType& message) {
  message.set_format(logical.format);
  if (logical.null_bits) message.set_null_bits(*logical.null_bits);
  if (!logical.labels) return;
  message.mutable_labels()->set_index_format(logical.labels->index_format);
  message.mutable_labels()->set_ordered(logical.labels->ordered);
  message.mutable_labels()->set_repeated(logical.labels->repeated);
}

}  // namespace primd::internal
