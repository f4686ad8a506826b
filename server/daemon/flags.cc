#include "server/daemon/flags.h"

#include <CLI/CLI.hpp>
#include <limits>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "base/sizes.h"
#include "base/version.h"
#include "kernels/axis_builder.h"

namespace primd::daemon {
namespace {

// Protobuf cannot carry more, and bins are numbered in 32 bits.
constexpr uint64_t kMaxInt32 = std::numeric_limits<int32_t>::max();
constexpr uint64_t kMaxBytes = kLargestSize;
constexpr uint64_t kMinBytes = 4 << 10;
constexpr uint64_t kMaxLanes = 64;
constexpr uint64_t kMaxSpinMicroseconds = 1'000'000;
constexpr uint64_t kMaxSteps = 4096;
constexpr uint64_t kMaxStreamRequests = 1 << 20;
constexpr uint64_t kMaxRegions = 1 << 15;  // Each is a mapping, and Linux allows 65,530.

std::string VariableFor(const std::string& flag) {
  return "PRIMD_" + absl::AsciiStrToUpper(absl::StrReplaceAll(flag, {{"-", "_"}}));
}

class Parser {
 public:
  Parser() {
    app_.set_version_flag("--version", absl::StrCat("primd ", Version(), " (", Commit(), ")"));
    app_.footer("Numbers may end in KiB, MiB or GiB. A flag overrides its variable.");
    app_.failure_message([](const CLI::App*, const CLI::Error& error) {
      return absl::StrCat("primd: ", error.what(), "\n");
    });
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
              const char* help) {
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

 private:
  CLI::App app_{"Runs scan, histogram and batched memcpy on a GPU for gRPC clients.", "primd"};
};

}  // namespace

std::variant<Flags, int> ParseFlags(int argc, const char* const* argv) {
  Flags flags;
  Parser parser;
  parser.Text("listen", flags.listen, "HOST:PORT", "Where to serve gRPC; port 0 picks a free one");
  parser.Text("metrics-listen", flags.metrics_listen, "HOST:PORT", "Where to serve /metrics");
  parser.Text("advertise", flags.advertise, "HOST:PORT", "The address that array handles carry");
  parser
      .Text("device", flags.devices, "auto|cpu|cuda:N",
            "May repeat; auto is cuda:0 if there is one, else cpu")
      ->delimiter(',')
      ->allow_extra_args(false);
  parser.Text("shm-socket", flags.shm_socket, "PATH",
              "Where clients on this node share memory; by default, nowhere");
  parser.Switch("insecure", flags.insecure, "Allow unguarded gRPC beyond loopback");
  parser.Number("lanes", flags.fleet.engine.lanes, 1, kMaxLanes,
                "Batches that run at once on each device");
  parser.Number("spin-microseconds", flags.spin_microseconds, 0, kMaxSpinMicroseconds,
                "How long a lane spins for the next request while they come that often; by "
                "default 1000 on a GPU, else 0");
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
                "Memory for arrays on each device; by default 80% of it");
  parser.Number("max-stream-requests", flags.limits.max_stream_requests, 1, kMaxStreamRequests,
                "Requests in one message of a Stream");
  parser.Number("max-regions", flags.region_quota.regions, 1, kMaxRegions,
                "Regions of shared memory");
  parser.Number("max-region-bytes", flags.region_quota.bytes, kMinBytes, kMaxBytes,
                "Their size together, all of which is pinned");
  try {
    parser.app().parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return parser.app().exit(error) == 0 ? 0 : kUsageError;
  }
  return flags;
}

}  // namespace primd::daemon
