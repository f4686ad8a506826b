#pragma once

#include <cstdint>
#include <list>
#include <optional>
#include <vector>

#include "server/arrays/accumulator.h"
#include "server/ops/histogram/axis.h"
#include "server/ops/histogram/counting.h"
#include "server/ops/histogram/results.h"
#include "server/plan/operation.h"

namespace primd::plan {

// Counts samples into new bins. It gives the results or, instead, an accumulator that holds them.
class Histogram final : public Operation {
 public:
  struct Arguments {
    Samples samples;
    Bins bins;
    Bins y_bins{};  // If the samples have a y.
    HistogramResults::Placements to{};
    std::optional<ToNewArray> new_accumulator{};
  };
  explicit Histogram(Arguments arguments);

  absl::Status Check(const Limits& limits) override;
  absl::StatusOr<bool> Prepare() override;
  Procedure Run(Context& context) override;
  uint64_t WorkingBytes() const override;

  const arrays::Binning& binning() const { return binning_; }

 private:
  // As far as the numbers of bins and segments are known.
  absl::Status Describe();
  Procedure BuildAxes(Context& context);
  Procedure CountIntoAccumulator(Context& context, Result& result);
  Procedure CountIntoResults(Context& context);

  Counting counting_;
  std::list<Axis> axes_;  // They cannot move.
  HistogramResults results_;
  std::optional<Result> accumulator_;

  uint64_t max_bins_ = 0;
  bool sized_ = false;
  arrays::Binning binning_;
  std::vector<uint64_t> host_counters_;
  Value counters_;
};

}  // namespace primd::plan
