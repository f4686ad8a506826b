// Trees of filters, and the items that pass them.

#include "server/ops/filter/select.h"

#include "tests/conformance/histogram/fixture.h"
#include "tests/support/reference_filter.h"

namespace primd::test {
namespace {

using kernels::PackSpec;

class Selections : public HistogramFixture {
 protected:
  static std::string Reference(const plan::Select::Arguments& select, const std::string& input,
                               uint64_t items) {
    const std::vector<bool> kept = ReferenceKept(select.selection, items);
    if (select.gives == PackSpec::kMask) return {kept.begin(), kept.end()};
    const uint64_t width = items == 0 ? 0 : input.size() / items;
    std::string expected;
    for (uint64_t i = 0, left = select.limit.value_or(items); i < items && left != 0; ++i) {
      if (!kept[i]) continue;
      expected += select.input ? input.substr(i * width, width)
                               : Encode(Type::kI64, {static_cast<long double>(i)});
      --left;
    }
    return expected;
  }
};
PRIMD_ON_EVERY_DEVICE(Selections);

TEST_P(Selections, GiveTheItemsIndicesOrMaskOfAnyTree) {
  for (int round = 0; round < 6; ++round) {
    pace_ = {1 << 20, round % 2 == 0 ? uint64_t{1} << 30 : 20'000};
    std::vector<plan::Select::Arguments> batch(18);
    std::vector<std::string> expected;
    for (plan::Select::Arguments& select : batch) {
      const uint64_t items = OneIn(4) ? 512 * Between(random_, 0, 3) : Between(random_, 1, 9000);
      const Type type = RandomType();
      const std::string input = RandomBytes(random_, items * SizeOf(type));
      select.selection.where = {RandomFilter(items, 3)};
      select.gives = static_cast<PackSpec::Gives>(random_() % 3);
      if (select.gives == PackSpec::kItems) select.input = Anywhere(MakeOperand(type, input));
      if (select.gives != PackSpec::kMask && OneIn(3)) select.limit = Between(random_, 0, items);
      expected.push_back(Reference(select, input, items));
      if (OneIn(2)) MakeResident(select.selection.where[0]);
    }
    const std::vector<Results> results = RunFused<plan::Select>(batch);
    for (size_t i = 0; i < batch.size(); ++i)
      EXPECT_TRUE(SameBytes(results[i][0], expected[i])) << "round " << round << ", " << i;
  }
}

TEST_P(Selections, KeepAllOrNothingOfALongInput) {
  const std::string input = RandomBytes(random_, 9'000'001);
  const plan::Operand bytes = Resident(MakeOperand(Type::kU8, input));
  const std::vector<Results> results = RunFused<plan::Select>(
      {{bytes, {.where = {{bytes}}}}, {bytes, {.where = {{bytes, {{256, true, false}}}}}}});
  EXPECT_TRUE(SameBytes(results[0][0], input));
  EXPECT_EQ(results[1][0], "");
}

}  // namespace
}  // namespace primd::test
