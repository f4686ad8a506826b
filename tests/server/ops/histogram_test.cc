#include <gmock/gmock.h>

#include <optional>

#include "server/ops/histogram/histogram.h"
#include "tests/server/plan/plan_check.h"
#include "tests/support/histograms.h"
#include "tests/support/matchers.h"
#include "tests/support/numbers.h"

namespace primd::test {
namespace {

using enum absl::StatusCode;

absl::StatusOr<uint64_t> PlanBins(Type type, const Numbers& samples, uint64_t bins,
                                  std::optional<plan::BinRange> range = std::nullopt) {
  return Check<plan::Histogram>(OneAxis(MakeOperand(type, samples, "samples"), {bins, range}));
}

TEST(HistogramPlan, RefusesBinsThatCannotBeMade) {
  EXPECT_THAT(PlanBins(Type::kF32, {}, 0),
              FailsWith(kInvalidArgument, "bins.count is 0; it must be between 1 and 67108864"));
  EXPECT_THAT(PlanBins(Type::kF32, {}, ~uint64_t{0}),
              FailsWith(kResourceExhausted, "between 1 and"));
  EXPECT_THAT(PlanBins(Type::kF32, {}, 1 << 26),
              FailsWith(kResourceExhausted, "max_message_bytes"));
  EXPECT_THAT(PlanBins(Type::kF32, {}, 2, {{1.0000001, 1}}),
              FailsWith(kInvalidArgument, "bins.range is [1.0000001, 1]"));
  EXPECT_THAT(PlanBins(Type::kF32, {}, 2, {{0, kNan}}), FailsWith(kInvalidArgument, "finite"));
  EXPECT_THAT(PlanBins(Type::kF32, {}, 9, {{1, 1.0000002}}),
              FailsWith(kInvalidArgument, "distinct"));
  EXPECT_THAT(PlanBins(Type::kF32, {}, 1, {{0, 1e300}}), FailsWith(kInvalidArgument, "in f32"));
  EXPECT_THAT(PlanBins(Type::kF64, {}, 2, {{-1e308, 1e308}}),
              FailsWith(kInvalidArgument, "in f64"));
  EXPECT_THAT(PlanBins(Type::kF64, {1, kInfinity}, 2),
              FailsWith(kInvalidArgument, "[1, inf], is not finite"));
}

plan::Operand Twelve(Type type = Type::kU8, const char* field = "samples") {
  return MakeOperand(type, Numbers(12, 1), field);
}

absl::StatusOr<uint64_t> WithBins(const plan::Bins& bins, Type type = Type::kU8) {
  return Check<plan::Histogram>(OneAxis(Twelve(type), bins));
}
absl::StatusOr<uint64_t> WithSamples(const plan::Samples& samples) {
  return Check<plan::Histogram>({samples, plan::BinsOfAxes(samples.axes.size(), {2})});
}
absl::StatusOr<uint64_t> WithSelection(const plan::Selection::Arguments& selection) {
  return WithSamples({.axes = {Twelve()}, .selection = selection});
}

TEST(HistogramPlan, RefusesEdgesThatDecreaseOrAreNaN) {
  const auto edges = [](const Numbers& numbers) {
    return WithBins({.edges = MakeOperand(Type::kF32, numbers, "bins.edges")});
  };
  EXPECT_THAT(edges({0, 2, 1.5}),
              FailsWith(kInvalidArgument, "bins.edges[2] is 1.5; edges may not decrease"));
  EXPECT_THAT(edges({kNan, 1}), FailsWith(kInvalidArgument, "bins.edges[0] is nan"));
  Numbers many(70'000, 1);
  many[1 << 16] = 0;
  EXPECT_THAT(edges(many), FailsWith(kInvalidArgument, "bins.edges[65536] is 0"));
  EXPECT_THAT(edges({1}), FailsWith(kInvalidArgument, "it must have at least 2"));
  EXPECT_THAT(WithBins({3000, {{0, 3000}}}, Type::kF16),
              FailsWith(kInvalidArgument, "distinct in f16 or, with f64_edges,"));
}

TEST(HistogramPlan, RefusesIntegerBinsThatAreNotIntegers) {
  EXPECT_THAT(WithBins({.min_integers = 0}, Type::kF32),
              FailsWith(kInvalidArgument, "needs integers or bool"));
  EXPECT_THAT(WithBins({.range = {{0, 2.5}}, .min_integers = 0}),
              FailsWith(kInvalidArgument, "must be values of i64"));
  EXPECT_THAT(WithBins({.range = {{-1, 2}}, .min_integers = 0}, Type::kU64),
              FailsWith(kInvalidArgument, "must be values of u64"));
  EXPECT_THAT(WithBins({.range = {{Highest(Type::kI64), Highest(Type::kI64)}}, .min_integers = 0}),
              FailsWith(kInvalidArgument, "[9223372036854775807, 9223372036854775807]"));
  EXPECT_THAT(
      WithBins({.range = {{0, 1e9}}, .min_integers = 0}),
      FailsWith(kResourceExhausted, "bins.range has 1000000001 integers; there must be between"));
}

TEST(HistogramPlan, IgnoresNoOptionOfItsBins) {
  for (const plan::Bins& bins :
       std::vector<plan::Bins>{{.count = 2, .range = {{0, 1}}, .range_of = Twelve()},
                               {.range = {{0, 1}}, .edges = Twelve()},
                               {.range = {{0, 1}}, .min_integers = 5},
                               {.min_integers = 0, .open_end = true},
                               {.count = 2, .range = {{0, 1}}, .skip_nan = true},
                               {.edges = Twelve(), .f64_edges = true},
                               {.edges = Twelve(), .skip_nan = true}}) {
    EXPECT_THAT(WithBins(bins), FailsWith(kInvalidArgument, "those do not go together"));
  }
}

TEST(HistogramPlan, TheLimitOnBinsCoversAllAxesSegmentsAndChannels) {
  const plan::Operand none = MakeOperand(Type::kU8, Numbers());
  const auto plan = [&](uint64_t segments) {
    return Check<plan::Histogram>(
        {{.axes = {none, none}, .selection = {.channels = {{4}}}, .segments = {{segments}}},
         plan::BinsOfAxes(2, {256}),
         {.counts = plan::Nowhere{}}});
  };
  ExpectOk(plan(256).status());
  EXPECT_THAT(plan(257), FailsWith(kResourceExhausted, "has 67371008 bins over all axes"));
  EXPECT_THAT(plan(uint64_t{1} << 62), FailsWith(kResourceExhausted, "bins over all axes"));
}

TEST(HistogramPlan, EveryColumnNeedsOneElementForEachItem) {
  const plan::Operand three = MakeOperand(Type::kU8, Numbers(3), "column");
  EXPECT_THAT(
      WithSamples({{Twelve(), three}}),
      FailsWith(kInvalidArgument, "column has 3 elements; it must have as many as samples"));
  EXPECT_THAT(WithSamples({.axes = {Twelve()}, .weights = three}),
              FailsWith(kInvalidArgument, "it must have 12, one for each sample"));
  EXPECT_THAT(WithSelection({.channels = {{3}}, .mask = three}),
              FailsWith(kInvalidArgument, "it must have 4, one for each pixel"));
  EXPECT_THAT(WithSelection({.region = {{0, 2, 2}}, .where = {{three}}}),
              FailsWith(kInvalidArgument, "4, one for each sample of the region"));
  EXPECT_THAT(WithSelection({.mask = Twelve(Type::kF32)}),
              FailsWith(kInvalidArgument, "mask.type is f32"));
  EXPECT_THAT(WithSelection({.where = {{Twelve(), {{kNan, false, false}}}}}),
              FailsWith(kInvalidArgument, "bound of NaN"));
}

TEST(HistogramPlan, RefusesChannelsAndSegmentsThatDoNotFit) {
  EXPECT_THAT(WithSelection({.channels = {{0}}}),
              FailsWith(kInvalidArgument, "channels.count is 0"));
  EXPECT_THAT(WithSelection({.channels = {{5}}}), FailsWith(kInvalidArgument, "between 1 and 4"));
  EXPECT_THAT(WithSelection({.channels = {{3, {0, 3}}}}),
              FailsWith(kInvalidArgument, "channels.selected[1] is 3"));
  EXPECT_THAT(WithSelection({.channels = {{4, {0, 1, 2, 3, 3}}}}),
              FailsWith(kInvalidArgument, "given once"));
  EXPECT_THAT(
      WithSamples({.axes = {MakeOperand(Type::kU8, Numbers(5))}, .selection = {.channels = {{2}}}}),
      FailsWith(kInvalidArgument, "multiple of channels.count"));
  for (const uint64_t count : {0, 5}) {
    EXPECT_THAT(WithSamples({.axes = {Twelve()}, .segments = {{count}}}),
                FailsWith(kInvalidArgument, "it must divide the 12 samples"));
  }
  EXPECT_THAT(WithSamples({.axes = {Twelve()}, .segments = {{.offsets = Twelve(Type::kF32)}}}),
              FailsWith(kInvalidArgument, "integer type"));
  EXPECT_THAT(WithSamples({.axes = {Twelve()},
                           .segments = {{.offsets = MakeOperand(Type::kU8, Numbers())}}}),
              FailsWith(kInvalidArgument, "is empty"));
  EXPECT_THAT(WithSamples({.axes = {Twelve()}, .segments = {{.count = 1, .first = 0}}}),
              FailsWith(kInvalidArgument, "only for a fill"));
}

TEST(HistogramPlan, ARegionStaysWithinItsSamplesHoweverLargeItsNumbers) {
  constexpr uint64_t kHalf = uint64_t{1} << 63;
  ExpectOk(WithSelection({.region = {{2, 2, 3, 4}}}).status());
  ExpectOk(WithSelection({.region = {{0, 0, kHalf, 0, kHalf}}}).status());
  ExpectOk(WithSelection({.region = {{0, 12, 1, kHalf, 1, kHalf}}}).status());
  for (const plan::Rectangle& region : std::vector<plan::Rectangle>{{3, 2, 3, 4},
                                                                    {13, 0, 0},
                                                                    {~uint64_t{0}, 2, 1},
                                                                    {0, kHalf, 2},
                                                                    {0, 1, 3, kHalf},
                                                                    {0, 1, 1, 1, 3, kHalf},
                                                                    {0, 2, kHalf}}) {
    EXPECT_THAT(WithSelection({.region = region}),
                FailsWith(kOutOfRange, "must lie within the 12 of samples"));
  }
  EXPECT_THAT(WithSelection({.channels = {{2}}, .region = {{0, kHalf, 1}}}),
              FailsWith(kOutOfRange, "must lie within"));
  EXPECT_THAT(WithSelection({.region = {{0, 3, 2, 2}}}),
              FailsWith(kInvalidArgument, "region.row_stride is 2"));
  EXPECT_THAT(WithSelection({.region = {{0, 2, 2, 2, 2, 3}}}),
              FailsWith(kInvalidArgument, "region.frame_stride is 3"));
}

}  // namespace
}  // namespace primd::test
