// Calls that use no array, over several replicas: by the client's own balancing, and behind
// haproxy.

#include <gmock/gmock.h>

#include <atomic>

#include "absl/strings/match.h"
#include "tests/client/cpp/routing/fake_dns.h"
#include "tests/client/cpp/routing/replica_set.h"
#include "tests/support/authority.h"

namespace primd::test {
namespace {

constexpr const char* kScansServed = R"(primd_requests_total{code="OK",operation="scan"})";

absl::StatusOr<ScanResult> ScanOnStream(const Client& client, const std::vector<int>& input) {
  return Awaited<ScanResult>([&](const auto& done) { client.ScanAsync(input, {}, done); });
}

// Callers that check every answer: unary, on a stream, and cut into chunks that need arrays.
class Callers {
 public:
  explicit Callers(const Client& client) {
    const auto scan = [&client](bool on_stream, size_t size) {
      const std::vector<int> ones(size, 1);
      const auto sums = on_stream ? ScanOnStream(client, ones) : client.Scan(ones);
      ASSERT_TRUE(sums.ok()) << sums.status();
      ASSERT_EQ(sums->output.values<int64_t>().back(), size);
    };
    Repeat(0, [=] { scan(false, 100); });
    Repeat(1, [=] { scan(true, 100); });
    Repeat(2, [=] { scan(false, kCutElements); });
    Repeat(3, [&client] {
      const auto bins =
          client.Histogram(std::vector<int>(kCutElements, 1), {.count = 2, .range = {{0, 2}}});
      ASSERT_TRUE(bins.ok()) << bins.status();
      ASSERT_THAT(Values<int64_t>(bins->counts), testing::ElementsAre(0, kCutElements));
    });
  }

  void AwaitEachCaller() const {
    for (const std::atomic<int>& calls : calls_) calls.wait(calls);
  }

 private:
  static constexpr size_t kCutElements = 1'200'000;

  void Repeat(size_t caller, const std::function<void()>& call) {
    callers_.emplace_back([&calls = calls_[caller], call](const std::stop_token& stop) {
      while (!stop.stop_requested()) {
        if (!testing::Test::HasFailure()) call();
        ++calls;
        calls.notify_all();
      }
    });
  }

  std::array<std::atomic<int>, 4> calls_{};
  std::vector<std::jthread> callers_;
};

enum class Front : uint8_t { kList, kName, kHaproxy };

class Balancing : public testing::TestWithParam<Front> {
 protected:
  void SetUp() override {
    if (GetParam() == Front::kHaproxy && Shell("type haproxy").status != 0)
      GTEST_SKIP() << "haproxy is not on PATH";
    client_ = ValueOf(Client::Connect(OpenFront(), {.connections = 3}));
    AwaitReplicas(*client_);
  }

  std::string OpenFront() {
    if (GetParam() == Front::kList) return replicas_.list();
    if (GetParam() == Front::kName) {
      SetFakeAddresses({ReplicaSet::host(0), ReplicaSet::host(1), ReplicaSet::host(2)});
      return absl::StrCat(kFakeHost, ":", replicas_.port());
    }
    std::string front = "127.0.0.5:" + replicas_.port();
    Words command = {"env", "PRIMD_FRONT=" + front};
    for (size_t i = 0; i < ReplicaSet::kSize; ++i)
      command.push_back(absl::StrCat("PRIMD_REPLICA_", i + 1, "=", replicas_.address(i)));
    command.insert(command.end(),
                   {"haproxy", "-db", "-f", ProjectFile("deploy/haproxy/haproxy.cfg")});
    proxy_.emplace(command);
    return front;
  }

