// The real daemon, on whichever device it finds, through the C++ client.

#include <gmock/gmock.h>
#include <primd/client.h>

#include <atomic>
#include <csignal>
#include <future>
#include <latch>
#include <numeric>

#include "tests/support/matchers.h"
#include "tests/support/numbers.h"
#include "tests/support/outputs.h"
#include "tests/support/process.h"

namespace primd::test {
namespace {

using enum absl::StatusCode;
using testing::ElementsAre;
using testing::HasSubstr;

Exit RunDaemon(const std::string& flags, const std::string& variables = "") {
  return Shell("PRIMD_LISTEN=127.0.0.1:0 PRIMD_METRICS_LISTEN=127.0.0.1:0 " + variables +
               " timeout 60 primd " + flags);
}

TEST(Daemon, RunsEachOperationAndCountsIt) {
  const Daemon daemon;
  const Client client = ValueOf(Client::Connect(daemon.address()));

  const ScanResult sums = ValueOf(client.Scan(std::vector{3, 1, 4}, {.exclusive = true}));
  EXPECT_THAT(Values<int64_t>(sums.output), ElementsAre(0, 3, 4));

  const HistogramResult bins =
      ValueOf(client.Histogram(std::vector{-1.F, 0.F, 1.5F, 2.F}, {.count = 2, .range = {{0, 2.0}}},
                               {.return_edges = true}));
  EXPECT_THAT(Values<int64_t>(bins.counts), ElementsAre(1, 2));
  EXPECT_THAT(Values<int64_t>(bins.flow), ElementsAre(1, 0, 0));
  EXPECT_THAT(Values<float>(bins.edges), ElementsAre(0, 1, 2));

  const std::vector<double> canvas(4, 9);
  const MemcpyResult copy = ValueOf(client.Memcpy(
      std::vector{1.5, 2.5}, {std::vector{8}, std::vector{8}},
      {.destination_offsets = std::vector{16}, .destination = Operand(canvas, {2, 2})}));
  EXPECT_THAT(Values<double>(copy.output), ElementsAre(9, 9, 2.5, 9));
  EXPECT_THAT(copy.output.host().shape(), ElementsAre(2, 2));

  EXPECT_EQ(ReasonOf(client.Histogram(canvas, {}).status()), "INVALID_VALUE");
  EXPECT_EQ(daemon.Metric(R"(primd_requests_total{code="OK",operation="histogram"})"), 1);
  EXPECT_EQ(daemon.Metric(R"(primd_requests_total{code="INVALID_ARGUMENT",operation="histogram"})"),
            1);
  const std::string device = "device=\"" + sums.execution.device + "\"";
  EXPECT_EQ(daemon.Metric("primd_kernel_bytes_total{" + device + R"(,operation="scan"})"), 12 + 24);
  EXPECT_EQ(daemon.Metric("primd_batch_size_count{" + device + R"(,operation="scan"})"), 1);
  EXPECT_EQ(daemon.Metric("primd_device_healthy{" + device + "}"), 1);
  EXPECT_GT(daemon.Metric("process_resident_memory_bytes"), 0);
}

TEST(Daemon, CarriesAMessageNearTheLimit) {
  const Daemon daemon;
  const Client client = ValueOf(Client::Connect(daemon.address()));
  std::vector<int64_t> values(((64 << 20) - 1024) / sizeof(int64_t), 3);
  std::promise<absl::StatusOr<ScanResult>> whole;  // An asynchronous call is never cut.
  std::future answer = whole.get_future();
  client.ScanAsync(values, {}, [&](auto result) {
    std::promise(std::move(whole)).set_value(std::move(result));
  });
  const ScanResult sums = ValueOf(answer.get());
  std::inclusive_scan(values.begin(), values.end(), values.begin());
  EXPECT_TRUE(std::ranges::equal(sums.output.values<int64_t>(), values));
}

TEST(Daemon, BadRequestsFailWhileTheirNeighboursSucceed) {
  constexpr int kRounds = 256;
  const Daemon daemon;
  const Client client = ValueOf(Client::Connect(daemon.address(), {.connections = 4}));
  std::latch answered(kRounds * 6);
  const auto expect = [&answered](absl::StatusCode code, const char* reason) {
    return [&answered, code, reason](const auto& result) {
      EXPECT_EQ(result.status().code(), code) << result.status();
      EXPECT_EQ(ReasonOf(result.status()), reason);
      answered.count_down();
    };
  };

  Random random(1);
  for (int round = 0; round < kRounds; ++round) {
    std::vector<uint32_t> values(1024);
    std::ranges::generate(values, std::ref(random));
    std::vector<uint32_t> sums(values.size());
    std::inclusive_scan(values.begin(), values.end(), sums.begin());
    client.ScanAsync(values, {.result_type = ElementType::kU32}, [&answered, sums](auto result) {
      EXPECT_TRUE(result.ok() && Values<uint32_t>(result->output) == sums) << result.status();
      answered.count_down();
    });

    client.ScanAsync({ElementType::kU32, std::as_bytes(std::span(values)).first(7)}, {},
                     expect(kInvalidArgument, ""));
    client.ScanAsync({values, {(1ULL << 63) + 1, (1ULL << 63) + 1, 1024}}, {},
                     expect(kInvalidArgument, "INVALID_SHAPE"));
    client.HistogramAsync(values, {.count = 0}, {}, expect(kInvalidArgument, "INVALID_VALUE"));
    client.MemcpyAsync(values, {std::vector{4093}, std::vector{4}}, {},
                       expect(kOutOfRange, "OUT_OF_BOUNDS"));
    client.MemcpyAsync(values, {std::vector{8}, std::vector{~uint64_t{3}}}, {},
                       expect(kOutOfRange, "OUT_OF_BOUNDS"));
  }
  answered.wait();
}

TEST(Daemon, StopsCleanlyOnSigtermInTheMidstOfCalls) {
  Daemon daemon;
  std::latch first_answer(1);
  std::atomic<int> right = 0;
  {
    const Client client = ValueOf(Client::Connect(daemon.address()));
    const std::vector<int64_t> ones(20'000, 1);
    for (int i = 0; i < 300; ++i) {
      client.ScanAsync(ones, {}, [&](const absl::StatusOr<ScanResult>& result) {
        if (!result.ok()) {
          // gRPC itself cancels a call that reaches the server as its port closes.
          EXPECT_THAT(result.status().code(), testing::AnyOf(kUnavailable, kCancelled));
          return;
        }
        EXPECT_EQ(result->output.values<int64_t>().back(), 20'000);
        if (right++ == 0) first_answer.count_down();
      });
    }
    first_answer.wait();
    daemon.Signal(SIGTERM);
  }
  EXPECT_THAT(daemon.Wait(), ExitsWith(0, "stopped"));
}

TEST(Daemon, ReportsItsDeviceAndLimits) {
  const Daemon daemon({"--device=cpu", "--lanes=2", "--max-message-bytes=1MiB", "--max-bins=10"});
  const Client client = ValueOf(Client::Connect(daemon.address()));
  const ServerInfo info = ValueOf(client.GetInfo());
  ASSERT_EQ(info.devices.size(), 1);
  EXPECT_EQ(info.devices[0].id, "cpu");
  EXPECT_EQ(info.devices[0].lanes, 2);
  EXPECT_EQ(info.limits.max_message_bytes, 1 << 20);
  EXPECT_EQ(info.limits.max_queued_requests, 65536);
  EXPECT_EQ(info.limits.max_touched_bytes, 4 * info.devices[0].memory_bytes);
  EXPECT_THAT(client.Histogram(std::vector{1}, {.count = 11}),
              FailsWith(kResourceExhausted, "between 1 and 10"));

  const Daemon other({"--device=cpu"});
  EXPECT_NE(ValueOf(ValueOf(Client::Connect(other.address())).GetInfo()).instance_id,
            info.instance_id);
}

TEST(Daemon, APortThatIsTakenIsAnError) {
  const Daemon daemon({"--device=cpu"});
  EXPECT_THAT(RunDaemon("--device cpu --listen " + daemon.address()),
              ExitsWith(1, "cannot listen on " + daemon.address()));
  EXPECT_THAT(RunDaemon("--device cpu --metrics-listen " + daemon.metrics_address()),
              ExitsWith(1, "cannot serve metrics on " + daemon.metrics_address()));
}

TEST(Daemon, AMissingGpuIsAnErrorUnlessTheChoiceWasAutomatic) {
  EXPECT_THAT(RunDaemon("--device cuda:99"), ExitsWith(1, "--device cuda:99: "));
  Process automatic({"env", "CUDA_VISIBLE_DEVICES=", "PRIMD_DEVICE=auto", ProgramFolder() / "primd",
                     "--listen=127.0.0.1:0", "--metrics-listen=127.0.0.1:0"});
  EXPECT_THAT(automatic.AwaitLine("warning (.*)")[0], HasSubstr("using the CPU device, because"));
}

TEST(Daemon, AFlagOverridesAVariableAndThatTheFile) {
  const TemporaryFolder files;
  const std::string config = files.Write(
      "primd.toml",
      "# Limits\ndevice = [\"cpu\", \"cpu\"]\nlanes = 1\nmax-steps = 1\nmax_bins = \"1KiB\"\n");
  Process daemon({"env", "PRIMD_CONFIG=" + config, "PRIMD_DEVICE=", "PRIMD_MAX_STEPS=2",
                  "PRIMD_LANES=2", ProgramFolder() / "primd", "--lanes=3", "--listen=127.0.0.1:0",
                  "--metrics-listen=127.0.0.1:0"});
  const ServerInfo info =
      ValueOf(ValueOf(Client::Connect(daemon.AwaitLine(R"(gRPC on (\S+).*)")[0])).GetInfo());
  ASSERT_EQ(info.devices.size(), 2);
  EXPECT_EQ(info.devices[0].lanes, 3);
  EXPECT_EQ(info.limits.max_steps, 2);
  EXPECT_EQ(info.limits.max_bins, 1024);

  EXPECT_THAT(RunDaemon("--config " + files.Write("typo", "lames = 2")), ExitsWith(2, "lames"));
  EXPECT_THAT(RunDaemon("--config " + files.Write("section", "[limits]\nlanes = 2")),
              ExitsWith(2, "limits"));
  EXPECT_THAT(RunDaemon("--config " + files.Write("value", "lanes = 0")),
              ExitsWith(2, "--lanes is 0"));
  EXPECT_EQ(RunDaemon("--config " + files.Write("tokens", "alice SE.CRET")).output,
            "primd: --config has a line that is not FLAG = VALUE\n");
  EXPECT_THAT(RunDaemon("--config /no/such"), ExitsWith(2, "/no/such"));
  EXPECT_THAT(RunDaemon("", "PRIMD_CONFIG=/no/such"), ExitsWith(2, "/no/such"));
}

TEST(Daemon, RefusesBadSettings) {
  EXPECT_THAT(RunDaemon("", "PRIMD_LOG_FORMAT=xml"), ExitsWith(2, "text or json"));
  EXPECT_THAT(RunDaemon("--max-buffered-bytes 100MiB"), ExitsWith(2, "at least 268435456"));
  EXPECT_THAT(RunDaemon("--token-file $'/no\\nsuch'"), ExitsWith(1, R"(cannot read /no\x0asuch)"));
  EXPECT_THAT(RunDaemon("--listen 0.0.0.0:0"), ExitsWith(1, "pass --insecure"));
  EXPECT_THAT(RunDaemon("--listen [::]:0", "PRIMD_INSECURE=false"),
              ExitsWith(1, "pass --insecure"));
  EXPECT_THAT(RunDaemon("--listen 50051"), ExitsWith(2, "is not HOST:PORT"));
  EXPECT_THAT(RunDaemon("--device tpu"), ExitsWith(2, "auto, all, cpu or cuda:N"));
  EXPECT_THAT(RunDaemon("--max-message-bytes 2GiB"), ExitsWith(2, "--max-message-bytes is 2GiB"));
  EXPECT_THAT(RunDaemon("", "PRIMD_LANES=-1"), ExitsWith(2, "--lanes is -1"));
}

}  // namespace
}  // namespace primd::test
