// Statistics and quantiles, alone and fused, whole and in pieces.

#include <algorithm>
#include <cmath>
#include <numeric>

#include "server/ops/histogram/quantile.h"
#include "server/ops/histogram/statistic.h"
#include "tests/conformance/histogram/fixture.h"
#include "tests/support/reference_filter.h"

namespace primd::test {
namespace {

using Kind = plan::Statistic::Kind;

class Statistics : public HistogramFixture {
 protected:
  // The values that are kept, for each of the groups that `group_of(i)` numbers.
  static std::vector<Numbers> Grouped(const plan::Operand& operand,
                                      const plan::Selection::Arguments& selection, size_t count,
                                      auto group_of) {
    const Numbers values = Decode(operand);
    const std::vector<bool> kept = ReferenceKept(selection, values.size());
    std::vector<Numbers> groups(count);
    for (size_t i = 0; i < values.size(); ++i) {
      if (kept[i]) groups[group_of(i)].push_back(values[i]);
    }
    return groups;
  }

  static bool HasNan(const Numbers& values) {
    return std::ranges::any_of(values, [](long double value) { return std::isnan(value); });
  }

  static long double Reference(Kind kind, Type type, const Numbers& values) {
    const long double sum = std::accumulate(values.begin(), values.end(), 0.0L);
    const long double mean = sum / values.size();
    if (kind == Kind::kCount) return values.size();
    if (kind == Kind::kMean) return mean;
    if (kind == Kind::kStd) {
      long double squares = 0;
      for (const long double value : values) squares += (value - mean) * (value - mean);
      return std::sqrt(squares / values.size());
    }
    if (kind != Kind::kMin && kind != Kind::kMax) return sum;
    if (values.empty() || HasNan(values)) return IsFloat(type) ? kNan : 0;
    return kind == Kind::kMin ? std::ranges::min(values) : std::ranges::max(values);
  }

  static Type ResultType(Kind kind, Type type) {
    if (kind == Kind::kMin || kind == Kind::kMax) return type;
    return kind == Kind::kCount || kind == Kind::kIntegerSum ? Type::kI64 : Type::kF64;
  }

  static bool Agree(long double ours, long double right, long double error = 0) {
    return std::isnan(right) ? std::isnan(ours) : std::abs(ours - right) <= error;
  }

  plan::Selection::Arguments MaybeFilter(size_t items) {
    if (OneIn(2)) return {};
    return {.where = {RandomFilter(items, 2)}};
  }

