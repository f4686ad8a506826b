// Bins that suit a column, and histograms of several columns under each other's filters.
#pragma once

#include <vector>

#include "client/cpp/tables/job.h"
#include "primd/table.h"

namespace primd::internal {

absl::StatusOr<Bins> BinsOf(const Job& job, const Array& column, const ColumnBins& bins);
absl::StatusOr<std::vector<HistogramResult>> Crossfilter(const Job& job, const Table& table,
                                                         const std::vector<View>& views,
                                                         const NamedFilters& where);

// Executes the Runs that `add(run, index)` makes of so many steps: one, if the daemon allows it.
absl::Status InFewestRuns(const Job& job, size_t steps,
                          const std::function<void(Run&, size_t)>& add,
                          const std::function<void(RunResult&)>& take);

}  // namespace primd::internal
