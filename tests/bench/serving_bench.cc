#include "tests/bench/serving_bench.h"

#include <primd/client.h>

#include <algorithm>
#include <iostream>
#include <optional>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "base/status_macros.h"
#include "tests/bench/load.h"
#include "tests/support/process.h"

namespace primd::bench {
namespace {

constexpr const char* kCell = "serving/unary-4KiB-scan/256-in-flight";
constexpr int kInFlight = 256;
constexpr int kConnections = 8;
constexpr int kTurns = 5;
constexpr std::chrono::milliseconds kTurn(1000);
constexpr double kFloorOfEcho = 0.8;

class PeerProcess : test::Process {
 public:
  explicit PeerProcess(const char* kind)
      : Process({test::ProgramFolder() / "primd_bench", "peer", kind}),
        address_(AwaitLine(R"(listening on (\S+))")[0]) {}

  const std::string& address() const { return address_; }

 private:
  std::string address_;
};

struct Contender {
  Client client;
  Answer answer;
  std::vector<double> rates{};

  static absl::StatusOr<Contender> At(const std::string& address, Answer answer) {
    PRIMD_ASSIGN_OR_RETURN(Client client, Client::Connect(address, {.connections = kConnections}));
    PRIMD_RETURN_IF_ERROR(ScanRate(client, kInFlight, answer, kTurn).status());  // Warms up.
    return Contender{std::move(client), answer};
  }

  absl::Status TakeTurn() {
    PRIMD_ASSIGN_OR_RETURN(rates.emplace_back(), ScanRate(client, kInFlight, answer, kTurn));
    return absl::OkStatus();
  }

  double MedianRate() {
    std::ranges::sort(rates);
    return rates[rates.size() / 2];
  }
};

}  // namespace

absl::Status RunServingCells(Report& report) {
  if (!report.Wants(kCell)) return absl::OkStatus();
  const test::Daemon daemon;
  PRIMD_ASSIGN_OR_RETURN(Contender ours, Contender::At(daemon.address(), Answer::kSums));
  PRIMD_ASSIGN_OR_RETURN(const ServerInfo info, ours.client.GetInfo());
  const ServerInfo::Device& device = info.devices.front();
  report.Begin(device.name);

  const PeerProcess echo_process("echo");
  PRIMD_ASSIGN_OR_RETURN(Contender echo, Contender::At(echo_process.address(), Answer::kEcho));
  std::optional<PeerProcess> plain_process;
  std::optional<Contender> plain;
  if (device.id != "cpu") {
    const std::string& address = plain_process.emplace("plain").address();
    PRIMD_ASSIGN_OR_RETURN(plain, Contender::At(address, Answer::kSums));
  }

  for (int turn = 0; turn < kTurns; ++turn) {
    PRIMD_RETURN_IF_ERROR(ours.TakeTurn());
    PRIMD_RETURN_IF_ERROR(echo.TakeTurn());
    if (plain) PRIMD_RETURN_IF_ERROR(plain->TakeTurn());
  }
  Cell cell{kCell, ours.MedianRate(), plain ? plain->MedianRate() : 0, echo.MedianRate(), "/s"};
  cell.floor_met = cell.ours >= kFloorOfEcho * cell.limit && cell.ours > cell.peer;
  report.Add(cell);

  const std::string labels = absl::StrCat("{device=\"", device.id, R"(",operation="scan"})");
  const double requests = daemon.Metric("primd_batch_size_sum" + labels);
  const double batches = daemon.Metric("primd_batch_size_count" + labels);
  std::cout << absl::StrFormat("primd_batch_size: %.0f requests in %.0f batches, %.1f a batch\n",
                               requests, batches, requests / batches);
  return absl::OkStatus();
}

}  // namespace primd::bench
