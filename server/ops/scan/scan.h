#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "kernels/scan/spec.h"
#include "server/ops/scan/carry.h"
#include "server/plan/operation.h"

namespace primd::plan {

class Scan final : public Operation {
 public:
  struct Arguments {
    Operand input;
    kernels::ScanOp op = kernels::ScanOp::kSum;
    bool exclusive = false;
    std::optional<ElementType> result_type{};
    Placement output_to = ToResponse{};
    std::string carry{};
    bool return_carry = false;
    bool reverse = false;
    bool skip_nan = false;
    std::optional<AnyNumber> initial{};
    // At most one of these three.
    std::optional<Operand> offsets{};
    std::optional<Operand> keys{};
    std::optional<int64_t> axis{};
    bool include_total = false;
    Placement total_to = Nowhere{};
  };
  explicit Scan(Arguments arguments);

  absl::Status Check(const Limits& limits) override;
  absl::StatusOr<bool> Prepare() override;
  Procedure Run(Context& context) override;
  uint64_t WorkingBytes() const override;

  // Once the plan has run, if it was asked for.
  std::string Carry() const { return carry_.Encode(CarryKind()); }

 private:
  ElementType ResultType() const;
  absl::Status CheckMeaning();
  absl::Status CheckRule();
  absl::Status CheckSegments();
  absl::Status CheckCarry();
  absl::Status DescribeResults();
  absl::Status CheckOverlaps() const;

  bool UsesCarry() const { return arguments_.return_carry || !arguments_.carry.empty(); }
  ScanCarry::Kind CarryKind() const;
  // Whether there may be several segments, each of consecutive elements.
  bool HasCuts() const { return arguments_.offsets || arguments_.keys || slabs_.count != 1; }
  // The output's element for the input's first.
  uint64_t FirstOutput() const { return arguments_.include_total && arguments_.reverse ? 1 : 0; }

  // These are in pieces.cc.
  // Whether the scan itself can check resident offsets, which saves a launch and a wait.
  bool ChecksAsItRuns(const Context& context) const;
  Procedure ReplaceNulls(Context& context);
  Procedure ScanAndCheck(Context& context);
  Procedure FollowKeys(Context& context);
  Procedure FollowOffsets(Context& context);
  Buffer CutsOf(kernels::Interval items, kernels::ScanCuts& cuts) const;
  Procedure ScanAlong(Context& context);
  Procedure ScanColumns(Context& context);
  Procedure PlaceTotal(Context& context);
  Procedure CollectTotals(Context& context, uint64_t before);

  // If this has integers with nulls, the arguments' input is a copy in the result type without.
  const Operand given_;
  Arguments arguments_;
  Result output_;
  Result total_;
  kernels::ScanRule rule_;
  kernels::Slabs slabs_;  // Without an axis, one column.
  ScanCarry carry_;       // Has no lines until there is something to carry.

  // Launches that have yet to run may refer to these.
  Value line_carries_;
  uint64_t last_element_ = 0;
};

}  // namespace primd::plan
