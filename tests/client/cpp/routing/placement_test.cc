// Where arrays and names go among replicas, and how they are found again.

#include "client/cpp/routing/placement.h"

#include <gmock/gmock.h>

#include <fstream>

#include "absl/strings/str_split.h"
#include "client/cpp/transport/target.h"
#include "tests/client/cpp/routing/fake_dns.h"
#include "tests/client/cpp/routing/replica_set.h"

namespace primd::test {
namespace {

using enum absl::StatusCode;
using internal::Ranked;
using testing::ElementsAre;

TEST(Ranking, MatchesTheVectors) {
  std::ifstream vectors(ProjectFile("tests/client/placement_vectors.tsv"));
  int checked = 0;
  for (std::string line; std::getline(vectors, line);) {
    if (line.starts_with('#')) continue;
    const std::pair<std::string, std::string> row = absl::StrSplit(line, '\t');
    const Words expected = absl::StrSplit(row.second, ' ');
    EXPECT_EQ(Ranked(row.first, {expected.rbegin(), expected.rend()}), expected) << line;
    ++checked;
  }
  EXPECT_EQ(checked, 14);
}

class Replicas : public testing::Test {
 protected:
  Client Connect(const ClientOptions& options = {}) const {
    Client client = ValueOf(Client::Connect(replicas_.list(), options));
    AwaitReplicas(client);
    return client;
  }

  size_t Choice(const std::string& group, size_t rank = 0) const {
    return replicas_.IndexOf(Ranked(group, replicas_.addresses())[rank]);
  }

  static Array Publish(const Client& client, const std::string& name, int value) {
    return ValueOf(client.Name(ValueOf(client.Put(std::vector{value}, {.for_name = name})), name));
  }

  static int Fetch(const Client& client, const std::string& name) {
    return Values<int>(ValueOf(client.Get(ValueOf(client.Open(name))))).at(0);
  }

