#pragma once

#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <thread>
#include <vector>

#include "absl/functional/function_ref.h"
#include "primd/array.h"

namespace primd::internal {

// The allocation of a shared array, in this process.
struct Mapping {
  uint64_t bytes() const { return array.size() * SizeOf(array.type()); }

  Array array;  // All of the allocation, which may reach past the array's end.
  uint64_t sharing;
  std::optional<int> gpu;
  std::shared_ptr<std::byte> memory;
  // If it is for copies of tensors, and the servers have several devices that are its GPU.
  std::string device{};
};

// What a client has mapped. To map takes milliseconds, so those that held a tensor's copy are kept
// for the next, for a short time. Thread-safe.
class Mappings {
 public:
  // It keeps none of these alive.
  void Add(const std::shared_ptr<Mapping>& mapping);
  // Null if there is none.
  std::shared_ptr<Mapping> Around(std::span<const std::byte> part);
  std::shared_ptr<Mapping> Of(uint64_t sharing);

  void KeepSpare(std::shared_ptr<Mapping> mapping);
  // The smallest that suits, or null.
  std::shared_ptr<Mapping> TakeSpare(absl::FunctionRef<bool(const Mapping&)> suits);
  void DropSpares(absl::FunctionRef<bool(const Mapping&)> unwanted);

 private:
  using Clock = std::chrono::steady_clock;
  struct Spare {
    std::shared_ptr<Mapping> mapping;
    Clock::time_point expiry;
  };

  void ExpireSpares(const std::stop_token& stop);

  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::map<const std::byte*, std::weak_ptr<Mapping>> by_address_;
  std::vector<Spare> spares_;  // Oldest first.
  bool is_timer_idle_ = true;
  std::jthread timer_;  // Started by the first spare.
};

}  // namespace primd::internal
