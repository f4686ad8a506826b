#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "kernels/scan.h"
#include "kernels/scan_carry.h"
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
  };
  explicit Scan(Arguments arguments);

  absl::Status Check(const Limits& limits) override;
  Procedure Run(Context& context) override;

  // Once the plan has run, if it was asked for.
  std::string Carry() const;

 private:
  ElementType ResultType() const;

  const Arguments arguments_;
  Result output_;
  kernels::ScanSpec spec_;
  kernels::ScanCarry carry_{spec_};  // Of all before the last piece.
  uint64_t total_ = 0;               // Of the last piece.
};

}  // namespace primd::plan
