// Which bin a sample falls into, for every type and every kind of bins.

#include <algorithm>
#include <cmath>
#include <optional>

#include "tests/conformance/histogram/fixture.h"

namespace primd::test {
namespace {

using plan::BinRange;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

class HistogramBins : public HistogramFixture {
 protected:
  // Samples on every edge and on both sides of it, and the type's extremes.
  Arguments AroundEdges(Type type, const plan::Bins& bins) {
    Numbers samples = {Lowest(type), Highest(type), 0};
    if (IsFloat(type)) samples.insert(samples.end(), {kNan, kInfinity, -kInfinity, -0.0});
    for (const long double edge : Edges(OneAxis(MakeOperand(type, Numbers()), bins))) {
      std::ranges::copy(Around(type, edge), std::back_inserter(samples));
    }
    return OneAxis(MakeOperand(type, samples), bins);
  }

  // With either rule for the last bin, and through both kernels: a mask takes the other.
  void ExpectRightAroundEdges(Type type, const std::vector<plan::Bins>& all_bins) {
    std::vector<Arguments> batch;
    for (const plan::Bins& bins : all_bins) {
      Arguments histogram = AroundEdges(type, bins);
      const bool masks_open = random_() % 2 == 0;
      for (const bool masked : {false, true}) {
        if (masked)
          histogram.samples.selection.mask =
              MakeOperand(Type::kBool, std::string(histogram.samples.axes[0]->count(), 'y'));
        histogram.bins[0].open_end = masked == masks_open && !bins.min_integers;
        batch.push_back(histogram);
      }
    }
    ExpectRight(batch);
  }

