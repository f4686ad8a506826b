// The operations on accumulators that exist. Histogram starts one.
#pragma once

#include <array>
#include <memory>
#include <optional>
#include <vector>

#include "server/arrays/accumulator.h"
#include "server/ops/histogram/counting.h"
#include "server/ops/histogram/results.h"
#include "server/plan/operation.h"

namespace primd::plan {

// All of an array, which must be an accumulator. The operations below take no other operand as one.
absl::StatusOr<Operand> AccumulatorOperand(const char* field, std::shared_ptr<arrays::Array> array);

// Adds to an accumulator: once, if it has an id.
class Addition : public Operation {
 public:
  bool Retract() final;
  // Once the plan has run.
  bool repeated() const { return id_ && !receipt_; }

 protected:
  Addition(Operand accumulator, std::optional<arrays::FillId> id);

  absl::Status CheckTarget() const;
  // Unless it is repeated() after this, the addition must follow, and may not fail.
  absl::Status Begin(Context& context);
  const Operand& target() const { return target_; }

 private:
  const Operand target_;
  const std::optional<arrays::FillId> id_;
  std::optional<arrays::FillLedger::Receipt> receipt_;
};

class Fill final : public Addition {
 public:
  struct Arguments {
    Operand accumulator;
    Samples samples;
    std::optional<arrays::FillId> id{};
  };
  explicit Fill(Arguments arguments);

  absl::Status Check(const Limits& limits) override;
  absl::StatusOr<bool> Prepare() override;
  Procedure Run(Context& context) override;

 private:
  absl::Status CheckColumns(const arrays::Binning& binning) const;
  absl::Status CheckShape(const arrays::Binning& binning) const;

  Counting counting_;
};

class Merge final : public Addition {
 public:
  struct Arguments {
    Operand accumulator;
    Operand from;
    std::optional<arrays::FillId> id{};
  };
  explicit Merge(Arguments arguments);

  absl::Status Check(const Limits& limits) override;
  Procedure Run(Context& context) override;

 private:
  const Operand from_;
};

// Adds the results of a histogram.
class AddContents final : public Addition {
 public:
  struct Arguments {
    Operand accumulator;
    std::vector<Operand> sums;  // In the order of a grid's counters.
    std::optional<arrays::FillId> id{};
  };
  explicit AddContents(Arguments arguments);

  absl::Status Check(const Limits& limits) override;
  Procedure Run(Context& context) override;

 private:
  const std::vector<Operand> sums_;
};

class Snapshot final : public Operation {
 public:
  struct Arguments {
    Operand accumulator;
    HistogramResults::Placements to{};
    bool flow_bins = false;  // If it has kept them.
  };
  explicit Snapshot(Arguments arguments);
  const arrays::Binning& binning() const { return binning_; }

  absl::Status Check(const Limits& limits) override;
  Procedure Run(Context& context) override;
  uint64_t WorkingBytes() const override;

 private:
  Procedure AddUpFlow(Context& context, Buffer flow_bins, std::vector<uint64_t>& flow);

  const Operand accumulator_;
  arrays::Binning binning_;  // Of the results.
  HistogramResults results_;
  std::vector<uint64_t> fetched_;
  std::array<std::vector<uint64_t>, 2> flows_;  // Where those add up its flow bins.
};

// An empty accumulator with the bins of another.
class CreateLike final : public Operation {
 public:
  struct Arguments {
    Operand like;
    ToNewArray array{};
  };
  explicit CreateLike(Arguments arguments);

  absl::Status Check(const Limits& limits) override;
  Procedure Run(Context& context) override;

 private:
  const Operand like_;
  Result made_;
};

}  // namespace primd::plan
