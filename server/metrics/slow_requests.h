#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <mutex>
#include <string>
#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "server/engine/job.h"

namespace primd::metrics {

// Requests' ids are drawn at random, so that replicas and restarts do not repeat them. They are
// short enough to need no memory of their own.
std::string NewRequestId();

// A request that has been answered, as an operator needs to know it.
struct Trace {
  std::string_view id;
  const tenants::Tenant* tenant;  // Null if it is not known.
  engine::Seconds duration;
  const absl::Status& status;
  const engine::Execution* execution;  // Null unless it was meant for an engine.
  bool local;
  std::string_view traceparent;  // As the caller gave it.
};

// Logs them, at a bounded rate. Thread-safe.
class SlowRequests {
 public:
  struct Options {
    engine::Seconds threshold{1};
    std::function<void(const std::string&)> log = [](const std::string&) {};
  };

  explicit SlowRequests(Options options) : options_(std::move(options)) {}

  bool IsSlow(engine::Seconds duration) const { return duration > options_.threshold; }
  void Log(const std::string& operation, const Trace& trace);

 private:
  const Options options_;
  std::mutex mutex_;
  engine::Clock::time_point second_ends_;
  int lines_ = 0;  // In that second.
  uint64_t left_out_ = 0;
};

}  // namespace primd::metrics
