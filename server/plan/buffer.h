#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "kernels/core/interval.h"

namespace primd::plan {

// Bytes that someone else owns. A lane carries those on the host to its device, and back if they
// are written.
struct Buffer {
  std::byte* data = nullptr;
  uint64_t size : 62 = 0;  // A launch has dozens of these, so each is kept to two words.
  bool on_device : 1 = false;
  bool shared : 1 =
      false;  // With the client. It is pinned, so a lane carries it with no host copy.

  template <typename T>
  static Buffer OnHost(std::span<T> items) {
    return {const_cast<std::byte*>(std::as_bytes(items).data()), items.size_bytes(), false};
  }
  template <typename T>
  static Buffer OfObject(T& object) {
    return OnHost(std::span(&object, 1));
  }

  // Has kernels use shared memory where it lies, across the bus. For those that touch little of a
  // buffer, or must leave the rest alone. Any other buffer stays as it is.
  Buffer InPlace() const { return {data, size, on_device || shared, shared}; }

  Buffer Sub(uint64_t offset, uint64_t bytes) const {
    return {data + offset, bytes, on_device, shared};
  }
  Buffer Sub(kernels::Interval bytes) const { return Sub(bytes.begin, bytes.size()); }
};

}  // namespace primd::plan
