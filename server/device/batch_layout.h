#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "server/engine/device.h"

namespace primd::device {

// Places all the buffers of a batch in one stretch of memory, so that each direction needs one
// transfer:
//
//   | read | updated | written |
//   |------ in ------|
//          |------- out -------|
//
// The padding between buffers holds stale bytes, which no kernel reads and no output receives.
class BatchLayout {
 public:
  explicit BatchLayout(std::span<const engine::Task> batch);

  uint64_t in_end() const { return in_end_; }
  uint64_t out_begin() const { return out_begin_; }
  uint64_t size() const { return size_; }
  uint64_t OffsetOf(size_t task, size_t buffer) const { return offsets_[task][buffer]; }

  // Fills `window` with what belongs at `begin` and after.
  void Pack(uint64_t begin, std::span<std::byte> window) const;
  // Appends to the outputs their parts of `window`, which holds what was at `begin` and after.
  // Windows come in order, from out_begin().
  void Unpack(uint64_t begin, std::span<const std::byte> window) const;

 private:
  struct Placement {
    uint64_t offset;
    uint64_t bytes;
    const std::byte* input;  // Null for zeros.
    std::string* output;     // Null if it is only read.
  };

  void Place(std::span<const engine::Task> batch, kernels::Access access);
  template <typename Body>
  void ForEachOverlap(uint64_t begin, uint64_t bytes, Body body) const;

  std::vector<Placement> placements_;
  std::vector<std::array<uint64_t, plan::kMaxBuffers>> offsets_;
  uint64_t in_end_ = 0;
  uint64_t out_begin_ = 0;
  uint64_t size_ = 0;
};

}  // namespace primd::device
