#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "server/ops/scan/scan.h"
#include "tests/conformance/conformance.h"
#include "tests/support/reference_scan.h"

namespace primd::test {

// A request, and the same in the reference's terms.
struct ScanTrial {
  ScanTrial(Type type, const Numbers& input, kernels::ScanOp op = kernels::ScanOp::kSum,
            std::optional<Type> result_type = std::nullopt);

  ScanTrial& Exclusive(bool on = true);
  ScanTrial& Reverse(bool on = true);
  ScanTrial& SkipNan(bool on = true);
  ScanTrial& Totals(bool on = true);
  ScanTrial& Initial(long double value);
  ScanTrial& Offsets(const Numbers& offsets, Type type = Type::kI64);
  ScanTrial& Keys(const Numbers& keys, Type type = Type::kI32);
  ScanTrial& Along(const plan::Shape& shape, int axis);

  Type result_type() const { return expected.rule.output_type; }
  // For the request's output and total.
  testing::AssertionResult Accepts(const std::vector<std::string>& results) const;

  plan::Scan::Arguments arguments;
  ScanCase expected;
};

class ScanFixture : public Conformance {
 protected:
  static constexpr size_t kTileBytes = 32 << 10;

  // Calls `body(type, op, result_type)` for each scan that has a kernel of its own, or shares one.
  template <typename Body>
  static void ForEachKind(Body body) {
    for (const Type type : kernels::kElementTypes) {
      for (const kernels::ScanOp op : kernels::kScanOps) {
        if (!IsBitwise(op) || !IsFloat(type)) body(type, op, type);
      }
      if (!IsFloat(type) && SizeOf(type) < 8) body(type, kernels::ScanOp::kSum, Type::kI64);
    }
    body(Type::kF32, kernels::ScanOp::kSum, Type::kF64);
  }

  bool Coin() { return random_() % 2 == 0; }
  // Random data would soon settle most scans at one value. This keeps them moving.
  Numbers InputFor(kernels::ScanOp op, Type type, size_t count);
  // With random options, but no segments.
  ScanTrial RandomTrial(Type type, kernels::ScanOp op, Type result_type, size_t count);
  // Mostly tiny segments, many of them empty, and one that may be huge.
  Numbers RandomOffsets(size_t count);
  // Moves each operand to the device, or not.
  void Scatter(ScanTrial& trial);

  Results Run(const ScanTrial& trial) { return RunFused<plan::Scan>({trial.arguments})[0]; }
  Numbers Output(const ScanTrial& trial) { return Decode(trial.result_type(), Run(trial)[0]); }
  Numbers Totals(ScanTrial trial) { return Decode(trial.result_type(), Run(trial.Totals())[1]); }
  void ExpectRight(const std::vector<ScanTrial>& batch);

  // Runs the parts in turn, each from the carry of the one before, and joins their outputs.
  std::string RunChained(std::vector<ScanTrial> parts);
};

}  // namespace primd::test
