// The blocking form of each call that also has an asynchronous one. Each takes the arguments of its
// Exchange::Set, so that an asynchronous call can turn to it when one request will not do.
#pragma once

#include "absl/status/statusor.h"
#include "client/cpp/routing/client_core.h"

namespace primd::internal {

// A scan.
absl::StatusOr<ScanResult> Perform(ClientCore& core, const CallSettings& settings,
                                   const Operand& input, const ScanOptions& options);
// A histogram.
absl::StatusOr<HistogramResult> Perform(ClientCore& core, const CallSettings& settings,
                                        const Samples& samples, const Axes& axes,
                                        const HistogramOptions& options);
// A memcpy.
absl::StatusOr<MemcpyResult> Perform(ClientCore& core, const CallSettings& settings,
                                     const Operand& source, const CopySelection& selection,
                                     const MemcpyOptions& options);
// A selection.
absl::StatusOr<SelectResult> Perform(ClientCore& core, const CallSettings& settings,
                                     const SelectSource& source, const SelectOptions& options);
// Quantiles.
absl::StatusOr<QuantileResult> Perform(ClientCore& core, const CallSettings& settings,
                                       const Operand& samples, const QuantileOptions& options);
// A Run.
absl::StatusOr<RunResult> Perform(ClientCore& core, const CallSettings& settings, const Run& run);
// A fill.
absl::StatusOr<FillResult> Perform(ClientCore& core, const CallSettings& settings,
                                   const Array& accumulator, const Samples& samples,
                                   const FillOptions& options);
// A merge.
absl::StatusOr<FillResult> Perform(ClientCore& core, const CallSettings& settings,
                                   const Array& accumulator, const Array& from,
                                   const FillOptions& options);
// A snapshot.
absl::StatusOr<HistogramResult> Perform(ClientCore& core, const CallSettings& settings,
                                        const Array& accumulator, const HistogramOptions& options);
// A read.
absl::StatusOr<HostArray> Perform(ClientCore& core, const CallSettings& settings,
                                  const Array& array);
// A write.
absl::StatusOr<Array> Perform(ClientCore& core, const CallSettings& settings, const Operand& values,
                              const Array& into);

}  // namespace primd::internal
