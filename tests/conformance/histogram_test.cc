#include <algorithm>
#include <cmath>
#include <optional>

#include "server/plan/histogram.h"
#include "tests/conformance/conformance.h"

namespace primd::test {
namespace {

using Arguments = plan::Histogram::Arguments;
using plan::BinRange;
using testing::ElementsAre;

class Histogram : public Conformance {
 protected:
  static Arguments PlanHistogram(Type type, const Numbers& samples, uint64_t bins,
                                 std::optional<BinRange> range) {
    return {.samples = MakeOperand(type, samples),
            .bins = {bins, range},
            .edges_to = plan::ToResponse{}};
  }

  static plan::Operand SamplesOf(const Arguments& histogram) {
    return histogram.samples.value_or(plan::Operand());
  }

  Numbers EdgesOf(const Arguments& histogram) {
    return Decode(EdgeTypeOf(SamplesOf(histogram)->type),
                  RunFused<plan::Histogram>({histogram})[0][2]);
  }

  Numbers Edges(Type type, const Numbers& samples, uint64_t bins,
                std::optional<BinRange> range = std::nullopt) {
    return EdgesOf(PlanHistogram(type, samples, bins, range));
  }

  // Samples on every edge and on both sides of it, and the type's extremes.
  Arguments PlanAroundEdges(Type type, uint64_t bins, BinRange range) {
    Numbers samples = {Lowest(type), Highest(type), 0};
    if (!IsInteger(type)) samples.insert(samples.end(), {kNan, kInfinity, -kInfinity, -0.0});
    for (const long double edge : Edges(type, {}, bins, range)) {
      for (const long double toward : {-kInfinity, edge, kInfinity}) {
        const long double near = type == Type::kF32
                                     ? std::nexttoward(static_cast<float>(edge), toward)
                                     : std::nexttoward(static_cast<double>(edge), toward);
        samples.push_back(near);
        if (!IsInteger(type)) continue;
        samples.back() = std::clamp(std::floor(near), Lowest(type), Highest(type));
        samples.push_back(std::clamp(std::ceil(near), Lowest(type), Highest(type)));
      }
    }
    return PlanHistogram(type, samples, bins, range);
  }

  // The bins, then below, above and NaN.
  Numbers Counts(const Arguments& histogram) {
    const Results results = RunFused<plan::Histogram>({histogram})[0];
    return Decode(Type::kI64, results[0] + results[1]);
  }

