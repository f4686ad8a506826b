#include "server/device/batch_layout.h"

#include <algorithm>
#include <cstring>

namespace primd::device {

using kernels::Access;

BatchLayout::BatchLayout(engine::Batch batch)
    : batch_(batch), chain_length_(batch.front()->size()), offsets_(batch.size() * chain_length_) {
  std::array<std::vector<Unplaced>, 3> by_access;
  std::vector<Unplaced> shared;
  for (size_t index = 0; index < offsets_.size(); ++index) {
    const plan::Step& step = (*batch_[index / chain_length_])[index % chain_length_];
    const auto uses = step.Uses();
    for (size_t buffer = 0; buffer < uses.size(); ++buffer) {
      const plan::Region& region = step.buffers[buffer];
      const auto [access, bytes] = uses[buffer];
      if (region.on_device || bytes == 0) continue;
      (region.shared ? shared : by_access[static_cast<size_t>(access)])
          .push_back({{0, {region.data, bytes}, access}, &offsets_[index][buffer]});
    }
  }
  const auto place = [&](Access access) {
    Place(by_access[static_cast<size_t>(access)], staged_);
    return size_;
  };
  out_begin_ = place(Access::kRead);
  in_end_ = place(Access::kUpdate);
  out_end_ = place(Access::kWrite);
  Place(shared, shared_);
}

void BatchLayout::Place(std::span<const Unplaced> buffers, std::vector<Placement>& placed) {
  for (const auto& [placement, offset] : buffers) {
    placed.emplace_back(placement).offset = *offset = size_;
    size_ += kernels::RoundUp(placement.host.size(), plan::kBufferAlignment);
  }
}

std::byte* BatchLayout::AddressOf(std::byte* arena, size_t chain, size_t position,
                                  size_t buffer) const {
  const plan::Region& region = (*batch_[chain])[position].buffers[buffer];
  return region.on_device ? region.data
                          : arena + offsets_[chain * chain_length_ + position][buffer];
}

// Calls `body(part of a host buffer, its offset in the window)`.
template <typename Body>
void BatchLayout::ForEachOverlap(uint64_t begin, uint64_t bytes, Body body) const {
  for (const auto& [offset, host, access] : staged_) {
    const uint64_t from = std::max(offset, begin);
    const uint64_t to = std::min(offset + host.size(), begin + bytes);
    if (from < to) body(host.subspan(from - offset, to - from), from - begin);
  }
}

void BatchLayout::Pack(uint64_t begin, std::span<std::byte> window) const {
  ForEachOverlap(begin, window.size(), [&](std::span<std::byte> host, uint64_t at) {
    std::memcpy(&window[at], host.data(), host.size());
  });
}

void BatchLayout::Unpack(uint64_t begin, std::span<const std::byte> window) const {
  ForEachOverlap(begin, window.size(), [&](std::span<std::byte> host, uint64_t at) {
    std::memcpy(host.data(), &window[at], host.size());
  });
}

}  // namespace primd::device
