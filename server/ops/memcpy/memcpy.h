#pragma once

#include <cstdint>
#include <forward_list>
#include <optional>

#include "kernels/memcpy/spec.h"
#include "server/ops/memcpy/arguments.h"
#include "server/ops/memcpy/overlaps.h"
#include "server/ops/memcpy/range_list.h"
#include "server/ops/memcpy/range_measurer.h"
#include "server/plan/operation.h"

namespace primd::plan {

// All the ranges are measured before any is copied: on the host if that has their columns, and else
// on the device. That also gives the size of the output, and shows if they are out of order there,
// and so may overlap.
class Memcpy final : public Operation {
 public:
  using Arguments = MemcpyArguments;
  explicit Memcpy(Arguments arguments);

  absl::Status Check(const Limits& limits) override;
  absl::StatusOr<bool> Prepare() override;
  Procedure Run(Context& context) override;
  uint64_t WorkingBytes() const override;
  uint64_t RevisitedBytes() const override;

 private:
  const RaggedRows* Rows() const { return std::get_if<RaggedRows>(&arguments_.selection); }
  bool InPlace() const;
  // A gather of items into a new output need not be measured. Its size is known, and if the copy's
  // own check refuses a group, nobody sees what the others wrote.
  bool IsPlainGather() const;

  absl::Status CheckOptions() const;
  absl::Status DescribeResults();
  absl::Status CheckOffsetsFit() const;

  Procedure Measure(Context& context);
  bool MayCollide(kernels::RangeSpec::Placing placing) const;
  Procedure EmitInParts(Context& context, Launch launch);
  Procedure MendOverlaps(Context& context, const RangeList::Part& part, Launch copy);
  uint64_t GroupRanges(const Context& context, Buffer destination) const;
  Procedure CopyInto(Context& context, Buffer destination);
  Procedure FillOutput(Context& context);

  const Arguments arguments_;
  RangeList ranges_;
  RangeMeasurer measurer_;
  Result output_;
  Result offsets_;
  std::optional<kernels::RangeTotals> totals_;  // Once they are known.
  std::forward_list<uint64_t> verdicts_;        // Of each launch.
  Stretches mends_;
  bool has_emitted_ = false;
};

}  // namespace primd::plan
