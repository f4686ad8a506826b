// Operands and results in shared memory. The tests of memcpy also put theirs there, at random.

#include <algorithm>
#include <numeric>

#include "server/ops/histogram/histogram.h"
#include "server/ops/memcpy/memcpy.h"
#include "server/ops/transfer/transfer.h"
#include "tests/conformance/scan/fixture.h"
#include "tests/support/histograms.h"

namespace primd::test {
namespace {

using kernels::ScanOp;
using plan::Into;
using plan::Operand;
using testing::ElementsAre;

std::string BytesOf(const Operand& shared) {
  return {reinterpret_cast<const char*>(shared->shared_bytes.data), shared->bytes()};
}

Numbers NumbersOf(const Operand& shared) { return Decode(shared->type, BytesOf(shared)); }

class SharedMemory : public ScanFixture {
 protected:
  // Room for a result, full of bytes that it must overwrite.
  Operand Room(Type type, uint64_t count) {
    return Shared(MakeOperand(type, std::string(count * SizeOf(type), '\x5A'), "room"));
  }

  void ExpectRightInSharedMemory(std::vector<ScanTrial> trials) {
    std::vector<plan::Scan::Arguments> batch;
    for (ScanTrial& trial : trials) {
      plan::Scan::Arguments& arguments = batch.emplace_back(trial.arguments);
      const uint64_t totals = Run(trial)[1].size() / SizeOf(trial.result_type());
      arguments.output_to = Into{Room(trial.result_type(), arguments.input->count())};
      if (!std::holds_alternative<plan::Nowhere>(arguments.total_to))
        arguments.total_to = Into{Room(trial.result_type(), totals)};
      arguments.input = Anywhere(arguments.input);
      if (arguments.offsets) arguments.offsets = Shared(*arguments.offsets);
      if (arguments.keys) arguments.keys = Shared(*arguments.keys);
    }
    RunFused<plan::Scan>(batch);
    for (size_t i = 0; i < batch.size(); ++i) {
      const auto* total = std::get_if<Into>(&batch[i].total_to);
      EXPECT_TRUE(trials[i].Accepts({BytesOf(std::get<Into>(batch[i].output_to).slice),
                                     total != nullptr ? BytesOf(total->slice) : ""}));
    }
  }
};
PRIMD_ON_EVERY_DEVICE(SharedMemory);

TEST_P(SharedMemory, TheRoomForAResultMayNotOverlapAnOperandOrAnotherRoom) {
  const Operand input = Shared(MakeOperand(Type::kI64, Numbers{3, 1, 4}, "input"));
  const plan::ToResponse apart{.room = Room(Type::kI64, 3).value};
  const auto refused = testing::ThrowsMessage<std::exception>(testing::HasSubstr("overlaps"));
  plan::Scan::Arguments scan{.input = input};
  scan.output_to = plan::ToResponse{.room = input.value};
  EXPECT_THAT([&] { RunFused<plan::Scan>({scan}); }, refused);
  scan.output_to = scan.total_to = apart;
  EXPECT_THAT([&] { RunFused<plan::Scan>({scan}); }, refused);
}

TEST_P(SharedMemory, ScansOfEveryFormAreRightHoweverTheyAreCut) {
  ForEachKind([&](Type type, ScanOp op, Type result_type) {
    pace_.shared_bytes = Coin() ? 1 << 30 : 16 << 10;
    std::vector<ScanTrial> trials;
    for (int form = 0; form < 4; ++form) {
      const size_t rows = Between(random_, 0, 1500);
      ScanTrial& trial = trials.emplace_back(RandomTrial(type, op, result_type, 6 * rows));
      if (form == 1) trial.Offsets(RandomOffsets(6 * rows));
      if (form == 2) trial.Totals(false).Keys(InputFor(ScanOp::kSum, Type::kBool, 6 * rows));
      if (form == 3) trial.Along({2, rows, 3}, static_cast<int>(Between(random_, 0, 2)));
    }
    ExpectRightInSharedMemory(trials);
  });
}

// Its pieces are long enough for the copy engines, but for the one that is left over.
TEST_P(SharedMemory, AllOfALongScanHasArrivedWhenItEnds) {
  constexpr size_t kCount = (5 << 19) + 12;
  pace_.shared_bytes = 4 << 20;
  ScanTrial trial(Type::kI32, InputFor(ScanOp::kSum, Type::kI32, kCount), ScanOp::kSum, Type::kI32);
  ExpectRightInSharedMemory({trial, ScanTrial(trial).Reverse()});
  ExpectRightInSharedMemory({trial.Along({kCount / 4, 4}, 0)});
}

TEST_P(SharedMemory, AScanRunsInPlaceOnlyInOneType) {
  const Operand values = Shared(MakeOperand(Type::kI32, Numbers{3, 1, 4, 1}));
  RunFused<plan::Scan>({{.input = values, .output_to = Into{values}}});
  EXPECT_THAT(NumbersOf(values), ElementsAre(3, 4, 8, 9));

  const uint64_t at = values->shared_bytes.data - values->shared->bytes.data();
  const Operand bytes = ValueOf(plan::OperandFromShared({"b"}, {values->shared, Type::kU8, at, 4}));
  EXPECT_THAT([&] { RunFused<plan::Scan>({{.input = bytes, .output_to = Into{values}}}); },
              IsRefused("overlaps input"));
}

TEST_P(SharedMemory, HistogramsAgreeWithThoseOfInlineOperands) {
  for (int round = 0; round < 12; ++round) {
    pace_.shared_bytes = Coin() ? 1 << 30 : 16 << 10;
    const size_t count = Between(random_, 1, round < 10 ? 9000 : 300'000);
    plan::Histogram::Arguments arguments =
        OneAxis(MakeOperand(Type::kF32, RandomNumbers(random_, Type::kI16, count)), {.count = 50});
    plan::Samples& samples = arguments.samples;
    if (Coin()) samples.weights = MakeOperand(Type::kI8, RandomNumbers(random_, Type::kI8, count));
    if (Coin()) samples.segments = {.offsets = MakeOperand(Type::kI64, RandomOffsets(count))};
    if (Coin())
      arguments.bins[0] = {.edges = MakeOperand(Type::kI32, Numbers{-9000, 0, 5, 20'000})};
    arguments.to.edges = {plan::ToResponse{}};
    const Results expected = RunFused<plan::Histogram>({arguments})[0];

    samples.axes[0] = Shared(samples.axes[0]);
    for (auto* operand : {&samples.weights, &arguments.bins[0].edges,
                          samples.segments ? &samples.segments->offsets : nullptr}) {
      if (operand != nullptr && *operand) *operand = Shared(**operand);
    }
    const Type count_type = samples.weights ? Type::kF64 : Type::kI64;
    const Type edge_type = arguments.bins[0].edges ? Type::kI32 : Type::kF32;
    const Operand flow = Room(count_type, expected[1].size() / 8);
    const Operand edges = Room(edge_type, expected.back().size() / 4);
    arguments.to.flow = Into{flow};
    arguments.to.edges = {Into{edges}};
    EXPECT_EQ(RunFused<plan::Histogram>({arguments})[0][0], expected[0]);
    EXPECT_EQ(BytesOf(flow), expected[1]);
    EXPECT_EQ(BytesOf(edges), expected.back());
  }
}

TEST_P(SharedMemory, PagesOfALargeSourceAreScatteredAndTheRestIsLeftAlone) {
  constexpr uint64_t kPage = 4099;
  constexpr uint64_t kPages = 600;
  pace_.shared_bytes = 256 << 10;
  const std::string source = RandomBytes(random_, kPage * kPages);
  std::string expected = RandomBytes(random_, kPage * kPages);
  const Operand destination = Shared(MakeOperand(Type::kU8, expected));
  Numbers from;
  Numbers to;
  for (uint64_t page = 0; page < kPages; page += 3) {
    const uint64_t taken = Between(random_, 0, kPages - 1);
    expected.replace(page * kPage, kPage, source, taken * kPage, kPage);
    from.push_back(taken);
    to.push_back(page);
  }
  const auto scatter = [&] {
    RunFused<plan::Memcpy>({{.source = Shared(MakeOperand(Type::kU8, source)),
                             .selection = plan::Items{Shared(MakeOperand(Type::kI32, from)),
                                                      Shared(MakeOperand(Type::kI32, to)), kPage},
                             .output_to = Into{destination}}});
  };
  scatter();
  EXPECT_TRUE(SameBytes(BytesOf(destination), expected));

  std::ranges::reverse(from);
  from.back() = kPages;
  EXPECT_THAT(scatter, IsRefused("range 199 is out of bounds"));
  EXPECT_TRUE(SameBytes(BytesOf(destination), expected));
}

TEST_P(SharedMemory, LaterStepsSeeWhatEarlierOnesWroteThere) {
  const Operand offsets = Room(Type::kI64, 4);
  const Operand text = Room(Type::kU8, 5);
  const auto plan = NewPlan();
  ValueOf(plan->Add<plan::Scan>({.input = MakeOperand(Type::kU8, Numbers{1, 2, 3}),
                                 .exclusive = true,
                                 .output_to = Into{offsets},
                                 .include_total = true}));
  ValueOf(plan->Add<plan::Memcpy>(
      {.source = MakeOperand(Type::kU8, std::string("abbccc")),
       .selection = plan::RaggedRows{ValueOf(plan->EarlierResult("offsets", 0, "")),
                                     MakeOperand(Type::kU8, Numbers{2, 1})},
       .output_to = Into{text}}));
  const auto* maxima = ValueOf(plan->Add<plan::Scan>(
      {.input = ValueOf(plan->EarlierResult("input", 1, "")), .op = ScanOp::kMax}));
  RunAlone(plan);
  EXPECT_THAT(NumbersOf(offsets), ElementsAre(0, 1, 3, 6));
  EXPECT_EQ(BytesOf(text), "cccbb");
  EXPECT_EQ(maxima->results()[0]->TakeBytes(), "ccccc");
}

TEST_P(SharedMemory, IndicesThatChangeOnceTheyHaveBeenCheckedChangeNothing) {
  const Operand indices = Shared(MakeOperand(Type::kI64, Numbers{2, 0}));
  const Operand destination = Room(Type::kU8, 2);
  const auto plan = NewPlan();
  ValueOf(plan->Add<plan::Memcpy>({.source = MakeOperand(Type::kU8, std::string("abc")),
                                   .selection = plan::Items{indices},
                                   .output_to = Into{destination}}));
  after_batch_ = [&] {
    std::fill_n(indices->shared_bytes.data, indices->bytes(), std::byte{0x7F});
  };
  RunAlone(plan);
  EXPECT_GT(batches_, 1);
  EXPECT_EQ(BytesOf(destination), "ca");
}

TEST_P(SharedMemory, TransfersOfAnySizeGoThereAndBack) {
  pace_.shared_bytes = 1 << 20;
  for (const size_t size : {0, 1, 70'000, 300'000, 3'000'001}) {
    const std::string bytes = RandomBytes(random_, size);
    const Operand resident = Resident(Shared(MakeOperand(Type::kU8, bytes)));
    const Operand back = Room(Type::kU8, size);
    RunFused<plan::Transfer>({{resident, Into{back}}});
    EXPECT_TRUE(SameBytes(BytesOf(back), bytes));
  }
}

}  // namespace
}  // namespace primd::test