  // Without NaN, as often as not, since one would hide all the rest.
  plan::Operand RandomValues(size_t count) {
    return OneIn(2) ? RandomSamples(count) : RandomWhole(RandomType(), count, -1000, 1000);
  }
};
PRIMD_ON_EVERY_DEVICE(Statistics);

TEST_P(Statistics, EveryKindIsRightForBinsRowsAndWholeArrays) {
  for (int round = 0; round < 6; ++round) {
    pace_ = {1 << 20, round % 2 == 0 ? uint64_t{1} << 30 : 30'000};
    std::vector<plan::Statistic::Arguments> batch;
    std::vector<std::vector<Numbers>> groups;
    for (int i = 0; i < 21; ++i) {
      const uint64_t count = i % 3 == 0 ? 1 : Between(random_, 1, 9);
      const uint64_t length = Between(random_, 0, OneIn(4) ? 40'000 / count : 100);
      auto& [samples, bins, kind, to, statistic_to, means_to] = batch.emplace_back();
      const plan::Operand values = RandomValues(count * length);
      kind = static_cast<Kind>(i / 3);
      if (kind == Kind::kIntegerSum && IsFloat(values->type)) kind = Kind::kSum;
      samples = {.axes = {}, .weights = Anywhere(values), .selection = MaybeFilter(count * length)};
      Numbers x(count * length);
      for (size_t item = 0; item < x.size(); ++item)
        x[item] = i % 3 == 1 ? random_() % count : item / length;  // NOLINT(*-integer-division)
      if (i % 3 == 1) {
        samples.axes = {Anywhere(MakeOperand(Type::kF32, x))};
        bins = {{count, {{0, static_cast<long double>(count)}}}};
      }
      if (i % 3 == 2) samples.segments = {count};
      groups.push_back(Grouped(values, samples.selection, count,
                               [&](size_t item) { return static_cast<size_t>(x[item]); }));
    }
    const std::vector<Results> results = RunFused<plan::Statistic>(batch);
    for (size_t i = 0; i < batch.size(); ++i) {
      const Type type = batch[i].samples.weights.value_or(plan::Operand())->type;
      const Numbers found = Decode(ResultType(batch[i].kind, type), results[i][0]);
      ASSERT_EQ(found.size(), groups[i].size());
      for (size_t bin = 0; bin < found.size(); ++bin) {
        const long double right = Reference(batch[i].kind, type, groups[i][bin]);
        EXPECT_TRUE(Agree(found[bin], right, 1e-9))
            << "round " << round << ", " << i << " of " << NameOf(type) << ": " << found[bin]
            << " for " << right;
      }
    }
  }
}

TEST_P(Statistics, ADeviationStaysAccurateUnderALargeMean) {
  Numbers values(300'000);
  for (size_t i = 0; i < values.size(); ++i) values[i] = 1e12L + (i % 2 == 0 ? 0.25 : -0.25);
  plan::Statistic::Arguments whole{
      {.axes = {}, .weights = MakeOperand(Type::kF64, values)}, {}, Kind::kStd};
  plan::Statistic::Arguments rows = whole;
  rows.samples.segments = {1};
  for (const Results& results : RunFused<plan::Statistic>({whole, rows}))
    EXPECT_NEAR(static_cast<double>(Decode(Type::kF64, results[0])[0]), 0.25, 1e-6);
}

TEST_P(Statistics, QuantilesAreTheSamplesThatASortFinds) {
  for (int round = 0; round < 6; ++round) {
    pace_ = {1 << 20, round % 2 == 0 ? uint64_t{1} << 30 : 30'000};
    std::vector<plan::Quantile::Arguments> batch;
    std::vector<std::vector<Numbers>> rows_of;
    for (const Type type : kernels::kElementTypes) {
      const uint64_t rows = OneIn(2) ? 1 : Between(random_, 2, 3);
      const uint64_t length = Between(random_, 1, OneIn(3) ? 25'000 : 700);
      const plan::Operand samples =
          OneIn(3) ? RandomSamples(rows * length, type)
                   : MakeOperand(type, RandomNumbers(random_, type, rows * length));
      plan::Quantile::Arguments& quantile =
          batch.emplace_back(plan::Quantile::Arguments{.samples = Anywhere(samples),
                                                       .q = {},
                                                       .rule = QuantileRule::kLower,
                                                       .rows = rows,
                                                       .skip_nan = true});
      if (IsFloat(type)) quantile.selection = MaybeFilter(rows * length);
      for (uint64_t i = OneIn(4) ? 40 : Between(random_, 1, 5); i > 0; --i)
        quantile.q.push_back(static_cast<double>(Between(random_, 0, 64)) / 64);
      rows_of.push_back(
          Grouped(samples, quantile.selection, rows, [=](size_t item) { return item / length; }));
    }
    const std::vector<Results> results = RunFused<plan::Quantile>(batch);
    for (size_t i = 0; i < batch.size(); ++i) {
      const Numbers found = Decode(batch[i].samples->type, results[i][0]);
      for (size_t row = 0; Numbers& sorted : rows_of[i]) {
        std::erase_if(sorted, [](long double sample) { return std::isnan(sample); });
        std::ranges::sort(sorted);
        for (size_t at = row++; const double q : batch[i].q) {
          const auto rank =
              static_cast<size_t>(q * std::max(static_cast<double>(sorted.size()) - 1, 0.0));
          EXPECT_TRUE(Agree(found.at(at), sorted.empty() ? kNan : sorted[rank]))
              << "round " << round << ", " << NameOf(batch[i].samples->type) << " at " << q;
          at += rows_of[i].size();
        }
      }
    }
  }
}

}  // namespace
}  // namespace primd::test
