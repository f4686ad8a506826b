#include <array>
#include <memory>

#include "server/ops/histogram/accumulators.h"
#include "tests/conformance/histogram/fixture.h"

namespace primd::test {
namespace {

using testing::ElementsAre;

plan::Operand MadeBy(const plan::Operation& operation) {
  return ValueOf(plan::AccumulatorOperand("accumulator", operation.results()[0]->value->array));
}

class Accumulator : public HistogramFixture {
 protected:
  template <typename Kind>
  plan::Operand Make(const Kind::Arguments& arguments) {
    const auto plan = NewPlan();
    const auto* operation = ValueOf(plan->Add<Kind>(arguments));
    RunAlone(plan);
    return MadeBy(*operation);
  }
  plan::Operand Start(Arguments histogram) {
    histogram.new_accumulator.emplace();
    return Make<plan::Histogram>(histogram);
  }
  Results Snapshot(const plan::Operand& accumulator) {
    return RunFused<plan::Snapshot>(
        {{accumulator, {.edges = {plan::ToResponse{}, plan::ToResponse{}}}}})[0];
  }
};
PRIMD_ON_EVERY_DEVICE(Accumulator);

TEST_P(Accumulator, FillsAndMergesAddUpToOneHistogramOfAllSamples) {
  pace_ = {4'000, 4'000};
  for (const bool weighted : {false, true}) {
    const std::array columns = {RandomWhole(Type::kBF16, 3000, -5, 60),
                                RandomWhole(Type::kI64, 3000, -5, 60),
                                RandomWhole(Type::kI8, 3000, -5, 9)};
    const auto part = [&](size_t first, size_t count) {
      const auto cut = [&](const plan::Operand& column) {
        const Numbers all = Decode(column);
        return MakeOperand(column->type, Numbers(&all[first], &all[first] + count));
      };
      return plan::Samples{{cut(columns[0]), cut(columns[1])},
                           weighted ? std::optional(cut(columns[2])) : std::nullopt};
    };
    Arguments histogram{part(0, 1000),
                        {{20, {{0, 50}}}, {.edges = MakeOperand(Type::kU8, Numbers{0, 1, 7, 50})}}};
    histogram.flow_bins = weighted;
    const plan::Operand accumulator = Start(histogram);
    const plan::Operand twin = Make<plan::CreateLike>({accumulator});
    histogram.samples = part(1000, 500);
    const plan::Operand stranger = Start(histogram);
    RunFused<plan::Fill>(
        {{accumulator, part(1500, 400)}, {accumulator, part(1900, 100)}, {twin, part(2000, 1000)}});
    RunFused<plan::Merge>({{accumulator, twin}, {accumulator, stranger}});

    histogram.samples = part(0, 3000);
    histogram.to.edges.assign(2, plan::ToResponse{});
    histogram.flow_bins = false;
    const Results whole = RunFused<plan::Histogram>({histogram})[0];
    EXPECT_EQ(Snapshot(accumulator), whole);
    EXPECT_EQ(Snapshot(twin).back(), whole.back());
  }
}

TEST_P(Accumulator, TakesSamplesOfATypeThatNumPyPromotesToItsOwn) {
  pace_ = {4'000, 4'000};
  const auto start = [this](Type type) {
    return Start(OneAxis(MakeOperand(type, Numbers()), {7, {{0.5, 50}}}));
  };
  for (const Type type : {Type::kBool, Type::kU8, Type::kI64, Type::kF16, Type::kF32}) {
    const plan::Operand narrow = RandomWhole(type, 3000, 0, type == Type::kBool ? 1 : 60);
    const plan::Operand converted = start(Type::kF64);
    const plan::Operand direct = start(Type::kF64);
    RunFused<plan::Fill>(
        {{converted, {{Anywhere(narrow)}}}, {direct, {{MakeOperand(Type::kF64, Decode(narrow))}}}});
    EXPECT_EQ(Snapshot(converted), Snapshot(direct));
  }
  EXPECT_ANY_THROW(
      RunFused<plan::Fill>({{start(Type::kF32), {{MakeOperand(Type::kF64, Numbers{1})}}}}));
}

TEST_P(Accumulator, AFillMayCoverSomeOfTheSegments) {
  const plan::Operand accumulator =
      Start({{.axes = {MakeOperand(Type::kU8, Numbers())}, .segments = {{4}}}, {{2, {{0, 2}}}}});
  RunFused<plan::Fill>(
      {{accumulator,
        {.axes = {MakeOperand(Type::kU8, Numbers{0, 1})}, .segments = {{.count = 2, .first = 1}}}},
       {accumulator,
        {.axes = {MakeOperand(Type::kU8, Numbers{1, 1})},
         .segments = {{.count = 1, .first = 3}}}}});
  EXPECT_THAT(Decode(Type::kI64, Snapshot(accumulator)[0]), ElementsAre(0, 0, 1, 0, 0, 1, 0, 2));
}

TEST_P(Accumulator, AFillThatIsRefusedDoesNotUseUpItsId) {
  const plan::Operand samples = MakeOperand(Type::kU8, Numbers{0, 1});
  const plan::Operand accumulator =
      Start({{.axes = {samples}, .segments = {{1}}}, {{1, {{0, 2}}}}});
  const auto fill = [&](const Numbers& offsets) {
    const plan::Segments segments{.offsets = Resident(MakeOperand(Type::kU8, offsets))};
    RunFused<plan::Fill>(
        {{accumulator, {.axes = {samples}, .segments = segments}, {{"writer", 5}}}});
  };
  EXPECT_ANY_THROW(fill({0, 3}));
  fill({0, 2});
  fill({0, 2});
  EXPECT_THAT(Decode(Type::kI64, Snapshot(accumulator)[0]), ElementsAre(4));
}

}  // namespace
}  // namespace primd::test
