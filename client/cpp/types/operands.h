// Finds the operands among a call's arguments.
#pragma once

#include "primd/run.h"

namespace primd::internal {

// Calls `body` with each operand that has one element for each sample or pixel.
template <typename AnySamples, typename Body>
void ForEachColumn(AnySamples& samples, const Body& body) {
  if (samples.weights) body(*samples.weights);
  if (samples.mask) body(*samples.mask);
  for (auto& filter : samples.where) body(filter.column);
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
void Detach(Run& run);
// These have no operands.
inline void Detach(Array& /*array*/) {}
inline void Detach(HistogramOptions& /*options*/) {}
inline void Detach(FillOptions& /*options*/) {}

}  // namespace primd::internal
