#include "server/arrays/write_gate.h"

#include <gmock/gmock.h>

#include <future>
#include <thread>
#include <vector>

#include "tests/support/matchers.h"

namespace primd::test {
namespace {

class WriteGate : public testing::Test {
 protected:
  bool Enter() {
    return gate_.Enter([this](const absl::Status& answer) { answers_.push_back(answer.ok()); });
  }
  void Lock() {
    gate_.Lock([this] { ++knocks_; });
  }

  arrays::WriteGate gate_;
  std::vector<bool> answers_;
  int knocks_ = 0;
};

TEST_F(WriteGate, KnocksOnceForAllWhoWaitAndLetsThemInTogether) {
  Lock();
  EXPECT_FALSE(Enter());
  EXPECT_FALSE(Enter());
  EXPECT_EQ(knocks_, 1);
  gate_.Unlock(gate_.locks());
  EXPECT_THAT(answers_, testing::ElementsAre(true, true));
  EXPECT_TRUE(Enter());
}

TEST_F(WriteGate, StaysLockedIfItWasLockedAgainSinceTheKnock) {
  Lock();
  EXPECT_FALSE(Enter());
  const uint64_t seen = gate_.locks();
  Lock();
  gate_.Unlock(seen);
  EXPECT_THAT(answers_, testing::IsEmpty());
  EXPECT_GT(knocks_, 1);
}

TEST_F(WriteGate, StaysLockedAfterARefusal) {
  Lock();
  EXPECT_FALSE(Enter());
  gate_.Refuse(absl::UnavailableError("no disk"));
  EXPECT_THAT(answers_, testing::ElementsAre(false));
  EXPECT_FALSE(Enter());
  EXPECT_EQ(knocks_, 2);
}

TEST_F(WriteGate, ReadersNeverMeetAWriter) {
  constexpr int kRounds = 2000;
  int first = 0;  // Writers keep these two equal, but only between their turns.
  int second = 0;
  const auto read = [&] {
    for (int i = 0; i < kRounds; ++i) {
      ExpectOk(gate_.WithoutWriters(
          [&] { return first == second ? absl::OkStatus() : absl::DataLossError("torn"); }));
    }
  };
  const std::jthread one(read);
  const std::jthread other(read);
  for (int i = 0; i < kRounds; ++i) {
    const auto admitted = std::make_shared<std::promise<void>>();
    if (!gate_.Enter([admitted](const absl::Status& /*answer*/) { admitted->set_value(); }))
      admitted->get_future().wait();
    ++first;
    std::this_thread::yield();
    ++second;
    gate_.Leave();
  }
}

}  // namespace
}  // namespace primd::test
