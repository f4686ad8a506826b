#include "server/arrays/heap.h"

#include <algorithm>

#include "base/status_macros.h"
#include "server/errors/error.h"

namespace primd::arrays {

using errors::Error;
using errors::Reason;

absl::StatusOr<Memory> Heap::Allocate(uint64_t bytes) {
  PRIMD_RETURN_IF_ERROR(Reserve(bytes));
  absl::StatusOr<Memory> memory = allocate_(std::max<uint64_t>(bytes, 1));
  if (!memory.ok()) {
    Release(bytes);
    if (!absl::IsResourceExhausted(memory.status())) return memory;
    return Error(Reason::kOutOfMemory, "the device has no room for ", bytes, " bytes (",
                 memory.status().message(), "); a retry may help");
  }
  std::byte* const address = memory->get();
  return Memory(address, [this, bytes, owner = *std::move(memory)](std::byte*) mutable {
    owner.reset();
    Release(bytes);
  });
}

absl::Status Heap::CheckCouldHold(uint64_t bytes) const {
  if (bytes <= quota_.bytes) return absl::OkStatus();
  return Error(Reason::kLimitExceeded, "an array of ", bytes,
               " bytes is needed; max_array_bytes is ", quota_.bytes,
               ", and a retry will not help");
}

absl::Status Heap::Reserve(uint64_t bytes) {
  PRIMD_RETURN_IF_ERROR(CheckCouldHold(bytes));
  const std::scoped_lock lock(mutex_);
  if (used_.blocks == quota_.blocks) {
    return Error(Reason::kQuotaFull, "the device holds max_arrays, ", quota_.blocks,
                 "; a retry may help once some are deleted");
  }
  if (bytes > quota_.bytes - used_.bytes) {
    return Error(Reason::kQuotaFull, "an array of ", bytes, " bytes is needed, and ", used_.bytes,
                 " of max_array_bytes, ", quota_.bytes,
                 ", are in use; a retry may help once some arrays are deleted");
  }
  ++used_.blocks;
  used_.bytes += bytes;
  return absl::OkStatus();
}

void Heap::Release(uint64_t bytes) {
  const std::scoped_lock lock(mutex_);
  --used_.blocks;
  used_.bytes -= bytes;
}

Heap::Use Heap::used() const {
  const std::scoped_lock lock(mutex_);
  return used_;
}

}  // namespace primd::arrays
