// Scans and histograms of any size. Host data that is large goes in chunks, so that it need fit
// neither a message nor the device.
#pragma once

#include "absl/status/statusor.h"
#include "session.h"

namespace primd::internal {

absl::StatusOr<ScanResult> Scan(Session& session, const Operand& input, const ScanOptions& options,
                                const Terms& terms);

absl::StatusOr<HistogramResult> Histogram(Session& session, const Operand& samples,
                                          const Bins& bins, const HistogramOptions& options,
                                          const Terms& terms);
absl::StatusOr<Array> CreateAccumulator(Session& session, ElementType sample_type, const Bins& bins,
                                        const NewArray& where, const Terms& terms);
absl::Status Fill(Session& session, const Array& accumulator, const Operand& samples,
                  const Terms& terms);
absl::StatusOr<HistogramResult> Snapshot(Session& session, const Array& accumulator,
                                         const HistogramOptions& options, const Terms& terms);

}  // namespace primd::internal
