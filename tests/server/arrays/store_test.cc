#include "server/arrays/store.h"

#include <gmock/gmock.h>

#include "base/contract.h"
#include "server/errors/error.h"
#include "tests/support/matchers.h"

namespace primd::test {
namespace {

using enum absl::StatusCode;
using enum arrays::IfTaken;
using namespace std::chrono_literals;

class Store : public testing::Test {
 protected:
  void SetUp() override { store_.Advertise("here:1"); }

  arrays::Handle Add(size_t device = 0) {
    const auto array = std::make_shared<arrays::Array>();
    array->device = device;
    store_.Add("tenant", array, 10s);
    return store_.HandleOf(*array);
  }
  // The id of the array that has the name afterwards.
  absl::StatusOr<uint64_t> Name(const arrays::Handle& handle, const std::string& name,
                                arrays::IfTaken if_taken = kFail,
                                arrays::Lease lease = std::nullopt) {
    const auto entry = store_.Name("tenant", handle, name, if_taken, lease);
    if (!entry.ok()) return entry.status();
    return entry->array->id;
  }
  std::string WhyNot(const arrays::Reference& reference) {
    return errors::ReasonOf(store_.Find("tenant", reference).status());
  }
  size_t CountAfter(arrays::Clock::duration wait) {
    now_ += wait;
    store_.Sweep();
    return store_.List("tenant", "", 0, 100).size();
  }

  arrays::Clock::time_point now_;
  arrays::Store store_{{"instance", 2, [this] { return now_; }}};
};

TEST_F(Store, AnArrayThatIsTakenOverGoesWithItsLastOwnerAlone) {
  const arrays::Handle handle = Add();
  const uint64_t first = uint64_t{1} << 63;
  for (const uint64_t hold : {first, first + 1, first + 1})
    EXPECT_THAT(store_.TakeOver("tenant", handle, hold).status(), absl::OkStatus());
  EXPECT_FALSE(store_.TakeOver("tenant", Add(), first + 1).ok());
  EXPECT_THAT(store_.Delete("tenant", handle, /*unless_named=*/true).status(), absl::OkStatus());
  store_.LetGo("tenant", first);
  EXPECT_EQ(WhyNot(handle), "");
  store_.LetGo("tenant", first + 1);
  EXPECT_EQ(WhyNot(handle), "UNKNOWN_ARRAY");
}

TEST_F(Store, UseExtendsALeaseAndListingDoesNot) {
  const arrays::Handle used = Add();
  const arrays::Handle idle = Add();
  EXPECT_EQ(CountAfter(9s), 2);
  EXPECT_EQ(WhyNot(used), "");
  EXPECT_EQ(CountAfter(1s), 1);
  EXPECT_EQ(WhyNot(idle), "UNKNOWN_ARRAY");
  EXPECT_EQ(CountAfter(9s), 0);
}

TEST_F(Store, AnArrayDoesNotExpireUnderARequest) {
  const arrays::Entry held = ValueOf(store_.Find("tenant", Add()));
  EXPECT_EQ(CountAfter(1h), 1);
}

TEST_F(Store, ANamedArrayLivesUntilDeletedUnlessItHasALease) {
  const arrays::Handle lasting = Add();
  ValueOf(Name(lasting, "lasting"));
  ValueOf(Name(Add(), "passing", kFail, 1min));
  EXPECT_EQ(CountAfter(1h), 1);
  EXPECT_EQ(WhyNot("passing"), "UNKNOWN_ARRAY");
  ExpectOk(store_.Delete("tenant", lasting, /*unless_named=*/true).status());
  EXPECT_EQ(WhyNot("lasting"), "");
  ExpectOk(store_.Delete("tenant", "lasting", /*unless_named=*/false).status());
  EXPECT_EQ(WhyNot(lasting), "UNKNOWN_ARRAY");
}

TEST_F(Store, ATakenNameFailsIsReturnedOrIsReplaced) {
  const arrays::Handle old = Add();
  const arrays::Handle fresh = Add();
  ValueOf(Name(old, "x"));
  EXPECT_EQ(ValueOf(Name(old, "x")), old.id);
  EXPECT_THAT(Name(fresh, "x"), FailsWith(kAlreadyExists, "'x'"));
  EXPECT_EQ(ValueOf(Name(fresh, "x", kReturnExisting)), old.id);
  EXPECT_EQ(ValueOf(Name(fresh, "x", kReplace)), fresh.id);
  EXPECT_EQ(WhyNot(old), "");
  EXPECT_EQ(CountAfter(kDefaultLease), 1);
  ValueOf(Name(fresh, "y"));
  EXPECT_EQ(WhyNot("x"), "UNKNOWN_ARRAY");
  for (const std::string& bad : {std::string(), std::string("a\nb"), std::string(256, 'a')}) {
    EXPECT_THAT(Name(fresh, bad), FailsWith(kInvalidArgument, "1 to 255 bytes"));
  }
}

TEST_F(Store, AGroupStaysOnOneDevice) {
  const size_t elsewhere = 1 - store_.FirstChoiceFor("g/a");
  ValueOf(Name(Add(elsewhere), "g/a"));
  EXPECT_EQ(store_.DeviceOfGroup("tenant", "g/b/c"), elsewhere);
  EXPECT_THAT(Name(Add(1 - elsewhere), "g"), FailsWith(kFailedPrecondition, "the group 'g'"));
  ValueOf(Name(Add(1 - elsewhere), "gg/a"));
}

TEST_F(Store, TellsLostArraysFromUnknownAndForeignOnes) {
  const arrays::Handle handle = Add();
  EXPECT_EQ(WhyNot(arrays::Handle{"here:1", "earlier", handle.id}), "LOST_ARRAY");
  EXPECT_EQ(WhyNot(arrays::Handle{"there:1", "other", handle.id}), "OTHER_REPLICA");
  EXPECT_THAT(store_.Find("someone else", handle), FailsWith(kNotFound, "there is no array"));
}

}  // namespace
}  // namespace primd::test
