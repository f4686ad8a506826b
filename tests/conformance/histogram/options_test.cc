// Two axes, weights, filters, segments, channels and regions, alone and in any mix.

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "tests/conformance/histogram/fixture.h"

namespace primd::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

class HistogramOptions : public HistogramFixture {
 protected:
  plan::Bins RandomBins(Type type) {
    if (OneIn(4) && !IsFloat(type)) return {.min_integers = Between(random_, 0, 3)};
    if (OneIn(4))
      return {.edges = MakeOperand(Type::kF32, Numbers{-3, 1, 1, 2.5, 64, 100}),
              .open_end = OneIn(2)};
    if (OneIn(3)) return {.count = Between(random_, 1, 20), .f64_edges = true, .skip_nan = true};
    return {.count = Between(random_, 1, 40), .range = {{0, 100}}, .open_end = OneIn(2)};
  }

  plan::Segments RandomSegments(uint64_t items, uint64_t divisor) {
    if (OneIn(2)) return {.count = divisor};
    Numbers offsets = {0, static_cast<long double>(items)};
    const uint64_t crowd = Between(random_, 0, items);
    for (uint64_t i = Between(random_, 0, 60); i > 0; --i)
      offsets.push_back(
          Between(random_, OneIn(4) ? 0 : crowd - std::min<uint64_t>(crowd, 40), crowd));
    std::ranges::sort(offsets);
    return {.offsets = MakeOperand(OneIn(2) ? Type::kI32 : Type::kU64, offsets)};
  }

  Arguments RandomHistogram(uint64_t most_columns) {
    plan::Samples samples;
    auto& [channels, region, mask, where] = samples.selection;
    uint32_t width = 1;
    if (OneIn(2)) {
      width = Between(random_, 1, 4);
      std::vector<uint32_t> selected(width);
      std::iota(selected.begin(), selected.end(), 0);
      std::ranges::shuffle(selected, random_);
      selected.resize(Between(random_, 0, width));
      channels = {width, selected};
    }
    const uint64_t columns = Between(random_, 0, most_columns);
    const uint64_t rows = Between(random_, 1, 5);
    const uint64_t frames = Between(random_, 1, 3);
    const uint64_t items = columns * rows * frames;
    uint64_t elements = items * width;
    if (OneIn(2)) {
      const uint64_t row_stride = columns * width + Between(random_, 0, 5);
      const uint64_t frame_stride = rows * row_stride + Between(random_, 0, 2);
      region = {Between(random_, 0, 20), columns, rows, row_stride, frames, frame_stride};
      elements = 20 + frames * frame_stride;
    }

    plan::BinsOfAxes bins;
    while (bins.empty() || (bins.size() == 1 && OneIn(3)))
      bins.push_back(RandomBins(samples.axes.emplace_back(RandomSamples(elements))->type));
    if (OneIn(3)) samples.weights = RandomWhole(RandomType(), items, -3, 9);
    if (OneIn(4)) mask = RandomWhole(OneIn(2) ? Type::kBool : Type::kI64, items, -1, 3);
    for (uint64_t i = OneIn(4) ? Between(random_, 1, 3) : 0; i > 0; --i)
      where.push_back(RandomFilter(items, 2));
    if (OneIn(2))
      samples.segments = RandomSegments(
          items, std::array{frames, rows * frames, std::gcd<uint64_t>(items, 720)}[random_() % 3]);
    return {samples, bins};
  }

