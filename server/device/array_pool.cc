#include "server/device/array_pool.h"

#include <algorithm>
#include <limits>
#include <span>
#include <utility>

#include "base/gpu_memory.h"

namespace primd::device {
namespace {

// Memory is short when less than this part of the GPU's is free.
constexpr uint64_t kShortFraction = 16;
constexpr size_t kRecentBlocks = 16;

}  // namespace

ArrayPool::~ArrayPool() { ReturnFreedToPool().IgnoreError(); }

absl::Status ArrayPool::Open() {
  return stream_.Open(ordinal_, /*retained_bytes=*/std::numeric_limits<uint64_t>::max());
}

absl::StatusOr<arrays::Memory> ArrayPool::Allocate(uint64_t bytes) {
  std::byte* address = TakeFreed(bytes);
  if (address == nullptr) {
    PRIMD_RETURN_IF_ERROR(ReturnFreedToPool());
    PRIMD_ASSIGN_OR_RETURN(PoolMemory memory, stream_.Allocate(bytes));
    PRIMD_RETURN_IF_CUDA_FAILS(cudaStreamSynchronize(stream_.get()));
    address = static_cast<std::byte*>(memory.release());
  }
  return arrays::Memory(address, [this, bytes](std::byte* freed) {
    const std::scoped_lock lock(mutex_);
    freed_.push_back({freed, bytes});
  });
}

absl::StatusOr<arrays::Sharing> ArrayPool::AllocateShared(uint64_t bytes) {
  UnmapFreed();
  absl::StatusOr<GpuAllocation> made = AllocateOnGpu(ordinal_, bytes);
  if (absl::IsResourceExhausted(made.status())) {
    PRIMD_RETURN_IF_ERROR(GiveBack());
    made = AllocateOnGpu(ordinal_, bytes);
  }
  PRIMD_RETURN_IF_ERROR(made.status());
  const auto let_go = [this, mapping = made->mapping](std::byte* /*address*/) mutable {
    const std::scoped_lock lock(mutex_);
    freed_shared_.push_back(std::move(mapping));
  };
  return arrays::Sharing{std::move(made->file), {made->mapping.get(), let_go}, made->bytes};
}

void ArrayPool::UnmapFreed() {
  std::vector<arrays::Memory> freed_after_unlocking;
  const std::scoped_lock lock(mutex_);
  freed_after_unlocking.swap(freed_shared_);
}

// A loop that drops its results before it asks for the next gets the same blocks, with no driver.
std::byte* ArrayPool::TakeFreed(uint64_t bytes) {
  const std::scoped_lock lock(mutex_);
  last_allocation_ = Clock::now();
  const std::span recent = std::span(freed_).last(std::min(freed_.size(), kRecentBlocks));
  const auto found = std::ranges::find(recent, bytes, &Block::bytes);
  if (found == recent.end()) return nullptr;
  std::byte* const address = std::exchange(*found, freed_.back()).address;
  freed_.pop_back();
  return address;
}

absl::Status ArrayPool::ReturnFreedToPool() {
  UnmapFreed();
  PRIMD_RETURN_IF_CUDA_FAILS(cudaSetDevice(ordinal_));
  std::unique_lock lock(mutex_);
  const std::vector<Block> freed = std::exchange(freed_, {});
  lock.unlock();
  for (const Block& block : freed)
    PRIMD_RETURN_IF_CUDA_FAILS(cudaFreeAsync(block.address, stream_.get()));
  return absl::OkStatus();
}

absl::Status ArrayPool::Maintain(Clock::time_point now) {
  UnmapFreed();
  PRIMD_RETURN_IF_CUDA_FAILS(cudaSetDevice(ordinal_));
  size_t free = 0;
  size_t total = 0;
  PRIMD_RETURN_IF_CUDA_FAILS(cudaMemGetInfo(&free, &total));
  std::unique_lock lock(mutex_);
  const bool quiet = now - last_allocation_ >= kQuietTime;
  lock.unlock();
  if (quiet || free < total / kShortFraction) return GiveBack();
  // A fatal error sticks to every stream.
  const cudaError_t state = cudaStreamQuery(stream_.get());
  return ToStatus(state == cudaErrorNotReady ? cudaSuccess : state);
}

absl::Status ArrayPool::GiveBack() {
  PRIMD_RETURN_IF_ERROR(ReturnFreedToPool());
  return stream_.Trim();
}

}  // namespace primd::device
