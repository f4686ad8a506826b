#pragma once

#include <cstdint>
#include <vector>

#include "absl/status/status.h"
#include "kernels/memcpy/ranges.h"
#include "server/ops/memcpy/range_list.h"
#include "server/plan/launch.h"

namespace primd::plan {

// Checks and adds up a list of ranges, a group at a time, on the host or on a device:
//
//   while (!measurer.done()) {
//     Run(measurer.Next());
//     PRIMD_RETURN_IF_ERROR(measurer.Take());
//   }
//
// A group that fails is halved until its first bad range stands alone. So an error costs a few
// dozen small launches, and no column is ever fetched.
class RangeMeasurer {
 public:
  explicit RangeMeasurer(const RangeList& ranges)
      : ranges_(ranges), span_ranges_(ranges.GroupRanges()) {}

  bool done() const { return next_ == ranges_.spec().count; }
  Launch Next();
  absl::Status Take();

  // Complete once it is done.
  const kernels::RangeTotals& totals() const { return totals_; }
  const std::vector<uint64_t>& group_items() const { return group_items_; }
  // Whether the ranges are known to leave no gap before the furthest.
  bool leave_no_gap() const {
    return group_items_.size() == 1 && totals_.distinct == totals_.furthest_end;
  }

 private:
  kernels::Interval Span() const;

  const RangeList& ranges_;
  uint64_t next_ = 0;  // All before it are good.
  uint64_t span_ranges_;
  kernels::Measurement measurement_{};
  kernels::RangeTotals totals_{};
  std::vector<uint64_t> group_items_;
};

}  // namespace primd::plan