  void ExpectRandomMixesRight(int rounds, size_t batch_size, uint64_t most_columns) {
    for (int round = 0; round < rounds; ++round) {
      SCOPED_TRACE(round);
      std::vector<Arguments> batch(batch_size);
      std::ranges::generate(batch, [&] { return RandomHistogram(most_columns); });
      const std::vector<Answer> answers = ExpectRight(batch, /*resident=*/round % 2 == 1);
      for (size_t i = 0; i < batch.size(); ++i) {
        Numbers selected = SelectedSamples(batch[i].samples, 0);
        std::erase_if(selected, [](long double sample) { return std::isnan(sample); });
        if (!batch[i].bins[0].skip_nan || selected.empty()) continue;
        const auto [lo, hi] = std::ranges::minmax(selected);
        EXPECT_EQ(answers[i].axes[0].edges.front(), lo == hi ? lo - 0.5 : lo) << i;
        EXPECT_EQ(answers[i].axes[0].edges.back(), lo == hi ? hi + 0.5 : hi) << i;
      }
    }
  }
};
PRIMD_ON_EVERY_DEVICE(HistogramOptions);

TEST_P(HistogramOptions, TwoAxesCountARejectedSampleOnceUnderTheFirstThatRejectsIt) {
  const plan::Samples samples{{MakeOperand(Type::kF32, Numbers{0, 1, 1, -1, 0, kNan}),
                               MakeOperand(Type::kI8, Numbers{2, 0, 0, 9, 9, 0})}};
  EXPECT_THAT(Counts({samples, {{2, {{0, 2}}}, {3, {{0, 3}}}}}),
              ElementsAre(0, 0, 1, 2, 0, 0, /*x flow=*/1, 0, 1, /*y flow=*/0, 1, 0));
}

TEST_P(HistogramOptions, WeightsAndTheirSquaresAreAddedInDoubles) {
  const plan::Samples samples{.axes = {MakeOperand(Type::kU8, Numbers{0, 0, 1, 9})},
                              .weights = MakeOperand(Type::kF32, Numbers{0x1p26, 1, -0.5, 3})};
  EXPECT_THAT(Counts({samples, {{2, {{0, 2}}}}}),
              ElementsAre(0x1p26 + 1, -0.5, 0, 3, 0, /*squares=*/0x1p52 + 1, 0.25, 0, 9, 0));
}

TEST_P(HistogramOptions, AWeightThatIsNotFiniteSpoilsOnlyItsOwnBin) {
  const plan::Samples samples{.axes = {MakeOperand(Type::kU8, Numbers{0, 1, 2, 2})},
                              .weights = MakeOperand(Type::kF64, Numbers{kNan, kInfinity, 1, kNan}),
                              .selection = {.mask = MakeOperand(Type::kBool, Numbers{1, 1, 1, 0})}};
  const Numbers counts = Counts({samples, {{3, {{0, 3}}}}});
  EXPECT_TRUE(std::isnan(counts[0]));
  EXPECT_THAT(std::pair(counts[1], counts[2]), testing::Pair(kInfinity, 1));
}

TEST_P(HistogramOptions, FiltersKeepWhatNumPysComparisonsWould) {
  for (const Type type : kernels::kElementTypes) {
    std::vector<Arguments> batch;
    for (const Bound at : std::vector<Bound>{{0, true, false},
                                             {-1, true, false},
                                             {0.1, false, false},
                                             {1e300, false, false},
                                             {-kInfinity, false, false},
                                             {kInfinity, false, false},
                                             {0x1p53L + 1, true, false},
                                             {0x1p60, false, false},
                                             {Lowest(type), !IsFloat(type), false},
                                             {Highest(type), !IsFloat(type), false}}) {
      Numbers column = Around(type, at.value);
      column.insert(column.end(), {Lowest(type), Highest(type), IsFloat(type) ? kNan : 0});
      Numbers indices(column.size());
      std::iota(indices.begin(), indices.end(), 0);
      for (const bool open : {false, true}) {
        const Bound bound{at.value, at.integer, open};
        const plan::Operand operand = MakeOperand(type, column);
        for (const plan::Filter& filter : {plan::Filter{operand, bound},
                                           {operand, std::nullopt, bound},
                                           {operand, bound, bound}}) {
          batch.push_back(Even(Type::kU8, indices, 20, {{0, 20}}));
          batch.back().samples.selection.where = {filter};
        }
      }
    }
    SCOPED_TRACE(NameOf(type));
    ExpectRight(batch);
  }
}

