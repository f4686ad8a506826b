#include "tests/conformance/histogram/fixture.h"

#include <algorithm>
#include <memory>
#include <string_view>

namespace primd::test {

void HistogramFixture::MakeResident(Arguments& histogram) {
  plan::Samples& samples = histogram.samples;
  for (plan::Operand& axis : samples.axes) axis = Resident(axis);
  for (plan::Filter& filter : samples.selection.where) MakeResident(filter);
  std::vector others = {&samples.weights, &samples.selection.mask};
  if (samples.segments) others.push_back(&samples.segments->offsets);
  for (plan::Bins& bins : histogram.bins)
    others.insert(others.end(), {&bins.edges, &bins.range_of});
  for (std::optional<plan::Operand>* operand : others) {
    if (operand->has_value()) *operand = Resident(**operand);
  }
}

void HistogramFixture::MakeResident(plan::Filter& filter) {
  if (filter.parts.empty()) filter.column = Resident(filter.column);
  for (plan::Filter& part : filter.parts) MakeResident(part);
}

std::vector<HistogramFixture::Answer> HistogramFixture::Answers(const std::vector<Arguments>& batch,
                                                                bool resident) {
  std::vector<std::unique_ptr<plan::Plan>> plans;
  std::vector<const plan::Histogram*> histograms;
  for (Arguments histogram : batch) {
    if (resident) MakeResident(histogram);
    histogram.to.edges.assign(histogram.bins.size(), plan::ToResponse{});
    histograms.push_back(ValueOf(plans.emplace_back(NewPlan())->Add<plan::Histogram>(histogram)));
  }
  RunTogether(plans);

  std::vector<Answer> answers;
  for (const plan::Histogram* histogram : histograms) {
    auto& [counters, axes] = answers.emplace_back();
    for (plan::Result* result : histogram->results()) {
      const Numbers values = Decode(result->value->type, result->TakeBytes());
      if (std::string_view(result->field).find("edges") != std::string_view::npos) {
        axes.push_back({result->value->type, values, histogram->binning().open_ends[axes.size()]});
      } else {
        counters.insert(counters.end(), values.begin(), values.end());
      }
    }
  }
  return answers;
}

std::vector<HistogramFixture::Answer> HistogramFixture::ExpectRight(
    const std::vector<Arguments>& batch, bool resident) {
  std::vector<Answer> answers = Answers(batch, resident);
  for (size_t i = 0; i < batch.size(); ++i) {
    const auto& [counters, axes] = answers[i];
    const Numbers expected = ReferenceHistogram(batch[i].samples, axes);
    const Numbers& edges = axes[0].edges;
    EXPECT_TRUE(counters == expected)
        << "histogram " << i << " of " << NameOf(batch[i].samples.axes[0]->type) << ", "
        << edges.size() - 1 << " bins of " << NameOf(axes[0].type) << " from " << edges.front()
        << " to " << edges.back() << ", first differs at "
        << std::ranges::mismatch(counters, expected).in1 - counters.begin();
  }
  return answers;
}

plan::Operand HistogramFixture::RandomWhole(Type type, size_t count, int64_t least, int64_t most) {
  Numbers numbers(count);
  std::ranges::generate(numbers, [&] {
    return std::clamp<long double>(std::uniform_int_distribution(least, most)(random_),
                                   Lowest(type), Highest(type));
  });
  return MakeOperand(type, numbers);
}

plan::Operand HistogramFixture::RandomSamples(size_t count, std::optional<Type> type) {
  if (!type) type = OneIn(3) ? Type::kU8 : RandomType();
  Numbers numbers = Decode(RandomWhole(*type, count, -20, 120));
  for (size_t i = 0; IsFloat(*type) && i < count; i += Between(random_, 1, 100)) numbers[i] = kNan;
  return MakeOperand(*type, numbers);
}

std::optional<HistogramFixture::Bound> HistogramFixture::RandomBound(long double value) {
  if (OneIn(4)) return std::nullopt;
  return OneIn(2) ? Bound{value, true, OneIn(2)}
                  : Bound{value + (OneIn(2) ? 0.5 : 0), false, OneIn(2)};
}

plan::Filter HistogramFixture::RandomFilter(size_t items, int depth) {
  if (depth != 0 && !OneIn(3)) {
    plan::Filter group{.join = static_cast<plan::Filter::Join>(random_() % 3)};
    for (uint64_t i = Between(random_, 1, 2); i > 0; --i)
      group.parts.push_back(RandomFilter(items, depth - 1));
    return group;
  }
  if (!OneIn(3)) return {RandomSamples(items), RandomBound(OneIn(2) ? 30 : -15), RandomBound(110)};
  return {.column = RandomSamples(items),
          .values = RandomWhole(RandomType(), Between(random_, 0, 100), -30, 130)};
}

}  // namespace primd::test
