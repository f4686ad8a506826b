#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "base/descriptor.h"
#include "kernels/core/element_type.h"
#include "server/arrays/accumulator.h"
#include "server/arrays/shape.h"
#include "server/arrays/table.h"
#include "server/arrays/write_gate.h"

namespace primd::arrays {

// Device memory, which returns to its heap with the last reference.
using Memory = std::shared_ptr<std::byte>;

// An allocation that holds one array and nothing else, so that clients may map it.
struct Sharing {
  Descriptor file;
  Memory memory;
  uint64_t bytes = 0;
  uint64_t id = 0;
};

// What a restart has left of an array. One that is behind has the contents of its last checkpoint.
// One that is lost has none, and only stands for its name.
enum class Condition : uint8_t { kSound, kBehind, kLost };

// What a new array under a lost one's name would hide.
enum class Loss : uint8_t {
  kOfUpload,  // Nothing, since it was never written.
  kOfWrites,
  kForNow,  // Its checkpoint, which a later start may load.
};

// Of an array that an earlier instance of the server made.
struct Restored {
  std::string instance_id;  // Which its handle goes on carrying.
  std::string trouble{};    // For whoever tries to use it, unless it is sound.
  Loss loss{};              // If it is lost.
};

// Elements on a device. Requests share it with the Store, so deleting it never pulls it from under
// one. Only its elements and what describes their state change, under the engine's ordering rule.
struct Array {
  // An error if it is lost or behind.
  absl::Status CheckUsable() const;
  // All that `memory` holds.
  uint64_t MemoryBytes() const { return accumulator != nullptr ? accumulator->Bytes() : bytes; }
  // `memory` and `sharing`, for one who has no claim on it, and so may see it move.
  std::pair<std::byte*, std::shared_ptr<const Sharing>> Whereabouts() const;
  // For a writer who has copied it there.
  void MoveTo(std::shared_ptr<const Sharing> shared);

  kernels::ElementType type{};
  Shape shape;
  uint64_t bytes = 0;
  size_t device = 0;
  Memory memory;
  std::shared_ptr<const Sharing> sharing;      // If set, clients may change it at any moment.
  mutable std::mutex moving;                   // Guards a change of those two.
  std::unique_ptr<Accumulator> accumulator;    // If it is one.
  std::unique_ptr<Table> table;                // If it is one.
  std::shared_ptr<const LogicalType> logical;  // If it is a copy of elements that have one.
  std::atomic<uint64_t> version = 1;
  std::atomic<bool> damaged = false;  // A write to it stopped part of the way.
  uint64_t id = 0;                    // Set by the Store as it takes the array in.
  WriteGate gate;
  std::atomic<Condition> condition = Condition::kSound;
  std::unique_ptr<Restored> restored;
};

// Its columns and labels, each once and after its own parts, and last itself.
std::vector<std::shared_ptr<Array>> PartsOf(const std::shared_ptr<Array>& whole);

}  // namespace primd::arrays
