// What the process does when its device fails, and when it is told to stop. With
// PRIMD_DEVICE=cuda:0 the illegal accesses are real.

#include <gmock/gmock.h>

#include <chrono>
#include <csignal>
#include <cstdlib>
#include <thread>

#include "tests/server/daemon/faulty_daemon.h"
#include "tests/support/outputs.h"
#include "tests/support/relay.h"
#include "tests/support/stubs.h"

namespace primd::test {
namespace {

using enum absl::StatusCode;
using namespace std::chrono_literals;
using testing::ElementsAre;

class DeviceFault : public testing::Test {
 protected:
  void Start(const char* fault, Words flags = {}, bool local = true) {
    setenv("FAULT", fault, /*replace=*/1);
    flags.emplace_back("--health-listen=127.0.0.1:0");
    daemon_ = std::make_unique<Daemon>(flags, "primd_faulty");
    health_ = OwnChannel(daemon_->AwaitLine(R"(serving health on (\S+))")[0]);
    client_ = std::make_unique<Client>(
        ValueOf(Client::Connect(daemon_->address(), {.retries = 0, .local = local})));
    ExpectOk(Scan(3));
    EXPECT_EQ(HealthAt(health_), "SERVING");
  }

  absl::Status Scan(size_t count) const {
    return client_->Scan(std::vector<int8_t>(count)).status();
  }

  void ExpectTheEnd(const char* cause) {
    const auto start = std::chrono::steady_clock::now();
    std::string health;
    while ((health = HealthAt(health_)) == "SERVING") std::this_thread::sleep_for(5ms);
    EXPECT_EQ(health, "NOT_SERVING");
    EXPECT_THAT(Scan(3), FailsWith(kUnavailable, cause));
    EXPECT_THAT(client_->GetInfo(), FailsWith(kUnavailable, cause));
    EXPECT_THAT(daemon_->Wait(), ExitsWith(1, cause));
    EXPECT_LT(std::chrono::steady_clock::now() - start, 5s);  // A promise, not a speed.
  }

  std::unique_ptr<Daemon> daemon_;
  std::shared_ptr<grpc::Channel> health_;
  std::unique_ptr<Client> client_;
};

TEST_F(DeviceFault, AnIllegalAccessFailsCallsTurnsHealthAndEndsTheProcess) {
  Start("illegal");
  EXPECT_THAT(Scan(kFatalCount), FailsWith(kUnavailable, "an illegal memory access"));
  ExpectTheEnd("an illegal memory access");
}

TEST_F(DeviceFault, OneThatNoRequestMeetsDoesSoToo) {
  Start("unseen");
  Scan(kFatalCount).IgnoreError();
  ExpectTheEnd("an illegal memory access");
}

TEST_F(DeviceFault, AHungLaneDoesSoToo) {
  Start("hang", {"--lane-timeout-seconds=1"}, /*local=*/false);
  const std::jthread stuck([this] { EXPECT_EQ(Scan(kFatalCount).code(), kUnavailable); });
  ExpectTheEnd("a lane is hung");
}

TEST_F(DeviceFault, AHangInTheThreadThatServesLocalClientsEndsTheirCallsAndTheProcess) {
  Start("hang", {"--lane-timeout-seconds=1"});
  EXPECT_EQ(Scan(kFatalCount).code(), kUnavailable);
  EXPECT_THAT(daemon_->Wait(), ExitsWith(1, "a lane is hung"));
}

TEST_F(DeviceFault, AHungLaneCannotHoldUpAShutdown) {
  Start("hang", {"--lane-timeout-seconds=2"});
  const std::jthread stuck([this] { EXPECT_EQ(Scan(kFatalCount).code(), kUnavailable); });
  while (daemon_->Metric("primd_queued_bytes") < kFatalCount) std::this_thread::yield();
  daemon_->Signal(SIGTERM);
  EXPECT_THAT(daemon_->Wait(), ExitsWith(1, "a lane is hung"));
}

TEST_F(DeviceFault, RunningOutOfMemoryFailsOneRequest) {
  Start("memory", {"--max-array-bytes=65536GiB", "--max-touched-bytes=65536GiB"});
  EXPECT_EQ(ReasonOf(Scan(kFatalCount)), "OUT_OF_MEMORY");
  EXPECT_EQ(ReasonOf(client_->Create(ElementType::kU8, {uint64_t{1} << 45}).status()),
            "OUT_OF_MEMORY");
  ExpectOk(Scan(3));
  ExpectOk(client_->Create(ElementType::kU8, {1 << 20}).status());
  EXPECT_EQ(HealthAt(health_), "SERVING");
}

TEST_F(DeviceFault, ADeviceThatGivesWrongAnswersIsNeverServed) {
  const Exit exit =
      Shell("FAULT=wrong primd_faulty --listen 127.0.0.1:0 --metrics-listen 127.0.0.1:0");
  EXPECT_THAT(exit, ExitsWith(1, "failed its self-test: a scan gave a wrong answer"));
  EXPECT_THAT(exit.output, testing::Not(testing::HasSubstr("serving")));
}

TEST(Stopping, SigtermMeansNotReadyAndThenAGraceInWhichCallsSucceed) {
  Served served({"--grace-seconds=3600", "--health-listen=127.0.0.1:0"}, {.retries = 0});
  const auto health = OwnChannel(served.daemon.AwaitLine(R"(serving health on (\S+))")[0]);
  served.daemon.Signal(SIGTERM);
  served.daemon.AwaitLine("not ready, and serving for 3600 s more");
  EXPECT_EQ(HealthAt(health), "NOT_SERVING");
  EXPECT_EQ(HealthAt(OwnChannel(served.daemon.address())), "NOT_SERVING");
  EXPECT_THAT(Values<int64_t>(ValueOf(served.client.Scan(std::vector{1, 2})).output),
              ElementsAre(1, 3));
  served.daemon.Signal(SIGTERM);  // A second one cuts it short.
  EXPECT_THAT(served.daemon.Wait(), ExitsWith(0, "stopped"));
}

TEST(Stopping, AClientThatReadsNothingCannotHoldItUp) {
  Daemon daemon;
  Relay relay(PortOf(daemon.address()));
  const Client deaf = ValueOf(Client::Connect(relay.address(), {.retries = 0}));
  ValueOf(deaf.GetInfo());
  relay.HoldResponses();
  const std::jthread call([&deaf] { deaf.GetInfo().IgnoreError(); });
  daemon.Signal(SIGTERM);
  EXPECT_THAT(daemon.Wait(), ExitsWith(0, "stopped"));
  relay.Cut();
}

}  // namespace
}  // namespace primd::test
