#include "server/daemon/daemon.h"

#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/random/random.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/strip.h"
#include "base/status_macros.h"
#include "base/version.h"
#include "server/daemon/address.h"
#include "server/device/devices.h"
#include "server/metrics/exporter.h"
#include "server/metrics/metrics.h"
#include "server/rpc/region_socket.h"
#include "server/rpc/server.h"

namespace primd::daemon {
namespace {

constexpr uint64_t kTouchedBytesPerDeviceByte = 4;
constexpr uint64_t kStreamsThatFillTheQueue = 16;
constexpr uint64_t kSpinMicroseconds = 1000;
constexpr timespec kSweepPeriod = {.tv_sec = 0, .tv_nsec = 250'000'000};

// Names the flag in an error about its value.
template <typename T>
absl::StatusOr<T> ForFlag(const std::string& flag, absl::StatusOr<T> result) {
  if (result.ok()) return result;
  return absl::Status(result.status().code(), absl::StrCat(flag, ": ", result.status().message()));
}

absl::StatusOr<std::unique_ptr<engine::Device>> OpenDevice(absl::string_view choice) {
  if (choice == "cpu") return device::OpenCpu();
  if (choice == "auto") {
    auto gpu = device::OpenCuda(0);
    if (!absl::IsNotFound(gpu.status())) return gpu;
    spdlog::warn("using the CPU device, because {}", std::string(gpu.status().message()));
    return device::OpenCpu();
  }
  int ordinal = 0;
  if (absl::ConsumePrefix(&choice, "cuda:") && absl::SimpleAtoi(choice, &ordinal) && ordinal >= 0) {
    return device::OpenCuda(ordinal);
  }
  return absl::InvalidArgumentError("it must be auto, cpu or cuda:N");
}

std::vector<arrays::RegionTable::Pinner> PinnersOf(const std::vector<engine::Device*>& devices) {
  std::vector<arrays::RegionTable::Pinner> pinners;
  pinners.reserve(devices.size());
  for (engine::Device* device : devices)
    pinners.emplace_back(std::bind_front(&engine::Device::Pin, device));
  return pinners;
}

engine::Load StreamWindow(engine::Load queue) {
  return {kernels::CeilDiv(queue.requests, kStreamsThatFillTheQueue),
          kernels::CeilDiv(queue.bytes, kStreamsThatFillTheQueue)};
}

absl::Status ServeUntil(const sigset_t& stop_signals, const Flags& flags) {
  PRIMD_ASSIGN_OR_RETURN(const Address address,
                         ForFlag("--listen", Address::Resolve(flags.listen)));
  PRIMD_ASSIGN_OR_RETURN(const Address metrics_address,
                         ForFlag("--metrics-listen", Address::Resolve(flags.metrics_listen)));
  if (!address.loopback && !flags.insecure) {
    return absl::FailedPreconditionError(absl::StrCat(
        "--listen ", flags.listen,
        " is beyond loopback, where anyone could call; pass --insecure to allow that"));
  }
  std::vector<std::unique_ptr<engine::Device>> owned_devices;
  std::vector<engine::Device*> devices;
  uint64_t most_memory = 0;
  for (const std::string& choice : flags.devices) {
    PRIMD_ASSIGN_OR_RETURN(auto device, ForFlag("--device " + choice, OpenDevice(choice)));
    most_memory = std::max(most_memory, device->info().memory_bytes);
    devices.push_back(owned_devices.emplace_back(std::move(device)).get());
  }
  plan::Limits limits = flags.limits;
  limits.max_touched_bytes =
      flags.max_touched_bytes.value_or(kTouchedBytesPerDeviceByte * most_memory);

  engine::Fleet::Options options = flags.fleet;
  const bool on_cpu = devices.front()->info().id == "cpu";  // Its kernels need the cores.
  options.engine.vigil =
      std::chrono::microseconds(flags.spin_microseconds.value_or(on_cpu ? 0 : kSpinMicroseconds));
  metrics::Metrics metrics(engine::Fleet::IdsOf(devices), options.engine.lanes);
  options.engine.on_batch = [&metrics](const engine::BatchReport& batch) {
    metrics.RecordBatch(batch);
  };
  options.engine.on_device_failure = [](const absl::Status&) { kill(getpid(), SIGTERM); };
  PRIMD_ASSIGN_OR_RETURN(const auto fleet, engine::Fleet::Create(devices, options));
  arrays::Store store(
      {.instance_id = absl::StrFormat("%016x", absl::Uniform<uint64_t>(absl::BitGen())),
       .devices = devices.size()});
  arrays::RegionTable regions(flags.region_quota, PinnersOf(devices));
  rpc::Backend backend{*fleet, store, regions, limits, StreamWindow(options.max_load)};

  std::unique_ptr<rpc::RegionSocket> region_socket;
  if (!flags.shm_socket.empty()) {
    backend.shm_socket = std::filesystem::absolute(flags.shm_socket);
    PRIMD_ASSIGN_OR_RETURN(region_socket,
                           ForFlag("--shm-socket", rpc::RegionSocket::Start(backend)));
  }
  PRIMD_ASSIGN_OR_RETURN(const auto exporter, metrics::Exporter::Start(metrics_address.ToString(),
                                                                       metrics, *fleet, regions));
  PRIMD_ASSIGN_OR_RETURN(const auto server,
                         rpc::Server::Start(address.ToString(), backend, metrics));
  store.Advertise(flags.advertise.empty() ? address.ForClients(server->port()) : flags.advertise);
  for (const auto& engine : fleet->engines()) {
    spdlog::info("primd {} runs on {} ({})", Version(), engine->id(), engine->device().info().name);
  }
  spdlog::info("serving gRPC on {} and metrics on {}", address.WithPort(server->port()),
               metrics_address.WithPort(exporter->port()));

  while (sigtimedwait(&stop_signals, nullptr, &kSweepPeriod) < 0) {
    store.Sweep();
    regions.Sweep();
  }
  spdlog::info("stopping, once {} admitted requests are answered",
               fleet->admission().load().requests);
  server->ReportNotServing();
  fleet->Drain();
  return fleet->health();
}

}  // namespace

int Serve(const Flags& flags) {
  sigset_t stop_signals;
  sigemptyset(&stop_signals);
  sigaddset(&stop_signals, SIGTERM);
  sigaddset(&stop_signals, SIGINT);
  pthread_sigmask(SIG_BLOCK, &stop_signals, nullptr);
  std::signal(SIGPIPE, SIG_IGN);  // A log reader that goes away must not take the daemon along.

  spdlog::set_default_logger(spdlog::stderr_logger_mt("primd"));
  spdlog::set_pattern("%Y-%m-%dT%H:%M:%S.%eZ %l %v", spdlog::pattern_time_type::utc);
  if (const absl::Status status = ServeUntil(stop_signals, flags); !status.ok()) {
    spdlog::error("{}", std::string(status.message()));
    return absl::IsInvalidArgument(status) ? kUsageError : EXIT_FAILURE;
  }
  spdlog::info("stopped");
  return EXIT_SUCCESS;
}

}  // namespace primd::daemon
