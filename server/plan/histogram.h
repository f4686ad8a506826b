#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "kernels/extent.h"
#include "kernels/histogram.h"
#include "server/plan/operation.h"

namespace primd::plan {

struct BinRange {
  double lo;
  double hi;
};

struct Bins {
  uint64_t count = 0;
  std::optional<BinRange> range{};
  std::optional<Operand> range_of{};  // By default, the samples.
};

// Does one of four things:
//
//   samples, bins                    gives their counts
//   samples, bins, new_accumulator   starts an accumulator with them
//   samples, accumulator             adds them to it
//   accumulator                      gives its counts
class Histogram final : public Operation {
 public:
  struct Arguments {
    std::optional<Operand> samples;
    Bins bins{};
    Placement counts_to = ToResponse{};
    Placement flow_to = ToResponse{};
    Placement edges_to = Nowhere{};
    std::optional<ToNewArray> new_accumulator{};
    std::optional<Operand> accumulator{};
  };
  explicit Histogram(Arguments arguments);

  absl::Status Check(const Limits& limits) override;
  absl::Status Prepare() override;
  Procedure Run(Context& context) override;
  uint64_t WorkingBytes() const override;

 private:
  bool GivesResults() const;
  const Operand& RangeSource() const;
  absl::Status CheckBins(const Limits& limits);
  absl::Status CheckAccumulator(const Operand& accumulator);
  absl::Status MakeEdges();
  Procedure FindExtent(Context& context);
  Procedure Open(Context& context);
  Procedure Count(Context& context, const Value& samples);

  const Arguments arguments_;
  Result counts_;
  Result flow_;
  Result edges_;
  Result new_accumulator_;

  kernels::HistogramSpec spec_;
  kernels::Extent extent_{};
  std::string host_edges_;
  std::vector<uint64_t> host_counters_;
  Value device_counters_;
  Region counters_at_;  // The bins, then the flow.
  Region edges_at_;
};

}  // namespace primd::plan
