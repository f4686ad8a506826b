#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "absl/status/statusor.h"
#include "client/cpp/routing/client_core.h"
#include "primd/histogram.h"

namespace primd::internal {

// Cuts large samples on the host, with all their columns, into parts that each fit a message.
// An item is a sample or a pixel of the region. It borrows the samples, and is thread-safe.
class SampleChunks {
 public:
  // Nothing if they should stay whole: they are small or resident, or something is wrong with them,
  // which the server words best.
  static absl::StatusOr<std::optional<SampleChunks>> Of(ClientCore& core, const Samples& samples,
                                                        const CallSettings& settings);

  // No items, in as many segments as the samples have.
  Samples None() const;
  // Some of the items. Their segments are still those of the whole.
  Samples Part(uint64_t first, uint64_t count) const;

  // Where a result is rounded by chunk, they must be long: the same on every transport.
  enum class Cut : uint8_t { kForMessages, kForSlots, kLong };
  // Calls `body` with each chunk and the items that it holds, on several threads. As far as the
  // device has room, none but the last has fewer than `least_bytes`.
  using Body = std::function<absl::Status(const Samples&, uint64_t first, uint64_t count)>;
  absl::Status ForEach(Cut cut, const CallSettings& settings, const Body& body,
                       uint64_t least_bytes = 0) const;

  uint64_t items() const { return region_.columns * region_.rows * region_.frames; }
  uint64_t item_bytes() const { return item_bytes_; }
  const Sizes& sizes() const { return sizes_; }

  // A few samples of `axis` that have the same automatic range as all. Filters are not applied.
  absl::StatusOr<Operand> Extremes(int axis, bool skip_nan, const CallSettings& settings) const;

 private:
  explicit SampleChunks(const Samples& samples) : samples_(samples) {}

  // Each returns whether the samples can be cut.
  bool FindRegion(uint64_t elements);
  bool FindColumns();
  absl::StatusOr<bool> FindSegments(const Segments& segments);

  uint64_t OffsetOf(uint64_t segment) const;
  uint64_t SegmentOf(uint64_t item) const;
  Reader Pixels(int axis, uint64_t first, uint64_t count) const;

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
