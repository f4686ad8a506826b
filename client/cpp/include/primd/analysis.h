// The options and results of selections and quantiles. docs/analysis.md has the rules.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <utility>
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

// Finds exact quantiles of samples that no one device holds, from a few histograms of them all.
//
//   while (!search.done()) search.Take(the sum of every part's histogram in search.edges());
//   client.Quantile(search);
class QuantileSearch {
 public:
  // Of the options, it uses only `q`, `method`, `skip_nan` and `keep_type`. Its histograms suit a
  // device whose quota is `array_bytes`.
  QuantileSearch(ElementType type, const QuantileOptions& options, uint64_t array_bytes);

  bool done() const { return done_; }
  // The next histogram has these edges, and an open end.
  HostArray edges() const;
  void Take(std::span<const int64_t> counts, std::span<const int64_t> flow);

  // Once it is done: at most two samples, and the options by which they give quantile `index`.
  std::pair<HostArray, QuantileOptions> Found(size_t index) const;
  size_t size() const { return options_.q.size(); }

 private:
  // The sample of a rank lies between these, which number all that the type has in their order.
  struct Target {
    uint64_t rank;
    uint64_t lo;
    uint64_t hi;
  };

  void CutTargets();

  ElementType type_;
  QuantileOptions options_;
  uint64_t most_edges_;
  std::vector<Target> targets_;
  std::vector<uint64_t> edges_;
  uint64_t total_ = 0;
  bool done_ = false;
  bool gives_nan_ = false;
};

}  // namespace primd
