// What every operation has in common.
//
// An operation is described by a spec: a plain struct of parameters, without addresses, that has
//
//   kName                  its name in metrics
//   enum Buffer            the buffers that it touches, ending in kBufferCount
//   Buffers()              how it uses each, and their sizes
//   MovedBytes()           the fewest bytes that it must read and write
//   Kernel()               a number that is equal for specs that one launch can serve together
//
// A problem is a spec bound to addresses, and a kernel takes a batch of problems.
#pragma once

#include <algorithm>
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

constexpr uint64_t CeilDiv(uint64_t value, uint64_t divisor) {
  return value / divisor + (value % divisor != 0 ? 1 : 0);
}

constexpr uint64_t RoundUp(uint64_t value, uint64_t multiple) {
  return CeilDiv(value, multiple) * multiple;
}

struct Interval {
  uint64_t begin;
  uint64_t end;

  constexpr uint64_t size() const { return end - begin; }
};

// One of `parts` near-equal stretches of [0, count).
constexpr Interval PartOf(uint64_t count, uint64_t part, uint64_t parts) {
  const uint64_t length = CeilDiv(count, parts);
  return {std::min(count, part * length), std::min(count, (part + 1) * length)};
}

// The last index in [0, count) at which `key(index) <= target`, for ascending keys; 0 if none is.
template <typename Index, typename Key, typename Target>
constexpr Index LastAtOrBelow(Index count, Key key, Target target) {
  Index first = 0;
  while (count > 1) {
    const Index half = count / 2;
    if (key(first + half) <= target) first += half;
    count -= half;
  }
  return first;
}

// The first index in [0, count) at which `key(index) >= target`, likewise; `count` if none is.
template <typename Index, typename Key, typename Target>
constexpr Index FirstAtOrAbove(Index count, Key key, Target target) {
  if (count == 0 || key(0) >= target) return 0;
  return LastAtOrBelow(count, key, target - 1) + 1;
}

}  // namespace primd::kernels
