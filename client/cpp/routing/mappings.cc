#include "client/cpp/routing/mappings.h"

#include <algorithm>
#include <functional>
#include <utility>

namespace primd::internal {
namespace {

constexpr std::chrono::seconds kSpareTime(2);

}  // namespace

void Mappings::Add(const std::shared_ptr<Mapping>& mapping) {
  const std::scoped_lock lock(mutex_);
  std::erase_if(by_address_, [](const auto& entry) { return entry.second.expired(); });
  by_address_[mapping->memory.get()] = mapping;
}

std::shared_ptr<Mapping> Mappings::Around(std::span<const std::byte> part) {
  std::unique_lock lock(mutex_);
  const auto after = by_address_.upper_bound(part.data());
  if (after == by_address_.begin()) return nullptr;
  std::shared_ptr<Mapping> found = std::prev(after)->second.lock();
  lock.unlock();
  const bool holds =
      found != nullptr && std::to_address(part.end()) <= found->memory.get() + found->bytes();
  return holds ? found : nullptr;
}

std::shared_ptr<Mapping> Mappings::Of(uint64_t sharing) {
  const std::scoped_lock lock(mutex_);
  for (const auto& [address, weak] : by_address_) {
    std::shared_ptr<Mapping> mapping = weak.lock();
    if (mapping != nullptr && mapping->sharing == sharing) return mapping;
  }
  return nullptr;
}

void Mappings::KeepSpare(std::shared_ptr<Mapping> mapping) {
  const std::scoped_lock lock(mutex_);
  if (!timer_.joinable()) timer_ = std::jthread(std::bind_front(&Mappings::ExpireSpares, this));
  spares_.push_back({std::move(mapping), Clock::now() + kSpareTime});
  if (is_timer_idle_) changed_.notify_one();
}

std::shared_ptr<Mapping> Mappings::TakeSpare(absl::FunctionRef<bool(const Mapping&)> suits) {
  const std::scoped_lock lock(mutex_);
  const auto best = std::ranges::min_element(spares_, {}, [&](const Spare& spare) {
    return std::pair(!suits(*spare.mapping), spare.mapping->bytes());
  });
  if (best == spares_.end() || !suits(*best->mapping)) return nullptr;
  std::shared_ptr<Mapping> taken = std::move(best->mapping);
  spares_.erase(best);
  return taken;
}

void Mappings::DropSpares(absl::FunctionRef<bool(const Mapping&)> unwanted) {
  while (TakeSpare(unwanted) != nullptr) {
  }
}

void Mappings::ExpireSpares(const std::stop_token& stop) {
  for (std::unique_lock lock(mutex_); !stop.stop_requested();) {
    is_timer_idle_ = spares_.empty();
    if (is_timer_idle_) {
      changed_.wait(lock, stop, [this] { return !spares_.empty(); });
    } else if (const Clock::time_point expiry = spares_.front().expiry; Clock::now() < expiry) {
      changed_.wait_until(lock, stop, expiry, [] { return false; });
    } else {
      std::shared_ptr<Mapping> expired = std::move(spares_.front().mapping);
      spares_.erase(spares_.begin());
      lock.unlock();
      expired.reset();  // It waits for the GPU.
      lock.lock();
    }
  }
}

}  // namespace primd::internal
