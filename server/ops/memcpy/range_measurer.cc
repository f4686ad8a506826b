#include "server/ops/memcpy/range_measurer.h"

#include <algorithm>

#include "base/rounding.h"
#include "server/plan/budget.h"

namespace primd::plan {

kernels::Interval RangeMeasurer::Span() const {
  return {next_, std::min(next_ + span_ranges_, ranges_.spec().count)};
}

Launch RangeMeasurer::Next() {
  const auto [spec, columns, source] = ranges_.PartOf(Span());
  measurement_ = {};
  return {kernels::MeasureSpec{spec, /*checks_order=*/ranges_.MayOverlap()},
          {columns[0], columns[1], columns[2], Buffer::OfObject(measurement_)}};
}

absl::Status RangeMeasurer::Take() {
  const kernels::RangeSpec& spec = ranges_.spec();
  const kernels::RangeTotals& span = measurement_.totals;
  const uint64_t packed_at = totals_.items * spec.item_bytes;
  const bool overflows = spec.placing == kernels::RangeSpec::kPacked &&
                         !kernels::Fits(packed_at, span.items * spec.item_bytes, spec.room);
  if (span.faulty != 0 || overflows) {
    if (Span().size() == 1) return ranges_.OutOfBounds(next_, measurement_.first, packed_at);
    span_ranges_ = CeilDiv(Span().size(), 2);
    return absl::OkStatus();
  }
  next_ = Span().end;
  group_items_.push_back(span.items);
  totals_.items = SaturatingAdd(totals_.items, span.items);
  totals_.furthest_end = std::max(totals_.furthest_end, span.furthest_end);
  totals_.distinct += span.distinct;
  totals_.unordered |= span.unordered;
  return absl::OkStatus();
}

}  // namespace primd::plan
