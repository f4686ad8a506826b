#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "server/engine/fleet.h"
#include "server/plan/plan.h"

namespace primd::daemon {

// The exit status for a flag whose value makes no sense.
inline constexpr int kUsageError = 2;

struct Flags {
  std::string listen = "127.0.0.1:50051";
  std::string metrics_listen = "127.0.0.1:9464";
  std::string advertise;  // By default it follows from `listen`.
  std::vector<std::string> devices = {"auto"};
  std::string shm_socket;
  bool insecure = false;
  std::optional<uint64_t> spin_microseconds;  // By default it follows from the devices.
  engine::Fleet::Options fleet;
  plan::Limits limits;
  arrays::RegionTable::Use region_quota = arrays::RegionTable::kDefaultQuota;
  std::optional<uint64_t> max_touched_bytes;  // By default it follows from the devices.
};

// Reads the command line and the PRIMD_* variables. After printing help, the version or an error,
// it returns the status to exit with.
std::variant<Flags, int> ParseFlags(int argc, const char* const* argv);

}  // namespace primd::daemon
