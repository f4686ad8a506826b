#include "server/transport/local/ring_transport.h"

#include <gtest/gtest.h>

#include <atomic>
#include <memory>
#include <vector>

#include "base/rings.h"
#include "tests/server/transport/grpc/rpc_fixture.h"

namespace primd::test {
namespace {

using RingServer = RpcFixture;

TEST_F(RingServer, OutlivesAClientThatIsGoneByTheTimeItIsRefused) {
  const auto rings = std::make_shared<std::vector<std::byte>>(Rings::kBytes);
  std::atomic<bool> spinning = false;
  sessions_.Drain();
  {
    const auto poller = ValueOf(local::Poller::Start({}, spinning));
    // Without a socket, it counts as gone from the start.
    local::ServeRings({.socket = Descriptor(), .memory = {rings, rings->data()}, .credentials = {}},
                      backend_, sessions_, *poller);
  }
  EXPECT_EQ(rings.use_count(), 1);
}

}  // namespace
}  // namespace primd::test
