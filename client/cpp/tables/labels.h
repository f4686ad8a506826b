// Fetches the labels of strings and categories.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string_view>

#include "client/cpp/tables/job.h"
#include "primd/table.h"

namespace primd::internal {

// The column must have labels, here and below.
const LogicalType::Labels& LabelsIn(const Array& column);
absl::StatusOr<LabelList> LabelsAt(const Job& job, const Array& column, const Operand& codes);
// All but the null's. Unless they are many, they are fetched only once.
absl::StatusOr<std::shared_ptr<const LabelList>> AllLabels(const Job& job, const Array& column);
// Calls `body(code, label)` with those, and holds only some at a time.
absl::Status ForEachLabel(const Job& job, const Array& column,
                          const std::function<void(uint32_t, std::string_view)>& body);

}  // namespace primd::internal
