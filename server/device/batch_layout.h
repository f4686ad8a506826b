#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "absl/container/inlined_vector.h"
#include "server/engine/device.h"

namespace primd::device {

// Places the host buffers of a batch in one stretch of device memory, the arena, so that each
// direction needs one transfer:
//
//   | read | updated | zeros | written | shared |
//   |------ in ------|
//          |----------- out -----------|
//
// Those that are updated from zeros are cleared rather than sent, but see kMostSentZeros. Those in
// shared memory come last, since each goes there and back by itself. In a short batch, the buffers
// that kernels go through once are not in the arena: they stay at the start of the slab, and are
// used across the bus.
//
// The padding between buffers holds stale bytes, which no kernel reads and no output receives.
class BatchLayout {
 public:
  struct Placement {
    uint64_t offset;
    std::span<std::byte> host;
    kernels::Access access;
  };
  using Placements = absl::InlinedVector<Placement, 4>;

  // If a short batch sends anything, up to so many bytes of zeros go with it, to save a launch.
  static constexpr uint64_t kMostSentZeros = 16 << 10;

  // The batch is short if its host buffers take no more than `short_bytes`.
  BatchLayout(engine::Batch batch, uint64_t short_bytes);

  bool is_short() const { return is_short_; }
  uint64_t in_slab_bytes() const { return in_slab_bytes_; }
  uint64_t in_end() const { return in_end_; }
  uint64_t zeros_end() const { return zeros_end_; }
  uint64_t out_begin() const { return out_begin_; }
  uint64_t out_end() const { return out_end_; }
  uint64_t size() const { return size_; }
  const Placements& shared() const { return shared_; }

  // The device's address for `batch[list][position].buffers[index]`.
  std::byte* AddressOf(std::byte* arena, std::byte* slab, size_t list, size_t position,
                       size_t index) const;

  // `window` stands for the arena from `begin` on. Pack fills it, and Unpack hands its parts back.
  void Pack(uint64_t begin, std::span<std::byte> window) const { Pack(staged_, begin, window); }
  void Unpack(uint64_t begin, std::span<const std::byte> window) const {
    Unpack(staged_, begin, window);
  }
  // The same for the buffers that stay in the slab.
  void PackSlab(std::span<std::byte> slab) const { Pack(in_slab_, 0, slab); }
  void UnpackSlab(std::span<const std::byte> slab) const { Unpack(in_slab_, 0, slab); }

 private:
  enum class Section : uint8_t { kSlab, kRead, kUpdated, kZeros, kWritten, kShared };

  // A host buffer, and where it has been placed.
  struct Entry {
    Placement placement;
    Section section;
  };

  Section SectionOf(const plan::Buffer& buffer, const kernels::BufferUse& use) const;
  void SendFewZerosAlong();
  // Puts a section's buffers from `offset` on, and returns their end.
  uint64_t Place(Section section, uint64_t offset, Placements& placed);
  static void Pack(const Placements& placed, uint64_t begin, std::span<std::byte> window);
  static void Unpack(const Placements& placed, uint64_t begin, std::span<const std::byte> window);

  static constexpr uint32_t kNoEntry = ~0U;

  engine::Batch batch_;
  size_t list_length_;
  bool is_short_;
  absl::InlinedVector<Entry, 4> entries_;
  // Of each launch of each list in turn: the entry of each buffer.
  absl::InlinedVector<std::array<uint32_t, plan::kMaxBuffers>, 2> entry_of_;
  Placements in_slab_;
  Placements staged_;
  Placements shared_;
  uint64_t in_slab_bytes_ = 0;
  uint64_t in_end_ = 0;
  uint64_t zeros_end_ = 0;
  uint64_t out_begin_ = 0;
  uint64_t out_end_ = 0;
  uint64_t size_ = 0;
};

}  // namespace primd::device
