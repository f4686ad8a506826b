#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include "absl/status/statusor.h"
#include "kernels/core/cuda/launch.h"
#include "server/device/array_pool.h"
#include "server/device/batch_layout.h"
#include "server/device/cuda_handles.h"
#include "server/device/shared_transfers.h"
#include "server/engine/device.h"

namespace primd::device {

// A stream with its own pinned slab and its own pool of device memory. A batch is packed into the
// slab, sent, run and fetched, and the lane waits once, at its end. A batch that is
// larger than the slab passes through it a slabful at a time. Each call of the driver takes
// microseconds, so a short batch makes few: it allocates nothing, records no event, and sends only
// what its kernels cannot use across the bus.
//
// Long writes to shared memory leave by a stream that all the device's lanes share. It keeps them
// in order, so a lane that has waited for its own has waited for all that trail.
class CudaLane final : public engine::Lane {
 public:
  // What the lanes of one device have in common.
  struct Site {
    int ordinal;
    kernels::gpu::Capacity gpu;
    cudaStream_t deliveries;
    std::atomic<uint64_t>& pinned_bytes;
    ArrayPool& arrays;
  };

  static absl::StatusOr<std::unique_ptr<CudaLane>> Create(const Site& site, uint64_t slab_bytes);
  ~CudaLane() override { site_.pinned_bytes -= slab_.size(); }

  absl::StatusOr<engine::StageTimes> Run(engine::Batch batch) override;

 private:
  enum Mark : uint8_t { kStarted, kSent, kComputed, kFetched, kMarkCount };

  explicit CudaLane(const Site& site) : site_(site) {}

  absl::Status Open(uint64_t slab_bytes);
  absl::StatusOr<engine::StageTimes> Execute(engine::Batch batch);
  absl::Status Send(const BatchLayout& layout, std::byte* arena);
  absl::Status Fetch(const BatchLayout& layout, std::byte* arena);
  absl::Status StartCopy(std::byte* to, std::byte* from, uint64_t bytes);
  absl::Status Deliver(engine::Batch batch, const SharedTransfers& out, std::byte* arena,
                       PoolMemory memory);
  absl::Status Record(const BatchLayout& layout, Mark mark);
  absl::StatusOr<engine::StageTimes> TimesOfMarks();
  absl::Status AwaitIdle();
  absl::Status AwaitDelivery();
  absl::Status AwaitAll();
  absl::StatusOr<engine::Seconds> Between(Mark from, Mark to);

  const Site site_;
  PinnedMemory pinned_;
  std::span<std::byte> slab_;
  kernels::gpu::Uploads uploads_;
  PooledStream stream_;
  std::array<Event, kMarkCount> marks_;
  Event idle_;  // A thread sleeps while it waits for one of these two.
  Event delivered_;
  PoolMemory own_;         // The arena and the scratch memory of each batch that fits.
  PoolMemory delivering_;  // An arena that is in use until `delivered_`.
};

}  // namespace primd::device
