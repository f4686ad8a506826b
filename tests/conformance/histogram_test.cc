#include <algorithm>
#include <cmath>
#include <optional>

#include "tests/conformance/conformance.h"

namespace primd::test {
namespace {

using kernels::HistogramSpec;
using plan::BinRange;
using testing::ElementsAre;

class Histogram : public Conformance {
 protected:
  static plan::Plan PlanHistogram(Type type, const Numbers& samples, uint64_t bins,
                                  std::optional<BinRange> range) {
    return PlanOf(plan::HistogramArguments{MakeOperand(type, samples), bins, range});
  }

  static Numbers EdgesOf(const plan::Plan& plan) {
    const Type type = std::get<HistogramSpec>(plan.step.spec).sample_type;
    return Decode(EdgeTypeOf(type), plan.step.inputs[HistogramSpec::kEdges].view());
  }

  // Samples on every edge and on both sides of it, and the type's extremes.
  static plan::Plan PlanAroundEdges(Type type, uint64_t bins, BinRange range) {
    Numbers samples = {Lowest(type), Highest(type), 0};
    if (!IsInteger(type)) samples.insert(samples.end(), {kNan, kInfinity, -kInfinity, -0.0});
    for (const long double edge : EdgesOf(PlanHistogram(type, {}, bins, range))) {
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
  Numbers Counts(const plan::Plan& plan) const {
    return Decode(Type::kI64, RunAlone(plan)[HistogramSpec::kCounts]);
  }

  void ExpectRight(const std::vector<plan::Plan>& batch) const {
    const std::vector<plan::Outputs> outputs = RunFused(batch);
    for (size_t i = 0; i < batch.size(); ++i) {
      const Type type = std::get<HistogramSpec>(batch[i].step.spec).sample_type;
      const Numbers samples = Decode(type, batch[i].step.inputs[HistogramSpec::kSamples].view());
      const Numbers edges = EdgesOf(batch[i]);
      EXPECT_TRUE(SameBytes(outputs[i][HistogramSpec::kCounts],
                            Encode(Type::kI64, ReferenceHistogram(type, samples, edges))))
          << NameOf(type) << ", " << edges.size() - 1 << " bins from " << edges.front() << " to "
          << edges.back();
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

TEST_P(Histogram, CountsApartWhatNoBinTakes) {
  const Numbers samples = {-kInfinity, 0, 2, 2.5, kInfinity, kNan, kNan, kNan};
  EXPECT_THAT(Counts(PlanHistogram(Type::kF64, samples, 2, {{0, 2}})), ElementsAre(1, 1, 1, 2, 3));
}

TEST_P(Histogram, EmptyInputGivesZeros) {
  EXPECT_EQ(Counts(PlanHistogram(Type::kF32, {}, 2, std::nullopt)), Numbers(5, 0));
}

TEST_P(Histogram, AgreesWithItsEdgesOnRandomRanges) {
  for (const Type type : kernels::kElementTypes) {
    std::vector<plan::Plan> batch(40);
    for (plan::Plan& plan : batch) {
      const auto lo = static_cast<double>(RandomNumbers(random_, type, 1)[0] / 3);
      const double width = (std::abs(lo) + 1) * std::uniform_real_distribution(0.01, 4.0)(random_);
      plan = PlanAroundEdges(type, Between(random_, 1, 3000), {lo, lo + width});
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
