// What every kernel has in common.
//
// The work of a kernel is described by a spec: a plain struct of parameters, without addresses,
// that has
//
//   kName                  its name in metrics
//   enum Buffer            the buffers that it touches, ending in kBufferCount
//   Buffers()              how it uses each, and their sizes
//   MovedBytes()           the fewest bytes that it must read and write
//   Kernel()               a number that is equal for specs that one launch can serve together
//
// A problem is a spec bound to addresses, and a kernel takes a batch of problems.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

namespace primd::kernels {

enum class Access : uint8_t {
  kRead,
  kUpdate,  // Starts from what the buffer holds, and may leave parts of it alone.
  kWrite,   // Sets every byte.
};

struct BufferUse {
  Access access;
  uint64_t bytes;
  // Whether the kernel goes through it once at most, so that it may as well lie across the bus.
  bool once = false;
};

template <typename Spec>
struct Problem {
  Spec spec;
  // Each is aligned to its elements, in the memory of the device that runs the problem.
  std::array<void*, Spec::kBufferCount> buffers;

  template <typename T>
  constexpr T* Get(size_t buffer) const {
    return static_cast<T*>(buffers[buffer]);
  }
};

// One or more problems whose specs have the same Kernel(). No result depends on its neighbours.
template <typename Spec>
using Batch = std::span<const Problem<Spec>>;

}  // namespace primd::kernels
