// Tables through the C++ client and a real daemon. Python's tests hold them against Arrow and
// DuckDB.

#include <gmock/gmock.h>

#include <string_view>
#include <vector>

#include "tests/support/outputs.h"

namespace primd::test {
namespace {

using enum absl::StatusCode;
using testing::ElementsAre;

class Tables : public testing::Test {
 protected:
  Tables() : table_(Put()) {}

  Array Column(const char* name) const { return ValueOf(table_.column(name)); }

  const Served served_;
  const Client& client_ = served_.client;
  const Table table_;

 private:
  Table Put() const {
    const std::vector<int16_t> delays{5, 0, 30, -2, 90};
    const std::array no_delay{false, true, false, false, false};
    const std::vector days{0, 1, 1, 31, 32};
    const std::vector<int64_t> ends{2, 4, 6, 8, 10};
    const std::vector<uint8_t> text{'U', 'A', 'A', 'A', 'U', 'A', 'D', 'L', 'U', 'A'};
    return ValueOf(client_.PutTable({{"delay", HostColumn{.values = delays, .nulls = no_delay}},
                                     {"day", HostColumn{days, "tdD"}},
                                     {"carrier", HostColumn{ends, "u", {}, text}}}));
  }
};

TEST_F(Tables, EachViewHasEveryFilterButItsOwn) {
  const Filter january = ValueOf(client_.Between(Column("day"), {.hi = "1970-01-31"}));
  const Filter united = ValueOf(client_.Among(Column("carrier"), {"UA", "none such"}));
  const std::vector views = ValueOf(client_.Crossfilter(
      table_, {{"delay", {.count = 2}}, {"carrier"}}, {{"day", january}, {"carrier", united}}));
  EXPECT_THAT(Values<int64_t>(views[0].counts), ElementsAre(2, 0));
  EXPECT_THAT(Values<int64_t>(views[1].counts), ElementsAre(2, 1, 0));
  EXPECT_EQ(ValueOf(client_.Labels(Column("carrier")))[2], "DL");
}

TEST_F(Tables, SelectedRowsKeepTheirNullsInArrow) {
  const Filter early = ValueOf(client_.Between(Column("day"), {.hi = "1970-01-02"}));
  const Table rows = ValueOf(client_.SelectRows(table_, {.filter = early}));
  const Owned<ArrowArray> delays = ValueOf(client_.ReadArrow(ValueOf(rows.column("delay"))));
  ASSERT_EQ(delays->length, 3);
  EXPECT_EQ(delays->null_count, 1);
  EXPECT_EQ(*static_cast<const uint8_t*>(delays->buffers[0]) & 0b111, 0b101);
  EXPECT_EQ(static_cast<const int16_t*>(delays->buffers[1])[2], 30);
}

TEST_F(Tables, AStreamOfOneIsUploadedAsAnother) {
  const Table copy = ValueOf(client_.PutTable(
      StreamOf(table_.Slice(1, 3), [&](const Table& batch) { return client_.ReadArrow(batch); })));
  EXPECT_EQ(FormatOf(ValueOf(copy.column("day"))), "tdD");
  EXPECT_THAT(Values<int32_t>(ValueOf(client_.Get(ValueOf(copy.column("day"))))),
              ElementsAre(1, 1, 31));
}

TEST_F(Tables, WhatMakesNoSenseIsRefusedByName) {
  EXPECT_THAT(table_.column("dely"), FailsWith(kNotFound, "dely"));
  EXPECT_THAT(client_.Scan(Column("carrier")), FailsWith(kInvalidArgument, "no such scan"));
  EXPECT_THAT(client_.Between(Column("day"), {.lo = "June"}), FailsWith(kInvalidArgument, "June"));
  EXPECT_THAT(client_.Write(Column("day"), std::vector{1, 2, 3, 4, 5}),
              FailsWith(kInvalidArgument, "cannot be written"));
}

}  // namespace
}  // namespace primd::test
