#pragma once

#include <chrono>
#include <functional>
#include <thread>

namespace primd::test {

// What has not happened after so long is taken never to.
inline constexpr std::chrono::seconds kPatience(30);

inline bool SoonHolds(const std::function<bool()>& condition) {
  const auto end = std::chrono::steady_clock::now() + kPatience;
  while (!condition()) {
    if (std::chrono::steady_clock::now() > end) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
  }
  return true;
}

}  // namespace primd::test
