// Memory of this process's own on a GPU, and arrays that are mapped here. See docs/tensors.md.
//
//   absl::StatusOr<primd::StagedTensor> x = client.Stage({data, primd::ElementType::kF32, {n}, 0});
//   client.Histogram(x->array, {.count = 100});
//   client.Unstage(*std::move(x));
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>

#include "primd/array.h"

namespace primd {

namespace internal {
struct Mapping;
}

// Elements that are packed in row-major order.
struct Tensor {
  std::byte* data = nullptr;
  ElementType type = ElementType::kU8;
  Shape shape{};
  std::optional<int> gpu{};  // Its ordinal in this process. Without one, they are on the host.
  void* stream = nullptr;    // A cudaStream_t. Null is the legacy default stream.
  // From Map. It keeps `data` valid, whatever becomes of the array, the client or the server.
  std::shared_ptr<const void> owner{};
};

// That in this process of the GPU with a Device's `uuid`, if it sees that.
std::optional<int> OrdinalOf(const std::string& uuid);

struct StageOptions {
  bool read = true;      // Whether calls need the tensor's contents.
  bool written = false;  // Whether they write to it.
  // Chooses, if several devices of the servers are the tensor's GPU.
  std::optional<Array> near{};
  // Uses nothing that was mapped before: for after NOT_FOUND, when its array has gone.
  bool afresh = false;
};

struct StagedTensor {
  Array array;  // The tensor's own memory if that came from Map, and else a copy on its GPU.
  Tensor tensor;
  bool written = false;
  std::shared_ptr<internal::Mapping> copy{};
};

}  // namespace primd
