// Operations on data of any size. Host data that is large goes in chunks, so that it need fit
// neither a message nor the device.
#pragma once

#include "absl/status/statusor.h"
#include "client/cpp/chunking/sample_chunks.h"
#include "client/cpp/routing/client_core.h"

namespace primd::internal {

absl::StatusOr<ScanResult> Scan(ClientCore& core, const Operand& input, const ScanOptions& options,
                                const CallSettings& settings);

absl::StatusOr<HistogramResult> Histogram(ClientCore& core, const Samples& samples,
                                          const Axes& axes, const HistogramOptions& options,
                                          const CallSettings& settings);
absl::StatusOr<Array> CreateAccumulator(ClientCore& core, const Samples& samples, const Axes& axes,
                                        const NewArray& where, const CallSettings& settings);
absl::StatusOr<Array> CreateAccumulatorLike(ClientCore& core, const Array& model,
                                            const CallSettings& settings);
absl::StatusOr<FillResult> Fill(ClientCore& core, const Array& accumulator, const Samples& samples,
                                const FillOptions& options, const CallSettings& settings);
absl::StatusOr<FillResult> Merge(ClientCore& core, const Array& accumulator, const Array& from,
                                 const FillOptions& options, const CallSettings& settings);
absl::StatusOr<HistogramResult> Snapshot(ClientCore& core, const Array& accumulator,
                                         const HistogramOptions& options,
                                         const CallSettings& settings);

// The axes may not take their range from the samples.
absl::StatusOr<HistogramResult> StatisticInChunks(ClientCore& core, const SampleChunks& chunks,
                                                  const Axes& axes, const HistogramOptions& options,
                                                  const CallSettings& settings);

absl::StatusOr<SelectResult> Select(ClientCore& core, const SelectSource& source,
                                    const SelectOptions& options, const CallSettings& settings);
absl::StatusOr<QuantileResult> Quantile(ClientCore& core, const Operand& samples,
                                        const QuantileOptions& options,
                                        const CallSettings& settings);
absl::StatusOr<QuantileResult> Quantile(ClientCore& core, const QuantileSearch& search,
                                        const CallSettings& settings);

// Sends a result that was put together here to its place.
absl::StatusOr<Output> Place(ClientCore& core, HostArray result, const Placement& placement,
                             const CallSettings& settings);

}  // namespace primd::internal
