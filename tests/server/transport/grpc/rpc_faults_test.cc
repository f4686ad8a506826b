// Each fault, at each stage of a call's way from the client and back, and what clients then retry.

#include <gmock/gmock.h>

#include <array>
#include <future>
#include <optional>
#include <string>
#include <tuple>

#include "absl/strings/str_cat.h"
#include "client/cpp/transport/grpc/channels.h"
#include "tests/server/transport/grpc/rpc_fixture.h"
#include "tests/support/relay.h"

namespace primd::test {
namespace {

using enum absl::StatusCode;

// It bounds the memory that a call would take if it were retried without end.
constexpr std::chrono::seconds kLongerThanAnyRetry(10);

// The client calls through a relay.
class Relayed : public RpcFixture {
 protected:
  explicit Relayed(const ClientOptions& options) {
    client_ = ValueOf(Client::Connect(relay_.address(), options));
    // It opens the connection and the stream, and needs no batch.
    EXPECT_THAT(Echo("", {}, {.carry = "nonsense"}).get(), FailsWith(kInvalidArgument, "carry"));
  }

  void TearDown() override {
    RpcFixture::TearDown();
    relay_.Resume();
    client_ = ValueOf(Client::Connect(address_));
  }

  Relay relay_{server_->port()};
};

enum class Stage : uint8_t { kArriving, kQueued, kRunning, kLeaving };
enum class Fault : uint8_t { kCancel, kDisconnect, kLoseDevice, kShutDown };

// NOLINTNEXTLINE(misc-multiple-inheritance)
class CallFaults : public testing::WithParamInterface<std::tuple<Stage, Fault, bool>>,
                   public Relayed {
 protected:
  CallFaults() : Relayed({.streams = std::get<bool>(GetParam()), .retries = 0}) {}

  std::future<absl::StatusOr<ScanResult>> Reach(Stage stage) {
    if (stage == Stage::kArriving) relay_.AllowOnly(text_.size() / 2);
    if (stage == Stage::kLeaving) relay_.HoldResponses();
    if (stage == Stage::kQueued) {
      Echo("first");
      device_.AwaitBatch(0);
    }
    std::future call = Echo(text_, {.stop = stop_.get_token()});
    if (stage == Stage::kArriving) relay_.AwaitStall();
    if (stage == Stage::kQueued) AwaitAdmitted(2);
    if (stage >= Stage::kRunning) device_.AwaitBatch(0);
    if (stage == Stage::kLeaving) {
      device_.Release(0);
      while (fleet_->engines()[0]->active() != 0) std::this_thread::yield();
    }
    return call;
  }

  void Inject(Fault fault) {
    switch (fault) {
      case Fault::kCancel:
        stop_.request_stop();
        break;
      case Fault::kDisconnect:
        relay_.Cut();
        break;
      case Fault::kLoseDevice:
        device_.BreakWhileIdle();
        fleet_->engines()[0]->Maintain();
        break;
      case Fault::kShutDown:
        sessions_.Drain();
        fleet_->engines()[0]->Close();
        break;
    }
  }

  const std::string text_ = std::string(4000, 'x');
  std::stop_source stop_;
};

TEST_P(CallFaults, EndTheCallAndFreeAllThatItHeld) {
  const auto [stage, fault, streams] = GetParam();
  std::future call = Reach(stage);
  Inject(fault);
  if (fault <= Fault::kDisconnect) call.wait();  // Neither waits for the device.
  device_.ReleaseAll();
  relay_.Resume();

  const absl::StatusOr<ScanResult> result = call.get();
  const bool spared = (fault == Fault::kShutDown && stage != Stage::kArriving) ||
                      (fault == Fault::kLoseDevice && stage == Stage::kLeaving);
  if (spared) {
    EXPECT_EQ(TextOf(result), text_);
  } else {
    EXPECT_EQ(result.status().code(), fault == Fault::kCancel ? kCancelled : kUnavailable)
        << result.status();
  }
  client_ = ValueOf(Client::Connect(address_, {.retries = 0}));
  AwaitAdmitted(0);
  while (transport_.streams.used() != 0) std::this_thread::yield();
  EXPECT_EQ(fleet_->admission().load().bytes, 0);
  EXPECT_EQ(Echo("next").get().status().code(), fault <= Fault::kDisconnect ? kOk : kUnavailable);
}

std::string NameOf(const testing::TestParamInfo<CallFaults::ParamType>& info) {
  constexpr std::array kStages = {"Arriving", "Queued", "Running", "Leaving"};
  constexpr std::array kFaults = {"Cancel", "Disconnection", "LostDevice", "Shutdown"};
  const auto [stage, fault, streams] = info.param;
  return absl::StrCat(kFaults[static_cast<size_t>(fault)], "While",
                      kStages[static_cast<size_t>(stage)], streams ? "OnAStream" : "Alone");
}

INSTANTIATE_TEST_SUITE_P(Rpc, CallFaults,
                         testing::Combine(testing::Values(Stage::kArriving, Stage::kQueued,
                                                          Stage::kRunning, Stage::kLeaving),
                                          testing::Values(Fault::kCancel, Fault::kDisconnect,
                                                          Fault::kLoseDevice, Fault::kShutDown),
                                          testing::Bool()),
                         NameOf);

// NOLINTNEXTLINE(misc-multiple-inheritance)
class Retries : public testing::WithParamInterface<bool>, public Relayed {
 protected:
  Retries() : Relayed({.streams = GetParam(), .retries = 4}) {}

