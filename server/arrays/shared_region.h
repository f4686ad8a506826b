#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "base/descriptor.h"
#include "server/tenants/pool.h"

namespace primd::arrays {

// Keeps host memory within a device's reach until it is destroyed.
using Pin = std::shared_ptr<void>;

// Random and not 0, so that an id from before a restart means nothing after it.
uint64_t NewId();

// A client's memory, mapped here. The client can change it at any moment, so nothing that is read
// from it may be checked and then trusted.
struct SharedRegion {
  uint64_t id = 0;
  std::span<std::byte> bytes;
  bool is_slot = false;     // Which holds what would otherwise be in messages.
  Descriptor connection{};  // Once it is detached. It closes last, and so tells the client.
  tenants::Pool::Share place{};
  tenants::Pool::Share room{};
  std::shared_ptr<void> mapping{};
  std::vector<Pin> pins{};
};

// Which regions exist and whose they are, within their limits. Thread-safe.
//
// Requests share a region with the table, so detaching it never pulls it from under one. Unpinning
// is slow, so the table keeps a detached region until it is the last to hold it.
class RegionTable {
 public:
  struct Limits {
    uint64_t regions = 256;
    uint64_t bytes = uint64_t{4} << 30;
    uint64_t slots = 128;
  };
  using Pinner = std::function<absl::StatusOr<Pin>(std::span<std::byte>)>;

  // There is a pinner for each device.
  explicit RegionTable(const Limits& limits, std::vector<Pinner> pinners = {});

  // Maps and pins the first `bytes` of a memfd, and returns the region's id.
  absl::StatusOr<uint64_t> Attach(const tenants::Tenant& tenant, const Descriptor& file,
                                  uint64_t bytes);
  // The same for kSlotBytes. Clients take slots unasked, so those have a limit of their own.
  absl::StatusOr<uint64_t> AttachSlot(const tenants::Tenant& tenant, const Descriptor& file);
  void Detach(uint64_t id, Descriptor connection = Descriptor());
  absl::StatusOr<std::shared_ptr<const SharedRegion>> Find(const tenants::Tenant& tenant,
                                                           uint64_t id) const;

  // Frees the detached regions that no request uses. Someone must call it from time to time.
  void Sweep();

  const tenants::Pool& regions() const { return regions_; }
  const tenants::Pool& bytes() const { return bytes_; }
  const tenants::Pool& slots() const { return slots_; }

 private:
  struct Record {
    const tenants::Tenant* tenant;
    std::shared_ptr<SharedRegion> region;
  };

  absl::StatusOr<uint64_t> Add(const tenants::Tenant& tenant, const Descriptor& file,
                               uint64_t bytes, const std::shared_ptr<SharedRegion>& region);
  absl::Status Map(const Descriptor& file, uint64_t bytes, SharedRegion& region) const;

  tenants::Pool regions_;
  tenants::Pool bytes_;
  tenants::Pool slots_;
  const std::vector<Pinner> pinners_;
  std::mutex sweeping_;  // So that a sweep ends only when all that could be freed has been.
  mutable std::mutex mutex_;
  std::map<uint64_t, Record> attached_;
  std::vector<std::shared_ptr<const SharedRegion>> detached_;
};

}  // namespace primd::arrays
