#pragma once

#include <algorithm>
#include <cstdint>

#include "kernels/problem.h"

namespace primd::kernels::cpu {

// Less work than this is done before the other cores could wake.
inline constexpr uint64_t kParallelBytes = 1 << 20;

// Calls `body(piece, begin, end)` for consecutive pieces of [0, count), each `piece_size` long but
// the last. They run on all cores if `count` items of `item_bytes` are worth it. `body` may not
// throw.
template <typename Body>
void ForEachPiece(uint64_t count, uint64_t piece_size, uint64_t item_bytes, Body body) {
  const uint64_t pieces = CeilDiv(count, piece_size);
  const auto run = [&](uint64_t piece) {
    body(piece, piece * piece_size, std::min(count, (piece + 1) * piece_size));
  };
  if (count * item_bytes < kParallelBytes) {
    for (uint64_t piece = 0; piece < pieces; ++piece) run(piece);
    return;
  }
#pragma omp parallel for schedule(guided)
  for (uint64_t piece = 0; piece < pieces; ++piece) run(piece);
}

}  // namespace primd::kernels::cpu
