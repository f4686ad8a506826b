#pragma once

#include <cstdint>
#include <deque>
#include <optional>

#include "kernels/filter/select.h"
#include "server/ops/filter/selection.h"
#include "server/plan/operation.h"

namespace primd::plan {

// Sifts all the items, which gives the size of the output, and then packs those that have passed.
// select.proto explains the arguments, and kernels/filter/select.h the launches.
class Select final : public Operation {
 public:
  struct Arguments {
    std::optional<Operand> input;
    Selection::Arguments selection;  // Without channels or a region.
    kernels::PackSpec::Gives gives = kernels::PackSpec::kItems;
    std::optional<uint64_t> limit{};
    Placement output_to = ToResponse{};
  };
  explicit Select(Arguments arguments);

  absl::Status Check(const Limits& limits) override;
  absl::StatusOr<bool> Prepare() override;
  Procedure Run(Context& context) override;

 private:
  struct Sifted {
    uint64_t first;
    uint64_t items;
    uint32_t passed = 0;
  };

  ElementType OutputType() const;
  Buffer SieveOf(const Sifted& piece) const;
  Buffer CountsOf(const Sifted& piece) const;
  uint64_t Passed() const;
  Procedure Sift(Context& context);
  Procedure Pack(Context& context);

  const std::optional<Operand> input_;
  const kernels::PackSpec::Gives gives_;
  const std::optional<uint64_t> limit_;
  Selection selection_;
  Result output_;
  Value sieve_;  // With the counts after it.
  std::deque<Sifted> pieces_;
};

}  // namespace primd::plan