  void ExpectRight(const std::vector<Arguments>& batch) {
    const std::vector<Results> results = RunFused<plan::Histogram>(batch);
    for (size_t i = 0; i < batch.size(); ++i) {
      const plan::Operand samples = SamplesOf(batch[i]);
      const Numbers edges = Decode(EdgeTypeOf(samples->type), results[i][2]);
      EXPECT_TRUE(
          SameBytes(results[i][0] + results[i][1],
                    Encode(Type::kI64, ReferenceHistogram(samples->type, Decode(samples), edges))))
          << NameOf(samples->type) << ", " << edges.size() - 1 << " bins from " << edges.front()
          << " to " << edges.back();
    }
  }
};
PRIMD_ON_EVERY_DEVICE(Histogram);

TEST_P(Histogram, PlacesTheSamplesThatScalingAloneGetsWrong) {
  EXPECT_EQ(Counts(PlanHistogram(Type::kF32, {0.99999994}, 256, {{-1, 1}}))[255], 1);
  EXPECT_EQ(Counts(PlanHistogram(Type::kF64, {0.3}, 10, {{0, 1}}))[2], 1);
  EXPECT_THAT(Counts(PlanHistogram(Type::kI8, {-100, -3, 20, 90}, 4, {{-128, 128}})),
              ElementsAre(1, 1, 1, 1, 0, 0, 0));
  EXPECT_THAT(Counts(PlanHistogram(Type::kI16, {-32768, 0, 32767}, 2, {{-32768, 32767}})),
              ElementsAre(1, 2, 0, 0, 0));
}

// The expected edges are those of numpy.histogram 2.4.
TEST_P(Histogram, EdgesAreNumPysToTheBit) {
  EXPECT_THAT(Edges(Type::kF64, {}, 7, {{-0.3, 1.1}}),
              ElementsAre(-0x1.3333333333333p-2, -0x1.9999999999998p-4, 0x1.999999999999cp-4,
                          0x1.3333333333335p-2, 0x1p-1, 0x1.6666666666666p-1, 0x1.ccccccccccccep-1,
                          0x1.199999999999ap+0));
  EXPECT_THAT(Edges(Type::kF32, {}, 7, {{-0.3, 1.1}}),
              ElementsAre(-0x1.333334p-2, -0x1.99999ap-4, 0x1.99999ap-4, 0x1.333334p-2, 0x1p-1,
                          0x1.666666p-1, 0x1.ccccccp-1, 0x1.19999ap+0));
  EXPECT_THAT(Edges(Type::kF32, {1.1, -0.3}, 7),
              ElementsAre(-0x1.333334p-2, -0x1.999998p-4, 0x1.9999ap-4, 0x1.333334p-2,
                          0x1.000002p-1, 0x1.66666ap-1, 0x1.cccccep-1, 0x1.19999ap+0));
  EXPECT_THAT(Edges(Type::kI64, {Lowest(Type::kI64), Highest(Type::kI64)}, 3),
              ElementsAre(-0x1p63, -0x1.5555555555556p+61, 0x1.5555555555554p+61, 0x1p63));
}

TEST_P(Histogram, ARangeOfNoWidthIsWidened) {
  EXPECT_THAT(Edges(Type::kU8, {7, 7}, 2), ElementsAre(6.5, 7, 7.5));
  EXPECT_THAT(Edges(Type::kU8, {}, 1, {{3, 3}}), ElementsAre(2.5, 3.5));
  EXPECT_THAT(Edges(Type::kF32, {}, 2), ElementsAre(0, 0.5, 1));
}

TEST_P(Histogram, ResidentSamplesInPiecesGiveWhatInlineOnesDo) {
  for (const Type type : kernels::kElementTypes) {
    for (const size_t count : {0, 1, 70'001}) {
      Arguments histogram =
          PlanHistogram(type, RandomNumbers(random_, type, count), 37, std::nullopt);
      if (count == 1) histogram.samples = MakeOperand(type, Numbers{7});
      pace_ = {1 << 30, 1 << 30};
      const std::vector<Results> whole = RunFused<plan::Histogram>({histogram});
      pace_ = {30'000, 30'000};
      EXPECT_EQ(RunFused<plan::Histogram>({histogram}), whole);
      histogram.samples = Resident(SamplesOf(histogram));
      EXPECT_EQ(RunFused<plan::Histogram>({histogram}), whole) << NameOf(type) << " " << count;
    }
  }
}

TEST_P(Histogram, AnAutomaticRangeRefusesWhatIsNotFinite) {
  for (const long double bad : {kNan, -kNan, kInfinity, -kInfinity}) {
    Numbers samples(5000, 1);
    samples[4321] = bad;
    for (const plan::Operand& operand :
         {MakeOperand(Type::kF32, samples), Resident(MakeOperand(Type::kF64, samples))}) {
      EXPECT_THAT(
          [&] { Counts({.samples = operand, .bins = {2}}); },
          testing::ThrowsMessage<std::exception>(testing::HasSubstr("holds NaN or an infinity")));
    }
  }
}

TEST_P(Histogram, CountsApartWhatNoBinTakes) {
  const Numbers samples = {-kInfinity, 0, 2, 2.5, kInfinity, kNan, kNan, kNan};
  EXPECT_THAT(Counts(PlanHistogram(Type::kF64, samples, 2, {{0, 2}})), ElementsAre(1, 1, 1, 2, 3));
}

TEST_P(Histogram, EmptyInputGivesZeros) {
  EXPECT_EQ(Counts(PlanHistogram(Type::kF32, {}, 2, std::nullopt)), Numbers(5, 0));
}

TEST_P(Histogram, AgreesWithItsEdgesOnRandomRanges) {
  for (const Type type : kernels::kElementTypes) {
    std::vector<Arguments> batch(40);
    for (Arguments& histogram : batch) {
      const auto lo = static_cast<double>(RandomNumbers(random_, type, 1)[0] / 3);
      const double width = (std::abs(lo) + 1) * std::uniform_real_distribution(0.01, 4.0)(random_);
      histogram = PlanAroundEdges(type, Between(random_, 1, 3000), {lo, lo + width});
    }
    ExpectRight(batch);
  }
}

TEST_P(Histogram, AgreesWithItsEdgesOverAWholeIntegerType) {
  for (const Type type : kernels::kElementTypes) {
    if (!IsInteger(type)) continue;
    const BinRange whole{static_cast<double>(Lowest(type)), static_cast<double>(Highest(type))};
    ExpectRight({PlanAroundEdges(type, 1, whole), PlanAroundEdges(type, 255, whole),
                 PlanAroundEdges(type, 1000, whole), PlanAroundEdges(type, 256, {0, 256}),
                 PlanAroundEdges(type, 7, {-1e30, 1e30}), PlanAroundEdges(type, 9, {0.25, 0.75})});
  }
}

TEST_P(Histogram, AgreesWithItsEdgesWhereScalingBreaksDown) {
  ExpectRight({PlanAroundEdges(Type::kF32, 100, {-3e38, 3e38}),
               PlanAroundEdges(Type::kF32, 100, {0, 3e38}),
               PlanAroundEdges(Type::kF32, 100, {0, 1e-42}),
               PlanAroundEdges(Type::kF32, 100, {1, 1 + 130 * 0x1p-23})});
  ExpectRight({PlanAroundEdges(Type::kF64, 100, {-8e307, 8e307}),
               PlanAroundEdges(Type::kF64, 100, {0, 1e-320}),
               PlanAroundEdges(Type::kF64, 100, {1, 1 + 130 * 0x1p-52})});
  ExpectRight({PlanAroundEdges(Type::kI64, 100, {0x1p62, 0x1p62 + 130 * 1024})});
}

TEST_P(Histogram, FewAndManyBinsShareABatch) {
  for (const Type type : {Type::kF32, Type::kU16, Type::kU8}) {
    ExpectRight({PlanAroundEdges(type, 3, {0, 0.7}), PlanAroundEdges(type, 40'000, {0, 50'001}),
                 PlanHistogram(type, {}, 5, std::nullopt),
                 PlanAroundEdges(type, 100'000, {-1, 70'000})});
  }
}

TEST_P(Histogram, LongInputsAreRight) {
  for (const Type type : {Type::kI8, Type::kU16, Type::kF32, Type::kI64}) {
    const size_t count = 10'000'019 / SizeOf(type);
    ExpectRight({PlanHistogram(type, RandomNumbers(random_, type, count), 13, std::nullopt),
                 PlanHistogram(type, Numbers(count / 10, 7), 2048, std::nullopt)});
  }
}

}  // namespace
}  // namespace primd::test
