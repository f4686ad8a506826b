#pragma once

#include <cstdint>
#include <cuda/std/bit>
#include <type_traits>

#include "kernels/core/element_type.h"

namespace primd::kernels::gpu {

// Items that one access moves. Narrow ones stay packed in words: as fields of their own, the
// compiler would unpack and repack them wherever the vector is copied.
template <typename T, int kItems>
struct alignas(kItems * sizeof(T)) Vector {
  static constexpr bool kPacked = sizeof(T) < 4 && kItems * sizeof(T) >= 4;
  static constexpr int kWordItems = kPacked ? 4 / sizeof(T) : 1;
  static constexpr int kWords = kItems / kWordItems;

  __device__ T Get(int i) const {
    if constexpr (kPacked) {
      const uint32_t bits = words[i / kWordItems] >> (i % kWordItems * 8 * sizeof(T));
      return cuda::std::bit_cast<T>(static_cast<BitsOf<T>>(bits));
    } else {
      return words[i];
    }
  }

  // Sets each item to `item(i)`, called in order.
  template <typename Item>
  __device__ static Vector Of(Item item) {
    Vector vector;
#pragma unroll
    for (int word = 0; word < kWords; ++word) {
      if constexpr (kPacked) {
        uint32_t bits[kWordItems];
#pragma unroll
        for (int i = 0; i < kWordItems; ++i)
          bits[i] = cuda::std::bit_cast<BitsOf<T>>(item(word * kWordItems + i));
        if constexpr (sizeof(T) == 1) {
          bits[0] = __byte_perm(bits[0], bits[1], 0x40);
          bits[1] = __byte_perm(bits[2], bits[3], 0x40);
        }
        vector.words[word] = __byte_perm(bits[0], bits[1], 0x5410);
      } else {
        vector.words[word] = item(word);
      }
    }
    return vector;
  }

  __device__ Vector ReversedIf(bool reverse) const {
    Vector vector;
#pragma unroll
    for (int i = 0; i < kWords; ++i) {
      if constexpr (kPacked) {
        constexpr uint32_t kBackwards = sizeof(T) == 1 ? 0x4567 : 0x5476;
        vector.words[i] =
            __byte_perm(words[i], words[kWords - 1 - i], reverse ? kBackwards : 0x3210);
      } else {
        vector.words[i] = reverse ? T(words[kWords - 1 - i]) : T(words[i]);
      }
    }
    return vector;
  }

  std::conditional_t<kPacked, uint32_t, T> words[kWords];
};

}  // namespace primd::kernels::gpu
