#pragma once

#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "kernels/histogram/axis_builder.h"
#include "kernels/histogram/edges.h"
#include "kernels/histogram/extent.h"
#include "server/ops/filter/selection.h"
#include "server/plan/context.h"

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
  bool logarithmic = false;
  bool f64_steps = false;
};

using BinsOfAxes = std::vector<Bins>;

// An axis's paths in the request, for messages, and the name of its result.
struct AxisFields {
  std::string samples;
  std::string bins;
  std::string range_of;
  std::string edges;
  std::string result;
  std::string result_to;
};
const AxisFields& FieldsOfAxis(uint32_t index);

// A longer table, or longer counters, stay on the device rather than travel with each piece.
inline constexpr uint64_t kMostCarriedBytes = 256 << 10;

// Takes the bins of one axis from what was asked for to what the kernels need.
//
// Its steps are Check, Prepare, Look and Build. Prepare does the last two if it needs no device.
class Axis {
 public:
  // It borrows the samples and their selection. Only an accumulator needs it `fingerprinted`.
  Axis(const char* field, Bins bins, const Operand& samples, const Selection& selection,
       bool fingerprinted);

  absl::Status Check(const Limits& limits);
  absl::StatusOr<bool> Prepare();  // As an Operation's.
  // Finds an automatic range. The number of bins is known after it.
  Procedure Look(Context& context);
  Procedure Build(Context& context);

  // The operands besides the samples that it reads, or null.
  const Operand* edges() const { return bins_.edges ? &*bins_.edges : nullptr; }
  const Operand* range_of() const { return bins_.range_of ? &*bins_.range_of : nullptr; }
  std::optional<uint32_t> count() const { return count_; }
  ElementType edge_type() const;
  bool open_end() const { return bins_.open_end || bins_.min_integers; }
  uint64_t WorkingBytes() const;

  // These follow Build.
  const kernels::Axis& axis() const { return ruled_ ? *ruled_ : builder_->axis(); }
  // Equal for equal edges and, but for a chance of 2^-64, for no others.
  uint64_t fingerprint() const { return fingerprint_; }
  Procedure WriteEdges(Context& context, Buffer to) const;
  Procedure WriteTable(Context& context, Buffer to) const;
  // Keeps the table where it is quickest to use: in one launch, or `in_pieces`.
  Procedure PlaceTable(Context& context, bool in_pieces);
  Buffer table() const { return table_.buffer; }

 private:
  absl::Status CheckOptions() const;
  absl::Status CheckRange(const BinRange& range) const;
  absl::Status SetCount(const char* what, kernels::Exact count, const char* unit, uint32_t least);
  bool NeedsExtent() const { return !bins_.edges && !bins_.range; }
  const Operand& RangeSource() const { return bins_.range_of ? *bins_.range_of : samples_; }
  const Selection& RangeSelection() const {
    return range_selection_ ? *range_selection_ : selection_;
  }
  bool RangeOnHost() const;
  Launch ExtentLaunch(const Selection::Piece& piece);
  void FindExtentOnHost();
  bool FetchesEdges() const { return bins_.edges && (*bins_.edges)->buffer.on_device; }
  uint32_t NextEdgeCount() const;
  BinRange Span() const;
  kernels::EdgeRule Rule() const;
  Buffer AddLogarithmicEdges(uint32_t count);
  void TryRule();
  Procedure WriteList(Context& context, kernels::EdgesSpec::List list, Buffer to) const;
  absl::Status BuildPiece();
  absl::Status AddEdges();
  template <typename Edge>
  absl::Status CheckEdges(std::span<const Edge> edges);
  absl::Status WrongEdge(uint32_t index, kernels::Exact edge) const;

  const char* const field_;
  const Bins bins_;
  const Operand& samples_;
  const Selection& selection_;
  std::optional<Selection> range_selection_;  // If the range is not that of the selected samples.

  uint64_t max_bins_ = 0;
  std::optional<uint32_t> count_;
  kernels::Extent extent_{};
  std::string edge_bytes_;              // A piece of the edges, unless the host has them anyway.
  std::optional<kernels::Axis> ruled_;  // If there is none, the builder makes the axis.
  std::unique_ptr<kernels::AxisBuilder> builder_;
  std::vector<double> logarithmic_edges_;
  std::string ruled_table_;  // If the device has no room for it.
  Value table_;
  uint32_t added_edges_ = 0;
  kernels::Exact last_edge_ = -std::numeric_limits<kernels::Exact>::infinity();
  uint64_t fingerprint_ = 0;
  const bool fingerprinted_;
  bool has_tried_rule_ = false;
  bool built_ = false;
};

}  // namespace primd::plan
