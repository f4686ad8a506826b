#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "kernels/memcpy.h"
#include "server/plan/operation.h"

namespace primd::plan {

// All the ranges are checked and added up before any is copied: on the host if that has their
// offsets and sizes, and else on the device. Both go by groups, which bounds the scratch memory.
class Memcpy final : public Operation {
 public:
  struct Arguments {
    Operand source;
    Operand source_offsets;
    Operand sizes;
    std::optional<Operand> destination_offsets{};
    std::optional<Operand> destination{};
    std::optional<ElementType> result_type{};
    Placement output_to = ToResponse{};
  };
  explicit Memcpy(Arguments arguments);

  absl::Status Check(const Limits& limits) override;
  Procedure Run(Context& context) override;
  uint64_t RevisitedBytes() const override;

 private:
  // Of the source offsets, the sizes and the destination offsets.
  using ColumnRegions = std::array<Region, 3>;

  bool InPlace() const;
  std::optional<uint64_t> DestinationBytes() const;
  size_t Groups() const;
  kernels::MemcpySpec SpecOf(size_t group) const;
  ColumnRegions ColumnsOf(size_t group) const;

  absl::Status CheckColumns() const;
  absl::Status CheckGroup(size_t group, const ColumnRegions& on_host);
  void AddGroup(const kernels::RangeTotals& totals);
  absl::Status DescribeOutput();
  Procedure Measure(Context& context);
  Procedure CopyInto(Context& context, Region destination);

  const Arguments arguments_;
  Result output_;
  std::vector<uint64_t> group_bytes_;  // Copied by each group that has been checked.
  kernels::RangeTotals totals_{};      // Of those groups.
  bool measured_ = false;
  uint64_t verdict_ = 0;
  kernels::RangeTotals measurement_{};
};

}  // namespace primd::plan
