// Tables and logical types, to and from their messages.
#pragma once

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "primd/v1/table.pb.h"
#include "server/arrays/table.h"
#include "server/protocol/backend.h"

namespace primd::protocol {

// What a slice means of the array that it refers to: that itself, a column, or their labels.
absl::StatusOr<arrays::Column> PartOf(std::shared_ptr<arrays::Array> array,
                                      const v1::ArraySlice& slice, const char* field);

absl::Status Answer(const Backend& backend, const tenants::Tenant& tenant,
                    const v1::CreateTableRequest& request, v1::CreateTableResponse& response);

void Describe(const arrays::LogicalType& logical, v1::LogicalType& message);
void Describe(const arrays::Table& table, bool with_columns, v1::TableInfo& info);

}  // namespace primd::protocol
