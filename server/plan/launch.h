// What a lane runs: kernels, bound to memory.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <variant>

#include "absl/container/inlined_vector.h"
#include "kernels/core/convert.h"
#include "kernels/core/copy.h"
#include "kernels/core/problem.h"
#include "kernels/core/segments.h"
#include "kernels/filter/select.h"
#include "kernels/histogram/edges.h"
#include "kernels/histogram/extent.h"
#include "kernels/histogram/quantiles.h"
#include "kernels/histogram/spec.h"
#include "kernels/histogram/statistics.h"
#include "kernels/histogram/summary.h"
#include "kernels/memcpy/spec.h"
#include "kernels/scan/segment_totals.h"
#include "kernels/scan/spec.h"
#include "server/plan/buffer.h"

namespace primd::plan {

// Every kind of kernel. To list a spec here is all that the engine and the devices need.
using Spec = std::variant<kernels::ScanSpec, kernels::HistogramSpec, kernels::MemcpySpec,
                          kernels::CopySpec, kernels::ExtentSpec, kernels::MeasureSpec,
                          kernels::MergeSpec, kernels::OffsetCheckSpec, kernels::ColumnScanSpec,
                          kernels::SegmentTotalsSpec, kernels::ConvertSpec, kernels::EdgesSpec,
                          kernels::SiftSpec, kernels::PackSpec, kernels::StatisticSpec,
                          kernels::NarrowSpec, kernels::InterpolateSpec, kernels::SummarySpec>;

inline constexpr auto kKernelNames = []<typename... Specs>(std::variant<Specs...>) {
  return std::array{Specs::kName...};
}(Spec{});

inline constexpr size_t kMaxBuffers = []<typename... Specs>(std::variant<Specs...>) {
  return std::max({size_t{Specs::kBufferCount}...});
}(Spec{});

// A lane starts each buffer that it carries at a multiple of this.
inline constexpr uint64_t kBufferAlignment = 64;

// When what a launch writes to shared memory must have arrived. One that trails leaves while the
// next piece comes in, so the bus is busy both ways.
enum class Delivery : uint8_t {
  kAtOnce,    // By the end of its batch.
  kTrailing,  // By the end of the batch of a later launch that is kLast.
  kLast,
};

struct Launch {
  Spec spec;
  std::array<Buffer, kMaxBuffers> buffers{};  // In the order of the spec's enum.
  Delivery delivery = Delivery::kAtOnce;
  uint64_t host_work = 0;  // Of what its plan does next, in the unit of Work.

  // Calls `body(index, use)` for each buffer that a lane must carry.
  void ForEachOnHost(auto body) const {
    const auto visit = [&](const auto& kernel) {
      const auto uses = kernel.Buffers();
      for (size_t index = 0; index < uses.size(); ++index) {
        if (uses[index].bytes != 0 && !buffers[index].on_device) body(index, uses[index]);
      }
    };
    std::visit(visit, spec);
  }
  uint64_t MovedBytes() const;
  // The bytes that a copy moves in as long as it takes, on the data that suits it least.
  uint64_t Work() const;
  // The room that its host buffers take on a lane.
  uint64_t StagedBytes() const;
  // Equal for launches that can be fused.
  uint64_t Kernel() const;

  // Runs it at once, on this machine's cores. All its buffers must be in their reach.
  void RunOnHost() const;
};

// Launches that run back to back, with no trip to the host between them. So what one writes to a
// host buffer, no later one of the list may read.
using LaunchList = absl::InlinedVector<Launch, 1>;

}  // namespace primd::plan
