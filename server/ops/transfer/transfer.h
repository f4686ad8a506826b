// The operations that only make or move elements.
#pragma once

#include <cstdint>
#include <optional>
#include <utility>

#include "server/plan/operation.h"

namespace primd::plan {

// A new array, of zeros unless it is given values.
class Create final : public Operation {
 public:
  struct Arguments {
    ElementType type;
    Shape shape;
    ToNewArray array{};
    std::optional<Operand> values{};
  };
  explicit Create(Arguments arguments);

  absl::Status Check(const Limits& limits) override;
  Procedure Run(Context& context) override;

 private:
  const Arguments arguments_;
  Result array_;
};

// Sends elements to a place: a write if that is a slice, and a read if it is the response.
class Transfer final : public Operation {
 public:
  struct Arguments {
    Operand from;
    Placement to;
  };
  explicit Transfer(Arguments arguments);

  absl::Status Check(const Limits& limits) override;
  Procedure Run(Context& context) override;

  // Of the array that was written or, if none was, read.
  uint64_t version() const { return version_; }

 private:
  const Operand from_;
  Result to_;
  uint64_t version_ = 0;
};

// Moves a whole array into an allocation that clients may map, unless it is in one.
class Share final : public Operation {
 public:
  using Arguments = Operand;
  explicit Share(Operand whole) : whole_(std::move(whole)) { Uses(whole_, Mode::kWrite); }

  absl::Status Check(const Limits& /*limits*/) override { return absl::OkStatus(); }
  Procedure Run(Context& context) override;

 private:
  const Operand whole_;
  Value moved_;
};

}  // namespace primd::plan
