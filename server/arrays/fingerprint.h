#pragma once

#include <bit>
#include <cstdint>
#include <type_traits>

namespace primd::arrays {

// Adds a number to the fingerprint of an accumulator's edges. Those are saved, so this may never
// change, and cannot be a hash that differs from one process to the next.
template <typename Number>
uint64_t Fingerprint(uint64_t so_far, Number number) {
  uint64_t bits = 0;
  if constexpr (std::is_floating_point_v<Number>) {
    bits = std::bit_cast<uint64_t>(static_cast<double>(number) + 0.0);  // Which makes -0 into 0.
  } else {
    bits = static_cast<uint64_t>(number);
  }
  constexpr uint64_t kOdd = 0x9e3779b97f4a7c15;
  bits = (so_far ^ bits) * kOdd + 1;
  bits = (bits ^ bits >> 32) * kOdd;
  return bits ^ bits >> 32;
}

}  // namespace primd::arrays
