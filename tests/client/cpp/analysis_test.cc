// Filters, selections, quantiles and statistics through the C++ client and a real daemon.

#include <gmock/gmock.h>

#include <algorithm>
#include <iterator>
#include <random>
#include <vector>

#include "tests/support/outputs.h"

namespace primd::test {
namespace {

using enum absl::StatusCode;
using testing::DoubleNear;
using testing::ElementsAre;
using testing::Pointwise;

TEST(Analysis, EachCallWorksAloneInARunAndAsynchronously) {
  const Served served;
  const Client& client = served.client;
  const Array a = ValueOf(client.Put(std::vector{3, 1, 4, 1, 5, 9, 2}));
  const std::vector codes{4, 9};
  const Filter filter = Filter(RangeFilter{.column = a, .lo = 2}) & ~Filter(SetFilter{a, codes});
  EXPECT_THAT(Values<int32_t>(ValueOf(client.Select(a, {.filter = filter})).output),
              ElementsAre(3, 5, 2));
  const auto indices = Awaited<SelectResult>([&](const auto& done) {
    client.SelectAsync(Selected::kIndices, {.filter = filter, .limit = 2}, done);
  });
  EXPECT_THAT(Values<int64_t>(ValueOf(indices).output), ElementsAre(0, 4));
  const auto quantiles = Awaited<QuantileResult>(
      [&](const auto& done) { client.QuantileAsync(a, {.q = {0.75, 0}, .filter = filter}, done); });
  EXPECT_THAT(Values<double>(ValueOf(quantiles).output), ElementsAre(4, 2));

  primd::Run run;
  const QuantileStep median =
      run.Quantile(run.Select(a, {.filter = filter}).output, {.q = {0.5}, .output_to = ToHost()});
  EXPECT_THAT(Values<double>(ValueOf(client.Execute(run))[median].output), ElementsAre(3));
}

TEST(Analysis, HostDataLargerThanTheDeviceGivesWhatItWouldThere) {
  std::mt19937 random(1);
  std::vector<float> x(100'001);
  std::ranges::generate(x, [&] { return std::normal_distribution<float>()(random); });
  const Served roomy;
  const Served cramped({"--max-message-bytes=16KiB", "--max-array-bytes=256KiB"});
  const Filter positive = RangeFilter{.column = x, .lo = 0};
  const auto all_of = [&](const Client& client) {
    std::vector all = Values<double>(
        ValueOf(client.Quantile(x, {.q = {0.01, 0.5, 1}, .filter = positive})).output);
    std::ranges::copy(Values<float>(ValueOf(client.Select(x, {.filter = positive})).output),
                      std::back_inserter(all));
    for (const Statistic kind : {Statistic::kMean, Statistic::kStd}) {
      const HistogramResult result = ValueOf(client.Histogram(
          Samples{.x = x, .values = x}, Axes{{4, {{-2, 2}}}}, {.statistic = kind}));
      std::ranges::copy(result.statistic.values<double>(), std::back_inserter(all));
    }
    return all;
  };
  const std::vector<double> expected = all_of(roomy.client);
  EXPECT_EQ(expected.size(), 3 + std::ranges::count_if(x, [](float one) { return one >= 0; }) + 8);
  EXPECT_THAT(all_of(cramped.client), Pointwise(DoubleNear(1e-12), expected));
}

TEST(Analysis, AFilterPastALimitIsRefused) {
  const Served served;
  const std::vector column{1, 2, 3};
  const auto select = [&](const Filter& filter) {
    return served.client.Select(Selected::kMask, {.filter = filter}).status();
  };
  const Filter one = RangeFilter{.column = column, .lo = 2};
  const auto any_of = [&](size_t count) {
    return Filter::Group{Filter::Join::kAnyOf, std::vector(count, one)};
  };
  ExpectOk(select(any_of(16)));
  EXPECT_THAT(select(any_of(17)), FailsWith(kResourceExhausted, "16"));
  Filter deep = one;
  for (int depth = 0; depth < 40; ++depth) deep = Filter::Group{Filter::Join::kNoneOf, {deep}};
  EXPECT_THAT(select(deep), FailsWith(kResourceExhausted, "16"));
  const std::vector<int32_t> values(65'537);
  EXPECT_THAT(select(SetFilter{column, values}), FailsWith(kResourceExhausted, "65536"));
}

}  // namespace
}  // namespace primd::test
