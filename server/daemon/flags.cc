#include "server/daemon/flags.h"

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cstdlib>
#include <limits>
#include <memory>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "base/sizes.h"
#include "base/system_memory.h"
#include "base/text.h"
#include "base/version.h"
#include "kernels/histogram/axis.h"

namespace primd::daemon {
namespace {

// Protobuf cannot carry more, and bins are numbered in 32 bits.
constexpr uint64_t kMaxInt32 = std::numeric_limits<int32_t>::max();
constexpr uint64_t kMaxBytes = kLargestSize;
constexpr uint64_t kMinBytes = 4 << 10;
constexpr uint64_t kMinBuffer = 16 << 20;
constexpr uint64_t kMaxLanes = 64;
constexpr uint64_t kMaxSpinMicroseconds = 1'000'000;
constexpr uint64_t kMaxSteps = 4096;
constexpr uint64_t kMaxStreamRequests = 1 << 20;
constexpr uint64_t kMaxRegions = 1 << 15;  // Each is a mapping, and Linux allows 65,530.
constexpr uint64_t kMaxSlots = 1 << 13;    // Likewise.
constexpr uint64_t kMaxSeconds = 24 * 60 * 60;
constexpr double kLeastCheckpointSeconds = 0.01;
constexpr uint64_t kMessagesInBuffer = 4;  // At the least.
// By default, the queue and the buffers each get at most this part of the host's memory.
constexpr uint64_t kPartOfHostMemory = 8;

std::string VariableFor(const std::string& flag) {
  return "PRIMD_" + absl::AsciiStrToUpper(absl::StrReplaceAll(flag, {{"-", "_"}}));
}

// CLI11 would let the file override a variable.
class ConfigFile final : public CLI::ConfigBase {
  std::vector<CLI::ConfigItem> from_config(std::istream& input) const override {
    std::vector<CLI::ConfigItem> lines = ConfigBase::from_config(input);
    for (CLI::ConfigItem& item : lines) {
      std::ranges::replace(item.name, '_', '-');
      // CLI11 would show the line, and the file may be the one of tokens, given by mistake.
      if (item.fullname().find_first_of(" \t") != std::string::npos)
        throw CLI::ConfigError("--config has a line that is not FLAG = VALUE");
    }
    std::erase_if(lines, [](const CLI::ConfigItem& item) {
      const char* const value = std::getenv(VariableFor(item.name).c_str());
      return value != nullptr && *value != '\0';
    });
    return lines;
  }
};

class Parser {
 public:
  Parser() {
    app_.set_version_flag("--version", absl::StrCat("primd ", Version(), " (", Commit(), ")"));
    app_.footer(
        "Numbers may end in KiB, MiB or GiB. A flag overrides its variable, and that the file.");
    app_.failure_message([](const CLI::App*, const CLI::Error& error) {
      return absl::StrCat("primd: ", Printable(error.what()), "\n");
    });
    const char* const file = std::getenv("PRIMD_CONFIG");
    app_.set_config("--config", file == nullptr ? "" : file,
                    "Lines of FLAG = VALUE, as TOML (Env:PRIMD_CONFIG)",
                    /*config_required=*/file != nullptr && *file != '\0')
        ->type_name("PATH");
    app_.config_formatter(std::make_shared<ConfigFile>());
    app_.allow_config_extras(CLI::config_extras_mode::error);
  }

  CLI::App& app() { return app_; }

  template <typename Value>
  CLI::Option* Text(const std::string& flag, Value& value, const char* type, const char* help) {
    return app_.add_option("--" + flag, value, help)
        ->envname(VariableFor(flag))
        ->type_name(type)
        ->capture_default_str();
  }

  void Switch(const std::string& flag, bool& value, const char* help) {
    app_.add_flag("--" + flag, value, help)->envname(VariableFor(flag));
  }

  // The range is checked in the callback: CLI11 silently drops a variable that a validator refuses.
  template <typename Target>
  void Number(const std::string& flag, Target& target, uint64_t least, uint64_t most,
              const std::string& help) {
    const auto store = [=, &target](const std::string& text) {
      const uint64_t value = ParseSize(text).value_or(most + 1);
      if (value < least || value > most) {
        throw CLI::ValidationError(absl::StrCat("--", flag, " is ", text,
                                                "; it must be a whole number between ", least,
                                                " and ", most));
      }
      target = value;
    };
    [[maybe_unused]] auto* option = app_.add_option_function<std::string>("--" + flag, store, help)
                                        ->envname(VariableFor(flag))
                                        ->type_name("N");
    if constexpr (std::is_integral_v<Target>) option->default_str(absl::StrCat(target));
  }

