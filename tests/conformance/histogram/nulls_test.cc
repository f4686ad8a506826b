// Integers of which one stands for a null must behave as the same numbers in f64, with NaN.

#include <algorithm>
#include <array>
#include <memory>

#include "server/ops/scan/scan.h"
#include "tests/conformance/histogram/fixture.h"

namespace primd::test {
namespace {

using testing::ElementsAre;

class Nulls : public HistogramFixture {
 protected:
  struct Twins {
    plan::Operand column;  // Resident.
    plan::Operand floats;
  };

  Twins TwinsOf(Type type, Numbers numbers, std::optional<long double> null, uint64_t skew = 0) {
    plan::Operand column = Resident(MakeOperand(type, numbers), skew);
    if (null) {
      uint64_t bits = 0;
      Encode(type, {*null}).copy(reinterpret_cast<char*>(&bits), sizeof(bits));
      const char format = (Lowest(type) < 0 ? "csil" : "CSIL")[std::countr_zero(SizeOf(type))];
      column->logical = std::make_shared<arrays::LogicalType>(std::string(1, format), bits);
      std::ranges::replace(numbers, *null, kNan);
    }
    return {column, MakeOperand(Type::kF64, numbers)};
  }

  // Its null may be the least or the greatest of its type, or lie among the others.
  Twins RandomTwins(size_t items, uint64_t most_bytes, uint64_t skew) {
    Type type = RandomType();
    while (SizeOf(type) > most_bytes || type == Type::kBool) type = RandomType();
    Numbers numbers = Decode(RandomSamples(items, type));
    if (IsFloat(type) || OneIn(4)) return TwinsOf(type, numbers, std::nullopt, skew);
    const long double null = std::array{Lowest(type), Highest(type), 50.0L}[random_() % 3];
    for (size_t i = 0; i < items; i += Between(random_, 1, 20)) numbers[i] = null;
    return TwinsOf(type, numbers, null, skew);
  }

  // A range, a set, or now and then what only the general kernel takes.
  plan::Filter RandomBrush() {
    plan::Filter brush{.lo = RandomBound(OneIn(2) ? 10 : -500), .hi = RandomBound(110)};
    if (OneIn(3)) brush = {.values = RandomWhole(Type::kI32, OneIn(2) ? 5 : 150, -20, 120)};
    if (OneIn(12)) return {.join = plan::Filter::kNoneOf, .parts = {brush}};
    return brush;
  }
  static plan::Filter On(plan::Filter brush, const plan::Operand& column) {
    (brush.parts.empty() ? brush : brush.parts[0]).column = column;
    return brush;
  }
};
PRIMD_ON_EVERY_DEVICE(Nulls);

TEST_P(Nulls, LinkedHistogramsOfAnyWidthsCountThemWithNan) {
  for (int round = 0; round < 60; ++round) {
    pace_ = {1 << 20, OneIn(2) ? uint64_t{1} << 30 : 20'000};
    const size_t items = Between(random_, 1, OneIn(2) ? 30'000 : 500);
    std::vector<Twins> table(Between(random_, 1, 8));
    std::ranges::generate(table, [&] { return RandomTwins(items, 1 << round % 4, round % 3); });
    std::vector<plan::Filter> brushes(Between(random_, 0, table.size()));
    std::ranges::generate(brushes, [&] { return RandomBrush(); });

    const auto plan = NewPlan();
    std::vector<const plan::Histogram*> linked;
    std::vector<Arguments> of_floats;
    for (size_t i = 0; i < table.size(); ++i) {
      const plan::Bins bins =
          OneIn(2) ? plan::Bins{uint64_t{4} << random_() % 5, {{0, 128}}}
                   : plan::Bins{.edges = MakeOperand(Type::kI64, Numbers{-3, 1, 100})};
      Arguments step = OneAxis(table[i].column, bins);
      Arguments& twin = of_floats.emplace_back(OneAxis(table[i].floats, bins));
      for (size_t other = 0; other < brushes.size(); ++other) {
        if (other == i) continue;
        step.samples.selection.where.push_back(On(brushes[other], table[other].column));
        twin.samples.selection.where.push_back(On(brushes[other], table[other].floats));
      }
      linked.push_back(ValueOf(plan->Add<plan::Histogram>(step)));
    }
    RunAlone(plan);
    const std::vector<Answer> expected = ExpectRight(of_floats);
    for (size_t i = 0; i < table.size(); ++i) {
      const auto& results = linked[i]->results();
      EXPECT_EQ(Decode(Type::kI64, results[0]->TakeBytes() + results[1]->TakeBytes()),
                expected[i].counters)
          << "round " << round << ", histogram " << i << " of " << NameOf(table[i].column->type);
    }
  }
}

TEST_P(Nulls, AnAutomaticRangeLeavesThemOut) {
  const Twins twins = TwinsOf(Type::kI16, {3, -32768, 7, 5}, -32768);
  const Answer answer = Answers({OneAxis(twins.column, {2})})[0];
  EXPECT_THAT(answer.axes[0].edges, ElementsAre(3, 5, 7));
  EXPECT_THAT(answer.counters, ElementsAre(1, 2, 0, 0, /*NaN=*/1));
}

TEST_P(Nulls, AScanPassesOverThemOrRefuses) {
  const Twins twins = TwinsOf(Type::kI8, {3, -128, 7, -128, 1}, -128);
  const auto scanned = [&](Type type, const plan::Scan::Arguments& arguments) {
    return Decode(type, RunFused<plan::Scan>({arguments})[0][0]);
  };
  EXPECT_THAT(scanned(Type::kI64, {.input = twins.column, .skip_nan = true}),
              ElementsAre(3, 3, 10, 10, 11));
  EXPECT_THAT(
      scanned(Type::kI8, {.input = twins.column, .op = kernels::ScanOp::kMin, .skip_nan = true}),
      ElementsAre(3, 3, 3, 3, 1));
  EXPECT_THAT([&] { scanned(Type::kI64, {.input = twins.column}); }, IsRefused("skip_nan"));
}

}  // namespace
}  // namespace primd::test
