// Fetches columns into Arrow's layouts.
#pragma once

#include "client/cpp/tables/job.h"
#include "primd/table.h"

namespace primd::internal {

absl::StatusOr<Owned<ArrowArray>> ReadArrow(const Job& job, const Array& column);
absl::StatusOr<Owned<ArrowArray>> ReadArrow(const Job& job, const Table& table);

}  // namespace primd::internal
