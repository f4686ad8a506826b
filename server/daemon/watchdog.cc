#include "server/daemon/watchdog.h"

#include <spdlog/spdlog.h>

#include <condition_variable>
#include <cstdlib>
#include <mutex>
#include <string>
#include <utility>

#include "server/daemon/log.h"

namespace primd::daemon {
namespace {

constexpr std::chrono::milliseconds kTick(100);

void Watch(const std::stop_token& stop, const engine::Fleet& fleet,
           std::chrono::seconds lane_timeout, const std::function<void()>& farewell) {
  std::mutex mutex;
  std::condition_variable_any stopped;
  for (std::unique_lock lock(mutex); fleet.health().ok();) {
    if (stop.stop_requested()) return;
    stopped.wait_for(lock, stop, kTick, [] { return false; });
    for (const auto& engine : fleet.engines()) engine->LookAtLanes(lane_timeout / kTick);
  }
  spdlog::error("{}; exiting", std::string(fleet.health().message()));
  farewell();
  FlushLog();
  std::_Exit(EXIT_FAILURE);
}

}  // namespace

Watchdog::Watchdog(const engine::Fleet& fleet, std::chrono::seconds lane_timeout,
                   std::function<void()> farewell)
    : thread_(Watch, std::cref(fleet), lane_timeout, std::move(farewell)) {}

}  // namespace primd::daemon
