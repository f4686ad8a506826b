#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "absl/status/statusor.h"
#include "client/cpp/routing/client_core.h"
#include "primd/histogram.h"

namespace primd::internal {

// Cuts large samples on the host, with all their columns, into fills that each fit a message.
// An item is a sample or a pixel of the region. It borrows the samples, and is thread-safe.
class SampleChunks {
 public:
  // Nothing if they should stay whole: they are small or resident, or something is wrong with them,
  // which the server words best.
  static absl::StatusOr<std::optional<SampleChunks>> Of(ClientCore& core, const Samples& samples,
                                                        const CallSettings& settings);

  // No items, in as many segments as the samples have.
  Samples None() const;
  // Calls `body` with each chunk and the items that it holds, on several threads. Those for slots
  // are larger. Weighted ones are the same either way, since the cuts decide how sums are rounded.
  using Body = std::function<absl::Status(const Samples&, uint64_t first, uint64_t count)>;
  absl::Status ForEach(bool for_slots, const CallSettings& settings, const Body& body) const;

  // A few samples of `axis` that have the same automatic range as all. Filters are not applied.
  absl::StatusOr<Operand> Extremes(int axis, bool skip_nan, const CallSettings& settings) const;

 private:
  explicit SampleChunks(const Samples& samples) : samples_(samples) {}

  // Each returns whether the samples can be cut.
  bool FindRegion(uint64_t elements);
  bool FindColumns();
  absl::StatusOr<bool> FindSegments(const Segments& segments);

  uint64_t items() const { return region_.columns * region_.rows * region_.frames; }
  uint64_t OffsetOf(uint64_t segment) const;
  uint64_t SegmentOf(uint64_t item) const;
  Reader Pixels(int axis, uint64_t first, uint64_t count) const;
  Samples Part(uint64_t first, uint64_t count) const;

  const Samples& samples_;
  std::vector<Reader> axes_;
  Region region_{};  // With both strides.
  uint64_t channels_ = 1;
  uint64_t segments_ = 1;
  std::vector<uint64_t> offsets_;  // If the segments have them.
  uint64_t item_bytes_ = 0;        // On the host.
  Sizes sizes_{};
};

}  // namespace primd::internal
