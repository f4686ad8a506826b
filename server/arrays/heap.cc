#include "server/arrays/heap.h"

#include <algorithm>
#include <memory>
#include <utility>

#include "base/status_macros.h"
#include "server/errors/error.h"

namespace primd::arrays {
namespace {

using errors::Error;
using errors::Reason;

constexpr uint64_t kMaxWriters = 1 << 20;  // About 250 MB.
constexpr uint64_t kMaxGaps = 1 << 21;     // About 100 MB.
constexpr uint64_t kMaxDescriptionBytes = 128 << 20;

struct Block {
  tenants::Pool::Share place;
  tenants::Pool::Share room;
  Memory memory;  // Last, so that it is free before its room is.
};

}  // namespace

Heap::Heap(size_t device, const Limits& limits, Allocator allocate)
    : device_(device),
      allocate_(std::move(allocate)),
      blocks_({"max_arrays", "arrays", limits.blocks, Reason::kQuotaFull}),
      bytes_({"max_array_bytes", "bytes of arrays", limits.bytes, Reason::kQuotaFull,
              limits.tenant_bytes, "max_tenant_array_bytes"}),
      writers_({"the limit over a device's accumulators", "fill writers", kMaxWriters,
                Reason::kQuotaFull}),
      gaps_({"the limit over a device's accumulators", "gaps", kMaxGaps, Reason::kQuotaFull}),
      descriptions_({"the limit over a device's tables", "bytes of names and metadata",
                     kMaxDescriptionBytes, Reason::kQuotaFull}) {}

absl::StatusOr<Memory> Heap::Allocate(const tenants::Tenant& tenant, uint64_t bytes) {
  const auto block = std::make_shared<Block>();
  PRIMD_ASSIGN_OR_RETURN(block->room, bytes_.Take(tenant, bytes));
  PRIMD_ASSIGN_OR_RETURN(block->place, blocks_.Take(tenant, 1));
  absl::StatusOr<Memory> memory = allocate_(std::max<uint64_t>(bytes, 1));
  if (absl::IsResourceExhausted(memory.status())) {
    return Error(Reason::kOutOfMemory, "the device has no room for ", bytes, " bytes (",
                 memory.status().message(), "); a retry may help");
  }
  PRIMD_ASSIGN_OR_RETURN(block->memory, std::move(memory));
  return Memory(block, block->memory.get());
}

}  // namespace primd::arrays
