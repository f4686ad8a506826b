#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "absl/container/inlined_vector.h"
#include "absl/status/status.h"
#include "kernels/histogram/spec.h"
#include "server/ops/histogram/selection.h"
#include "server/plan/context.h"

namespace primd::plan {

struct Segments {
  uint64_t count = 0;  // Of one length, unless there are offsets.
  std::optional<Operand> offsets{};
  std::optional<uint64_t> first{};  // Of an accumulator's, if they are not all of those.
};

// All that goes into a histogram, but for its bins.
struct Samples {
  Operand x;
  std::optional<Operand> y{};
  std::optional<Operand> weights{};
  Selection::Arguments selection{};
  std::optional<Segments> segments{};
};

// Checks samples, and adds them to counters. A new histogram and a fill of an accumulator share it.
class Counting {
 public:
  using Tables = std::array<Buffer, kernels::kMaxAxes>;

  explicit Counting(Samples samples);

  absl::Status Check();
  // The checks that need the device. Count must follow them.
  Procedure CheckOnDevice(Context& context) const;
  // Makes room to convert the samples that do not have the grid's types. Count must follow it.
  absl::Status PrepareConversions(Context& context, const kernels::Grid& grid);
  Procedure Count(Context& context, const kernels::Grid& grid, Tables tables,
                  Buffer counters) const;
  // Whether Count may take several launches.
  bool TakesPieces(const Context& context, const kernels::Grid& grid) const;

  // All the operands but the offsets.
  absl::InlinedVector<const Operand*, 2> Columns() const;
  const Operand* offsets() const {
    return segments_ && segments_->offsets ? &*segments_->offsets : nullptr;
  }
  const Selection& selection() const { return selection_; }
  uint32_t axis_count() const { return y_ ? 2 : 1; }
  const Operand& samples(uint32_t axis) const { return axis == 1 && y_ ? *y_ : x_; }
  bool weighted() const { return weights_.has_value(); }
  bool has_segments() const { return segments_.has_value(); }
  // It is 1 if there are none, and unknown while the offsets' shape is.
  std::optional<uint64_t> SegmentCount() const;
  std::optional<uint64_t> first_segment() const {
    return segments_ ? segments_->first : std::nullopt;
  }

 private:
  absl::Status CheckSegments(const Segments& segments) const;
  kernels::HistogramSpec SpecFor(const kernels::Grid& grid) const;
  static Procedure AddEveryBand(Context& context, Launch launch);
  // The sizes, in elements, of a piece that is short whatever the data, and of the longest.
  std::pair<uint64_t, uint64_t> PieceSizes(const Context& context,
                                           const kernels::HistogramSpec& spec) const;

  const Operand x_;
  const std::optional<Operand> y_;
  const std::optional<Operand> weights_;
  const std::optional<Segments> segments_;
  Selection selection_;
  std::array<Value, kernels::kMaxAxes> converted_;  // A piece of each axis that needs it.
};

}  // namespace primd::plan
