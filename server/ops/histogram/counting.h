#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "absl/status/status.h"
#include "kernels/histogram/spec.h"
#include "server/ops/filter/selection.h"
#include "server/plan/context.h"

namespace primd::plan {

struct Segments {
  uint64_t count = 0;  // Of one length, unless there are offsets.
  std::optional<Operand> offsets{};
  std::optional<uint64_t> first{};  // Of an accumulator's, if they are not all of those.
  const char* field = "segments.count";
};

// All that goes into a histogram, but for its bins.
struct Samples {
  absl::InlinedVector<Operand, 2> axes;  // If there are none, it has weights.
  std::optional<Operand> weights{};
  Selection::Arguments selection{};
  std::optional<Segments> segments{};
};

// Checks samples, and adds them to counters. A new histogram and a fill of an accumulator share it.
class Counting {
 public:
  using Tables = std::array<Buffer, kMaxAxes>;

  // What one pass over the samples adds to.
  struct Pass {
    kernels::Grid grid;
    Tables tables;
    Buffer counters;
    Buffer earlier{};  // As in a HistogramSpec. Without a digit, it centres the weights.
    kernels::Digit digit{};
    std::optional<kernels::Interval> rows{};  // If the grid has only these of its even segments.
  };

  explicit Counting(Samples samples);

  absl::Status Check();
  // For weights that are added up as they are.
  absl::Status CheckWeightsAreNumbers() const;
  // As a Selection's. Count must follow it.
  template <typename... Given>
  void Prepare(const Given&... conditions) {
    selection_.Prepare(conditions...);
  }
  // The checks that need the device. Count must follow them.
  Procedure CheckOnDevice(Context& context) const;
  // Makes room to convert the samples that do not have the grid's types. Count must follow it.
  absl::Status PrepareConversions(Context& context, const kernels::Grid& grid);
  Procedure Count(Context& context, Pass pass) const;
  // Whether Count may take several launches.
  bool TakesPieces(const Context& context, const kernels::Grid& grid) const;

  // All the operands but the offsets.
  absl::InlinedVector<const Operand*, 2> Operands() const;
  const Operand* offsets() const {
    return segments_ && segments_->offsets ? &*segments_->offsets : nullptr;
  }
  const Selection& selection() const { return selection_; }
  uint32_t axis_count() const { return axes_.size(); }
  const Operand& samples(uint32_t axis) const { return axes_[axis]; }
  bool weighted() const { return weights_.value != nullptr; }
  const Operand& weights() const { return weights_; }
  bool has_segments() const { return segments_.has_value(); }
  // It is 1 if there are none, and unknown while the offsets' shape is.
  std::optional<uint64_t> SegmentCount() const;
  std::optional<uint64_t> first_segment() const {
    return segments_ ? segments_->first : std::nullopt;
  }

 private:
  absl::Status CheckSegments(const Segments& segments) const;
  absl::InlinedVector<const Value*, 4> ColumnsOf(const kernels::Grid& grid) const;
  kernels::HistogramSpec SpecFor(const kernels::Grid& grid) const;
  static Procedure AddEveryBand(Context& context, Launch launch);
  // The sizes, in elements, of a piece that is short whatever the data, and of the longest.
  std::pair<uint64_t, uint64_t> PieceSizes(const Context& context,
                                           const kernels::HistogramSpec& spec) const;

  const absl::InlinedVector<Operand, 2> axes_;
  const Operand weights_;
  const std::optional<Segments> segments_;
  Selection selection_;
  std::vector<Value> converted_;  // A piece of each axis that needs it, if any does.
};

}  // namespace primd::plan
