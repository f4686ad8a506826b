// The options and results of selections and quantiles. docs/analysis.md has the rules.
#pragma once

#include <cstdint>
#include <optional>
#include <variant>
#include <vector>

#include "primd/execution.h"
#include "primd/filter.h"
#include "primd/operand.h"

namespace primd {

// What a selection gives, if not the elements of an input.
enum class Selected : uint8_t { kIndices = 1, kMask };  // Numbered as on the wire.

// Give a mask, a filter, or both.
struct SelectOptions {
  std::optional<Operand> mask{};  // Elements with a 0 are left out.
  std::optional<Filter> filter{};
  std::optional<uint64_t> limit{};  // Only the first so many.
  Placement output_to{};
};

// The elements that pass, their indices as i64, or a bool for each element.
using SelectSource = std::variant<Operand, Selected>;

struct SelectResult {
  Output output;
  Execution execution;
};

// numpy.quantile's methods, and numpy.median's. Numbered as on the wire.
enum class QuantileMethod : uint8_t {
  kLinear,
  kLower,
  kHigher,
  kNearest,
  kMidpoint,
  kInvertedCdf,
  kAveragedInvertedCdf,
  kClosestObservation,
  kInterpolatedInvertedCdf,
  kHazen,
  kWeibull,
  kMedianUnbiased,
  kNormalUnbiased,
  kMeanOfNeighbours,
};

struct QuantileOptions {
  std::vector<double> q;  // From 0 to 1.
  QuantileMethod method = QuantileMethod::kLinear;
  std::optional<Operand> mask{};
  std::optional<Filter> filter{};
  std::optional<uint64_t> rows{};  // Of one length, each with quantiles of its own.
  bool skip_nan = false;
  bool keep_type = false;  // Floats are interpolated in their own type, and not in f64.
  Placement output_to{};
};

struct QuantileResult {
  Output output;  // Of the shape [q], or [q, rows].
  Execution execution;
};

}  // namespace primd
