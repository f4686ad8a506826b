// Finds the operands among a call's arguments.
#pragma once

#include "absl/container/inlined_vector.h"
#include "primd/run.h"

namespace primd::internal {

// Calls `body` with each filter that is no group.
template <typename AnyFilter, typename Body>
void ForEachCondition(AnyFilter& filter, const Body& body) {  // NOLINT(misc-no-recursion)
  if (auto* range = std::get_if<RangeFilter>(&filter.kind)) body(*range);
  if (auto* set = std::get_if<SetFilter>(&filter.kind)) body(*set);
  if (auto* not_null = std::get_if<NotNullFilter>(&filter.kind)) body(*not_null);
  if (auto* group = std::get_if<Filter::Group>(&filter.kind)) {
    for (auto& part : group->parts) ForEachCondition(part, body);
  }
}

// Calls `body` with each operand of Samples, or of the options of a selection or a quantile, that
// has one element for each sample or pixel.
template <typename Arguments, typename Body>
void ForEachColumn(Arguments& arguments, const Body& body) {
  if (arguments.mask) body(*arguments.mask);
  if (arguments.filter)
    ForEachCondition(*arguments.filter, [&](auto& condition) { body(condition.column); });
  if constexpr (requires { arguments.weights; }) {
    if (arguments.weights) body(*arguments.weights);
    if (arguments.values) body(*arguments.values);
    for (auto& filter : arguments.where) body(filter.column);
  }
}

// The coordinates of Samples, or the bins of Axes, as one list of pointers.
template <typename Arguments>
auto AxesOf(Arguments& arguments) {
  absl::InlinedVector<decltype(&arguments.x), 2> axes = {&arguments.x};
  if (arguments.y) axes.push_back(&*arguments.y);
  for (auto& axis : arguments.more) axes.push_back(&axis);
  return axes;
}

// Calls `body` with the place of each of a histogram's results.
template <typename Body>
void ForEachPlacement(const HistogramOptions& options, const Body& body) {
  for (const Placement* placement :
       {&options.counts_to, &options.flow_to, &options.edges_to, &options.y_edges_to,
        &options.squares_to, &options.flow_squares_to, &options.statistic_to, &options.means_to})
    body(*placement);
  for (const Placement& placement : options.more_edges_to) body(placement);
}

// Whether it is resident, or in shared memory.
bool IsOnServer(const Operand& operand);

// What is known of an operand's size. That of a step's result is not, and counts as empty.
struct OperandSize {
  uint64_t count = 0;
  uint64_t bytes = 0;
  uint64_t length = 0;  // Of its first axis.
};
OperandSize Measure(const Operand& operand);

// Each replaces the operands that borrow the caller's memory by copies, so that the argument can
// outlive the call that it was passed to.
void Detach(Operand& operand);
void Detach(ScanOptions& options);
void Detach(Samples& samples);
void Detach(Axes& axes);
void Detach(CopySelection& selection);
void Detach(MemcpyOptions& options);
void Detach(SelectSource& source);
void Detach(SelectOptions& options);
void Detach(QuantileOptions& options);
void Detach(Run& run);
// These have no operands.
inline void Detach(Array& /*array*/) {}
inline void Detach(HistogramOptions& /*options*/) {}
inline void Detach(FillOptions& /*options*/) {}

}  // namespace primd::internal
