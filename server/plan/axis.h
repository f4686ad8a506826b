#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>

#include "absl/status/status.h"
#include "kernels/build_axis.h"
#include "kernels/edges.h"
#include "kernels/extent.h"
#include "server/plan/context.h"
#include "server/plan/selection.h"

namespace primd::plan {

struct BinRange {
  kernels::Exact lo;
  kernels::Exact hi;
};

// Even bins, unless `edges` or `min_integers` is given.
struct Bins {
  uint64_t count = 0;
  std::optional<BinRange> range{};
  std::optional<Operand> range_of{};  // By default, the selected samples.
  std::optional<Operand> edges{};
  std::optional<uint64_t> min_integers{};
  bool open_end = false;
  bool f64_edges = false;
  bool skip_nan = false;
};

// An axis's paths in the request, for messages.
struct AxisFields {
  const char* bins;
  const char* range_of;
  const char* edges;
};
inline constexpr auto kAxisFields = std::to_array<AxisFields>(
    {{"bins", "bins.range_of", "bins.edges"}, {"y_bins", "y_bins.range_of", "y_bins.edges"}});

// Takes the bins of one axis from what was asked for to what the kernels need.
//
// Its steps are Check, Prepare, Look and Build. Prepare does the last two if it needs no device.
class Axis {
 public:
  // It borrows the samples and their selection.
  Axis(const char* field, Bins bins, const Operand& samples, const Selection& selection);

  absl::Status Check(const Limits& limits);
  absl::Status Prepare();
  // Reads what the edges depend on. The number of bins is known after it.
  Procedure Look(Context& context);
  absl::Status Build();

  // The operand besides the samples that it reads, if any.
  const Operand* operand() const;
  std::optional<uint32_t> count() const { return count_; }
  ElementType edge_type() const;
  bool open_end() const { return bins_.open_end || bins_.min_integers; }
  uint64_t WorkingBytes() const;

  // These follow Build.
  const kernels::Axis& axis() const { return built_.axis; }
  Region table() const { return Region::OnHost(std::span(built_.table)); }
  uint64_t Fingerprint() const { return MakeEdges().Fingerprint(); }
  Procedure WriteEdges(Context& context, Region to);

 private:
  absl::Status CheckOptions() const;
  absl::Status CheckRange(const BinRange& range) const;
  absl::Status SetCount(const char* what, kernels::Exact count, uint32_t least);
  bool NeedsExtent() const { return !bins_.edges && !bins_.range; }
  const Operand& RangeSource() const { return bins_.range_of ? *bins_.range_of : samples_; }
  const Selection& RangeSelection() const { return bins_.range_of ? all_of_range_of_ : selection_; }
  bool RangeOnHost() const;
  Step ExtentStep(const Selection::Piece& piece);
  void FindExtentOnHost();
  kernels::Edges MakeEdges() const;
  absl::Status CheckEdges(const kernels::Edges& edges) const;

  const char* const field_;
  const Bins bins_;
  const Operand& samples_;
  const Selection& selection_;
  Selection all_of_range_of_{Selection::Arguments()};

  uint64_t max_bins_ = 0;
  std::optional<uint32_t> count_;
  kernels::Extent extent_{};
  std::string edge_bytes_;  // Given edges that were on the device, or made ones on their way there.
  kernels::BuiltAxis built_;
};

}  // namespace primd::plan
