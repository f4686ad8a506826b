#include "server/daemon/daemon.h"

#include <spdlog/spdlog.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <thread>
#include <utility>
#include <variant>
#include <vector>

#include "absl/random/random.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/strip.h"
#include "base/rounding.h"
#include "base/status_macros.h"
#include "base/version.h"
#include "server/daemon/address.h"
#include "server/daemon/flags.h"
#include "server/daemon/self_test.h"
#include "server/daemon/state_dir.h"
#include "server/daemon/watchdog.h"
#include "server/device/devices.h"
#include "server/metrics/exporter.h"
#include "server/metrics/metrics.h"
#include "server/protocol/sessions.h"
#include "server/transport/grpc/server.h"
#include "server/transport/local/socket.h"

namespace primd::daemon {
namespace {

constexpr uint64_t kTouchedBytesPerDeviceByte = 4;
constexpr uint64_t kStreamsThatFillTheQueue = 16;
constexpr timespec kSweepPeriod = {.tv_sec = 0, .tv_nsec = 250'000'000};
constexpr std::chrono::milliseconds kLongestSweepGap(750);
// After a device has failed, for the calls in flight and the health checks to hear of it.
constexpr std::chrono::milliseconds kExitDelay(1500);

// Names the flag in an error about its value.
template <typename T>
absl::StatusOr<T> ForFlag(const std::string& flag, absl::StatusOr<T> result) {
  if (result.ok()) return result;
  return absl::Status(result.status().code(), absl::StrCat(flag, ": ", result.status().message()));
}

absl::StatusOr<std::unique_ptr<engine::Device>> OpenDevice(absl::string_view choice,
                                                           const Flags& flags) {
  // A response is held twice until it has left.
  const uint64_t for_requests = 2 * flags.fleet.max_load.bytes + flags.transport.max_buffered_bytes;
  if (choice == "cpu") return device::OpenCpu(for_requests);
  if (choice == "auto") {
    auto gpu = device::OpenCuda(0);
    if (!absl::IsNotFound(gpu.status())) return gpu;
    spdlog::warn("using the CPU device, because {}", std::string(gpu.status().message()));
    return device::OpenCpu(for_requests);
  }
  int ordinal = 0;
  if (absl::ConsumePrefix(&choice, "cuda:") && absl::SimpleAtoi(choice, &ordinal) && ordinal >= 0) {
    return device::OpenCuda(ordinal);
  }
  return absl::InvalidArgumentError("it must be auto, all, cpu or cuda:N");
}

// The choices, with each GPU in place of "all".
absl::StatusOr<std::vector<std::string>> ChoicesIn(const Flags& flags) {
  std::vector<std::string> choices;
  for (const std::string& choice : flags.devices) {
    if (choice != "all") {
      choices.push_back(choice);
      continue;
    }
    setenv("CUDA_DEVICE_ORDER", "PCI_BUS_ID", /*replace=*/0);  // As nvidia-smi has them.
    PRIMD_ASSIGN_OR_RETURN(const int count, ForFlag("--device all", device::CountCuda()));
    for (int gpu = 0; gpu < count; ++gpu) choices.push_back(absl::StrCat("cuda:", gpu));
  }
  return choices;
}

std::vector<arrays::RegionTable::Pinner> PinnersOf(const std::vector<engine::Device*>& devices) {
  std::vector<arrays::RegionTable::Pinner> pinners;
  pinners.reserve(devices.size());
  for (engine::Device* device : devices)
    pinners.emplace_back(std::bind_front(&engine::Device::Pin, device));
  return pinners;
}

engine::Load StreamWindow(const engine::Admission* queue, const tenants::Tenant& tenant) {
  return {CeilDiv(queue->requests().LimitFor(tenant), kStreamsThatFillTheQueue),
          CeilDiv(queue->bytes().LimitFor(tenant), kStreamsThatFillTheQueue)};
}

// The default is abstract, so it needs no folder, and its name is new, so no one can have taken it.
std::string SocketFor(const std::string& flag, const std::string& instance_id) {
  if (flag.empty()) return "@primd-" + instance_id;
  if (flag == "none") return "";
  return flag.starts_with('@') ? flag : std::filesystem::absolute(flag).string();
}

struct Addresses {
  Address grpc;
  Address metrics;
  std::optional<Address> health;
};

absl::StatusOr<Addresses> AddressesOf(const Flags& flags, const guard::Guard& guard) {
  Addresses at;
  PRIMD_ASSIGN_OR_RETURN(at.grpc, ForFlag("--listen", Address::Resolve(flags.listen)));
  PRIMD_ASSIGN_OR_RETURN(at.metrics,
                         ForFlag("--metrics-listen", Address::Resolve(flags.metrics_listen)));
  if (!flags.health_listen.empty()) {
    PRIMD_ASSIGN_OR_RETURN(at.health,
                           ForFlag("--health-listen", Address::Resolve(flags.health_listen)));
  }
  if (at.grpc.loopback || (guard.has_tls() && guard.authenticates())) return at;
  const std::string risk =
      absl::StrCat("--listen ", flags.listen, " is beyond loopback, where anyone could ",
                   guard.authenticates() ? "read the tokens" : "call");
  if (!flags.insecure) {
    return absl::FailedPreconditionError(
        risk +
        "; give --tls-cert and --tls-key with --token-file or --tls-client-ca, or pass --insecure");
  }
  spdlog::warn("{}", risk);
  return at;
}

// Reloads credentials, maintains devices and frees what has expired. Returns the signal that ended
// that, or 0 if the time did.
int MaintainUntilStopped(const sigset_t& stop_signals, const Flags& flags,
                         const protocol::Backend& backend,
                         engine::Clock::time_point end = engine::Clock::time_point::max()) {
  while (engine::Clock::now() < end) {
    if (const int signal = sigtimedwait(&stop_signals, nullptr, &kSweepPeriod); signal > 0)
      return signal;
    if (flags.parent_pid && std::cmp_not_equal(*flags.parent_pid, getppid())) return SIGINT;
    for (const absl::StatusOr<std::string>& reloaded : backend.guard.Reload()) {
      if (reloaded.ok()) {
        spdlog::info("reloaded the {}", *reloaded);
      } else {
        spdlog::error("{}", std::string(reloaded.status().message()));
      }
    }
    for (const auto& engine : backend.fleet.engines()) engine->Maintain();
    backend.store.Sweep();
    backend.regions.Sweep();
  }
  return 0;
}

absl::Status Serve(const sigset_t& stop_signals, const Flags& flags, const Addresses& at,
                   const protocol::Backend& backend, state::Keeper& keeper,
                   metrics::Metrics& metrics, std::chrono::microseconds spin) {
  protocol::Sessions sessions(backend, metrics);
  std::unique_ptr<local::Socket> socket;
  if (!backend.shm_socket.empty()) {
    PRIMD_ASSIGN_OR_RETURN(socket,
                           ForFlag("--shm-socket", local::Socket::Start(backend, sessions, spin)));
  }
  PRIMD_ASSIGN_OR_RETURN(const auto exporter,
                         metrics::Exporter::Start(at.metrics.ToString(), metrics,
                                                  {backend.fleet, backend.regions, backend.guard,
                                                   keeper, backend.pools.streams}));
  PRIMD_ASSIGN_OR_RETURN(const auto server,
                         rpc::Server::Start(at.grpc.ToString(), backend, metrics, sessions));
  if (flags.advertise.empty() && at.grpc.port == 0)  // No client knows it yet.
    backend.store.Advertise(at.grpc.ForClients(server->port()));
  if (at.health) {
    PRIMD_ASSIGN_OR_RETURN(const int port, server->ServeHealthAt(at.health->ToString()));
    spdlog::info("serving health on {}", at.health->WithPort(port));
  }
  const Watchdog watchdog(backend.fleet, std::chrono::seconds(flags.lane_timeout_seconds), [&] {
    server->ReportNotServing();
    std::this_thread::sleep_for(kExitDelay);
  });
  for (const auto& engine : backend.fleet.engines()) {
    spdlog::info("primd {} runs on {} ({})", Version(), engine->id(), engine->device().info().name);
  }
  spdlog::info("serving gRPC on {} and metrics on {}", at.grpc.WithPort(server->port()),
               at.metrics.WithPort(exporter->port()));

  const int signal = MaintainUntilStopped(stop_signals, flags, backend);
  backend.store.NoteStopping();
  server->ReportNotServing();
  if (signal == SIGTERM && flags.grace_seconds != 0) {
    spdlog::info("not ready, and serving for {} s more", flags.grace_seconds);
    MaintainUntilStopped(stop_signals, flags, backend,
                         engine::Clock::now() + std::chrono::seconds(flags.grace_seconds));
  }
  spdlog::info("stopping, once {} admitted requests are answered",
               backend.fleet.admission().load().requests);
  backend.store.StopNaming();
  sessions.Drain();
  backend.fleet.Drain();
  PRIMD_RETURN_IF_ERROR(backend.fleet.health());
  return keeper.Stop();
}

absl::Status Assemble(const sigset_t& stop_signals, const Flags& flags, const DeviceWrapper& wrap) {
  PRIMD_ASSIGN_OR_RETURN(const auto guard, guard::Guard::Create(flags.credentials));
  PRIMD_ASSIGN_OR_RETURN(const Addresses addresses, AddressesOf(flags, *guard));
  absl::StatusOr<std::optional<state::Directory>> directory = OpenStateDir(flags, addresses.grpc);
  if (!absl::IsNotFound(directory.status())) PRIMD_RETURN_IF_ERROR(directory.status());
  std::vector<std::unique_ptr<engine::Device>> owned_devices;
  std::vector<engine::Device*> devices;
  uint64_t most_memory = 0;
  PRIMD_ASSIGN_OR_RETURN(const std::vector choices, ChoicesIn(flags));
  for (const std::string& choice : choices) {
    PRIMD_ASSIGN_OR_RETURN(auto opened, ForFlag("--device " + choice, OpenDevice(choice, flags)));
    engine::Device& device = *owned_devices.emplace_back(wrap(std::move(opened)));
    PRIMD_RETURN_IF_ERROR(SelfTest(device, std::chrono::seconds(flags.lane_timeout_seconds)));
    most_memory = std::max(most_memory, device.info().memory_bytes);
    devices.push_back(&device);
  }
  plan::Limits limits = flags.limits;
  limits.max_touched_bytes =
      flags.max_touched_bytes.value_or(kTouchedBytesPerDeviceByte * most_memory);

  engine::Fleet::Options options = flags.fleet;
  const bool on_cpu = devices.front()->info().id == "cpu";  // Its kernels need the cores.
  options.engine.spin = std::chrono::microseconds(
      flags.spin_microseconds.value_or(on_cpu ? 0 : kGpuSpinMicroseconds));
  metrics::Metrics metrics(
      engine::Fleet::IdsOf(devices), options.engine.lanes,
      {flags.slow_request, [](const std::string& line) { spdlog::warn("{}", line); }});
  options.engine.on_batch = [&metrics](const engine::BatchReport& batch) {
    metrics.RecordBatch(batch);
  };
  PRIMD_ASSIGN_OR_RETURN(const auto fleet, engine::Fleet::Create(devices, options));
  arrays::Store store(
      {.instance_id = absl::StrFormat("%016x", absl::Uniform<uint64_t>(absl::BitGen())),
       .devices = devices.size(),
       .longest_gap = kLongestSweepGap});
  store.Advertise(flags.advertise.empty() ? addresses.grpc.ForClients(addresses.grpc.port)
                                          : flags.advertise);
  state::Keeper keeper(store);
  if (!directory.ok()) {
    spdlog::warn("a restart will lose all named arrays: {}; give another --state-dir, or none",
                 std::string(directory.status().message()));
    keeper.NoteNoDirectory(absl::UnavailableError("the daemon cannot make its state directory"));
  } else if (std::optional<state::Directory>& opened = *directory) {
    PRIMD_RETURN_IF_ERROR(keeper.Start(*std::move(opened), flags.state, *fleet, *guard));
  }
  arrays::RegionTable regions(flags.regions, PinnersOf(devices));
  protocol::TransportPools pools(flags.transport);
  const auto window = std::bind_front(StreamWindow, &fleet->admission());
  protocol::Backend backend{*fleet, store, keeper, regions, *guard, pools, limits, window};
  backend.shm_socket = SocketFor(flags.shm_socket, store.instance_id());
  backend.replicas = flags.replicas;
  return Serve(stop_signals, flags, addresses, backend, keeper, metrics, options.engine.spin);
}

// The usual soft limit, 1,024, is below --max-connections.
void AllowAllDescriptors() {
  rlimit descriptors{};
  if (getrlimit(RLIMIT_NOFILE, &descriptors) != 0) return;
  descriptors.rlim_cur = descriptors.rlim_max;
  setrlimit(RLIMIT_NOFILE, &descriptors);
}

}  // namespace

int Main(int argc, const char* const* argv, const DeviceWrapper& wrap) {
  const std::variant<Flags, int> parsed = ParseFlags(argc, argv);
  const auto* flags = std::get_if<Flags>(&parsed);
  if (flags == nullptr) return *std::get_if<int>(&parsed);

  sigset_t stop_signals;
  sigemptyset(&stop_signals);
  sigaddset(&stop_signals, SIGTERM);
  sigaddset(&stop_signals, SIGINT);
  pthread_sigmask(SIG_BLOCK, &stop_signals, nullptr);
  std::signal(SIGPIPE, SIG_IGN);  // A log reader that goes away must not take the daemon along.
  std::signal(SIGXFSZ, SIG_IGN);  // Nor may a limit on the size of files.
  if (!flags->credentials.tls_cert.empty() || !flags->credentials.token_file.empty())
    std::signal(SIGHUP, SIG_IGN);  // Tools send it after they renew credentials.
  AllowAllDescriptors();
  StartLogging(flags->log_format);

  int code = EXIT_SUCCESS;
  if (const absl::Status status = Assemble(stop_signals, *flags, wrap); status.ok()) {
    spdlog::info("stopped");
  } else {
    spdlog::error("{}", std::string(status.message()));
    code = absl::IsInvalidArgument(status) ? kUsageError : EXIT_FAILURE;
  }
  if (!FlushLog()) std::_Exit(code);  // An ordinary exit would wait for standard error.
  return code;
}

}  // namespace primd::daemon
