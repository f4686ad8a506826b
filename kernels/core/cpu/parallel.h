#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>

#include "base/rounding.h"
#include "kernels/core/problem.h"
#include "kernels/core/tuning.h"

namespace primd::kernels::cpu {

// How many threads share the pieces of a large problem.
inline uint64_t Cores() {
  static const uint64_t cores = [] {
    uint64_t threads = 0;
#pragma omp parallel reduction(+ : threads)
    ++threads;
    return threads;
  }();
  return cores;
}

// Calls `body(piece, begin, end)` for consecutive pieces of [0, count), each `piece_size` long but
// the last. They run on all cores if `count` items of `item_bytes` are worth it. `body` may not
// throw.
template <typename Body>
void ForEachPiece(uint64_t count, uint64_t piece_size, uint64_t item_bytes, Body body) {
  const uint64_t pieces = CeilDiv(count, piece_size);
  const auto run = [&](uint64_t piece) {
    body(piece, piece * piece_size, std::min(count, (piece + 1) * piece_size));
  };
  if (pieces == 1 || count * item_bytes < CpuTuning::kParallelBytes) {
    for (uint64_t piece = 0; piece < pieces; ++piece) run(piece);
    return;
  }
#pragma omp parallel for schedule(guided)
  for (uint64_t piece = 0; piece < pieces; ++piece) run(piece);
}

// A piece's place in the order of ForEachPieceInTurn. By default it has none, and need not wait.
class Turn {
 public:
  Turn() = default;
  Turn(const std::atomic<uint64_t>& ended, uint64_t piece) : ended_(&ended), piece_(piece) {}

  // Until all earlier pieces have ended.
  void Await() const {
    if (ended_ == nullptr) return;
    for (uint64_t seen = *ended_; seen != piece_; seen = *ended_) ended_->wait(seen);
  }

 private:
  const std::atomic<uint64_t>* ended_ = nullptr;
  uint64_t piece_ = 0;
};

// The same with `body(turn, begin, end)`, for pieces that do a part of their work in order.
template <typename Body>
void ForEachPieceInTurn(uint64_t count, uint64_t piece_size, uint64_t item_bytes, Body body) {
  std::atomic<uint64_t> started = 0;
  std::atomic<uint64_t> ended = 0;
  ForEachPiece(count, piece_size, item_bytes, [&](uint64_t, uint64_t, uint64_t) {
    const uint64_t piece = started++;
    const Turn turn(ended, piece);
    body(turn, piece * piece_size, std::min(count, (piece + 1) * piece_size));
    turn.Await();
    ++ended;
    ended.notify_all();
  });
}

}  // namespace primd::kernels::cpu
