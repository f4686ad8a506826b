#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>

#include "absl/container/inlined_vector.h"
#include "kernels/element_type.h"
#include "kernels/histogram.h"

namespace primd::arrays {

using Shape = absl::InlinedVector<uint64_t, 2>;

// Device memory, which returns to its heap with the last reference.
using Memory = std::shared_ptr<std::byte>;

// Elements on a device. Requests share it with the Store, so deleting it never pulls it from under
// one. Only its elements and its version change, under the engine's ordering rule.
struct Array {
  kernels::ElementType type{};
  Shape shape;
  uint64_t bytes = 0;
  size_t device = 0;
  Memory memory;
  // Set for an accumulator. Its memory holds the counts, which are its elements, then the flow
  // counts, then the edges.
  std::optional<kernels::HistogramSpec> bins{};
  std::atomic<uint64_t> version = 1;
  uint64_t id = 0;  // Set by the Store as it takes the array in.
};

}  // namespace primd::arrays
