#include "server/protocol/tables.h"

#include <memory>
#include <utility>
#include <vector>

#include "base/contract.h"
#include "base/status_macros.h"
#include "base/text.h"
#include "server/protocol/fields.h"

namespace primd::protocol {
namespace {

using errors::Error;
using errors::Reason;

class ColumnFinder {
 public:
  ColumnFinder(arrays::Store& store, const tenants::Tenant& tenant)
      : store_(store), tenant_(tenant) {}

  absl::StatusOr<arrays::Column> ToColumn(const v1::NewColumn& given) const {
    const v1::ColumnInfo& info = given.info();
    const v1::ArraySlice& values = given.values();
    PRIMD_RETURN_IF_ERROR(CheckKnown(given, "it"));
    PRIMD_RETURN_IF_ERROR(CheckKnown(info, "info"));
    PRIMD_RETURN_IF_ERROR(CheckKnown(values, "values"));
    PRIMD_ASSIGN_OR_RETURN(auto whole, Find(values.array(), "values"));
    PRIMD_ASSIGN_OR_RETURN(arrays::Column column, PartOf(std::move(whole), values, "values"));
    const uint64_t count = column.array->bytes / SizeOf(column.array->type);
    if (values.offset() != 0 || (values.has_count() && values.count() != count) ||
        values.has_version())
      return Error(Reason::kInvalidValue, "values must be all of an array, at any version");
    if (info.has_logical()) {
      PRIMD_ASSIGN_OR_RETURN(arrays::LogicalType logical, ToLogicalType(given));
      PRIMD_RETURN_IF_ERROR(logical.Check(column.array->type));
      column.logical = std::make_shared<const arrays::LogicalType>(std::move(logical));
    }
    column.name = info.name();
    column.metadata = info.metadata();
    column.required = info.required();
    return column;
  }

 private:
  absl::StatusOr<std::shared_ptr<arrays::Array>> Find(const v1::ArrayRef& reference,
                                                      const char* field) const {
    PRIMD_ASSIGN_OR_RETURN(const auto known, ToReference(reference, field));
    return store_.FindUsable(tenant_.name, known);
  }

  absl::StatusOr<arrays::LogicalType> ToLogicalType(const v1::NewColumn& given) const {
    const v1::LogicalType& message = given.info().logical();
    PRIMD_RETURN_IF_ERROR(CheckKnown(message, "logical"));
    arrays::LogicalType logical{message.format()};
    if (message.has_null_bits()) logical.null_bits = message.null_bits();
    if (!message.has_labels()) return logical;
    const v1::Labels& labels = message.labels();
    PRIMD_RETURN_IF_ERROR(CheckKnown(labels, "labels"));
    PRIMD_ASSIGN_OR_RETURN(auto offsets, Find(given.label_offsets(), "label_offsets"));
    PRIMD_ASSIGN_OR_RETURN(auto bytes, Find(given.label_bytes(), "label_bytes"));
    // So no array keeps a chain of others alive.
    for (const auto& array : {offsets, bytes}) {
      if (array->logical != nullptr || array->table != nullptr)
        return Error(Reason::kInvalidType, "label_offsets and label_bytes must be plain arrays");
    }
    logical.labels = {std::move(offsets), std::move(bytes), labels.index_format(), labels.ordered(),
                      labels.repeated()};
    return logical;
  }

  arrays::Store& store_;
  const tenants::Tenant& tenant_;
};

}  // namespace

absl::StatusOr<arrays::Column> PartOf(std::shared_ptr<arrays::Array> array,
                                      const v1::ArraySlice& slice, const char* field) {
  if ((array->table != nullptr) != slice.has_column()) {
    return Error(Reason::kInvalidType, field,
                 slice.has_column() ? " is no table, and so has no column"
                                    : " is a table; give one of its columns");
  }
  arrays::Column part{.name = {}, .array = nullptr, .logical = array->logical};
  if (slice.has_column()) {
    PRIMD_ASSIGN_OR_RETURN(const arrays::Column* column, array->table->Find(slice.column()));
    part.logical = column->logical;
    array = column->array;
  }
  part.array = std::move(array);
  if (slice.part() == v1::PART_UNSPECIFIED) return part;
  if (!v1::Part_IsValid(slice.part())) return UnknownEnum("part", slice.part(), "Part");
  const auto logical = std::exchange(part.logical, nullptr);
  if (slice.part() == v1::PART_RAW) return part;
  if (logical == nullptr || !logical->labels)
    return Error(Reason::kInvalidType, field, " has no labels");
  part.array =
      slice.part() == v1::PART_LABEL_BYTES ? logical->labels->bytes : logical->labels->offsets;
  return part;
}

absl::Status Answer(const Backend& backend, const tenants::Tenant& tenant,
                    const v1::CreateTableRequest& request, v1::CreateTableResponse& response) {
  PRIMD_ASSIGN_OR_RETURN(const arrays::Lease asked, ToLease(request.lease_seconds()));
  const ColumnFinder finder(backend.store, tenant);
  std::vector<arrays::Column> columns;
  for (const v1::NewColumn& given : request.columns()) {
    absl::StatusOr<arrays::Column> column = finder.ToColumn(given);
    if (!column.ok())
      return errors::Prefixed("the column " + Quoted(given.info().name()) + ": ", column.status());
    columns.push_back(*std::move(column));
  }
  const auto made = std::make_shared<arrays::Array>();
  PRIMD_ASSIGN_OR_RETURN(made->table, arrays::Table::Of(std::move(columns), request.metadata()));
  const arrays::Array& first = *made->table->columns().front().array;
  made->type = kernels::ElementType::kU8;
  made->shape = first.shape;
  made->device = first.device;
  PRIMD_ASSIGN_OR_RETURN(made->table->room, backend.fleet.engines()[made->device]->heap().TakeRoom(
                                                tenant, *made->table));
  const arrays::Clock::duration lease = asked.value_or(kDefaultLease);
  backend.store.Add(tenant.name, made, lease);
  Describe(backend, {made, "", lease}, *response.mutable_array());
  return absl::OkStatus();
}

void Describe(const arrays::LogicalType& logical, v1::LogicalType& message) {
  message.set_format(logical.format);
  if (logical.null_bits) message.set_null_bits(*logical.null_bits);
  if (!logical.labels) return;
  v1::Labels& labels = *message.mutable_labels();
  labels.set_count(logical.labels->offsets->bytes / sizeof(int64_t) - 1);
  labels.set_bytes(logical.labels->bytes->bytes);
  labels.set_index_format(logical.labels->index_format);
  labels.set_ordered(logical.labels->ordered);
  labels.set_repeated(logical.labels->repeated);
}

void Describe(const arrays::Table& table, bool with_columns, v1::TableInfo& info) {
  info.set_column_count(table.columns().size());
  info.set_bytes(table.Bytes());
  if (!with_columns) return;
  info.set_metadata(table.metadata());
  for (const arrays::Column& column : table.columns()) {
    v1::ColumnInfo& own = *info.add_columns();
    own.set_name(column.name);
    own.set_type(ToProto(column.array->type));
    own.set_metadata(column.metadata);
    own.set_required(column.required);
    if (column.logical != nullptr) Describe(*column.logical, *own.mutable_logical());
  }
}

}  // namespace primd::protocol
