#pragma once

#include <cstdint>
#include <list>
#include <vector>

#include "server/arrays/accumulator.h"
#include "server/ops/histogram/axis.h"
#include "server/ops/histogram/counting.h"
#include "server/ops/histogram/results.h"
#include "server/plan/operation.h"

namespace primd::plan {

// An operation that puts samples into new bins.
class Binned : public Operation {
 public:
  absl::Status Check(const Limits& limits) override;
  absl::StatusOr<bool> Prepare() final;
  uint64_t WorkingBytes() const override;

  const arrays::Binning& binning() const { return binning_; }

 protected:
  // `bins` has one entry for each axis of the samples.
  Binned(Samples samples, BinsOfAxes bins, bool fingerprinted, kernels::Keeps keeps,
         bool flow_bins);

  // As far as the numbers of bins and segments are known.
  virtual absl::Status DescribeResults() = 0;
  // Completes the binning.
  Procedure BuildAxes(Context& context);
  Procedure PlaceTables(Context& context, bool in_pieces);
  Counting::Tables tables() const;
  Procedure PublishEdges(Context& context, HistogramResults& results) const;

  bool sized() const { return sized_; }
  const Counting& counting() const { return counting_; }
  const std::list<Axis>& axes() const { return axes_; }

 private:
  absl::Status Describe();

  Counting counting_;
  std::list<Axis> axes_;  // They cannot move.
  uint64_t max_bins_ = 0;
  bool sized_ = false;
  arrays::Binning binning_;
};

}  // namespace primd::plan
