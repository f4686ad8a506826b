#pragma once

#include <cstdint>
#include <vector>

#include "kernels/histogram/summary.h"
#include "server/ops/histogram/binned.h"

namespace primd::plan {

// A statistic of the weights in each bin, beside their counts. Without axes, all are in one bin.
class Statistic final : public Binned {
 public:
  // histogram.proto describes them.
  enum class Kind : uint8_t { kCount, kSum, kIntegerSum, kMean, kStd, kMin, kMax };

  struct Arguments {
    Samples samples;  // With weights.
    BinsOfAxes bins;
    Kind kind;
    HistogramResults::Placements to{};
    Placement statistic_to = ToResponse{};
    Placement means_to = Nowhere{};  // Of kStd.
  };
  explicit Statistic(Arguments arguments);

  Procedure Run(Context& context) override;
  uint64_t RevisitedBytes() const override;

 private:
  absl::Status DescribeResults() override;
  ElementType ResultType() const;
  bool HasOneBin() const;
  Procedure Summarize(Context& context, kernels::Keeps keeps);
  Procedure PublishSummary(Context& context, kernels::Keeps keeps);
  Procedure Clear(Context& context, Value& counters, const kernels::Grid& grid);
  static Procedure Conclude(Context& context, kernels::StatisticSpec spec, const Value& kept,
                            Buffer counts, const Value& output);
  Procedure PublishConclusion(Context& context, kernels::Keeps keeps, const Value& kept,
                              Buffer counts);

  const Kind kind_;
  Result statistic_;
  Result means_;
  HistogramResults results_;
  std::vector<kernels::Summary> shares_;
  kernels::Summary summary_{};
  uint64_t conclusion_ = 0;
  Value counters_;
  Value centres_;     // Of kStd: the mean of each counter, the flow's too,
  Value deviations_;  // and the counters of a second pass, which adds up how far values are from
                      // those.
};

}  // namespace primd::plan
