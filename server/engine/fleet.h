#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "server/engine/admission.h"
#include "server/engine/engine.h"

namespace primd::engine {

// The server's engines, one for each device, behind one limit on queued work. Thread-safe.
class Fleet {
 public:
  struct Options {
    Engine::Options engine{};
    Load max_load{.requests = 65536, .bytes = 1 << 30};
    // For each device. By default 80% of its memory, or 90% of what is free if that is less,
    // divided by the times that it is listed.
    std::optional<uint64_t> max_array_bytes{};
    uint64_t max_arrays = 1 << 20;
    // Without these, a tenant may take as much as it leaves to others.
    std::optional<uint64_t> max_tenant_queued_bytes{};
    std::optional<uint64_t> max_tenant_array_bytes{};
  };

  // Unique names for the devices: one that is listed again gets "#2", and so on.
  static std::vector<std::string> IdsOf(const std::vector<Device*>& devices);

  // The devices must outlive the fleet, and the fleet its jobs and arrays.
  static absl::StatusOr<std::unique_ptr<Fleet>> Create(const std::vector<Device*>& devices,
                                                       const Options& options);

  // Each to the device of its arrays, or else to one with room for those that it makes, or else to
  // the least busy.
  void Submit(std::span<Job* const> jobs, Submitter submitter = Submitter::kNeverWaits);
  void Submit(Job& job) { Submit(std::array{&job}); }
  // Refuses new jobs, and waits until the accepted ones have finished. One thread may call it.
  void Drain();

  const std::vector<std::unique_ptr<Engine>>& engines() const { return engines_; }
  const Admission& admission() const { return admission_; }
  // The error that lost a device, or OK.
  absl::Status health() const;

 private:
  explicit Fleet(const Options& options)
      : admission_(options.max_load, options.max_tenant_queued_bytes) {}

  // Nothing if any will do.
  std::optional<size_t> DeviceFor(const plan::Plan& plan) const;

  Admission admission_;
  std::vector<std::unique_ptr<Engine>> engines_;
};

}  // namespace primd::engine
