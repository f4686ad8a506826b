// Scans and histograms of any size. Host data that is large goes in chunks, so that it need fit
// neither a message nor the device.
#pragma once

#include "absl/status/statusor.h"
#include "session.h"

namespace primd::internal {

absl::StatusOr<ScanResult> Scan(Session& session, const Operand& input, const ScanOptions& options,
                                const Terms& terms);

absl::StatusOr<HistogramResult> Histogram(Session& session, const Samples& samples,
                                          const Axes& axes, const HistogramOptions& options,
                                          const Terms& terms);
absl::StatusOr<Array> CreateAccumulator(Session& session, const Samples& samples, const Axes& axes,
                                        const NewArray& where, const Terms& terms);
absl::StatusOr<FillResult> Fill(Session& session, const Array& accumulator, const Samples& samples,
                                const FillOptions& options, const Terms& terms);
absl::StatusOr<FillResult> Merge(Session& session, const Array& accumulator, const Array& from,
                                 const FillOptions& options, const Terms& terms);
absl::StatusOr<HistogramResult> Snapshot(Session& session, const Array& accumulator,
                                         const HistogramOptions& options, const Terms& terms);

}  // namespace primd::internal
