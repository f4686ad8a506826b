// Weighted sums: of any magnitude, and with the same bits every time.

#include <algorithm>
#include <cmath>
#include <random>
#include <span>
#include <tuple>

#include "tests/conformance/histogram/fixture.h"

namespace primd::test {
namespace {

class HistogramWeights : public HistogramFixture {
 protected:
  // Sample i falls into bin i % bins.
  static Arguments InTurn(uint64_t bins, Type type, const Numbers& weights,
                          Type sample_type = Type::kI32) {
    Numbers x(weights.size());
    for (size_t i = 0; i < x.size(); ++i) x[i] = i % bins;
    return {{.axes = {MakeOperand(sample_type, x)}, .weights = MakeOperand(type, weights)},
            {{bins, {{0, static_cast<long double>(bins)}}}}};
  }

  static Numbers Sums(uint64_t bins, const Numbers& weights, int power = 1) {
    Numbers sums(bins);
    for (size_t i = 0; i < weights.size(); ++i) sums[i % bins] += std::pow(weights[i], power);
    return sums;
  }
};
PRIMD_ON_EVERY_DEVICE(HistogramWeights);

TEST_P(HistogramWeights, OfEveryMagnitudeAddUpSideBySide) {
  for (const auto& [type, least, most] :
       {std::tuple(Type::kF64, -1074, 1000), {Type::kF32, -149, 115}, {Type::kI64, 0, 54}}) {
    const auto bins = static_cast<uint64_t>(most - least) + 1;
    Numbers weights(30 * bins);
    for (size_t i = 0; i < weights.size(); ++i)
      weights[i] = std::ldexp(Between(random_, 0, 200) - 70.0L, least + static_cast<int>(i % bins));
    Numbers counts = Counts(InTurn(bins, type, weights));
    counts.resize(bins);
    EXPECT_EQ(counts, Sums(bins, weights)) << NameOf(type);
  }
}

// On a GPU their digits share limbs, which then often wrap round, upward and downward.
TEST_P(HistogramWeights, OfBothSignsAndNearbyMagnitudesAddUpExactly) {
  Numbers weights(300'000);
  for (long double& weight : weights) {
    const long double mantissa = Between(random_, 1 << 23, (1 << 24) - 1);
    weight = std::ldexp(random_() % 2 == 0 ? mantissa : -mantissa,
                        static_cast<int>(Between(random_, 0, 16)) - 40);
  }
  for (const Type type : {Type::kF32, Type::kF64}) {
    for (const Type sample_type : {Type::kI32, Type::kI64}) {  // One has the weights' width.
      EXPECT_EQ(Counts(InTurn(1, type, weights, sample_type))[0], Sums(1, weights)[0])
          << NameOf(type);
    }
  }
}

TEST_P(HistogramWeights, InfinitiesOfBothSignsMakeANan) {
  const Numbers counts = Counts(
      InTurn(3, Type::kF32, {kInfinity, -kInfinity, 0x1p100, -kInfinity, 0x1p-100, 0x1p101}));
  EXPECT_TRUE(std::isnan(counts[0]));
  EXPECT_THAT(std::pair(counts[1], counts[2]), testing::Pair(-kInfinity, 0x3p100));
}

TEST_P(HistogramWeights, SumsAreCloseAndHaveTheSameBitsAloneOrFused) {
  for (const Type type : {Type::kF32, Type::kF64}) {
    for (const uint64_t bins : {1, 300, 40'000}) {
      Numbers weights(400'000);
      std::ranges::generate(weights,
                            [&] { return std::lognormal_distribution(0.0, 8.0)(random_); });
      weights = Decode(type, Encode(type, weights));
      const Arguments histogram = InTurn(bins, type, weights);
      const Numbers counts = Counts(histogram);
      EXPECT_EQ(Answers({InTurn(2, type, {1, 2, 3}), histogram})[1].counters, counts);
      for (const int power : {1, 2}) {
        const auto is_close = [](long double ours, long double right) {
          return std::abs(ours - right) <= 1e-12 * right;
        };
        const auto sums = std::span(counts).subspan((power - 1) * counts.size() / 2, bins);
        EXPECT_TRUE(std::ranges::equal(sums, Sums(bins, weights, power), is_close))
            << NameOf(type) << " in " << bins << " bins, to the power " << power;
      }
    }
  }
}

}  // namespace
}  // namespace primd::test
