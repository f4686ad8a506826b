#include <array>
#include <optional>
#include <thread>

#include "tests/conformance/conformance.h"

namespace primd::test {
namespace {

using kernels::ScanOp;
using kernels::ScanSpec;
using testing::ElementsAre;

constexpr std::array kOps = {ScanOp::kSum, ScanOp::kMin, ScanOp::kMax};
constexpr size_t kTileBytes = 32 << 10;

class Scan : public Conformance {
 protected:
  static plan::Plan PlanScan(Type type, const Numbers& input, ScanOp op = ScanOp::kSum,
                             bool exclusive = false, std::optional<Type> result = std::nullopt) {
    return PlanOf(plan::ScanArguments{MakeOperand(type, input), op, exclusive, result});
  }

  Numbers Result(const plan::Plan& plan) const {
    return Decode(plan.result_type, RunAlone(plan)[ScanSpec::kOutput]);
  }

  void ExpectRight(const std::vector<plan::Plan>& batch) const {
    const std::vector<plan::Outputs> outputs = RunFused(batch);
    for (size_t i = 0; i < batch.size(); ++i) {
      const auto& spec = std::get<ScanSpec>(batch[i].step.spec);
      EXPECT_TRUE(IsScanOf(Decode(spec.input_type, batch[i].step.inputs[ScanSpec::kInput].view()),
                           spec, Decode(spec.output_type, outputs[i][ScanSpec::kOutput])));
    }
  }

