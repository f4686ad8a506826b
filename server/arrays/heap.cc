#include "server/arrays/heap.h"

#include <algorithm>
#include <memory>
#include <utility>

#include "base/status_macros.h"
#include "server/arrays/shared_region.h"
#include "server/errors/error.h"

namespace primd::arrays {
namespace {

using errors::Error;
using errors::Reason;

constexpr uint64_t kMaxWriters = 1 << 20;  // About 250 MB.
constexpr uint64_t kMaxGaps = 1 << 21;     // About 100 MB.
constexpr uint64_t kMaxDescriptionBytes = 128 << 20;
constexpr uint64_t kMaxSharings = 4096;  // Each keeps a descriptor open.

struct Block {
  tenants::Pool::Share place;
  tenants::Pool::Share room;
  Memory memory;  // Last, so that it is free before its room is.
};

struct SharedBlock {
  tenants::Pool::Share descriptor;
  Block block;
  Sharing sharing;
};

template <typename T>
absl::StatusOr<T> Explained(absl::StatusOr<T> allocated, uint64_t bytes) {
  if (!absl::IsResourceExhausted(allocated.status())) return allocated;
  return Error(Reason::kOutOfMemory, "the device has no room for ", bytes, " bytes (",
               allocated.status().message(), "); a retry may help");
}

}  // namespace

Heap::Heap(size_t device, const Limits& limits, Allocator allocate,
           SharingAllocator allocate_shared)
    : device_(device),
      allocate_(std::move(allocate)),
      allocate_shared_(std::move(allocate_shared)),
      blocks_({"max_arrays", "arrays", limits.blocks, Reason::kQuotaFull}),
      bytes_({"max_array_bytes", "bytes of arrays", limits.bytes, Reason::kQuotaFull,
              limits.tenant_bytes, "max_tenant_array_bytes"}),
      writers_({"the limit over a device's accumulators", "fill writers", kMaxWriters,
                Reason::kQuotaFull}),
      gaps_({"the limit over a device's accumulators", "gaps", kMaxGaps, Reason::kQuotaFull}),
      descriptions_({"the limit over a device's tables", "bytes of names and metadata",
                     kMaxDescriptionBytes, Reason::kQuotaFull}),
      sharings_({"the limit on a device", "shared arrays", kMaxSharings, Reason::kQuotaFull}) {}

absl::StatusOr<Memory> Heap::Allocate(const tenants::Tenant& tenant, uint64_t bytes) {
  const auto block = std::make_shared<Block>();
  PRIMD_ASSIGN_OR_RETURN(block->room, bytes_.Take(tenant, bytes));
  PRIMD_ASSIGN_OR_RETURN(block->place, blocks_.Take(tenant, 1));
  PRIMD_ASSIGN_OR_RETURN(block->memory, Explained(allocate_(std::max<uint64_t>(bytes, 1)), bytes));
  return Memory(block, block->memory.get());
}

absl::StatusOr<std::shared_ptr<const Sharing>> Heap::AllocateShared(const tenants::Tenant& tenant,
                                                                    uint64_t bytes) {
  const auto shared = std::make_shared<SharedBlock>();
  PRIMD_ASSIGN_OR_RETURN(shared->block.room, bytes_.Take(tenant, bytes));
  PRIMD_ASSIGN_OR_RETURN(shared->block.place, blocks_.Take(tenant, 1));
  PRIMD_ASSIGN_OR_RETURN(shared->descriptor, sharings_.Take(tenant, 1));
  PRIMD_ASSIGN_OR_RETURN(shared->sharing, Explained(allocate_shared_(bytes), bytes));
  PRIMD_RETURN_IF_ERROR(shared->block.room.GrowTo(shared->sharing.bytes));
  shared->sharing.id = NewId();
  return std::shared_ptr<const Sharing>(shared, &shared->sharing);
}

}  // namespace primd::arrays
