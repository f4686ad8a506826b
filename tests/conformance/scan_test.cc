#include <array>
#include <optional>
#include <thread>

#include "server/plan/scan.h"
#include "tests/conformance/conformance.h"

namespace primd::test {
namespace {

using kernels::ScanOp;
using kernels::ScanSpec;
using Arguments = plan::Scan::Arguments;
using testing::ElementsAre;

constexpr std::array kOps = {ScanOp::kSum, ScanOp::kMin, ScanOp::kMax};
constexpr size_t kTileBytes = 32 << 10;

class Scan : public Conformance {
 protected:
  static Arguments PlanScan(Type type, const Numbers& input, ScanOp op = ScanOp::kSum,
                            bool exclusive = false, std::optional<Type> result = std::nullopt) {
    return {MakeOperand(type, input), op, exclusive, result};
  }

  static Type ResultType(const Arguments& scan) {
    const auto plan = NewPlan();
    return ValueOf(plan->Add<plan::Scan>(scan))->results()[0]->value->type;
  }

  std::string Bytes(const Arguments& scan) { return RunFused<plan::Scan>({scan})[0][0]; }
  Numbers Result(const Arguments& scan) { return Decode(ResultType(scan), Bytes(scan)); }

  static testing::AssertionResult IsRight(const Arguments& scan, const std::string& output) {
    const ScanSpec spec{scan.input->count(), scan.input->type, ResultType(scan), scan.op,
                        scan.exclusive};
    return IsScanOf(Decode(scan.input), spec, Decode(spec.output_type, output));
  }

  void ExpectRight(const std::vector<Arguments>& batch) {
    const std::vector<Results> results = RunFused<plan::Scan>(batch);
    for (size_t i = 0; i < batch.size(); ++i) EXPECT_TRUE(IsRight(batch[i], results[i][0]));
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
  const Arguments widened = PlanScan(Type::kU8, ones);
  EXPECT_EQ(ResultType(widened), Type::kU64);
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
  EXPECT_EQ(Bytes(PlanScan(Type::kF64, {-0.0, -0.0, 1})), Encode(Type::kF64, {-0.0, -0.0, 1}));
  for (const Type type : {Type::kF32, Type::kF64}) {
    for (const ScanOp op : kOps) {
      Numbers late_nan = InputFor(ScanOp::kSum, type, 30000);
      late_nan[9000] = kNan;
      for (const bool exclusive : {false, true}) {
        std::vector<Arguments> batch;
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
  for (const Type type : kBuiltInTypes) {
    for (const ScanOp op : kOps) {
      for (const std::optional<Type> result : {std::optional<Type>(), std::optional(type)}) {
        if (result && (op != ScanOp::kSum || !IsInteger(type))) continue;  // As the default.
        const size_t tile = kTileBytes / SizeOf(ResultType(PlanScan(type, {}, op, false, result)));
        std::vector<Arguments> batch;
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
  for (const Type from : kBuiltInTypes) {
    for (const Type to : kBuiltInTypes) {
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
  std::vector<Arguments> batch(1000);
  for (Arguments& scan : batch) {
    const Numbers input = RandomNumbers(random_, Type::kI32, Between(random_, 0, 1500));
    scan = PlanScan(Type::kI32, input, ScanOp::kSum, random_() % 2, Type::kI32);
  }
  ExpectRight(batch);
  EXPECT_EQ(batches_, 1);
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
  const Arguments own = PlanScan(Type::kF32, RandomNumbers(random_, Type::kF32, 3'000'000));
  const Arguments poison = PlanScan(Type::kF32, Numbers(50'001, kNan));
  const std::string alone = Bytes(own);

  std::array<std::jthread, 3> lanes;
  for (std::jthread& thread : lanes) {
    thread = std::jthread([&, lane = NewLane()] {
      for (int run = 0; run < 5; ++run) {
        EXPECT_TRUE(
            SameBytes(RunFused<plan::Scan>({poison, own, poison}, lane.get())[1][0], alone));
      }
    });
  }
}

TEST_P(Scan, PiecesAndCallsContinueFromTheirCarries) {
  pace_ = {100'000, 150'000};
  for (const Type type : kBuiltInTypes) {
    for (const ScanOp op : kOps) {
      const Type result =
          kBuiltInTypes[random_() % 2 == 0 ? static_cast<size_t>(type) : random_() % 10];
      const Numbers input = InputFor(result == type ? op : ScanOp::kSum, type, 100'003);
      const Arguments whole = PlanScan(type, input, op, random_() % 2, result);
      std::string carry;
      std::string output;
      for (const auto& [first, end] : {std::pair{0, 0}, {0, 5}, {5, 90'000}, {90'000, 100'003}}) {
        Arguments part = whole;
        part.input = MakeOperand(type, Numbers(input.begin() + first, input.begin() + end));
        if (random_() % 2 == 0) part.input = Resident(part.input);
        part.carry = carry;
        part.return_carry = true;
        const auto plan = NewPlan();
        const plan::Scan* scan = ValueOf(plan->Add<plan::Scan>(part));
        RunAlone(plan);
        carry = scan->Carry();
        output += scan->results()[0]->TakeBytes();
      }
      EXPECT_TRUE(IsRight(whole, output));
    }
  }
}

TEST_P(Scan, ManyCutsCostNoAccuracy) {
  pace_ = {1, 1};
  Numbers input(64 * 1000, 0x1p-60);  // Each piece adds too little to change a double that holds 1.
  input[0] = 1;
  EXPECT_NEAR(static_cast<double>(Result(PlanScan(Type::kF64, input)).back() - 1), 64'000 * 0x1p-60,
              0x1p-51);
}

class SlowScan : public Scan {};
PRIMD_ON_EVERY_DEVICE(SlowScan);

TEST_P(SlowScan, AnF32SumOfManyEqualTermsStaysWithinItsBound) {
  ExpectRight({PlanScan(Type::kF32, Numbers(size_t{1} << 26, 0.1))});
}

}  // namespace
}  // namespace primd::test
