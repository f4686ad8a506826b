// primd_soak SECONDS [--no-local]: holds a daemon on loopback under ten times the load that it can
// serve, beside a polite tenant of which some clients are suspended, one of slow histograms, and
// one whose clients stall and die. It fails on a wrong answer, an unanswered call, anything left
// behind, or memory that grows.

#include <algorithm>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <functional>
#include <future>
#include <memory>
#include <span>
#include <string>
#include <thread>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "tests/soak/flood.h"
#include "tests/soak/neighbours.h"
#include "tests/soak/patience.h"
#include "tests/support/matchers.h"
#include "tests/support/process.h"
#include "tests/support/slow_fills.h"

namespace primd::test {
namespace {

using Seconds = Flood::Seconds;

constexpr double kOverload = 10;
constexpr int kSlices = 20;
constexpr double kMebibyte = 1 << 20;
// What allocators may still add to their caches, once the first quarter is over.
constexpr double kSlackBytes = 16 * kMebibyte;
constexpr double kSlackShare = 0.1;
constexpr int kSlackDescriptors = 4;  // For those that libraries open at their first use.

class Verdict {
 public:
  void Expect(bool holds, const std::string& fact) {
    absl::PrintF("%s  %s\n", holds ? "ok    " : "FAILED", fact);
    std::fflush(stdout);  // So that a run which hangs shows how far it came.
    passed_ &= holds;
  }

  void ExpectRounds(const absl::StatusOr<uint64_t>& rounds, const char* what) {
    Expect(rounds.value_or(0) > 0,
           rounds.ok() ? absl::StrFormat("%d %s", *rounds, what) : rounds.status().ToString());
  }

  // It compares the medians of the second and the last quarter.
  void ExpectFlat(const char* what, std::vector<double> bytes) {
    const auto median = [&bytes](int quarter) {
      const std::span part = std::span(bytes).subspan(quarter * kSlices / 4, kSlices / 4);
      std::ranges::sort(part);
      return part[part.size() / 2];
    };
    const double early = median(1);
    const double late = median(3);
    Expect(late <= early * (1 + kSlackShare) + kSlackBytes,
           absl::StrFormat("%s went from %.0f to %.0f MiB", what, early / kMebibyte,
                           late / kMebibyte));
  }

  int status() const { return passed_ ? EXIT_SUCCESS : EXIT_FAILURE; }

 private:
  bool passed_ = true;
};

bool IsAtRest(const Daemon& daemon) {
  const auto is_zero = [&](const char* series) { return daemon.Metric(series) == 0; };
  return is_zero("primd_queued_requests") && is_zero("primd_queued_bytes") &&
         is_zero("primd_shared_regions");
}

int Soak(Seconds duration, bool local) {
  const TemporaryFolder files;
  SharingDaemon daemon(
      {"--token-file=" + files.Write("tokens", "flood f\npolite p\nrough r\nslow s\n"),
       "--lane-timeout-seconds=5", "--max-queued-requests=512", "--max-queued-bytes=96MiB"});
  const auto descriptors = daemon.OpenDescriptors();
  const std::string device =
      ValueOf(ValueOf(Client::Connect(daemon.address(), {.token = "p"})).GetInfo()).devices[0].id;
  const std::string label = "{device=\"" + device + "\"}";
  // Large enough that the device, and not this process, is what limits the rate.
  auto flood = std::make_unique<Flood>(daemon.address(), "f",
                                       device == "cpu" ? 192 << 20 : uint64_t{4} << 30, local);
  const double capacity = flood->MeasureCapacity(Seconds(2));
  flood->AwaitAnswers(kPatience);
  Verdict verdict;
  verdict.Expect(flood->TakeTally().size() == 1,
                 absl::StrFormat("%s serves %.0f calls a second", device, capacity));

  auto slow_client =
      std::make_unique<Client>(ValueOf(Client::Connect(daemon.address(), {.token = "s"})));
  const SlowFills slow_fills =
      ValueOf(SlowFills::Prepare(*slow_client, device == "cpu" ? 1 << 22 : 1 << 26));

  std::stop_source stop;
  auto slow = std::async(std::launch::async, &SlowFills::Run, &slow_fills, stop.get_token());
  auto suspended =
      std::async(std::launch::async, SuspendAndResume, daemon.address(), "p", stop.get_token());
  auto polite =
      std::async(std::launch::async, CallPolitely, daemon.address(), "p", stop.get_token());
  auto rough = std::async(std::launch::async, StallAndDie, std::cref(daemon), "rough", "r",
                          stop.get_token());
  uint64_t offered = 0;
  std::vector<double> host_bytes;
  std::vector<double> device_bytes;
  for (int slice = 0; slice < kSlices; ++slice) {
    offered += flood->Offer(kOverload * capacity, duration / kSlices);
    host_bytes.push_back(static_cast<double>(daemon.ResidentBytes()));
    if (device != "cpu")
      device_bytes.push_back(daemon.Metric("primd_device_memory_used_bytes" + label));
  }
  stop.request_stop();

  const uint64_t unanswered = flood->AwaitAnswers(kPatience);
  Flood::Tally tally = flood->TakeTally();
  const double overload = static_cast<double>(offered) / duration.count() / capacity;
  verdict.Expect(unanswered == 0 && overload > kOverload * 0.9,
                 absl::StrFormat("%d calls, at %.1f times that rate; %d unanswered", offered,
                                 overload, unanswered));
  const auto is_wrong = [](const auto& kind) { return kind.first.starts_with("WRONG"); };
  const std::string kinds = absl::StrJoin(tally, ", ", absl::PairFormatter(" "));
  verdict.Expect(
      std::ranges::none_of(tally, is_wrong) && tally["right"] > 0 && tally["QUEUE_FULL"] > 0,
      kinds);
  verdict.ExpectRounds(polite.get(), "rounds of the polite tenant, with no refusal");
  verdict.ExpectRounds(suspended.get(), "of its other clients suspended, and resumed");
  verdict.ExpectRounds(slow.get(), "slow fills, with the right totals");
  verdict.ExpectRounds(rough.get(), "clients killed, half of them after a stall");
  verdict.ExpectFlat("the daemon's memory", host_bytes);
  if (!device_bytes.empty()) verdict.ExpectFlat("the GPU's memory", device_bytes);
  verdict.Expect(SoonHolds([&] { return IsAtRest(daemon); }), "no request and no region is left");
  flood.reset();
  slow_client.reset();
  const bool closed =
      SoonHolds([&] { return daemon.OpenDescriptors() <= descriptors + kSlackDescriptors; });
  verdict.Expect(closed, absl::StrFormat("its descriptors went from %d to %d", descriptors,
                                         daemon.OpenDescriptors()));
  daemon.Signal(SIGTERM);
  verdict.Expect(daemon.Wait().status == 0, "it stops cleanly");
  return verdict.status();
}

}  // namespace
}  // namespace primd::test

int main(int argc, char** argv) try {
  double seconds = 0;
  const bool over_grpc = argc == 3 && std::string(argv[2]) == "--no-local";
  if ((argc != 2 && !over_grpc) || !absl::SimpleAtod(argv[1], &seconds) || seconds <= 0) {
    absl::FPrintF(stderr, "usage: primd_soak SECONDS [--no-local]\n");
    return 2;
  }
  return primd::test::Soak(primd::test::Seconds(seconds), !over_grpc);
} catch (const std::exception& error) {
  absl::FPrintF(stderr, "primd_soak: %s\n", error.what());
  return EXIT_FAILURE;
}