  ReplicaSet replicas_;
  Client client_ = Connect();
};

TEST_F(Replicas, UnnamedArraysLiveTogetherAndLeaveNoStrays) {
  std::vector<Array> arrays;
  arrays.reserve(6);
  for (int i = 0; i < 6; ++i) arrays.push_back(ValueOf(client_.Put(std::vector{i, 1})));
  const size_t home = replicas_.OwnerOf(arrays[0]);
  for (const Array& array : arrays) EXPECT_EQ(replicas_.OwnerOf(array), home);

  const auto sums = ValueOf(client_.Histogram({.x = arrays[1], .weights = arrays[5]},
                                              {.x = {.count = 1, .range = {{0, 9}}}}));
  EXPECT_THAT(Values<double>(sums.counts), ElementsAre(6));
  while (ValueOf(client_.List()).size() != arrays.size()) std::this_thread::yield();
}

TEST_F(Replicas, ArraysOfTwoOfThemCannotBeUsedTogether) {
  const Client first = replicas_.Only(0);
  const Client second = replicas_.Only(1);
  const Array x = ValueOf(first.Put(std::vector{1}));
  const Array weights = ValueOf(second.Put(std::vector{2}));
  const auto mixed = client_.Histogram({.x = x, .weights = weights}, {.x = {.count = 1}});
  EXPECT_EQ(mixed.status().code(), kFailedPrecondition);
  EXPECT_EQ(ReasonOf(mixed.status()), "OTHER_REPLICA");

  EXPECT_EQ(replicas_.OwnerOf(ValueOf(client_.Put(std::vector{2}, {.near = weights}))), 1);
}

TEST_F(Replicas, AHandleLeadsAClientOfOneToAnotherAndItsLeaseIsKept) {
  std::optional<Client> maker =
      ValueOf(Client::Connect(replicas_.address(2), {.lease = std::chrono::milliseconds(1500)}));
  const Array made = ValueOf(maker->Put(std::vector{5}));
  ValueOf(maker->Name(made, "brief", {.lease = std::chrono::milliseconds(1500)}));

  const Client stranger = replicas_.Only(0);
  const Array opened = ValueOf(stranger.Open(made.handle()));
  maker.reset();
  std::this_thread::sleep_for(std::chrono::seconds(3));
  EXPECT_THAT(Values<int>(ValueOf(stranger.Get(opened))), ElementsAre(5));
}

TEST_F(Replicas, GroupsGoToTheirFirstChoiceAndEveryClientFindsThem) {
  const Client other = Connect();
  for (int i = 0; i < 12; ++i) {
    const std::string group = absl::StrCat("group", i);
    EXPECT_EQ(replicas_.OwnerOf(Publish(client_, group + "/a", i)), Choice(group));
    EXPECT_EQ(replicas_.OwnerOf(Publish(other, group + "/b", -i)), Choice(group));
    EXPECT_EQ(Fetch(other, group + "/a"), i);
  }
  EXPECT_EQ(ValueOf(other.List("group")).size(), 24);
  EXPECT_EQ(ReasonOf(other.Open("group0/c").status()), "UNKNOWN_ARRAY");

  const std::string primctl = "primctl --server " + replicas_.list();
  EXPECT_THAT(Shell(primctl + " get group7/b && " + primctl + " rm group7/b"), ExitsWith(0, "-7"));
  EXPECT_EQ(ValueOf(other.List("group")).size(), 23);
}

TEST_F(Replicas, AGroupThatStartedAwayFromItsFirstChoiceStaysTogether) {
  Publish(replicas_.Only(Choice("hits", 1)), "hits/x", 1);
  EXPECT_EQ(Fetch(client_, "hits/x"), 1);
  EXPECT_EQ(replicas_.OwnerOf(Publish(client_, "hits/y", 2)), Choice("hits", 1));
}

TEST_F(Replicas, OneThatRestartsAtANewAddressIsAskedAtOnce) {
  SetFakeAddresses({ReplicaSet::host(0), ReplicaSet::host(1)});
  const Client client = ValueOf(Client::Connect(absl::StrCat(kFakeHost, ":", replicas_.port())));
  Publish(replicas_.Only(2), "moved", 3);
  EXPECT_THAT(client.Open("moved"), FailsWith(kNotFound, ""));
  replicas_.Stop(1);
  SetFakeAddresses({ReplicaSet::host(0), ReplicaSet::host(2)});
  EXPECT_EQ(Fetch(client, "moved"), 3);
  EXPECT_EQ(ValueOf(client.List()).size(), 1);
}

TEST_F(Replicas, ANameIsNotGivenTwice) {
  Publish(client_, "hits/x", 1);
  const Client afar = replicas_.Only(Choice("hits", 1));
  const Array rival = ValueOf(afar.Put(std::vector{2}));

  EXPECT_EQ(ReasonOf(client_.Name(rival, "hits/x").status()), "NAME_TAKEN");
  EXPECT_EQ(replicas_.OwnerOf(
                ValueOf(client_.Name(rival, "hits/x", {.if_taken = IfTaken::kReturnExisting}))),
            Choice("hits"));
  EXPECT_THAT(client_.Name(rival, "hits/y"),
              FailsWith(kFailedPrecondition, "lives on " + replicas_.address(Choice("hits"))));
  EXPECT_EQ(Fetch(client_, "hits/x"), 1);
}

TEST_F(Replicas, SharedMemoryStaysWithTheOneThatMappedIt) {
  const SharedArray region = ValueOf(client_.CreateShared(ElementType::kI64, {2}));
  for (int i = 0; i < 6; ++i) {
    ValueOf(client_.Scan(std::vector{i, 1}, {.output_to = region}));
    EXPECT_THAT(region.values<int64_t>(), ElementsAre(i, i + 1));
  }
}

TEST_F(Replicas, SharedMemoryGoesToTheOneWhoseSocketItCanReach) {
  const std::string socket = ValueOf(replicas_.Only(2).GetInfo()).shm_socket;
  const Client client = Connect({.shm_socket = socket});
  const SharedArray region = ValueOf(client.CreateShared(ElementType::kI64, {1}));
  for (int i = 0; i < 3; ++i) ValueOf(client.Scan(std::vector{i}, {.output_to = region}));
  EXPECT_EQ(replicas_.OwnerOf(ValueOf(client.Put(region))), 2);
}

TEST_F(Replicas, TheOnlyOneThatAnswersKeepsItsCallsWhenOthersReturn) {
  replicas_.Stop(0);
  replicas_.Stop(1);
  const SharedArray region = ValueOf(client_.CreateShared(ElementType::kI64, {1}));
  replicas_.Start(0);
  AwaitReplicas(client_, 2);
  for (int i = 0; i < 4; ++i) ValueOf(client_.Scan(std::vector{i}, {.output_to = region}));
}

TEST_F(Replicas, LeasesAreRenewedOnOneThatNoCallHasFound) {
  replicas_.Stop(2);
  // Calls alternate between two, so one of these has its renewals miss and its questions hit.
  std::vector<Client> clients;
  std::vector<HistogramResult> held;
  for (int turn = 0; turn < 2; ++turn) {
    const Client& client = clients.emplace_back(
        ValueOf(Client::Connect(replicas_.list(), {.lease = std::chrono::milliseconds(1500)})));
    AwaitReplicas(client, 2);
    const std::string skipped = replicas_.address(turn);
    while (ValueOf(client.GetInfo()).address != skipped) continue;
    held.push_back(ValueOf(client.Histogram(std::vector{1}, {.count = 1},
                                            {.counts_to = NewArray(), .flow_to = NewArray()})));
  }
  std::this_thread::sleep_for(std::chrono::seconds(4));
  EXPECT_EQ(ValueOf(replicas_.Only(0).List()).size() + ValueOf(replicas_.Only(1).List()).size(), 4);
}

TEST(ReplicasByName, AHostKeepsItsAddressesWhileItCannotBeLookedUp) {
  auto target = ValueOf(internal::Target::Parse(absl::StrCat("127.0.0.2:1,", kFakeHost, ":1")));
  SetFakeAddresses({"127.0.0.3"});
  target.Resolve();
  SetFakeAddresses({});
  EXPECT_THAT(target.Resolve(), ElementsAre("127.0.0.2:1", "127.0.0.3:1"));
}

TEST(LoneServer, NeedsNoAddressThatItsClientsCanReach) {
  const Served served({"--advertise=127.0.0.9:1"});
  ValueOf(served.client.Name(ValueOf(served.client.Put(std::vector{4}, {.for_name = "a"})), "a"));
  for (const std::string& dead : Words{"", ",127.0.0.9:2"}) {
    const Client client = ValueOf(Client::Connect(served.daemon.address() + dead));
    const std::string name = absl::StrCat("a/", dead.size());
    ValueOf(client.Name(ValueOf(client.Put(std::vector{4}, {.for_name = name})), name));
    EXPECT_THAT(Values<int>(ValueOf(client.Get(ValueOf(client.Open(name))))), ElementsAre(4));
  }
}

TEST(ReplicasByName, NoNameIsFreeWhileDnsLacksOne) {
  const ReplicaSet replicas({"--replicas=3"});
  const Client owner = replicas.Only(2);
  ExpectOk(owner.Name(ValueOf(owner.Put(std::vector{1})), "kept").status());
  SetFakeAddresses({ReplicaSet::host(0), ReplicaSet::host(1)});
  const Client client = ValueOf(Client::Connect(absl::StrCat(kFakeHost, ":", replicas.port())));
  EXPECT_EQ(ReasonOf(client.Open("kept").status()), "REPLICA_SILENT");
  EXPECT_EQ(ReasonOf(client.Put(std::vector{2}, {.for_name = "kept"}).status()), "REPLICA_SILENT");
  SetFakeAddresses({ReplicaSet::host(0), ReplicaSet::host(1), ReplicaSet::host(2)});
  ExpectOk(client.Open("kept").status());
  EXPECT_TRUE(absl::IsNotFound(replicas.Only(0).Open("kept").status()));
}

}  // namespace
}  // namespace primd::test
