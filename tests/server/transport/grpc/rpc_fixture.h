#pragma once

#include <gmock/gmock.h>
#include <primd/client.h>

#include <future>
#include <memory>
#include <numeric>
#include <string>
#include <thread>

#include "server/transport/grpc/server.h"
#include "tests/support/fake_device.h"
#include "tests/support/matchers.h"

namespace primd::test {

// The gRPC layer and the C++ client, over loopback, on the fake device.
class RpcFixture : public testing::Test {
 protected:
  explicit RpcFixture(const ClientOptions& options = {}, engine::Load window = {8, 1 << 20})
      : window_(window), client_(ValueOf(Client::Connect(address_, options))) {}

  void TearDown() override { device_.ReleaseAll(); }

  std::future<absl::StatusOr<ScanResult>> Echo(const std::string& text,
                                               const CallOptions& call = {},
                                               ScanOptions options = {}) const {
    options.result_type = ElementType::kU8;
    const auto promise = std::make_shared<std::promise<absl::StatusOr<ScanResult>>>();
    client_.ScanAsync(
        text, options, [promise](const auto& result) { promise->set_value(result); }, call);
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

  const engine::Load window_;
  FakeDevice device_;
  metrics::Metrics metrics_{{"fake"}, 1};
  std::unique_ptr<engine::Fleet> fleet_ =
      ValueOf(engine::Fleet::Create({&device_}, {{.lanes = 1}, {.requests = 4, .bytes = 1 << 20}}));
  arrays::Store store_{{"instance"}};
  state::Keeper keeper_{store_};
  arrays::RegionTable regions_{arrays::RegionTable::Limits()};
  std::unique_ptr<guard::Guard> guard_ = ValueOf(guard::Guard::Create({}));
  protocol::TransportPools transport_{
      protocol::TransportPools::Limits{.max_buffered_bytes = 64 << 20}};
  const protocol::Backend backend_{*fleet_,
                                   store_,
                                   keeper_,
                                   regions_,
                                   *guard_,
                                   transport_,
                                   {.max_message_bytes = 8192, .max_stream_requests = 16},
                                   [this](const auto&) { return window_; }};
  protocol::Sessions sessions_{backend_, metrics_};
  std::unique_ptr<rpc::Server> server_ =
      ValueOf(rpc::Server::Start("127.0.0.1:0", backend_, metrics_, sessions_));
  std::string address_ = "127.0.0.1:" + std::to_string(server_->port());
  Client client_;
};

}  // namespace primd::test
