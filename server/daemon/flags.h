#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "server/daemon/log.h"
#include "server/protocol/backend.h"

namespace primd::daemon {

// The exit status for a flag whose value makes no sense.
inline constexpr int kUsageError = 2;
// It spans the gap between a Python client's calls.
inline constexpr uint64_t kGpuSpinMicroseconds = 4000;

struct Flags {
  std::string listen = "127.0.0.1:50051";
  std::string metrics_listen = "127.0.0.1:9464";
  std::string health_listen;
  std::string advertise;  // By default it follows from `listen`.
  uint32_t replicas = 1;
  std::vector<std::string> devices = {"auto"};
  std::string shm_socket;
  std::string state_dir;  // By default it follows from the advertised address.
  state::Keeper::Options state;
  engine::Seconds slow_request{1};
  guard::Guard::Options credentials;
  bool insecure = false;
  LogFormat log_format = LogFormat::kText;
  uint64_t grace_seconds = 1;
  std::optional<uint64_t> parent_pid;
  uint64_t lane_timeout_seconds = 60;
  std::optional<uint64_t> spin_microseconds;  // By default it follows from the devices.
  engine::Fleet::Options fleet;
  plan::Limits limits;
  arrays::RegionTable::Limits regions;
  protocol::TransportPools::Limits transport;
  std::optional<uint64_t> max_touched_bytes;  // By default it follows from the devices.
};

// Reads the command line, the PRIMD_* variables and the --config file. After printing help, the
// version or an error, it returns the status to exit with.
std::variant<Flags, int> ParseFlags(int argc, const char* const* argv);

}  // namespace primd::daemon