  void Seconds(const std::string& flag, engine::Seconds& target, double least, const char* help) {
    const auto store = [=, &target](const std::string& text) {
      double value = 0;
      if (absl::SimpleAtod(text, &value) && value >= least && value <= kMaxSeconds) {
        target = engine::Seconds(value);
        return;
      }
      throw CLI::ValidationError(absl::StrCat("--", flag, " is ", text, "; it must be between ",
                                              least, " and ", kMaxSeconds));
    };
    app_.add_option_function<std::string>("--" + flag, store, help)
        ->envname(VariableFor(flag))
        ->type_name("SECONDS")
        ->default_str(absl::StrCat(target.count()));
  }

 private:
  CLI::App app_{"Runs scan, histogram and batched memcpy on a GPU for gRPC clients.", "primd"};
};

}  // namespace

std::variant<Flags, int> ParseFlags(int argc, const char* const* argv) {
  Flags flags;
  const uint64_t affordable = HostMemoryBytes() / kPartOfHostMemory;
  for (uint64_t* limit : {&flags.fleet.max_load.bytes, &flags.transport.max_buffered_bytes})
    *limit = std::min(*limit, affordable);

  Parser parser;
  parser.Text("listen", flags.listen, "HOST:PORT", "Where to serve gRPC; port 0 picks a free one");
  parser.Text("metrics-listen", flags.metrics_listen, "HOST:PORT", "Where to serve /metrics");
  parser.Text("health-listen", flags.health_listen, "HOST:PORT",
              "Where to serve gRPC health alone, without TLS");
  parser.Text("advertise", flags.advertise, "HOST:PORT", "The address that array handles carry");
  parser.Number("replicas", flags.replicas, 1, kMaxInt32,
                "How many the clients of a DNS name should find");
  parser
      .Text("device", flags.devices, "auto|all|cpu|cuda:N",
            "May repeat; auto is cuda:0 if there is one, else cpu; all is every GPU")
      ->delimiter(',')
      ->allow_extra_args(false);
  parser.Text("shm-socket", flags.shm_socket, "PATH|none",
              "Where clients on this node share memory; by default, an abstract socket");
  parser.Text("state-dir", flags.state_dir, "DIR|none",
              "Where named arrays are kept; by default, under $XDG_STATE_HOME/primd");
  parser.Seconds("checkpoint-seconds", flags.state.checkpoint_period, kLeastCheckpointSeconds,
                 "How soon a named array that has changed is saved again");
  std::optional<uint64_t> state_bytes;
  parser.Number("max-state-bytes", state_bytes, kMinBytes, kMaxBytes,
                "Saved arrays; by default, all but a reserve of the disk");
  parser.Seconds("slow-request-seconds", flags.slow_request, 0, "Slower requests are logged");
  guard::Guard::Options& files = flags.credentials;
  parser.Text("tls-cert", files.tls_cert, "PATH", "The server's certificate and its chain, as PEM");
  parser.Text("tls-key", files.tls_key, "PATH", "Its private key");
  parser.Text("tls-client-ca", files.tls_client_ca, "PATH",
              "Clients must show a certificate that one of these has signed");
  parser.Text("token-file", files.token_file, "PATH",
              "Lines of TENANT TOKEN; every call must bear one of the tokens");
  parser.Switch("insecure", flags.insecure, "Allow unguarded gRPC beyond loopback");
  std::string log_format = "text";
  parser.Text("log-format", log_format, "text|json", "Of the lines on standard error");
  parser.Number("grace-seconds", flags.grace_seconds, 0, kMaxSeconds,
                "How long to go on serving after SIGTERM, while reporting not ready");
  parser.Number("parent-pid", flags.parent_pid, 1, kMaxInt32,
                "Stop, as on SIGINT, once this process is no longer the daemon's parent");
  parser.Number("lane-timeout-seconds", flags.lane_timeout_seconds, 1, kMaxSeconds,
                "A lane that spends so long on one batch is hung, and the daemon exits");
  parser.Number("lanes", flags.fleet.engine.lanes, 1, kMaxLanes,
                "Batches that run at once on each device");
  parser.Number("spin-microseconds", flags.spin_microseconds, 0, kMaxSpinMicroseconds,
                absl::StrCat("How long a lane, and a thread of the local path, spins for the next "
                             "request; by default ",
                             kGpuSpinMicroseconds, " on a GPU, else 0"));
  parser.Number("max-message-bytes", flags.limits.max_message_bytes, kMinBytes, kMaxInt32,
                "Size of a request, and of a response");
  parser.Number("max-bins", flags.limits.max_bins, 1, kernels::kMaxBins,
                "Bins of one request, over all axes, segments and channels");
  parser.Number("max-queued-requests", flags.fleet.max_load.requests, 1, kMaxInt32,
                "Requests admitted and not yet answered");
  parser.Number("max-queued-bytes", flags.fleet.max_load.bytes, kMinBytes, kMaxBytes,
                "Host memory of those requests and their responses");
  parser.Number(
      "max-touched-bytes", flags.max_touched_bytes, kMinBytes, kMaxBytes,
      "Bytes that one request may read and write; by default 4 times the device's memory");
  parser.Number("max-steps", flags.limits.max_steps, 1, kMaxSteps, "Steps of one Run");
  parser.Number("max-arrays", flags.fleet.max_arrays, 1, kMaxInt32, "Arrays on each device");
  parser.Number("max-array-bytes", flags.fleet.max_array_bytes, kMinBytes, kMaxBytes,
                "Memory for arrays on each device; by default 80% of it, if that is free");
  parser.Number("max-stream-requests", flags.limits.max_stream_requests, 1, kMaxStreamRequests,
                "Requests in one message of a Stream");
  parser.Number("max-regions", flags.regions.regions, 1, kMaxRegions, "Regions of shared memory");
  parser.Number("max-region-bytes", flags.regions.bytes, 0, kMaxBytes,
                "Their size together, all of which is pinned");
  parser.Number("max-slots", flags.regions.slots, 0, kMaxSlots,
                "Pinned slots of 8 MiB, through which clients on this node move host arrays");
  parser.Number("max-tenant-array-bytes", flags.fleet.max_tenant_array_bytes, kMinBytes, kMaxBytes,
                "One tenant's arrays on each device; by default, as much as it leaves to others");
  parser.Number("max-tenant-queued-bytes", flags.fleet.max_tenant_queued_bytes, kMinBytes,
                kMaxBytes, "One tenant's queued bytes; by default, as much as it leaves to others");
  protocol::TransportPools::Limits& transport = flags.transport;
  parser.Number("max-streams", transport.max_streams, 1, kMaxInt32, "Open Streams");
  parser.Number("max-connections", transport.max_connections, 1, kMaxInt32 - 1, "Open connections");
  parser.Number("max-calls-per-connection", transport.max_calls_per_connection, 1, kMaxInt32,
                "Calls in flight on one connection; further ones wait in the client");
  std::optional<uint64_t> buffered;
  parser.Number(
      "max-buffered-bytes", buffered, kMinBuffer, kMaxBytes,
      "Messages that have yet to be admitted; by default up to 1 GiB, or 4 of the largest");
  try {
    parser.app().parse(argc, argv);
    if (log_format != "text" && log_format != "json")
      throw CLI::ValidationError("--log-format is " + log_format + "; it must be text or json");
    flags.log_format = log_format == "json" ? LogFormat::kJson : LogFormat::kText;
    flags.state.max_bytes = state_bytes.value_or(flags.state.max_bytes);
    const uint64_t least = kMessagesInBuffer * flags.limits.max_message_bytes;
    transport.max_buffered_bytes = buffered.value_or(std::max(transport.max_buffered_bytes, least));
    if (transport.max_buffered_bytes < least) {
      throw CLI::ValidationError(absl::StrCat("--max-buffered-bytes must be at least ", least,
                                              ", which is 4 times --max-message-bytes"));
    }
  } catch (const CLI::ParseError& error) {
    return parser.app().exit(error) == 0 ? 0 : kUsageError;
  }
  return flags;
}

}  // namespace primd::daemon
