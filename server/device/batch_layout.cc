#include "server/device/batch_layout.h"

#include <algorithm>
#include <cstring>

namespace primd::device {

using kernels::Access;

BatchLayout::BatchLayout(std::span<const engine::Task> batch) : offsets_(batch.size()) {
  Place(batch, Access::kRead);
  out_begin_ = size_;
  Place(batch, Access::kUpdate);
  in_end_ = size_;
  Place(batch, Access::kWrite);
}

void BatchLayout::Place(std::span<const engine::Task> batch, Access access) {
  for (size_t task = 0; task < batch.size(); ++task) {
    const auto& [step, outputs] = batch[task];
    const auto uses = step->Buffers();
    for (size_t buffer = 0; buffer < uses.size(); ++buffer) {
      if (uses[buffer].access != access) continue;
      const std::span input = step->inputs[buffer].view();
      offsets_[task][buffer] = size_;
      placements_.push_back({.offset = size_,
                             .bytes = uses[buffer].bytes,
                             .input = input.empty() ? nullptr : input.data(),
                             .output = access == Access::kRead ? nullptr : &(*outputs)[buffer]});
      size_ += kernels::RoundUp(uses[buffer].bytes, engine::kBufferAlignment);
    }
  }
}

// Calls `body(placement, offset in it, offset in the window, bytes)`.
template <typename Body>
void BatchLayout::ForEachOverlap(uint64_t begin, uint64_t bytes, Body body) const {
  for (const Placement& placement : placements_) {
    const uint64_t from = std::max(placement.offset, begin);
    const uint64_t to = std::min(placement.offset + placement.bytes, begin + bytes);
    if (from < to) body(placement, from - placement.offset, from - begin, to - from);
  }
}

void BatchLayout::Pack(uint64_t begin, std::span<std::byte> window) const {
  ForEachOverlap(begin, window.size(),
                 [&](const Placement& placement, uint64_t skip, uint64_t at, uint64_t bytes) {
                   if (placement.input == nullptr) {
                     std::memset(&window[at], 0, bytes);
                   } else {
                     std::memcpy(&window[at], placement.input + skip, bytes);
                   }
                 });
}

void BatchLayout::Unpack(uint64_t begin, std::span<const std::byte> window) const {
  ForEachOverlap(begin, window.size(),
                 [&](const Placement& placement, uint64_t /*skip*/, uint64_t at, uint64_t bytes) {
                   placement.output->reserve(placement.bytes);
                   placement.output->append(reinterpret_cast<const char*>(&window[at]), bytes);
                 });
}

}  // namespace primd::device
