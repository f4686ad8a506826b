// What a lane runs: kernels, bound to memory.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <variant>

#include "absl/container/inlined_vector.h"
#include "kernels/copy.h"
#include "kernels/extent.h"
#include "kernels/histogram.h"
#include "kernels/memcpy.h"
#include "kernels/problem.h"
#include "kernels/scan.h"
#include "kernels/segment_totals.h"
#include "kernels/segments.h"

namespace primd::plan {

// Bytes that someone else owns. A lane carries those on the host to its device, and back if they
// are written.
struct Region {
  std::byte* data = nullptr;
  uint64_t size = 0;
  bool on_device = false;
  bool shared = false;  // With the client. It is pinned, so a lane carries it with no host copy.

  template <typename T>
  static Region OnHost(std::span<T> items) {
    return {const_cast<std::byte*>(std::as_bytes(items).data()), items.size_bytes(), false};
  }
  template <typename T>
  static Region OfObject(T& object) {
    return OnHost(std::span(&object, 1));
  }

  // Has kernels use shared memory where it lies, across the bus. For those that touch little of a
  // buffer, or must leave the rest alone. Any other region stays as it is.
  Region Uncarried() const { return {data, size, on_device || shared, shared}; }

  Region Sub(uint64_t offset, uint64_t bytes) const {
    return {data + offset, bytes, on_device, shared};
  }
  Region Sub(kernels::Interval bytes) const { return Sub(bytes.begin, bytes.size()); }
};

// A kernel joins the server here.
using Spec =
    std::variant<kernels::ScanSpec, kernels::HistogramSpec, kernels::MemcpySpec, kernels::CopySpec,
                 kernels::ExtentSpec, kernels::MeasureSpec, kernels::MergeSpec,
                 kernels::OffsetCheckSpec, kernels::ColumnScanSpec, kernels::SegmentTotalsSpec>;

inline constexpr auto kKernelNames = []<typename... Specs>(std::variant<Specs...>) {
  return std::array{Specs::kName...};
}(Spec{});

inline constexpr size_t kMaxBuffers = []<typename... Specs>(std::variant<Specs...>) {
  return std::max({size_t{Specs::kBufferCount}...});
}(Spec{});

// A lane starts each buffer that it carries at a multiple of this.
inline constexpr uint64_t kBufferAlignment = 64;

// When what a step writes to shared memory must have arrived. One that trails leaves while the next
// piece comes in, so the bus is busy both ways.
enum class Delivery : uint8_t {
  kAtOnce,    // By the end of its batch.
  kTrailing,  // By the end of the batch of a later step that is kLast.
  kLast,
};

struct Step {
  Spec spec;
  std::array<Region, kMaxBuffers> buffers{};  // By the spec's Buffer.
  Delivery delivery = Delivery::kAtOnce;

  absl::InlinedVector<kernels::BufferUse, kMaxBuffers> Uses() const;
  uint64_t MovedBytes() const;
  // The room that its host buffers take on a lane.
  uint64_t StagedBytes() const;
  // Whether it goes through its buffers once, in order, and with no atomics.
  bool IsSinglePass() const;
  // Equal for steps that one launch can serve together.
  uint64_t Kernel() const;

  // Runs it at once, on this machine's cores. All its buffers must be in their reach.
  void RunOnHost() const;
};

// Steps that run back to back, with no trip to the host between them. So what one writes to a host
// region, no later one of the chain may read.
using Chain = absl::InlinedVector<Step, 1>;

}  // namespace primd::plan
