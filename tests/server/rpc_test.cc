// The gRPC layer and the C++ client, over loopback, on the fake device.

#include <gmock/gmock.h>
#include <grpcpp/generic/generic_stub.h>
#include <grpcpp/grpcpp.h>
#include <primd/client.h>

#include <future>
#include <numeric>
#include <thread>

#include "health.pb.h"
#include "primd/v1/service.grpc.pb.h"  // Teaches gRPC to serialise protobuf messages.
#include "server/rpc/server.h"
#include "tests/support/fake_device.h"
#include "tests/support/matchers.h"

namespace primd::test {
namespace {

using enum absl::StatusCode;
using namespace std::chrono_literals;

class Rpc : public testing::Test {
 protected:
  void TearDown() override { device_.ReleaseAll(); }

  std::future<absl::StatusOr<ScanResult>> Echo(const std::string& text,
                                               const CallOptions& call = {}) const {
    const auto promise = std::make_shared<std::promise<absl::StatusOr<ScanResult>>>();
    client_.ScanAsync(
        text, {.result_type = ElementType::kU8},
        [promise](const auto& result) { promise->set_value(result); }, call);
    return promise->get_future();
  }

  static std::string TextOf(const absl::StatusOr<ScanResult>& result) {
    const Output output = ValueOf(result).output;
    std::string text(output.host().size(), '\0');
    std::adjacent_difference(output.values<char>().begin(), output.values<char>().end(),
                             text.begin());
    return text;
  }

  void AwaitAdmitted(uint64_t requests) const {
    while (fleet_->admission().load().requests != requests) std::this_thread::yield();
  }

  FakeDevice device_;
  metrics::Metrics metrics_{{"fake"}, 1};
  std::unique_ptr<engine::Fleet> fleet_ =
      ValueOf(engine::Fleet::Create({&device_}, {{.lanes = 1}, {.requests = 4, .bytes = 1 << 20}}));
  arrays::Store store_{{"instance"}};
  std::unique_ptr<rpc::Server> server_ = ValueOf(
      rpc::Server::Start("127.0.0.1:0", {*fleet_, store_, {.max_message_bytes = 8192}}, metrics_));
  std::string address_ = "127.0.0.1:" + std::to_string(server_->port());
  Client client_ = ValueOf(Client::Connect(address_));
};

TEST_F(Rpc, CallsThatWaitTogetherShareABatchAndSaySo) {
  auto first = Echo("first");
  device_.AwaitBatch(0);
  auto second = Echo("second");
  auto third = Echo("the third");
  while (fleet_->engines()[0]->waiting() != 2) std::this_thread::yield();
  device_.ReleaseAll();

  EXPECT_EQ(TextOf(first.get()), "first");
  EXPECT_EQ(TextOf(second.get()), "second");
  const Execution execution = ValueOf(third.get()).execution;
  EXPECT_EQ(execution.device, "fake");
  EXPECT_EQ(execution.batch_size, 2);
  EXPECT_GT(execution.queue_time.count(), 0);
}

TEST_F(Rpc, AnAbandonedCallKeepsItsMemoryOnlyUntilTheDeviceIsDoneWithIt) {
  std::stop_source stop;  // NOLINT(misc-const-correctness): the standard lets it change.
  auto running = Echo("running", {.stop = stop.get_token()});
  device_.AwaitBatch(0);
  auto waiting = Echo("waiting", {.stop = stop.get_token()});
  AwaitAdmitted(2);
  stop.request_stop();
  EXPECT_EQ(running.get().status().code(), kCancelled);
  EXPECT_EQ(waiting.get().status().code(), kCancelled);
  EXPECT_EQ(fleet_->admission().load().requests, 2);
  ValueOf(client_.GetInfo());  // It follows the cancellations down the same connection.

  device_.ReleaseAll();
  AwaitAdmitted(0);
  EXPECT_EQ(device_.batches_started(), 1);
  EXPECT_EQ(TextOf(Echo("next").get()), "next");
}

TEST_F(Rpc, ACallThatIsCancelledBeforeItStartsFails) {
  std::stop_source stop;  // NOLINT(misc-const-correctness): the standard lets it change.
  stop.request_stop();
  EXPECT_EQ(Echo("never", {.stop = stop.get_token()}).get().status().code(), kCancelled);
}

TEST_F(Rpc, ADeadlineEndsTheWait) {
  Echo("first");
  device_.AwaitBatch(0);
  EXPECT_EQ(Echo("waiting", {.timeout = 100ms}).get().status().code(), kDeadlineExceeded);
  ValueOf(client_.GetInfo());
  device_.ReleaseAll();
  AwaitAdmitted(0);
  EXPECT_EQ(device_.batches_started(), 1);
  EXPECT_EQ(TextOf(Echo("patient", {.timeout = std::chrono::nanoseconds::max()}).get()), "patient");
}

TEST_F(Rpc, AFullQueueRefusesWithItsReason) {
  for (int i = 0; i < 4; ++i) Echo("filler");
  AwaitAdmitted(4);
  const absl::Status refusal = Echo("one too many").get().status();
  EXPECT_THAT(refusal, FailsWith(kResourceExhausted, "a retry may help"));
  EXPECT_EQ(ReasonOf(refusal), "QUEUE_FULL");
}

TEST_F(Rpc, AMessageOverTheLimitIsRefused) {
  EXPECT_THAT(Echo(std::string(8192, 'x')).get(), FailsWith(kResourceExhausted, "8192"));
}

TEST_F(Rpc, ALostDeviceMakesCallsUnavailable) {
  auto call = Echo("doomed");
  device_.Release(0, absl::InternalError("illegal address"));
  const absl::Status failure = call.get().status();
  EXPECT_THAT(failure, FailsWith(kUnavailable, "illegal address"));
  EXPECT_EQ(ReasonOf(failure), "DEVICE_FAILED");
}

TEST_F(Rpc, TheClientsDestructorWaitsForItsCallbacks) {
  auto call = Echo("outlived");
  const std::jthread release([this] { device_.Release(0); });
  client_ = ValueOf(Client::Connect(address_));
  EXPECT_EQ(call.wait_for(0s), std::future_status::ready);
}

TEST_F(Rpc, HealthTurnsWhenToldTo) {
  using grpc::health::v1::HealthCheckRequest;
  using grpc::health::v1::HealthCheckResponse;
  grpc::TemplatedGenericStub<HealthCheckRequest, HealthCheckResponse> stub(
      grpc::CreateChannel(address_, grpc::InsecureChannelCredentials()));
  const auto check = [&stub] {
    grpc::ClientContext context;
    const HealthCheckRequest request;
    HealthCheckResponse response;
    const auto done = std::make_shared<std::promise<void>>();
    stub.UnaryCall(&context, "/grpc.health.v1.Health/Check", {}, &request, &response,
                   [done](const grpc::Status&) { done->set_value(); });
    done->get_future().wait();
    return response.status();
  };
  EXPECT_EQ(check(), HealthCheckResponse::SERVING);
  server_->ReportNotServing();
  EXPECT_EQ(check(), HealthCheckResponse::NOT_SERVING);
}

TEST_F(Rpc, NoServerMeansUnavailable) {
  server_.reset();
  EXPECT_EQ(client_.GetInfo().status().code(), kUnavailable);
}

}  // namespace
}  // namespace primd::test
