// Makes resident tables.
#pragma once

#include <string>
#include <vector>

#include "client/cpp/tables/job.h"
#include "primd/table.h"

namespace primd::internal {

absl::StatusOr<Table> PutTable(const Job& job, ArrowArrayStream& stream,
                               const TableOptions& options);
absl::StatusOr<Table> PutTable(const Job& job, const std::vector<NewColumn>& columns,
                               NewArray where);
// Of whole resident arrays, which no one may write to any more.
absl::StatusOr<Table> JoinColumns(const Job& job, const std::vector<Column>& columns,
                                  const std::string& metadata);

}  // namespace primd::internal
