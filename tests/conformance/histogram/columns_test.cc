// Several columns at once: many axes, flow bins, and linked histograms.

#include <algorithm>
#include <array>
#include <memory>
#include <numeric>
#include <utility>

#include "tests/conformance/histogram/fixture.h"

namespace primd::test {
namespace {

using testing::ElementsAre;

class HistogramColumns : public HistogramFixture {
 protected:
  // Columns of one width have kernels of their own, so most tables are such.
  std::vector<plan::Operand> RandomTable(size_t columns, size_t items) {
    constexpr std::array kNarrow = {Type::kF32, Type::kI32, Type::kU32};
    constexpr std::array kWide = {Type::kF64, Type::kI64, Type::kU64};
    const uint64_t kind = random_() % 3;
    std::vector<plan::Operand> table(columns);
    std::ranges::generate(table, [&] {
      return RandomSamples(items,
                           kind == 0 ? RandomType() : (kind == 1 ? kNarrow : kWide)[random_() % 3]);
    });
    return table;
  }

  plan::Bins FewBins(Type type) {
    if (OneIn(4) && !IsFloat(type)) return {.range = {{40, 42}}, .min_integers = 0};
    if (OneIn(3)) return {.edges = MakeOperand(Type::kF32, Numbers{-3, 1, 100})};
    return {Between(random_, 1, 3), {{0, 100}}};
  }

  plan::Filter RangeOf(const plan::Operand& column) {
    return {column, RandomBound(Between(random_, 0, 20)), RandomBound(110)};
  }

  // The counters of each, as the steps of one plan.
  std::vector<Numbers> CountInOnePlan(const std::vector<Arguments>& steps) {
    const auto plan = NewPlan();
    std::vector<const plan::Histogram*> histograms;
    histograms.reserve(steps.size());
    for (const Arguments& step : steps)
      histograms.push_back(ValueOf(plan->Add<plan::Histogram>(step)));
    RunAlone(plan);
    std::vector<Numbers> all;
    for (const plan::Histogram* histogram : histograms) {
      const auto& results = histogram->results();
      all.push_back(Decode(Type::kI64, results[0]->TakeBytes() + results[1]->TakeBytes()));
    }
    return all;
  }

  // Each column's, under the brushes on all the others. Some have a second axis.
  std::vector<Arguments> LinkedOver(const std::vector<plan::Operand>& table, bool trees) {
    std::vector<plan::Filter> brushes;
    brushes.reserve(table.size());
    for (const plan::Operand& column : table)
      brushes.push_back(
          trees ? plan::Filter{.join = plan::Filter::kNoneOf, .parts = {RangeOf(column)}}
                : RangeOf(column));
    std::vector<Arguments> steps;
    for (size_t i = 0; i < table.size(); ++i) {
      Arguments& step =
          steps.emplace_back(OneAxis(table[i], {Between(random_, 1, 200), {{0, 100}}}));
      if (OneIn(5)) {
        step.samples.axes.push_back(table[0]);
        step.bins.push_back(FewBins(table[0]->type));
      }
      step.samples.selection.where = brushes;
      step.samples.selection.where.erase(step.samples.selection.where.begin() +
                                         static_cast<int>(i));
    }
    return steps;
  }
};
PRIMD_ON_EVERY_DEVICE(HistogramColumns);

TEST_P(HistogramColumns, AnyNumberOfAxesIsRightWithRangesAndWeights) {
  for (int round = 0; round < 8; ++round) {
    pace_ = {1 << 20, round % 4 < 2 ? uint64_t{1} << 30 : 50'000};
    std::vector<Arguments> batch(24);
    for (Arguments& histogram : batch) {
      const uint64_t rows = Between(random_, 1, 2);
      const uint64_t items = rows * Between(random_, 0, OneIn(4) ? 20'000 : 300);
      const std::vector table = RandomTable(kMaxAxes, items);
      for (size_t axis = Between(random_, 1, OneIn(4) ? kMaxAxes : 3); axis-- > 0;) {
        histogram.samples.axes.push_back(table[axis]);
        histogram.bins.push_back(FewBins(table[axis]->type));
      }
      for (uint64_t i = Between(random_, 0, 3); i > 0; --i)
        histogram.samples.selection.where.push_back(RangeOf(table[random_() % 4]));
      if (OneIn(3))
        histogram.samples.weights =
            RandomWhole(SizeOf(table[0]->type) == 8 ? Type::kF64 : Type::kF32, items, -3, 9);
      if (rows != 1) histogram.samples.segments = {rows};
    }
    SCOPED_TRACE(round);
    ExpectRight(batch, /*resident=*/round % 2 == 1);
  }
}

TEST_P(HistogramColumns, FlowBinsKeepWhereTheOtherAxesPutASample) {
  const Arguments histogram{.samples = {{MakeOperand(Type::kF32, Numbers{0, -1, -1, 1, kNan}),
                                         MakeOperand(Type::kF32, Numbers{0, 0, 9, 9, -1})}},
                            .bins = {{2, {{0, 2}}}, {1, {{0, 1}}}},
                            .flow_bins = true};
  EXPECT_THAT(Counts(histogram), ElementsAre(1, 0, /*x below=*/0, 1, 1, 0, /*above=*/0, 0, 0, 0,
                                             /*NaN=*/1, 0, 0, 0, /*y of each x=*/0, 0, 0, 0, 1, 0));
}

TEST_P(HistogramColumns, LinkedHistogramsCountAsSeparateOnesDo) {
  for (int round = 0; round < 24; ++round) {
    pace_ = {1 << 20, OneIn(2) ? uint64_t{1} << 30 : 20'000};
    std::vector table = RandomTable(Between(random_, 2, 9), Between(random_, 1, 20'000));
    const bool trees = OneIn(4);
    const Random before = random_;
    const std::vector<Answer> alone = ExpectRight(LinkedOver(table, trees));

    for (plan::Operand& column : table) column = Resident(column, /*skew=*/round % 2);
    random_ = before;
    const std::vector<Numbers> linked = CountInOnePlan(LinkedOver(table, trees));
    for (size_t i = 0; i < linked.size(); ++i)
      EXPECT_EQ(linked[i], alone[i].counters)
          << "round " << round << ", histogram " << i << " of " << table[i]->count() << " "
          << NameOf(table[i]->type) << (trees ? ", with trees" : "");
  }
}

TEST_P(HistogramColumns, LinkedHistogramsReadEachColumnOnce) {
  constexpr uint64_t kItems = 100'000;
  std::vector<plan::Operand> table(4);
  std::ranges::generate(table, [&] { return Resident(RandomSamples(kItems, Type::kF32)); });
  moved_bytes_ = 0;
  std::vector<Arguments> steps = LinkedOver(table, /*trees=*/false);
  for (Arguments& step : steps) {
    step.samples.axes.resize(1);
    step.bins.resize(1);
  }
  CountInOnePlan(steps);
  EXPECT_THAT(moved_bytes_ / (kItems * sizeof(float)), table.size());
}

}  // namespace
}  // namespace primd::test
