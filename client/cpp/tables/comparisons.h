// Takes comparisons in a column's own terms to filters of its elements.
#pragma once

#include <span>
#include <string>

#include "client/cpp/tables/job.h"
#include "primd/table.h"

namespace primd::internal {

absl::StatusOr<Filter> Between(const Job& job, const Array& column, const ScalarRange& range);
absl::StatusOr<Filter> Among(const Job& job, const Array& column, std::span<const Scalar> values);

// The number that stands for it among values of a format that is not of strings. A time that lies
// between two units is rounded `up`, or else down.
absl::StatusOr<Number> ToNumber(const std::string& format, const Scalar& scalar, bool up);

}  // namespace primd::internal
