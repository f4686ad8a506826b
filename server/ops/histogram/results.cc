#include "server/ops/histogram/results.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "base/status_macros.h"
#include "server/ops/histogram/axis.h"

namespace primd::plan {

HistogramResults::HistogramResults(Placements to, uint32_t axis_count, bool weighted)
    : sums_{{{"counts", std::move(to.counts)},
             {"flow", std::move(to.flow)},
             {"squares", std::move(to.squares)},
             {"flow_squares", std::move(to.flow_squares)}}},
      sum_count_(weighted ? 4 : 2) {
  to.edges.resize(axis_count);
  edges_.reserve(axis_count);
  for (uint32_t axis = 0; axis < axis_count; ++axis)
    edges_.emplace_back(FieldsOfAxis(axis).result.c_str(), std::move(to.edges[axis]));
}

absl::InlinedVector<Result*, 3> HistogramResults::All() {
  absl::InlinedVector<Result*, 3> all;
  for (Result& result : sums()) all.push_back(&result);
  for (Result& result : edges_) all.push_back(&result);
  return all;
}

absl::Status HistogramResults::Describe(const arrays::Binning& binning, bool sized) {
  const auto known = [sized](Shape shape) {
    return sized ? std::optional(std::move(shape)) : std::nullopt;
  };
  for (size_t i = 0; i < sum_count_; ++i) {
    PRIMD_RETURN_IF_ERROR(sums_[i].Describe(
        binning.CountType(), known(i % 2 == 0 ? binning.CountsShape() : binning.FlowShape())));
  }
  for (uint32_t axis = 0; axis < edges_.size(); ++axis) {
    PRIMD_RETURN_IF_ERROR(edges_[axis].Describe(
        binning.edge_types[axis], known({binning.grid.axes[axis].bins + uint64_t{1}})));
  }
  return absl::OkStatus();
}

bool HistogramResults::WantsSquares() const {
  return sum_count_ == 4 && (sums_[2].wanted() || sums_[3].wanted());
}

bool HistogramResults::CanCountOnHost() const {
  const auto elsewhere = [](const Result& result) {
    return result.value->buffer.on_device || result.value->buffer.shared;
  };
  return sums_[0].goes<ToResponse>() != nullptr && std::ranges::none_of(sums_, elsewhere);
}

Procedure HistogramResults::Publish(Context& context, Buffer counters) {
  uint64_t at = 0;
  for (Result& result : sums()) {
    if (at == counters.size && !result.wanted()) continue;  // Squares that were not kept.
    const Buffer part = counters.Sub(at, result.value->bytes());
    at += part.size;
    if (counters.on_device || !CanCountOnHost()) {
      PRIMD_CO_RETURN_IF_ERROR(co_await context.Publish(result, part));
    } else {
      result.pending = part;
    }
  }
  co_return absl::OkStatus();
}

}  // namespace primd::plan