  static plan::Bins Given(Type type, const Numbers& edges) {
    return {.edges = MakeOperand(type, edges)};
  }
  static plan::Bins Integers(long double lo, long double hi) {
    return {.range = {{lo, hi}}, .min_integers = 0};
  }
};
PRIMD_ON_EVERY_DEVICE(HistogramBins);

TEST_P(HistogramBins, PlacesTheSamplesThatScalingAloneGetsWrong) {
  EXPECT_EQ(Counts(Even(Type::kF32, {0.99999994}, 256, {{-1, 1}}))[255], 1);
  EXPECT_EQ(Counts(Even(Type::kF64, {0.3}, 10, {{0, 1}}))[2], 1);
  EXPECT_THAT(Counts(Even(Type::kI8, {-100, -3, 20, 90}, 4, {{-128, 128}})),
              ElementsAre(1, 1, 1, 1, 0, 0, 0));
  EXPECT_THAT(Counts(Even(Type::kI16, {-32768, 0, 32767}, 2, {{-32768, 32767}})),
              ElementsAre(1, 2, 0, 0, 0));
}

// The expected edges are those of numpy.histogram 2.4.
TEST_P(HistogramBins, EdgesAreNumPysToTheBit) {
  const Numbers doubles = {-0x1.3333333333333p-2,
                           -0x1.9999999999998p-4,
                           0x1.999999999999cp-4,
                           0x1.3333333333335p-2,
                           0x1p-1,
                           0x1.6666666666666p-1,
                           0x1.ccccccccccccep-1,
                           0x1.199999999999ap+0};
  EXPECT_EQ(Edges(Even(Type::kF64, {}, 7, {{-0.3, 1.1}})), doubles);
  EXPECT_EQ(Edges(OneAxis(MakeOperand(Type::kF16, Numbers()),
                          {.count = 7, .range = {{-0.3, 1.1}}, .f64_edges = true})),
            doubles);
  EXPECT_THAT(Edges(Even(Type::kF32, {}, 7, {{-0.3, 1.1}})),
              ElementsAre(-0x1.333334p-2, -0x1.99999ap-4, 0x1.99999ap-4, 0x1.333334p-2, 0x1p-1,
                          0x1.666666p-1, 0x1.ccccccp-1, 0x1.19999ap+0));
  EXPECT_THAT(Edges(Even(Type::kF32, {1.1, -0.3}, 7)),
              ElementsAre(-0x1.333334p-2, -0x1.999998p-4, 0x1.9999ap-4, 0x1.333334p-2,
                          0x1.000002p-1, 0x1.66666ap-1, 0x1.cccccep-1, 0x1.19999ap+0));
  EXPECT_THAT(Edges(Even(Type::kF16, {}, 7, {{-0.3, 1.1}})),
              ElementsAre(-0x1.334p-2, -0x1.998p-4, 0x1.998p-4, 0x1.334p-2, 0x1p-1, 0x1.668p-1,
                          0x1.cccp-1, 0x1.198p+0));
  EXPECT_THAT(Edges(Even(Type::kF16, {1.1, -0.3}, 7)),
              ElementsAre(-0x1.334p-2, -0x1.9ap-4, 0x1.99p-4, 0x1.32cp-2, 0x1.ffcp-2, 0x1.668p-1,
                          0x1.cc8p-1, 0x1.198p+0));
  EXPECT_THAT(Edges(Even(Type::kI64, {Lowest(Type::kI64), Highest(Type::kI64)}, 3)),
              ElementsAre(-0x1p63, -0x1.5555555555556p+61, 0x1.5555555555554p+61, 0x1p63));
}

TEST_P(HistogramBins, ARangeOfNoWidthIsWidened) {
  EXPECT_THAT(Edges(Even(Type::kU8, {7, 7}, 2)), ElementsAre(6.5, 7, 7.5));
  EXPECT_THAT(Edges(Even(Type::kU8, {}, 1, {{3, 3}})), ElementsAre(2.5, 3.5));
  EXPECT_THAT(Edges(Even(Type::kF32, {}, 2)), ElementsAre(0, 0.5, 1));
  EXPECT_EQ(Counts(Even(Type::kF32, {}, 2)), Numbers(5, 0));
}

TEST_P(HistogramBins, AnAutomaticRangeIsThatOfTheSamplesWhereverTheyAre) {
  pace_ = {30'000, 30'000};
  for (const Type type : kernels::kElementTypes) {
    const Numbers samples = RandomNumbers(random_, type, 70'001);
    const auto [lo, hi] = std::ranges::minmax(Decode(Type::kF64, Encode(Type::kF64, samples)));
    for (const bool resident : {false, true}) {
      const Numbers edges = ExpectRight({Even(type, samples, 37)}, resident)[0].axes[0].edges;
      EXPECT_THAT(std::pair(edges.front(), edges.back()), testing::Pair(lo, hi)) << NameOf(type);
    }
  }
}

TEST_P(HistogramBins, AnAutomaticRangeRefusesWhatIsNotFiniteUnlessToldToSkipIt) {
  for (const Type type : {Type::kF16, Type::kBF16, Type::kF32, Type::kF64}) {
    for (const long double bad : {kNan, -kNan, kInfinity, -kInfinity}) {
      Numbers samples(5000, 1);
      samples[4321] = bad;
      for (const bool resident : {false, true}) {
        std::vector batch = {Even(type, samples, 1), Even(type, {bad}, 1)};
        EXPECT_THAT([&] { Answers({batch[0]}, resident); },
                    ThrowsMessage<std::exception>(HasSubstr("is not finite")));
        for (Arguments& histogram : batch) histogram.bins[0].skip_nan = true;
        const std::vector<Answer> answers = ExpectRight(batch, resident);
        EXPECT_THAT(answers[0].axes[0].edges, ElementsAre(0.5, 1.5));
        EXPECT_THAT(answers[1].axes[0].edges, ElementsAre(0, 1));
      }
    }
  }
}

TEST_P(HistogramBins, CountsApartWhatNoBinTakes) {
  Arguments histogram =
      Even(Type::kF64, {-kInfinity, 0, 2, 2.5, kInfinity, kNan, kNan, kNan}, 2, {{0, 2}});
  EXPECT_THAT(Counts(histogram), ElementsAre(1, 1, 1, 2, 3));
  histogram.bins[0].open_end = true;
  EXPECT_THAT(Counts(histogram), ElementsAre(1, 0, 1, 3, 3));
}

TEST_P(HistogramBins, AnyByteButZeroIsTrue) {
  const plan::Operand bools = MakeOperand(Type::kBool, std::string("\0\1\2\xff", 4));
  for (const bool resident : {false, true}) {
    EXPECT_THAT(Answers({OneAxis(bools, {.min_integers = 0})}, resident)[0].counters,
                ElementsAre(1, 3, 0, 0, 0));
  }
}

TEST_P(HistogramBins, EvenBinsAgreeWithTheirEdgesOnRandomRanges) {
  for (const Type type : kernels::kElementTypes) {
    std::vector<plan::Bins> all(24);
    for (plan::Bins& bins : all) {
      const auto lo = static_cast<double>(RandomNumbers(random_, type, 1)[0] / 3);
      bins.f64_edges = random_() % 2 == 0;
      const bool coarse = IsFloat(type) && SizeOf(type) == 2 && !bins.f64_edges;
      const double width =
          (std::abs(lo) + 1) * std::uniform_real_distribution(coarse ? 1 : 0.01, 4.0)(random_);
      bins.count = Between(random_, 1, coarse ? 50 : 3000);
      bins.range = {lo, lo + width};
    }
    ExpectRightAroundEdges(type, all);
  }
}

TEST_P(HistogramBins, EvenBinsAgreeWithTheirEdgesOverAWholeIntegerType) {
  for (const Type type : kernels::kElementTypes) {
    if (IsFloat(type)) continue;
    const BinRange whole{Lowest(type), Highest(type)};
    for (int rule = 0; rule < 3; ++rule) {
      ExpectRightAroundEdges(type, {{1, whole},
                                    {255, whole},
                                    {1000, whole},
                                    {256, {{0, 256}}},
                                    {100, {{-50, 250}}},
                                    {7, {{-1e30, 1e30}}},
                                    {7, {{-1e300, 0}}},
                                    {9, {{0.25, 0.75}}},
                                    {3, {{1e20, 1e21}}},
                                    {3, {{-1e21, -1e20}}},
                                    {10, {{Highest(type) / 2, Highest(type) * 2}}}});
    }
  }
  ExpectRightAroundEdges(Type::kI16, {{100'000, {{-32768, 32767}}}});
}

TEST_P(HistogramBins, EvenBinsAgreeWithTheirEdgesWhereScalingBreaksDown) {
  ExpectRightAroundEdges(Type::kF32,
                         {{100, {{-3e38, 3e38}}},
                          {100, {{0, 3e38}}},
                          {100, {{0, 1e-42}}},
                          {100, {{1, 1 + 130 * 0x1p-23}}},
                          {.count = 100, .range = {{-1e300, 1e300}}, .f64_edges = true},
                          {.count = 100, .range = {{-1e-300, 1e-300}}, .f64_edges = true},
                          {.count = 100, .range = {{1, 1 + 0x1p-20}}, .f64_edges = true}});
  ExpectRightAroundEdges(
      Type::kF64,
      {{100, {{-8e307, 8e307}}}, {100, {{0, 1e-320}}}, {100, {{1, 1 + 130 * 0x1p-52}}}});
  ExpectRightAroundEdges(
      Type::kF16, {{100, {{-65504, 65504}}}, {100, {{0, 130 * 0x1p-24}}}, {2048, {{0, 2048}}}});
  ExpectRightAroundEdges(Type::kBF16, {{100, {{-3e38, 3e38}}}, {100, {{0, 110 * 0x1p-133}}}});
  ExpectRightAroundEdges(Type::kI64, {{100, {{0x1p62, 0x1p62 + 130 * 1024}}},
                                      {100, {{-0x1p53 - 300, -0x1p53 + 300}}}});
}

TEST_P(HistogramBins, GivenEdgesOfAnyTypeAreComparedAsNumPyWould) {
  for (const Type edge_type : kernels::kElementTypes) {
    for (const Type type : kernels::kElementTypes) {
      Numbers edges = RandomNumbers(random_, edge_type, Between(random_, 2, 100));
      for (const long double sample : RandomNumbers(random_, type, 30))
        edges.push_back(Nearest(edge_type, sample));
      edges.insert(edges.end(), {edges[0], edges[0], 0});
      std::ranges::sort(edges);
      Numbers widest = edges;
      widest.front() = IsFloat(edge_type) ? -kInfinity : Lowest(edge_type);
      widest.back() = IsFloat(edge_type) ? kInfinity : Highest(edge_type);
      ExpectRightAroundEdges(
          type, {Given(edge_type, edges), Given(edge_type, widest), Given(edge_type, {0, 1}),
                 Given(edge_type, Numbers(3, widest.front())),
                 Given(edge_type, Numbers(3, widest.back()))});
    }
  }
}

TEST_P(HistogramBins, GivenEdgesMayCrowdIntoOneCell) {
  Numbers edges(70'000);
  for (size_t i = 0; i < edges.size(); ++i) edges[i] = std::exp(i / 900.0L - 40);
  for (const Type type : {Type::kF32, Type::kF64, Type::kU32})
    ExpectRightAroundEdges(type, {Given(Type::kF64, edges)});
  EXPECT_TRUE(ExpectRight({AroundEdges(Type::kF64, Given(Type::kF64, edges))}, /*resident=*/true)[0]
                  .axes[0]
                  .edges == Decode(Type::kF64, Encode(Type::kF64, edges)));
}

TEST_P(HistogramBins, LogarithmicEdgesAreRightOverAnyNumberOfDecades) {
  for (const Type type : {Type::kF32, Type::kF64, Type::kBF16, Type::kI64}) {
    std::vector<plan::Bins> all;
    for (const long double decades : {2, 9, 60}) {
      Numbers edges(1001);
      for (size_t i = 0; i < edges.size(); ++i) edges[i] = std::pow(10, decades * (i / 1e3L - 0.5));
      all.push_back(Given(Type::kF64, edges));
      edges.insert(edges.begin(), {-kInfinity, -1, 0});
      all.push_back(Given(Type::kF32, edges));
    }
    ExpectRightAroundEdges(type, all);
  }
}

TEST_P(HistogramBins, ManyEvenBinsAgreeWithTheirEdges) {
  for (const Type type : {Type::kF32, Type::kF64, Type::kI32, Type::kU64, Type::kU16}) {
    ExpectRightAroundEdges(type, {{70'001, {{0, 0.73}}},
                                  {33'333, {{-1e5, 7e4}}},
                                  {9'000, {{1e6, 1.002e6}}},
                                  {.count = 20'000, .range = {{3, 60'000}}, .f64_edges = true}});
  }
}

TEST_P(HistogramBins, IntegerBinsAreExactToTheEndsOfTheirType) {
  for (const Type type : kernels::kElementTypes) {
    if (IsFloat(type)) continue;
    const long double top = Highest(type) - (SizeOf(type) == 8 ? 1 : 0);
    ExpectRightAroundEdges(
        type, {Integers(0, 0), Integers(0, 999), Integers(Lowest(type), Lowest(type) + 300),
               Integers(top - 300, top)});
  }
  ExpectRightAroundEdges(Type::kI16, {Integers(-32768, 32767)});
}

TEST_P(HistogramBins, IntegerBinsReachTheGreatestSample) {
  const auto bincount = [](const Numbers& samples, uint64_t least) {
    return OneAxis(MakeOperand(Type::kI32, samples), {.min_integers = least});
  };
  for (const bool resident : {false, true}) {
    const auto answers =
        Answers({bincount({3, 1, 3, -2}, 0), bincount({1}, 3), bincount({}, 0), bincount({-1}, 0)},
                resident);
    EXPECT_THAT(answers[0].counters, ElementsAre(0, 1, 0, 2, /*below=*/1, 0, 0));
    EXPECT_THAT(answers[0].axes[0].edges, ElementsAre(0, 1, 2, 3, 4));
    EXPECT_THAT(answers[1].counters, ElementsAre(0, 1, 0, 0, 0, 0));
    EXPECT_THAT(answers[2].counters, ElementsAre(0, 0, 0));
    EXPECT_THAT(answers[3].counters, ElementsAre(1, 0, 0));
    EXPECT_THAT([&] { Answers({bincount({1 << 26}, 0)}, resident); },
                ThrowsMessage<std::exception>(HasSubstr("needs 67108865 bins")));
  }
}

TEST_P(HistogramBins, FewAndManyBinsShareABatch) {
  for (const Type type : {Type::kF32, Type::kU16, Type::kU8}) {
    ExpectRight({AroundEdges(type, {3, {{0, 0.7}}}), AroundEdges(type, {40'000, {{0, 50'001}}}),
                 Even(type, {}, 5), AroundEdges(type, {100'000, {{-1, 70'000}}})});
  }
}

TEST_P(HistogramBins, LongInputsAreRight) {
  for (const Type type : {Type::kI8, Type::kU16, Type::kF32, Type::kI64}) {
    const size_t count = 10'000'019 / SizeOf(type);
    ExpectRight({Even(type, RandomNumbers(random_, type, count), 13),
                 Even(type, Numbers(count / 10, 7), 2048)});
  }
}

// On a GPU these share words, and are spread over several blocks.
TEST_P(HistogramBins, CrowdedCountersAmongManyBinsOverflowUnharmed) {
  for (const uint64_t bins : {70'000, 150'000, 500'001}) {
    Numbers samples = Decode(RandomWhole(Type::kU32, 1'500'000, 0, static_cast<int64_t>(bins)));
    std::generate(samples.begin(), samples.begin() + 1'000'000,
                  [&] { return random_() % 2 * (bins - 5) + random_() % 7; });
    ExpectRight({Even(Type::kU32, samples, bins, {{0, static_cast<long double>(bins)}})});
  }
  // A 16-bit counter overflows only in a block that has over 2^16 samples.
  const plan::Operand same = MakeOperand(Type::kU16, std::string(40'000'000, '\2'));
  Numbers expected(65'536 + 3);
  expected[0x202] = 20'000'000;
  EXPECT_TRUE(Counts(OneAxis(same, Integers(0, 65'535))) == expected);
}

class SlowHistogramBins : public HistogramBins {};
PRIMD_ON_EVERY_DEVICE(SlowHistogramBins);

TEST_P(SlowHistogramBins, BinsBeyondAFloatsPrecisionAgreeWithTheirEdges) {
  ExpectRightAroundEdges(Type::kF32, {{1'900'000, {{0.1, 0.9}}}});
  ExpectRightAroundEdges(Type::kF64, {{3'000'001, {{-1, 0.7}}}});
}

}  // namespace
}  // namespace primd::test
