#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>

#include "kernels/core/element_type.h"
#include "server/arrays/accumulator.h"
#include "server/arrays/shape.h"
#include "server/arrays/table.h"

namespace primd::arrays {

// Device memory, which returns to its heap with the last reference.
using Memory = std::shared_ptr<std::byte>;

// Elements on a device. Requests share it with the Store, so deleting it never pulls it from under
// one. Only its elements and what describes their state change, under the engine's ordering rule.
struct Array {
  kernels::ElementType type{};
  Shape shape;
  uint64_t bytes = 0;
  size_t device = 0;
  Memory memory;
  std::unique_ptr<Accumulator> accumulator;    // If it is one.
  std::unique_ptr<Table> table;                // If it is one.
  std::shared_ptr<const LogicalType> logical;  // If it is a copy of elements that have one.
  std::atomic<uint64_t> version = 1;
  std::atomic<bool> damaged = false;  // A write to it stopped part of the way.
  uint64_t id = 0;                    // Set by the Store as it takes the array in.
};

}  // namespace primd::arrays
