#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "server/ops/histogram/binned.h"
#include "server/ops/histogram/linked.h"

namespace primd::plan {

// Counts samples into new bins. It gives the results or, instead, an accumulator that holds them.
class Histogram final : public Binned {
 public:
  struct Arguments {
    Samples samples;
    BinsOfAxes bins;
    HistogramResults::Placements to{};
    std::optional<ToNewArray> new_accumulator{};
    bool flow_bins = false;
  };
  explicit Histogram(Arguments arguments);

  bool LeaveRestTo(Operation& next) override;
  Procedure Run(Context& context) override;
  uint64_t WorkingBytes() const override;

 private:
  // Histograms that share a pass, which the last of them makes.
  struct Group {
    std::vector<Histogram*> members;
    LinkedPass pass;
  };

  Histogram(Arguments& arguments, bool weighted);
  absl::Status DescribeResults() override;
  bool MayBeLinked() const;
  bool ReadsResultOf(const Histogram& earlier) const;
  Procedure CountIntoAccumulator(Context& context, Result& result);
  Procedure ClearCounters(Context& context, uint64_t bytes, bool in_pieces, bool can_be_on_host);
  Procedure CountIntoResults(Context& context);
  Procedure CountLinked(Context& context);

  HistogramResults results_;
  std::optional<Result> accumulator_;
  std::shared_ptr<Group> group_;
  std::vector<uint64_t> host_counters_;
  Value counters_;
};

}  // namespace primd::plan
