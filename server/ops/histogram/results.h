#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "absl/container/inlined_vector.h"
#include "absl/status/status.h"
#include "server/arrays/accumulator.h"
#include "server/plan/context.h"

namespace primd::plan {

// What a histogram gives, and so does a snapshot of an accumulator.
class HistogramResults {
 public:
  // Those for results that the histogram does not have are not used.
  struct Placements {
    Placement counts = ToResponse{};
    Placement flow = ToResponse{};
    absl::InlinedVector<Placement, 2> edges{};  // Those that are left out go nowhere.
    Placement squares = ToResponse{};
    Placement flow_squares = ToResponse{};
  };

  HistogramResults(Placements to, uint32_t axis_count, bool weighted);

  // The counts come first.
  absl::InlinedVector<Result*, 3> All();
  Result& edges(uint32_t axis) { return edges_[axis]; }

  // Unless `sized`, it describes their types alone.
  absl::Status Describe(const arrays::Binning& binning, bool sized);

  // Once all steps are known.
  bool WantsSquares() const;
  // Whether the counters can come back with their batch, and so need no memory on the device.
  bool CanCountOnHost() const;
  // Gives all results but the edges their elements. Counters on the host must outlive the response.
  Procedure Publish(Context& context, Buffer counters);
  // The same for one of the four kinds of sums, in the order of a grid's counters.
  Procedure Publish(Context& context, size_t kind, Buffer sums) {
    return context.Publish(sums_[kind], sums);
  }

 private:
  std::span<Result> sums() { return std::span(sums_).first(sum_count_); }

  std::array<Result, 4> sums_;  // In the order of a grid's counters.
  absl::InlinedVector<Result, 1> edges_;
  const size_t sum_count_;
};

}  // namespace primd::plan