  // Random data would soon reach its extreme and stay there. This keeps finding new ones.
  Numbers InputFor(ScanOp op, Type type, size_t count) {
    Numbers numbers = RandomNumbers(random_, type, count);
    if (op == ScanOp::kSum) return numbers;
    for (size_t i = 0; i < count; ++i) {
      const size_t earlier_by = Between(random_, 0, count / 8);
      const long double part = (i - std::min(i, earlier_by)) / static_cast<long double>(count);
      const long double from = op == ScanOp::kMax ? Lowest(type) : Highest(type);
      const long double to = op == ScanOp::kMax ? Highest(type) : Lowest(type);
      numbers[i] = from + part * (to - from);
    }
    return numbers;
  }
};
PRIMD_ON_EVERY_DEVICE(Scan);

TEST_P(Scan, SumsWidenUnlessAskedNotTo) {
  const Numbers ones(300, 1);
  const plan::Plan widened = PlanScan(Type::kU8, ones);
  EXPECT_EQ(widened.result_type, Type::kU64);
  EXPECT_EQ(Result(widened).back(), 300);
  EXPECT_EQ(Result(PlanScan(Type::kU8, ones, ScanOp::kSum, false, Type::kU8)).back(), 44);
  EXPECT_THAT(Result(PlanScan(Type::kI8, {-128, -128, 1})), ElementsAre(-128, -256, -255));
}

TEST_P(Scan, AnExclusiveScanStartsFromTheIdentity) {
  EXPECT_THAT(Result(PlanScan(Type::kI32, {3, 1, 4}, ScanOp::kSum, true)), ElementsAre(0, 3, 4));
  EXPECT_THAT(Result(PlanScan(Type::kI8, {3, 1}, ScanOp::kMin, true)), ElementsAre(127, 3));
  EXPECT_THAT(Result(PlanScan(Type::kF32, {3, 1}, ScanOp::kMax, true)), ElementsAre(-kInfinity, 3));
}

TEST_P(Scan, NanPropagatesAndZerosKeepTheirSign) {
  EXPECT_EQ(RunAlone(PlanScan(Type::kF64, {-0.0, -0.0, 1}))[ScanSpec::kOutput],
            Encode(Type::kF64, {-0.0, -0.0, 1}));
  for (const Type type : {Type::kF32, Type::kF64}) {
    for (const ScanOp op : kOps) {
      Numbers late_nan = InputFor(ScanOp::kSum, type, 30000);
      late_nan[9000] = kNan;
      for (const bool exclusive : {false, true}) {
        std::vector<plan::Plan> batch;
        for (const Numbers& input :
             {Numbers{2, 5, kNan, 9}, Numbers{-0.0, 0, -0.0}, Numbers{0, -0.0},
              Numbers{1, kInfinity, 1, -kInfinity, 1}, Numbers(20000, -0.0), late_nan}) {
          batch.push_back(PlanScan(type, input, op, exclusive));
        }
        ExpectRight(batch);
      }
    }
  }
}

TEST_P(Scan, EveryKernelIsRightAroundItsBoundaries) {
  for (const Type type : kernels::kElementTypes) {
    for (const ScanOp op : kOps) {
      for (const std::optional<Type> result : {std::optional<Type>(), std::optional(type)}) {
        if (result && (op != ScanOp::kSum || !IsInteger(type))) continue;  // As the default.
        const size_t tile = kTileBytes / SizeOf(PlanScan(type, {}, op, false, result).result_type);
        std::vector<plan::Plan> batch;
        for (const size_t count : std::to_array<size_t>(
                 {1, 0, 15, 17, tile / 8 + 1, tile - 1, tile, tile + 1, 3 * tile + 5})) {
          batch.push_back(PlanScan(type, InputFor(op, type, count), op, random_() % 2, result));
        }
        ExpectRight(batch);
      }
    }
  }
}

TEST_P(Scan, ConvertsBeforeItCombines) {
  for (const Type from : kernels::kElementTypes) {
    for (const Type to : kernels::kElementTypes) {
      const ScanOp op = kOps[random_() % kOps.size()];
      ExpectRight({PlanScan(from, RandomNumbers(random_, from, 9000), op, false, to),
                   PlanScan(from, RandomNumbers(random_, from, 3), op, true, to)});
    }
  }
}

TEST_P(Scan, FloatsSaturateOnTheWayToIntegers) {
  const Numbers input = {kNan, -2.9, 1e30, -kInfinity};
  EXPECT_THAT(Result(PlanScan(Type::kF32, input, ScanOp::kSum, false, Type::kI8)),
              ElementsAre(0, -2, 125, -3));
}

TEST_P(Scan, EmptyInputGivesEmptyOutput) { EXPECT_EQ(Result(PlanScan(Type::kF32, {})), Numbers()); }

TEST_P(Scan, AThousandRaggedRequestsShareABatch) {
  std::vector<plan::Plan> batch(1000);
  for (plan::Plan& plan : batch) {
    const Numbers input = RandomNumbers(random_, Type::kI32, Between(random_, 0, 1500));
    plan = PlanScan(Type::kI32, input, ScanOp::kSum, random_() % 2, Type::kI32);
  }
  ExpectRight(batch);
}

TEST_P(Scan, LongInputsAreRight) {
  constexpr size_t kCount = 3'000'001;
  ExpectRight({PlanScan(Type::kI16, InputFor(ScanOp::kSum, Type::kI16, kCount))});
  ExpectRight({PlanScan(Type::kF32, Numbers(kCount, 0.1))});
  ExpectRight({PlanScan(Type::kF64, Numbers(kCount, 0.1), ScanOp::kSum, true)});
  ExpectRight({PlanScan(Type::kF64, InputFor(ScanOp::kMin, Type::kF64, kCount), ScanOp::kMin),
               PlanScan(Type::kF64, InputFor(ScanOp::kMin, Type::kF64, kCount / 4), ScanOp::kMin)});
}

TEST_P(Scan, FloatBitsDependOnNeitherNeighboursNorLoad) {
  const plan::Plan own = PlanScan(Type::kF32, RandomNumbers(random_, Type::kF32, 3'000'000));
  const plan::Plan poison = PlanScan(Type::kF32, Numbers(50'001, kNan));
  const std::string alone = RunAlone(own)[ScanSpec::kOutput];

  std::array<std::jthread, 3> lanes;
  for (std::jthread& thread : lanes) {
    thread = std::jthread([&, lane = NewLane()] {
      for (int run = 0; run < 5; ++run) {
        const std::array batch = {poison, own, poison};
        EXPECT_TRUE(SameBytes(RunOn(*lane, batch)[1][ScanSpec::kOutput], alone));
      }
    });
  }
}

class SlowScan : public Scan {};
PRIMD_ON_EVERY_DEVICE(SlowScan);

TEST_P(SlowScan, AnF32SumOfManyEqualTermsStaysWithinItsBound) {
  ExpectRight({PlanScan(Type::kF32, Numbers(size_t{1} << 26, 0.1))});
}

}  // namespace
}  // namespace primd::test