  // An array of four bytes, whose making is batch 0.
  Array MakeArray() {
    const std::jthread release([this] { device_.Release(0); });
    return ValueOf(client_.Create(ElementType::kU8, {4}));
  }

  void RunOutOfMemory(size_t batch) {
    device_.Release(batch, absl::ResourceExhaustedError("full"));
  }
};
INSTANTIATE_TEST_SUITE_P(As, Retries, testing::Bool(),
                         [](const auto& streams) { return streams.param ? "stream" : "unary"; });

TEST_P(Retries, ARefusalWithAHintIsRetriedButOnlySoOften) {
  auto lucky = Echo("lucky");
  RunOutOfMemory(0);
  device_.Release(1);
  EXPECT_EQ(TextOf(lucky.get()), "lucky");

  auto unlucky = Echo("unlucky");
  for (size_t batch = 2; batch < 7; ++batch) RunOutOfMemory(batch);
  EXPECT_EQ(ReasonOf(unlucky.get().status()), "OUT_OF_MEMORY");
  EXPECT_EQ(device_.batches_started(), 7);
}

TEST_P(Retries, ACallThatOnlyReadsSurvivesALostConnection) {
  auto call = Echo("again");
  device_.AwaitBatch(0);
  relay_.Cut();
  device_.ReleaseAll();
  EXPECT_EQ(TextOf(call.get()), "again");
  EXPECT_EQ(device_.batches_started(), 2);
}

TEST_P(Retries, ACallThatMayHaveWrittenIsNeverRepeated) {
  const Array array = MakeArray();
  auto failed = Echo("abcd", {}, {.output_to = array});
  RunOutOfMemory(1);
  EXPECT_EQ(RetryHintOf(failed.get().status()), std::nullopt);

  auto cut_off = Echo("abcd", {}, {.output_to = array});
  device_.AwaitBatch(2);
  relay_.Cut();
  device_.ReleaseAll();
  EXPECT_EQ(cut_off.get().status().code(), kUnavailable);
  EXPECT_EQ(device_.batches_started(), 3);
}

TEST_P(Retries, NorIsOneWhoseServerSaidGoawayBeforeItsConnectionBroke) {
  const Array array = MakeArray();
  auto cut_off = Echo("abcd", {}, {.output_to = array});
  device_.AwaitBatch(1);
  relay_.CutAfterGoaway(/*admits=*/!GetParam());  // A stream knows better than a denial.
  device_.ReleaseAll();
  EXPECT_EQ(cut_off.get().status().code(), kUnavailable);
  EXPECT_EQ(device_.batches_started(), 2);
}

TEST_P(Retries, NorIsOneWhoseServerSaidGoawayAndThenNonsense) {
  const Array array = MakeArray();
  auto cut_off = Echo("abcd", {}, {.output_to = array});
  device_.AwaitBatch(1);
  relay_.CutAfterGoaway(/*admits=*/true, std::string(40, '\xff'));
  device_.ReleaseAll();
  EXPECT_FALSE(cut_off.get().ok());
  EXPECT_EQ(device_.batches_started(), 2);
}

TEST_P(Retries, NorIsACopyIntoADestination) {
  const Array array = MakeArray();
  const std::vector<uint8_t> source = {1, 2};
  const std::vector offsets = {0};
  const std::vector sizes = {2};
  std::promise<absl::Status> outcome;
  client_.MemcpyAsync(source, {offsets, sizes}, {.destination = array},
                      [&outcome](const auto& result) { outcome.set_value(result.status()); });
  device_.AwaitBatch(1);
  relay_.Cut();
  device_.ReleaseAll();
  EXPECT_EQ(outcome.get_future().get().code(), kUnavailable);
}

TEST_P(Retries, AFillIsRepeatedOnlyIfItHasAnId) {
  device_.ReleaseAll();
  const Array counts =
      ValueOf(client_.CreateAccumulator(ElementType::kI32, {.count = 1, .range = {{0, 9}}}));
  const auto fill_unheard = [&](const FillOptions& options) {
    const std::vector samples = {1};
    primd::Run run;
    run.Fill(counts, Samples{samples}, options);
    const size_t before = device_.batches_started();
    relay_.HoldResponses();
    const auto outcome = std::make_shared<std::promise<absl::Status>>();
    client_.ExecuteAsync(run,
                         [outcome](const auto& result) { outcome->set_value(result.status()); });
    device_.AwaitBatch(before);
    relay_.Cut();
    return outcome->get_future().get().code();
  };
  EXPECT_EQ(fill_unheard({.id = {{"writer", 1}}}), kOk);
  EXPECT_EQ(fill_unheard({}), kUnavailable);
  const HistogramResult snapshot = ValueOf(client_.Snapshot(counts));
  EXPECT_EQ(snapshot.counts.values<int64_t>()[0], 2);
}

TEST_P(Retries, AWriteThatAClosingConnectionTurnsAwayTakesAnotherEvenIfTheyAreOff) {
  const Array array = MakeArray();
  device_.ReleaseAll();
  const Client maker = std::move(client_);
  relay_.TurnAway(3);
  client_ = ValueOf(Client::Connect(relay_.address(), {.streams = GetParam(), .retries = 0}));
  EXPECT_EQ(Echo("abcd", {.timeout = kLongerThanAnyRetry}, {.output_to = array}).get().status(),
            absl::OkStatus());
  EXPECT_EQ(relay_.left_to_turn_away(), 0);
  EXPECT_EQ(device_.batches_started(), 2);
}

TEST_P(Retries, ACallThatEveryConnectionTurnsAwayEnds) {
  if (internal::kGrpcRepeatsUnseenCalls) GTEST_SKIP() << "this gRPC redials until the deadline";
  relay_.TurnAway(100);
  client_ = ValueOf(Client::Connect(relay_.address(), {.streams = GetParam(), .retries = 2}));
  EXPECT_THAT(Echo("abcd", {.timeout = kLongerThanAnyRetry}).get(),
              FailsWith(kUnavailable, "no daemon answers"));
}

TEST_P(Retries, ALostDeviceKeepsItsReasonThroughThem) {
  auto call = Echo("doomed");
  device_.Release(0, absl::InternalError("illegal address"));
  EXPECT_EQ(ReasonOf(call.get().status()), "DEVICE_FAILED");
}

TEST_P(Retries, AStopEndsThemHoweverManyAreAllowed) {
  server_.reset();
  client_ =
      ValueOf(Client::Connect(relay_.address(), {.streams = GetParam(), .retries = 1'000'000}));
  std::stop_source stop;
  auto call = Echo("patient", {.stop = stop.get_token()});
  EXPECT_EQ(call.wait_for(std::chrono::milliseconds(100)), std::future_status::timeout);
  stop.request_stop();
  EXPECT_EQ(call.get().status().code(), kCancelled);
}

}  // namespace
}  // namespace primd::test
