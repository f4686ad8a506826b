#include "server/device/batch_layout.h"

#include <algorithm>
#include <cstring>

#include "base/rounding.h"

namespace primd::device {
namespace {

using kernels::Access;

bool TakesAtMost(engine::Batch batch, uint64_t most) {
  uint64_t bytes = 0;
  for (const plan::LaunchList* list : batch) {
    for (const plan::Launch& launch : *list) bytes += launch.StagedBytes();
    if (bytes > most) return false;
  }
  return true;
}

// There must be some.
bool AreZeros(const std::byte* bytes, uint64_t count) {
  return bytes[0] == std::byte{0} && std::memcmp(bytes, bytes + 1, count - 1) == 0;
}

// Calls `body(part of a host buffer, its offset in the window)`, but for those of one access.
void ForEachOverlap(const BatchLayout::Placements& placed, Access skipped, uint64_t begin,
                    uint64_t bytes, auto body) {
  for (const auto& [offset, host, access] : placed) {
    const uint64_t from = std::max(offset, begin);
    const uint64_t to = std::min(offset + host.size(), begin + bytes);
    if (from < to && access != skipped) body(host.subspan(from - offset, to - from), from - begin);
  }
}

}  // namespace

BatchLayout::BatchLayout(engine::Batch batch, uint64_t short_bytes)
    : batch_(batch),
      list_length_(batch.front()->size()),
      is_short_(TakesAtMost(batch, short_bytes)),
      entry_of_(batch.size() * list_length_) {
  for (size_t index = 0; index < entry_of_.size(); ++index) {
    const plan::Launch& launch = (*batch_[index / list_length_])[index % list_length_];
    entry_of_[index].fill(kNoEntry);
    launch.ForEachOnHost([&](size_t i, const kernels::BufferUse& use) {
      const plan::Buffer& buffer = launch.buffers[i];
      entry_of_[index][i] = entries_.size();
      entries_.push_back({{0, {buffer.data, use.bytes}, use.access}, SectionOf(buffer, use)});
    });
  }
  if (is_short_) SendFewZerosAlong();
  in_slab_bytes_ = Place(Section::kSlab, 0, in_slab_);
  out_begin_ = Place(Section::kRead, 0, staged_);
  in_end_ = Place(Section::kUpdated, out_begin_, staged_);
  zeros_end_ = Place(Section::kZeros, in_end_, staged_);
  out_end_ = Place(Section::kWritten, zeros_end_, staged_);
  size_ = Place(Section::kShared, out_end_, shared_);
}

BatchLayout::Section BatchLayout::SectionOf(const plan::Buffer& buffer,
                                            const kernels::BufferUse& use) const {
  if (buffer.shared) return Section::kShared;
  if (is_short_ && use.once) return Section::kSlab;
  if (use.access == Access::kRead) return Section::kRead;
  if (use.access == Access::kWrite) return Section::kWritten;
  return AreZeros(buffer.data, use.bytes) ? Section::kZeros : Section::kUpdated;
}

void BatchLayout::SendFewZerosAlong() {
  const auto is_sent = [](const Entry& entry) {
    return entry.section == Section::kRead || entry.section == Section::kUpdated;
  };
  uint64_t zeros = 0;
  for (const Entry& entry : entries_)
    zeros += entry.section == Section::kZeros ? entry.placement.host.size() : 0;
  if (zeros > kMostSentZeros || std::ranges::none_of(entries_, is_sent)) return;
  for (Entry& entry : entries_) {
    if (entry.section == Section::kZeros) entry.section = Section::kUpdated;
  }
}

uint64_t BatchLayout::Place(Section section, uint64_t offset, Placements& placed) {
  for (Entry& entry : entries_) {
    if (entry.section != section) continue;
    entry.placement.offset = offset;
    placed.push_back(entry.placement);
    offset += RoundUp(entry.placement.host.size(), plan::kBufferAlignment);
  }
  return offset;
}

std::byte* BatchLayout::AddressOf(std::byte* arena, std::byte* slab, size_t list, size_t position,
                                  size_t index) const {
  const uint32_t number = entry_of_[list * list_length_ + position][index];
  if (number == kNoEntry) {
    const plan::Buffer& buffer = (*batch_[list])[position].buffers[index];
    return buffer.on_device ? buffer.data : arena;
  }
  const Entry& entry = entries_[number];
  return (entry.section == Section::kSlab ? slab : arena) + entry.placement.offset;
}

void BatchLayout::Pack(const Placements& placed, uint64_t begin, std::span<std::byte> window) {
  ForEachOverlap(placed, Access::kWrite, begin, window.size(),
                 [&](std::span<std::byte> host, uint64_t at) {
                   std::memcpy(&window[at], host.data(), host.size());
                 });
}

void BatchLayout::Unpack(const Placements& placed, uint64_t begin,
                         std::span<const std::byte> window) {
  ForEachOverlap(placed, Access::kRead, begin, window.size(),
                 [&](std::span<std::byte> host, uint64_t at) {
                   std::memcpy(host.data(), &window[at], host.size());
                 });
}

}  // namespace primd::device
