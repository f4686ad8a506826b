// A plan is a request that has passed every check, with all its sizes known.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <string>
#include <variant>

#include "absl/container/inlined_vector.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "kernels/histogram.h"
#include "kernels/memcpy.h"
#include "kernels/problem.h"
#include "kernels/scan.h"
#include "server/plan/operand.h"

namespace primd::plan {

inline constexpr const char* kDefaultTenant = "default";

// What a single request may not exceed.
struct Limits {
  uint64_t max_message_bytes = 64 << 20;
  uint64_t max_bins = 1 << 26;
  uint64_t max_touched_bytes = std::numeric_limits<int64_t>::max();
};

// An operation joins the server here. Its index is its number in metrics and in the batcher.
using Spec = std::variant<kernels::ScanSpec, kernels::HistogramSpec, kernels::MemcpySpec>;

inline constexpr auto kOperationNames = []<typename... Specs>(std::variant<Specs...>) {
  return std::array{Specs::kName...};
}(Spec{});

inline constexpr size_t kMaxBuffers = []<typename... Specs>(std::variant<Specs...>) {
  return std::max({size_t{Specs::kBufferCount}...});
}(Spec{});

// One operation, with what its buffers start from.
struct Step {
  Spec spec;
  // By the spec's Buffer. A buffer that is updated starts as zeros if it has nothing here.
  std::array<HostBytes, kMaxBuffers> inputs;

  absl::InlinedVector<kernels::BufferUse, kMaxBuffers> Buffers() const;
  uint64_t MovedBytes() const;
  // Equal for steps that one launch can serve together.
  uint64_t Kernel() const;
};

// By the spec's Buffer: the final bytes of those that a step updates or writes.
using Outputs = std::array<std::string, kMaxBuffers>;

struct Plan {
  std::string tenant = kDefaultTenant;
  Step step;
  ElementType result_type{};
  Shape result_shape;
  Form result_form = Form::kBytes;
  uint64_t host_bytes = 0;  // What the request and its reply hold until the reply is sent.
};

// Adds up a plan's sizes, for the functions that make one.
class Sizer {
 public:
  explicit Sizer(Form result_form) : result_form_(result_form) {}

  void AddOperand(const Operand& operand);
  void AddHostBytes(uint64_t bytes);
  void AddResult(ElementType type, uint64_t count);

  // Refuses a reply that no message could carry. Call it before allocating by a client's number.
  absl::Status CheckReply(const Limits& limits) const;
  // Checks the remaining limits, and completes the plan.
  absl::StatusOr<Plan> Finish(Step step, ElementType result_type, Shape result_shape,
                              const Limits& limits) const;

 private:
  Form result_form_;
  // They saturate rather than wrap.
  uint64_t host_bytes_ = 0;
  uint64_t reply_bytes_ = 0;
};

constexpr uint64_t SaturatingAdd(uint64_t a, uint64_t b) {
  return a > std::numeric_limits<uint64_t>::max() - b ? std::numeric_limits<uint64_t>::max()
                                                      : a + b;
}

}  // namespace primd::plan
