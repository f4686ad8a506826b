#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include "absl/status/statusor.h"
#include "kernels/cuda/launch.h"
#include "server/device/batch_layout.h"
#include "server/device/cuda_handles.h"
#include "server/engine/device.h"

namespace primd::device {

// A stream with its own pinned slab and its own pool of device memory. A batch is packed into the
// slab, sent, run and fetched, and the lane waits once, for the event at its end. A batch that is
// larger than the slab passes through it a slabful at a time.
class CudaLane final : public engine::Lane {
 public:
  static absl::StatusOr<std::unique_ptr<CudaLane>> Create(int ordinal, kernels::gpu::Capacity gpu,
                                                          uint64_t slab_bytes);

  absl::StatusOr<engine::StageTimes> Run(engine::Batch batch) override;

 private:
  enum Mark : uint8_t { kStarted, kSent, kComputed, kFetched, kMarkCount };

  CudaLane(int ordinal, kernels::gpu::Capacity gpu) : ordinal_(ordinal), gpu_(gpu) {}

  absl::Status Open(uint64_t slab_bytes);
  absl::Status Execute(engine::Batch batch);
  absl::Status Send(const BatchLayout& layout, std::byte* arena);
  absl::Status Fetch(const BatchLayout& layout, const std::byte* arena);
  absl::Status Record(Mark mark);
  absl::Status Await(Mark mark);
  absl::StatusOr<engine::Seconds> Between(Mark from, Mark to);

  const int ordinal_;
  const kernels::gpu::Capacity gpu_;
  PinnedMemory pinned_;
  std::span<std::byte> slab_;
  PooledStream stream_;
  std::array<Event, kMarkCount> marks_;
};

}  // namespace primd::device