TEST_P(HistogramOptions, ARegionOfChannelsIsCountedAChannelAtATime) {
  // Two rows of two pixels, each row followed by one element of padding.
  plan::Samples samples{{MakeOperand(Type::kU8, Numbers{9, 0, 1, 0, 2, 9, 1, 2, 0, 2})}};
  samples.selection = {.channels = {{2, {1, 0}}},
                       .region = {{.offset = 1, .columns = 2, .rows = 2, .row_stride = 5}}};
  EXPECT_THAT(Counts({samples, {{.min_integers = 0}}}),
              ElementsAre(0, 1, 3, /*channel 0=*/3, 1, 0, 0, 0, 0, 0, 0, 0));
}

TEST_P(HistogramOptions, AnyMixIsRight) { ExpectRandomMixesRight(10, 40, 600); }

TEST_P(HistogramOptions, AnyMixIsRightInPieces) {
  pace_ = {6'000, 6'000};
  ExpectRandomMixesRight(6, 20, 300);
}

TEST_P(HistogramOptions, AnyMixIsRightWithLongRows) {
  pace_ = {500'000, 500'000};
  ExpectRandomMixesRight(8, 4, 30'000);
}

TEST_P(HistogramOptions, MoreSlotsThanABlockHoldsAreRight) {
  constexpr uint64_t kCount = 600'000;
  const plan::Operand x = RandomWhole(Type::kI16, kCount, -5, 520);
  const plan::Operand y = RandomWhole(Type::kF32, kCount, -5, 520);
  const plan::Operand weights = RandomWhole(Type::kF16, kCount, -3, 9);
  const plan::Bins fine{512, {{0, 512}}};
  Numbers uneven = {0, 1000, 1000};
  while (uneven.back() < kCount)
    uneven.push_back(
        std::min<long double>(uneven.back() + (uneven.back() < 20'000 ? 4 : 90'000), kCount));
  const plan::Segments ragged{.offsets = MakeOperand(Type::kU32, uneven)};
  const auto even = [](uint64_t bins) { return plan::Bins{bins, {{0, 512}}}; };
  const plan::Operand wide_x = MakeOperand(Type::kI32, Decode(x));
  ExpectRight({{{{x, y}}, {fine, fine}},
               {{{wide_x, y}}, {fine, fine}},
               {{{x, y}, weights}, {fine, fine}},
               {{{x, y}, weights}, {fine, even(100)}},
               {{{wide_x, y}, y}, {fine, even(100)}},
               {{.axes = {x, y}, .segments = {{3}}}, {fine, even(150)}},
               {{.axes = {x}, .segments = {{kCount / 4}}}, {even(3)}},
               {{.axes = {x}, .segments = {{3000}}}, {even(30)}},
               {{.axes = {x}, .segments = ragged}, {even(50)}},
               {{.axes = {x}, .weights = weights, .segments = ragged}, {even(50)}}});
}

TEST_P(HistogramOptions, BadOffsetsAreRefusedWhereverTheyAre) {
  const std::vector<std::pair<Numbers, const char*>> cases = {
      {{1, 4}, "[0] is 1"},    {{0, 3, 2, 1, 4}, "[2] is 2"}, {{0, -1, 4}, "[1] is -1"},
      {{0, 5, 4}, "[1] is 5"}, {{0, 3}, "[1] is 3"},          {{0}, "[0] is 0"}};
  for (const auto& [offsets, fact] : cases) {
    Arguments histogram = Even(Type::kU8, {1, 2, 3, 4}, 2);
    histogram.samples.segments = {.offsets = MakeOperand(Type::kI16, offsets)};
    for (const bool resident : {false, true}) {
      EXPECT_THAT(
          [&] { Answers({histogram}, resident); },
          ThrowsMessage<std::exception>(HasSubstr(
              fact + std::string("; offsets must start at 0, never decrease, and end at 4"))));
    }
  }
}

}  // namespace
}  // namespace primd::test
