// The arguments of each operation, and the checks that turn them into a plan.
#pragma once

#include <cstdint>
#include <optional>

#include "absl/status/statusor.h"
#include "kernels/scan.h"
#include "server/plan/operand.h"
#include "server/plan/plan.h"

namespace primd::plan {

struct ScanArguments {
  Operand input;
  kernels::ScanOp op = kernels::ScanOp::kSum;
  bool exclusive = false;
  std::optional<ElementType> result_type{};
};

struct BinRange {
  double lo;
  double hi;
};

struct HistogramArguments {
  Operand samples;
  uint64_t bins = 0;
  std::optional<BinRange> range{};
  bool return_edges = false;
};

struct MemcpyArguments {
  Operand source;
  Operand source_offsets;
  Operand sizes;
  std::optional<Operand> destination_offsets{};
  std::optional<Operand> destination{};
  std::optional<ElementType> result_type{};
};

absl::StatusOr<Plan> MakePlan(const ScanArguments& arguments, const Limits& limits);
absl::StatusOr<Plan> MakePlan(const HistogramArguments& arguments, const Limits& limits);
absl::StatusOr<Plan> MakePlan(const MemcpyArguments& arguments, const Limits& limits);

}  // namespace primd::plan
