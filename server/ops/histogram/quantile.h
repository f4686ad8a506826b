#pragma once

#include <array>
#include <cstdint>
#include <forward_list>
#include <optional>
#include <span>
#include <vector>

#include "kernels/histogram/quantiles.h"
#include "server/ops/histogram/counting.h"
#include "server/plan/operation.h"

namespace primd::plan {

// quantile.proto explains the arguments, and kernels/histogram/quantiles.h the method. So that its
// counters stay few, it takes some of the rows, and some of the quantiles, at a time.
class Quantile final : public Operation {
 public:
  struct Arguments {
    Operand samples;
    std::vector<double> q;
    QuantileRule rule = QuantileRule::kLinear;
    Selection::Arguments selection{};  // Without channels or a region.
    std::optional<uint64_t> rows{};
    bool skip_nan = false;
    bool keep_type = false;
    Placement output_to = ToResponse{};
  };
  explicit Quantile(Arguments arguments);

  absl::Status Check(const Limits& limits) override;
  absl::StatusOr<bool> Prepare() override;
  Procedure Run(Context& context) override;
  uint64_t RevisitedBytes() const override;

 private:
  using Wanted = std::span<const kernels::WantedQuantile>;

  uint64_t Rows() const { return counting_.SegmentCount().value_or(1); }
  uint64_t RowLength() const;
  std::vector<kernels::Digit> DigitsFor(uint64_t quantiles) const;
  absl::Status MakeRoom(Context& context);
  Procedure Narrow(Context& context, kernels::Interval rows, Wanted wanted);

  const QuantileRule rule_;
  const bool skip_nan_;
  const bool keep_type_;
  Counting counting_;
  std::vector<kernels::WantedQuantile> wanted_;
  Result output_;

  uint64_t rows_at_once_ = 0;
  Value room_;  // Which these share:
  Buffer found_;
  Buffer counters_;
  Buffer totals_;
  Buffer ranks_;
  std::array<Buffer, 2> prefixes_;
  std::forward_list<uint64_t> any_empty_;
};

}  // namespace primd::plan
