#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>

#include "absl/status/statusor.h"
#include "server/arrays/array.h"
#include "server/tenants/pool.h"

namespace primd::arrays {

// Holds one device's arrays and temporary results to their limits. It never waits and never evicts.
// Thread-safe, and it must outlive the memory that it hands out.
class Heap {
 public:
  struct Limits {
    uint64_t blocks = 0;
    uint64_t bytes = 0;
    std::optional<uint64_t> tenant_bytes{};
  };
  using Allocator = std::function<absl::StatusOr<Memory>(uint64_t bytes)>;
  using SharingAllocator = std::function<absl::StatusOr<Sharing>(uint64_t bytes)>;

  Heap(size_t device, const Limits& limits, Allocator allocate, SharingAllocator allocate_shared);

  // The memory holds stale bytes, which the caller must overwrite before anyone can read them.
  absl::StatusOr<Memory> Allocate(const tenants::Tenant& tenant, uint64_t bytes);
  // The same for memory that clients may map.
  absl::StatusOr<std::shared_ptr<const Sharing>> AllocateShared(const tenants::Tenant& tenant,
                                                                uint64_t bytes);
  // For a new accumulator's ledger, which takes host memory of its own.
  FillLedger::Room LedgerRoomFor(const tenants::Tenant& tenant) {
    return {{writers_, tenant}, {gaps_, tenant}};
  }

  // Likewise for a new table's description.
  absl::StatusOr<tenants::Pool::Share> TakeRoom(const tenants::Tenant& tenant, const Table& table) {
    return descriptions_.Take(tenant, table.DescriptionBytes());
  }

  size_t device() const { return device_; }
  const tenants::Pool& blocks() const { return blocks_; }
  const tenants::Pool& bytes() const { return bytes_; }

 private:
  const size_t device_;
  const Allocator allocate_;
  const SharingAllocator allocate_shared_;
  tenants::Pool blocks_;
  tenants::Pool bytes_;
  tenants::Pool writers_;
  tenants::Pool gaps_;
  tenants::Pool descriptions_;
  tenants::Pool sharings_;
};

}  // namespace primd::arrays
