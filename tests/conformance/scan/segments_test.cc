// Scans by offsets, by keys and along an axis.

#include <algorithm>
#include <array>

#include "server/ops/transfer/transfer.h"
#include "tests/conformance/scan/fixture.h"

namespace primd::test {
namespace {

using kernels::ScanOp;
using plan::Shape;
using testing::ElementsAre;
using enum kernels::ScanOp;

class ScanSegments : public ScanFixture {
 protected:
  // Runs of each length that the offsets have.
  Numbers RandomKeys(size_t count) {
    Numbers keys;
    for (const long double end : RandomOffsets(count)) {
      keys.resize(static_cast<size_t>(end), Between(random_, 0, 3));
    }
    return keys;
  }

  Type AnyType() { return kernels::kElementTypes[random_() % kernels::kElementTypes.size()]; }
  Type AnyOffsetType() {
    return std::array{Type::kI32, Type::kU32, Type::kI64, Type::kU64}[random_() % 4];
  }

  ScanTrial RandomAlong(Type type, ScanOp op, Type result, const Shape& shape, int axis) {
    const size_t count = ValueOf(plan::CountOf("shape", type, shape));
    return RandomTrial(type, op, result, count).Along(shape, axis);
  }
};
PRIMD_ON_EVERY_DEVICE(ScanSegments);

TEST_P(ScanSegments, EachSegmentStartsAfreshAndHasItsTotal) {
  ScanTrial trial(Type::kI32, {3, 1, 4, 1});
  trial.Offsets({0, 2, 2, 4}, Type::kU8).Exclusive();
  EXPECT_THAT(Output(trial), ElementsAre(0, 3, 0, 4));
  EXPECT_THAT(Totals(trial), ElementsAre(4, 0, 5));
  EXPECT_THAT(Output(trial.Reverse().Initial(10)), ElementsAre(11, 10, 11, 10));
  EXPECT_THAT(Totals(trial), ElementsAre(14, 10, 15));

  ScanTrial matrix(Type::kI32, {1, 2, 3, 4, 5, 6});
  EXPECT_THAT(Output(matrix.Along({2, 3}, 0)), ElementsAre(1, 2, 3, 5, 7, 9));
  EXPECT_THAT(Totals(matrix), ElementsAre(5, 7, 9));
  EXPECT_THAT(Output(matrix.Along({2, 3}, -1)), ElementsAre(1, 3, 6, 4, 9, 15));
}

TEST_P(ScanSegments, KeysAreComparedAsNumbers) {
  const Numbers keys = {kNan, 7, 7, 0.0, -0.0, 7, kNan, kNan};
  for (const Type type : {Type::kF16, Type::kF64}) {
    ScanTrial trial(Type::kI32, Numbers(keys.size(), 1));
    EXPECT_THAT(Output(trial.Keys(keys, type)), ElementsAre(1, 1, 2, 1, 2, 1, 1, 1));
  }
}

TEST_P(ScanSegments, NanStaysInItsSegment) {
  Numbers input(40'000, 1);
  input[9'000] = kNan;
  for (const ScanOp op : {kSum, kProduct, kMax}) {
    ExpectRight({ScanTrial(Type::kF32, input, op).Offsets({0, 8'999, 20'001, 40'000}).Totals()});
  }
}

TEST_P(ScanSegments, EveryKernelIsRightAroundItsBoundaries) {
  ForEachKind([&](Type type, ScanOp op, Type result) {
    const size_t tile = kTileBytes / SizeOf(result);
    std::vector<ScanTrial> batch;
    for (const size_t count : std::to_array<size_t>({0, 1, 33, tile - 1, tile + 1})) {
      batch.push_back(
          RandomTrial(type, op, result, count).Offsets(RandomOffsets(count), AnyOffsetType()));
    }
    const auto edge = static_cast<long double>(tile);
    batch.push_back(RandomTrial(type, op, result, 3 * tile)
                        .Offsets({0, 1, edge - 1, edge, edge, edge + 1, 3 * edge}));
    batch.push_back(RandomTrial(type, op, result, tile + 9).Keys(RandomKeys(tile + 9), AnyType()));
    batch.push_back(RandomAlong(type, op, result, {3, tile / 2 + Between(random_, 0, 1)}, 1));
    for (ScanTrial& trial : batch) Scatter(trial);
    ExpectRight(batch);
  });
}

TEST_P(ScanSegments, EveryKernelIsRightDownColumns) {
  ForEachKind([&](Type type, ScanOp op, Type result) {
    std::vector<ScanTrial> batch;
    for (const Shape& shape : {Shape{1, 1, 2}, Shape{3, 7, 300}, Shape{2, 64, 3}, Shape{2, 65, 33},
                               Shape{1, 64 * 64 + 9, 2}, Shape{2, 2100, 15}, Shape{2, 0, 3},
                               Shape{0, 2, 3}, Shape{3, 2, 0}}) {
      Scatter(batch.emplace_back(RandomAlong(type, op, result, shape, 1)));
    }
    ExpectRight(batch);
  });
}

TEST_P(ScanSegments, AnyAxisOfAnyShapeIsRightInAnyPieces) {
  for (int round = 0; round < 150; ++round) {
    pace_ = {Between(random_, 1, 50'000), Between(random_, 1, 50'000)};
    Shape shape(Between(random_, 1, 4));
    for (uint64_t& extent : shape) extent = Between(random_, round % 10 == 0 ? 0 : 1, 6);
    shape[random_() % shape.size()] *= Between(random_, 1, 90);
    const int axes = static_cast<int>(shape.size());
    const int axis = static_cast<int>(Between(random_, 0, 2 * axes - 1)) - axes;
    const Type type = AnyType();
    ScanTrial trial =
        RandomAlong(type, std::array{kSum, kProduct, kMin}[round % 3], type, shape, axis);
    Scatter(trial);
    ExpectRight({trial});
  }
}

TEST_P(ScanSegments, OffsetsAndKeysAreRightInAnyPieces) {
  for (int round = 0; round < 150; ++round) {
    pace_ = {Between(random_, 1, 20'000), Between(random_, 1, 20'000)};
    const size_t count = Between(random_, 0, 5000);
    const Type type = AnyType();
    ScanTrial trial = RandomTrial(type, round % 3 == 0 ? kMax : kSum, type, count);
    Coin() ? trial.Offsets(RandomOffsets(count)) : trial.Keys(RandomKeys(count), AnyType());
    Scatter(trial);
    ExpectRight({trial});
  }
}

TEST_P(ScanSegments, OneHugeSegmentAmongTinyAndEmptyOnesIsRight) {
  constexpr size_t kCount = 2'500'000;  // The huge one spans groups of tiles.
  Numbers offsets = RandomOffsets(20'000);
  offsets.resize(offsets.size() + 300'000, 20'000);
  for (size_t at = kCount - 20'000; at <= kCount; ++at) offsets.push_back(at);
  for (const bool reverse : {false, true}) {
    ScanTrial trial = RandomTrial(Type::kF32, kSum, Type::kF32, kCount);
    trial.Offsets(offsets).Reverse(reverse).Totals();
    trial.arguments.offsets = Resident(MakeOperand(Type::kI32, offsets));
    ExpectRight({trial});
  }
}

TEST_P(ScanSegments, FewColumnsAreRightOverManyTilesAndPieces) {
  for (const uint64_t columns : {2, 3, 7, 16}) {
    for (const Type type : {Type::kI64, Type::kU8}) {
      pace_.moved_bytes = Coin() ? 1 << 30 : 300'000;
      ScanTrial trial = RandomAlong(type, kSum, type, {2, 200'003 / columns, columns}, 1);
      Scatter(trial);
      ExpectRight({trial});
    }
  }
}

TEST_P(ScanSegments, WideAndTallColumnsAreRight) {
  ExpectRight({RandomAlong(Type::kI16, kSum, Type::kI16, {67, 1 << 17}, 0)});
  ExpectRight({ScanTrial(Type::kF32, Numbers(900'003, 0.1)).Along({300'001, 3}, 0).Totals()});
}

TEST_P(ScanSegments, ACarryContinuesTheFirstSegment) {
  const auto ones = [](size_t count) {
    return ScanTrial(Type::kI32, Numbers(count, 1)).Initial(10);
  };
  const auto chained = [&](const std::vector<ScanTrial>& parts) {
    return Decode(Type::kI64, RunChained(parts));
  };
  EXPECT_THAT(
      chained({ones(3).Offsets({0, 1, 3}), ones(2).Offsets({0, 1, 2}), ones(1).Offsets({0, 0, 1})}),
      ElementsAre(11, 11, 12, 13, 11, 11));
  for (int round = 0; round < 8; ++round) {  // The keys and offsets are resident in some.
    EXPECT_THAT(
        chained({ones(2).Offsets({0, 2, 2}), ones(1).Offsets({0, 1}), ones(0).Offsets({0, 0}),
                 ones(1).Offsets({0, 1}), ones(0).Offsets({0, 0, 0}), ones(1).Offsets({0, 1})}),
        ElementsAre(11, 12, 11, 12, 11));
    EXPECT_THAT(chained({ones(1).Offsets({0, 0, 1}).Reverse(), ones(1).Offsets({0, 1}).Reverse()}),
                ElementsAre(11, 11));
    EXPECT_THAT(
        chained({ones(2).Keys({4, 5}), ones(0).Keys({}), ones(2).Keys({5, 6}), ones(1).Keys({5})}),
        ElementsAre(11, 11, 12, 11, 11));
    EXPECT_THAT(chained({ones(2).Keys({5, 4}).Reverse(), ones(2).Keys({6, 5}).Reverse()}),
                ElementsAre(11, 12, 11, 11));
  }
  EXPECT_THAT(
      chained({ones(4).Along({2, 2}, 0), ones(0).Along({0, 2}, 0), ones(2).Along({1, 2}, 0)}),
      ElementsAre(11, 11, 12, 12, 13, 13));
}

// A small scan checks its resident offsets as it runs, unless it returns totals.
TEST_P(ScanSegments, TheFirstWrongResidentOffsetIsNamed) {
  constexpr size_t kCount = 30'000;
  for (int round = 0; round < 24; ++round) {
    Numbers offsets = RandomOffsets(kCount);
    const size_t first = round < 4 ? round / 2 * (offsets.size() - 1) : random_() % offsets.size();
    for (size_t i = first; i < offsets.size(); i += Between(random_, 1, 300))
      offsets[i] = Coin() ? -1.0L - Between(random_, 0, kCount) : kCount + 1;
    plan::Scan::Arguments arguments{MakeOperand(Type::kI64, Numbers(kCount))};
    arguments.offsets = Resident(MakeOperand(Coin() ? Type::kI16 : Type::kI64, offsets, "offsets"));
    arguments.reverse = Coin();
    if (round % 2 == 0) arguments.total_to = plan::ToResponse{};
    EXPECT_THAT([&] { RunFused<plan::Scan>({arguments}); },
                IsRefused("offsets[" + std::to_string(first) + "] is "));
  }
}

TEST_P(ScanSegments, SmallScansThatCheckTheirOffsetsShareABatchWithOthers) {
  std::vector<ScanTrial> batch;
  for (int i = 0; i < 40; ++i) {
    const size_t count = Between(random_, 1, 3 * kTileBytes / 4);
    ScanTrial& trial = batch.emplace_back(RandomTrial(Type::kI32, kSum, Type::kI32, count));
    trial.Totals(false).Offsets(RandomOffsets(count), AnyOffsetType());
    if (auto& offsets = trial.arguments.offsets; offsets && i % 4 != 0)
      offsets = Resident(*offsets);
  }
  ExpectRight(batch);
}

TEST_P(ScanSegments, EveryFormRunsInPlace) {
  constexpr size_t kCount = 3 * 7001;
  pace_ = {50'000, 50'000};
  for (int round = 0; round < 24; ++round) {
    ScanTrial trial = RandomTrial(Type::kI32, kSum, Type::kI32, kCount);
    const plan::Operand array = trial.arguments.input = Resident(trial.arguments.input);
    if (round % 4 == 1) trial.Offsets(RandomOffsets(kCount));
    if (round % 4 == 2) trial.Keys(RandomKeys(kCount));
    if (round % 4 == 3) trial.Along({7001, 3}, Coin() ? 0 : 1);
    trial.arguments.output_to = plan::Into{array};
    Results results = Run(trial);
    results[0] = RunFused<plan::Transfer>({{array, plan::ToResponse{}}})[0][0];
    EXPECT_TRUE(trial.Accepts(results));
  }
}

}  // namespace
}  // namespace primd::test