  ReplicaSet replicas_{{"--grace-seconds=1"}};
  std::optional<Process> proxy_;
  std::optional<Client> client_;
};

constexpr std::array kFrontNames = {"List", "Name", "Haproxy"};
INSTANTIATE_TEST_SUITE_P(By, Balancing,
                         testing::Values(Front::kList, Front::kName, Front::kHaproxy),
                         [](const auto& front) { return kFrontNames[front.index]; });

// NOLINTBEGIN(bugprone-unchecked-optional-access): SetUp has made the client.

TEST_P(Balancing, ReplicasShareUnaryCalls) {
  for (int i = 0; i < 300; ++i) ValueOf(client_->Scan(std::vector{i}));
  for (size_t i = 0; i < ReplicaSet::kSize; ++i) EXPECT_GE(replicas_[i].Metric(kScansServed), 50);
}

TEST_P(Balancing, ReplicasShareStreamedCalls) {
  const auto idle = [&](size_t i) {
    return !absl::StrContains(replicas_[i].Scrape(), kScansServed);
  };
  for (int round = 0; round < 1000 && (idle(0) || idle(1) || idle(2)); ++round) {
    for (int i = 0; i < 30; ++i) ValueOf(ScanOnStream(*client_, {i}));
  }
  EXPECT_FALSE(idle(0) || idle(1) || idle(2));
}

TEST_P(Balancing, RestartsUnderLoadFailNoCall) {
  const Callers callers(*client_);
  for (const int signal : {SIGTERM, SIGKILL}) {
    for (size_t i = 0; i < ReplicaSet::kSize; ++i) {
      callers.AwaitEachCaller();
      EXPECT_EQ(replicas_.Stop(i, signal), signal == SIGTERM ? 0 : 128 + signal);
      callers.AwaitEachCaller();
      replicas_.Start(i);
      AwaitReplicas(*client_);
    }
  }
}

TEST_P(Balancing, ArraysAreReachedAndTheirLossIsTold) {
  const Array values = ValueOf(client_->Put(std::vector{3, 1, 4}));
  for (int i = 0; i < 9; ++i)
    EXPECT_THAT(Values<int64_t>(ValueOf(client_->Scan(values)).output),
                testing::ElementsAre(3, 4, 8));

  const size_t owner = replicas_.OwnerOf(values);
  replicas_.Stop(owner);
  EXPECT_THAT(client_->Get(values), FailsWith(absl::StatusCode::kUnavailable,
                                              replicas_.address(owner) + ", does not answer"));
  EXPECT_NE(replicas_.OwnerOf(ValueOf(client_->Put(std::vector{1}))), owner);

  replicas_.Start(owner);
  absl::Status status;
  while (absl::IsUnavailable(status = client_->Get(values).status())) continue;
  EXPECT_EQ(ReasonOf(status), "LOST_ARRAY");
  EXPECT_THAT(status, FailsWith(absl::StatusCode::kNotFound, "restarted"));
}

// NOLINTEND(bugprone-unchecked-optional-access)

TEST(ReplicasByName, ThoseThatAreAddedAreFoundAndAllShowOneCertificate) {
  Authority authority;
  const auto [cert, key] = authority.Issue("/CN=server");
  const ReplicaSet replicas({"--tls-cert=" + cert, "--tls-key=" + key});
  SetFakeAddresses({ReplicaSet::host(0), ReplicaSet::host(1)});
  const Client client = ValueOf(
      Client::Connect(absl::StrCat(kFakeHost, ":", replicas.port()), {.tls = {{authority.ca()}}}));
  AwaitReplicas(client, 2);
  const Array values = ValueOf(client.Put(std::vector{7}));

  SetFakeAddresses({ReplicaSet::host(0), ReplicaSet::host(1), ReplicaSet::host(2)});
  AwaitReplicas(client, 3);
  for (int i = 0; i < 6; ++i) EXPECT_EQ(Values<int>(ValueOf(client.Get(values)))[0], 7);

  // The certificate has neither the first host of the list nor the address in the handle.
  const Client wary =
      ValueOf(Client::Connect(replicas.list(), {.tls = {{authority.ca()}}, .retries = 0}));
  EXPECT_EQ(wary.Open(values.handle()).status().code(), absl::StatusCode::kUnavailable);
}

TEST(ReplicasByName, NamesAreSoughtOnTheLastOneThoughTheHomeWasAnother) {
  const ReplicaSet replicas;
  SetFakeAddresses({ReplicaSet::host(0)});
  const Client first = replicas.Only(0);
  const Client last = replicas.Only(1);
  ValueOf(first.Name(ValueOf(first.Put(std::vector{1})), "first"));
  ValueOf(last.Name(ValueOf(last.Put(std::vector{2})), "last"));
  SetFakeAddresses({ReplicaSet::host(0), ReplicaSet::host(1)});
  const Client client = ValueOf(Client::Connect(absl::StrCat(kFakeHost, ":", replicas.port())));
  const Array held = ValueOf(client.Open("first"));

  SetFakeAddresses({ReplicaSet::host(1)});
  while (client.Open("first").ok()) std::this_thread::sleep_for(std::chrono::milliseconds(50));
  EXPECT_EQ(replicas.OwnerOf(ValueOf(client.Open("last"))), 1);
  EXPECT_EQ(replicas.OwnerOf(ValueOf(client.Put(std::vector{3}, {.for_name = "new"}))), 1);
  EXPECT_THAT(Values<int>(ValueOf(client.Get(held))), testing::ElementsAre(1));
}

TEST(ReplicaList, MustHoldHostsAndPorts) {
  for (const char* list :
       {"127.0.0.1:1,127.0.0.1", "127.0.0.1:1,", "127.0.0.1:1,127.0.0.1:70000"}) {
    EXPECT_THAT(Client::Connect(list), FailsWith(absl::StatusCode::kInvalidArgument, "HOST:PORT"));
  }
}

}  // namespace
}  // namespace primd::test
