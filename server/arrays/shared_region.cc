#include "server/arrays/shared_region.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include <cerrno>
#include <random>
#include <system_error>
#include <utility>

#include "base/contract.h"
#include "base/status_macros.h"
#include "server/errors/error.h"

namespace primd::arrays {
namespace {

using errors::Error;
using errors::Reason;

// Touching a page that the file no longer has, or cannot get back, would kill the server.
absl::Status CheckCannotFault(const Descriptor& file, uint64_t bytes) {
  constexpr int kNeeded = F_SEAL_SHRINK | F_SEAL_GROW;
  const int seals = fcntl(file.get(), F_GET_SEALS);
  if (seals < 0 || (seals & kNeeded) != kNeeded) {
    return Error(Reason::kInvalidDescriptor,
                 "the descriptor is not sealed; it must be a memfd with F_SEAL_SHRINK and "
                 "F_SEAL_GROW");
  }
  struct statfs system{};
  if (fstatfs(file.get(), &system) != 0 || std::cmp_equal(system.f_type, HUGETLBFS_MAGIC)) {
    return Error(Reason::kInvalidDescriptor, "the descriptor has MFD_HUGETLB; it may not");
  }
  struct stat facts{};
  if (fstat(file.get(), &facts) == 0 && std::cmp_less_equal(bytes, facts.st_size))
    return absl::OkStatus();
  return Error(Reason::kInvalidDescriptor, "the descriptor has ", facts.st_size,
               " bytes; it must have at least size_bytes, ", bytes);
}

}  // namespace

uint64_t NewId() {
  std::random_device random;
  return std::uniform_int_distribution<uint64_t>(1)(random);
}

RegionTable::RegionTable(const Limits& limits, std::vector<Pinner> pinners)
    : regions_({"max_regions", "regions", limits.regions, Reason::kQuotaFull}),
      bytes_({"max_region_bytes", "bytes of regions", limits.bytes, Reason::kQuotaFull}),
      slots_({"max_slots", "slots", limits.slots, Reason::kQuotaFull}),
      pinners_(std::move(pinners)) {}

absl::StatusOr<uint64_t> RegionTable::Attach(const tenants::Tenant& tenant, const Descriptor& file,
                                             uint64_t bytes) {
  if (bytes == 0) return Error(Reason::kInvalidValue, "size_bytes is 0; it must be at least 1");
  PRIMD_RETURN_IF_ERROR(CheckCannotFault(file, bytes));
  Sweep();
  const auto region = std::make_shared<SharedRegion>();
  PRIMD_ASSIGN_OR_RETURN(region->room, bytes_.Take(tenant, bytes));
  PRIMD_ASSIGN_OR_RETURN(region->place, regions_.Take(tenant, 1));
  return Add(tenant, file, bytes, region);
}

absl::StatusOr<uint64_t> RegionTable::AttachSlot(const tenants::Tenant& tenant,
                                                 const Descriptor& file) {
  PRIMD_RETURN_IF_ERROR(CheckCannotFault(file, kSlotBytes));
  Sweep();
  const auto region = std::make_shared<SharedRegion>();
  region->is_slot = true;
  PRIMD_ASSIGN_OR_RETURN(region->place, slots_.Take(tenant, 1));
  return Add(tenant, file, kSlotBytes, region);
}

absl::StatusOr<uint64_t> RegionTable::Add(const tenants::Tenant& tenant, const Descriptor& file,
                                          uint64_t bytes,
                                          const std::shared_ptr<SharedRegion>& region) {
  PRIMD_RETURN_IF_ERROR(Map(file, bytes, *region));
  const std::scoped_lock lock(mutex_);
  do {
    region->id = NewId();
  } while (!attached_.try_emplace(region->id, Record{&tenant, region}).second);
  return region->id;
}

absl::Status RegionTable::Map(const Descriptor& file, uint64_t bytes, SharedRegion& region) const {
  void* address = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file.get(), 0);
  if (address == MAP_FAILED) {
    return Error(errno == ENOMEM ? Reason::kOutOfMemory : Reason::kInvalidDescriptor,
                 "the descriptor cannot be mapped for reading and writing: ",
                 std::generic_category().message(errno));
  }
  region.bytes = {static_cast<std::byte*>(address), bytes};
  region.mapping.reset(address, [bytes](void* start) { munmap(start, bytes); });
  for (const Pinner& pinner : pinners_) {
    absl::StatusOr<Pin> pin = pinner(region.bytes);
    if (!pin.ok()) {
      return Error(Reason::kOutOfMemory, "the region cannot be pinned: ", pin.status().message());
    }
    region.pins.push_back(*std::move(pin));
  }
  return absl::OkStatus();
}

void RegionTable::Detach(uint64_t id, Descriptor connection) {
  if (const std::scoped_lock lock(mutex_); auto record = attached_.extract(id)) {
    record.mapped().region->connection = std::move(connection);
    detached_.push_back(std::move(record.mapped().region));
  }
  Sweep();
}

absl::StatusOr<std::shared_ptr<const SharedRegion>> RegionTable::Find(const tenants::Tenant& tenant,
                                                                      uint64_t id) const {
  const std::scoped_lock lock(mutex_);
  const auto found = attached_.find(id);
  if (found != attached_.end() && found->second.tenant == &tenant) return found->second.region;
  return Error(Reason::kUnknownRegion, "there is no region ", id,
               "; a region ends with its connection, and with its server");
}

void RegionTable::Sweep() {
  const std::scoped_lock one_at_a_time(sweeping_);
  std::vector<std::shared_ptr<const SharedRegion>> freed_after_unlocking;
  const std::scoped_lock lock(mutex_);
  for (auto& region : detached_) {
    if (region.use_count() == 1) freed_after_unlocking.push_back(std::move(region));
  }
  std::erase(detached_, nullptr);
}

}  // namespace primd::arrays
