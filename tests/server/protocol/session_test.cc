// A session over a transport in memory, where the test decides when each message comes and goes.

#include <gmock/gmock.h>

#include <array>
#include <condition_variable>
#include <deque>
#include <future>
#include <map>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "server/device/devices.h"
#include "server/protocol/sessions.h"
#include "tests/support/matchers.h"

namespace primd::test {
namespace {

class MemoryTransport final : public protocol::Transport {
 public:
  absl::Status Open(protocol::Sessions& sessions) {
    PRIMD_ASSIGN_OR_RETURN(session_, sessions.Open(*this));
    return absl::OkStatus();
  }
  protocol::Session& session() const { return *session_; }

  // Delivers a message of so many scans, of which the n-th has the tag n and the total n + 1.
  void Deliver(int scans) {
    v1::StreamRequest message;
    for (int i = 0; i < scans; ++i) {
      v1::TaggedRequest& request = *message.add_requests();
      request.set_tag(++last_tag_);
      request.mutable_scan()->mutable_input()->add_ints(1);
      request.mutable_scan()->mutable_input()->add_ints(last_tag_);
    }
    const std::string bytes = message.SerializeAsString();
    EXPECT_TRUE(receiving_.exchange(false));
    session_->OnReceived(session_->Parse(std::array{std::as_bytes(std::span(bytes))}));
  }

  // Waits for the message that is being sent, and lets it leave.
  v1::StreamResponse Collect() {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [this] { return !sent_.empty(); });
    v1::StreamResponse message = std::move(sent_.front());
    sent_.pop_front();
    lock.unlock();
    if (!at_once_) session_->OnSent(true);
    return message;
  }

  std::map<uint64_t, int64_t> CollectTotals(size_t count) {
    std::map<uint64_t, int64_t> totals;
    while (totals.size() < count) {
      for (const v1::StreamResponse message = Collect(); const auto& response : message.responses())
        totals[response.tag()] = response.scan().output().ints(1);
    }
    return totals;
  }

  bool receiving() const { return receiving_; }
  absl::Status AwaitClose() { return closed_.get_future().get(); }
  void WithdrawToken() { known_ = false; }
  void SendAtOnce() { at_once_ = true; }

 private:
  absl::StatusOr<const tenants::Tenant*> Identify() override {
    if (known_) return &tenants::Tenant::Default();
    return errors::Error(errors::Reason::kUnauthenticated, "unknown");
  }
  void StartReceive() override { EXPECT_FALSE(receiving_.exchange(true)); }
  bool StartSend(const v1::StreamResponse& message) override {
    const std::scoped_lock lock(mutex_);
    EXPECT_TRUE(at_once_ || sent_.empty());
    sent_.push_back(message);
    changed_.notify_all();
    return at_once_;
  }
  void Close(const absl::Status& status) override { closed_.set_value(status); }
  void Defer(std::function<void()> work) override {
    const std::scoped_lock lock(mutex_);
    threads_.emplace_back(std::move(work));
  }

  protocol::Sessions::Handle session_;
  int64_t last_tag_ = 0;
  bool known_ = true;
  bool at_once_ = false;
  std::atomic<bool> receiving_ = false;
  std::promise<absl::Status> closed_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<v1::StreamResponse> sent_;
  std::vector<std::jthread> threads_;
};

class Session : public testing::Test {
 protected:
  void SetUp() override { ExpectOk(client_.Open(sessions_)); }
  void TearDown() override { fleet_->Drain(); }

  void Start() {
    client_.session().Start();
    EXPECT_EQ(client_.Collect().limits().max_requests(), backend_.limits.max_stream_requests);
  }

  const std::unique_ptr<engine::Device> cpu_ = device::OpenCpu();
  const std::unique_ptr<engine::Fleet> fleet_ = ValueOf(engine::Fleet::Create({cpu_.get()}, {}));
  metrics::Metrics metrics_{{"cpu"}, 1};
  arrays::Store store_{{"instance"}};
  state::Keeper keeper_{store_};
  arrays::RegionTable regions_{arrays::RegionTable::Limits()};
  const std::unique_ptr<guard::Guard> guard_ = ValueOf(guard::Guard::Create({}));
  protocol::TransportPools pools_{{.max_streams = 1}};
  const protocol::Backend backend_{
      *fleet_,
      store_,
      keeper_,
      regions_,
      *guard_,
      pools_,
      {.max_message_bytes = 4096},
      [](const auto&) { return engine::Load{.requests = 2, .bytes = 1 << 20}; }};
  protocol::Sessions sessions_{backend_, metrics_};
  MemoryTransport client_;
};

TEST_F(Session, AsksForNoMoreMessagesWhileItsWindowIsFull) {
  Start();
  client_.Deliver(3);
  client_.Deliver(1);
  EXPECT_FALSE(client_.receiving());
  EXPECT_EQ(fleet_->admission().load().requests, 2);

  using testing::Pair;
  EXPECT_THAT(client_.CollectTotals(4),
              testing::ElementsAre(Pair(1, 2), Pair(2, 3), Pair(3, 4), Pair(4, 5)));
  EXPECT_TRUE(client_.receiving());
  client_.session().OnNoMoreMessages();
  ExpectOk(client_.AwaitClose());
  EXPECT_EQ(pools_.streams.used(), 0);
  EXPECT_EQ(pools_.buffered_bytes.used(), 0);
}

TEST_F(Session, GoesOnPastAFullWindowWhenMessagesLeaveAtOnce) {
  client_.SendAtOnce();
  Start();
  client_.Deliver(100);
  const std::map<uint64_t, int64_t> totals = client_.CollectTotals(100);
  for (const auto& [tag, total] : totals) EXPECT_EQ(total, tag + 1);
  client_.session().OnNoMoreMessages();
  ExpectOk(client_.AwaitClose());
  EXPECT_EQ(fleet_->admission().load().requests, 0);
}

TEST_F(Session, AnswersWhatItHasAdmittedBeforeAWithdrawnTokenClosesIt) {
  Start();
  client_.Deliver(1);
  client_.WithdrawToken();
  client_.Deliver(1);
  EXPECT_THAT(client_.CollectTotals(1), testing::ElementsAre(testing::Pair(1, 2)));
  EXPECT_THAT(client_.AwaitClose(), FailsWith(absl::StatusCode::kUnauthenticated, "withdrawn"));
}

TEST_F(Session, ThatIsDrainedBeforeItStartsSaysSoInItsFirstMessage) {
  sessions_.Drain();
  EXPECT_FALSE(client_.receiving());
  client_.session().Start();
  const v1::StreamResponse first = client_.Collect();
  EXPECT_TRUE(first.has_limits() && first.draining());
  EXPECT_THAT(client_.AwaitClose(), FailsWith(absl::StatusCode::kUnavailable, "shutting down"));
  EXPECT_THAT(MemoryTransport().Open(sessions_),
              FailsWith(absl::StatusCode::kUnavailable, "shutting down"));
}

TEST_F(Session, RefusesAMessageOverTheLimitThatItsTransportLetIn) {
  Start();
  client_.Deliver(1000);
  EXPECT_THAT(client_.AwaitClose(),
              FailsWith(absl::StatusCode::kResourceExhausted, "max_message_bytes is 4096"));
}

TEST_F(Session, CountsAgainstTheLimitOnStreams) {
  EXPECT_THAT(MemoryTransport().Open(sessions_),
              FailsWith(absl::StatusCode::kResourceExhausted, "max_streams"));
}

}  // namespace
}  // namespace primd::test
