#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "base/descriptor.h"

namespace primd::arrays {

// Keeps host memory within a device's reach until it is destroyed.
using Pin = std::shared_ptr<void>;

// A client's memory, mapped here. The client can change it at any moment, so nothing that is read
// from it may be checked and then trusted.
struct SharedRegion {
  uint64_t id = 0;
  std::span<std::byte> bytes;
  std::shared_ptr<void> mapping{};
  std::vector<Pin> pins{};
};

// Which regions exist and whose they are, within a quota. Thread-safe.
//
// Requests share a region with the table, so detaching it never pulls it from under one. Unpinning
// is slow, so the table keeps a detached region until it is the last to hold it.
class RegionTable {
 public:
  struct Use {
    uint64_t regions = 0;
    uint64_t bytes = 0;
  };
  using Pinner = std::function<absl::StatusOr<Pin>(std::span<std::byte>)>;

  static constexpr Use kDefaultQuota{256, uint64_t{4} << 30};

  // There is a pinner for each device.
  explicit RegionTable(Use quota = kDefaultQuota, std::vector<Pinner> pinners = {})
      : quota_(quota), pinners_(std::move(pinners)) {}

  // Maps and pins the first `bytes` of a memfd, and returns the region's id.
  absl::StatusOr<uint64_t> Attach(const std::string& tenant, const Descriptor& file,
                                  uint64_t bytes);
  void Detach(uint64_t id);
  absl::StatusOr<std::shared_ptr<const SharedRegion>> Find(const std::string& tenant,
                                                           uint64_t id) const;

  // Frees the detached regions that no request uses. Someone must call it from time to time.
  void Sweep();

  Use quota() const { return quota_; }
  Use used() const;

 private:
  struct Record {
    std::string tenant;
    std::shared_ptr<const SharedRegion> region;
  };

  absl::Status Reserve(uint64_t bytes);
  void Release(uint64_t bytes);
  absl::StatusOr<std::shared_ptr<SharedRegion>> Map(const Descriptor& file, uint64_t bytes) const;

  const Use quota_;
  const std::vector<Pinner> pinners_;
  std::mutex sweeping_;  // So that a sweep ends only when all that could be freed has been.
  mutable std::mutex mutex_;
  Use used_;
  std::map<uint64_t, Record> attached_;
  std::vector<std::shared_ptr<const SharedRegion>> detached_;
};

}  // namespace primd::arrays
