// The ordering rule, and the lifetime of arrays in use.

#include "server/ops/histogram/accumulators.h"
#include "server/ops/histogram/histogram.h"
#include "server/ops/transfer/transfer.h"
#include "tests/server/engine/engine_fixture.h"
#include "tests/support/build_axis.h"
#include "tests/support/histograms.h"

namespace primd::test {
namespace {

using enum absl::StatusCode;

class Ordering : public Engine {
 protected:
  void SetUp() override { Start({{.lanes = 4, .max_piece_bytes = 128}}); }

  // It comes from no heap, and so needs no batch.
  static plan::Operand NewArray(const std::string& contents) {
    const auto memory = std::make_shared<std::string>(contents);
    const auto array = std::make_shared<arrays::Array>();
    array->type = Type::kU8;
    array->shape = {contents.size()};
    array->bytes = contents.size();
    array->memory = {memory, reinterpret_cast<std::byte*>(memory->data())};
    return ValueOf(plan::OperandFromSlice({"array"}, {array}));
  }

  static plan::Operand NewAccumulator() {
    static tenants::Pool room({"the limit", "writers", 100, errors::Reason::kQuotaFull});
    const auto [axis, table] = BuildAxis(std::vector{0.0, 256.0}, Type::kU8);
    const plan::Operand storage =
        NewArray(Encode(Type::kI64, {0, 0, 0, 0}) + table + Encode(Type::kF64, {0, 256}));
    storage->array->type = Type::kI64;
    storage->array->shape = {1};
    storage->array->bytes = sizeof(int64_t);
    storage->array->accumulator = std::make_unique<arrays::Accumulator>(
        arrays::Binning{.grid = {{axis}}, .edge_types = {Type::kF64}}, 0,
        arrays::FillLedger::Room{{room, tenants::Tenant::Default()},
                                 {room, tenants::Tenant::Default()}});
    return ValueOf(plan::OperandFromSlice({"accumulator"}, {storage->array}));
  }

  template <typename Kind>
  TestJob& Do(const Kind::Arguments& arguments) {
    auto plan = std::make_unique<plan::Plan>(plan::Limits());
    results_.push_back(ValueOf(plan->Add<Kind>(arguments))->results());
    return Submit(std::move(plan));
  }
  TestJob& Read(const plan::Operand& array) {
    return Do<plan::Transfer>({array, plan::ToResponse{}});
  }
  TestJob& Fill(const plan::Operand& accumulator, uint64_t sequence) {
    return Do<plan::Fill>(
        {accumulator, {{MakeOperand(Type::kU8, Numbers{1, 2})}}, {{"writer", sequence}}});
  }
  TestJob& Write(const plan::Operand& array, const std::string& text) {
    return Do<plan::Transfer>({MakeOperand(Type::kU8, text), plan::Into{array}});
  }

  // Sums the array into a temporary result, and that back into the array.
  TestJob& ScanTwice(const plan::Operand& array) {
    auto plan = std::make_unique<plan::Plan>(plan::Limits());
    ValueOf(plan->Add<plan::Scan>(
        {.input = array, .result_type = Type::kU8, .output_to = plan::Nowhere{}}));
    ValueOf(plan->Add<plan::Scan>({.input = ValueOf(plan->EarlierResult("input", 0, "")),
                                   .result_type = Type::kU8,
                                   .output_to = plan::Into{array}}));
    return Submit(std::move(plan));
  }

  // The first result of the `number`th job.
  std::string Answer(int number) {
    ValueOf(std::next(jobs_.begin(), number)->result());
    return results_[number][0]->TakeBytes();
  }
  size_t Waiting() const { return fleet_->engines()[0]->waiting(); }

 private:
  std::vector<absl::InlinedVector<plan::Result*, 3>> results_;
};

TEST_F(Ordering, ReadersShareButDoNotOvertakeAWaitingWriter) {
  const plan::Operand array = NewArray("old");
  Read(array);
  device_.AwaitBatch(0);
  Read(array);
  device_.AwaitBatch(1);
  Write(array, "new");
  Read(array);
  device_.Release(1);
  EXPECT_EQ(Answer(1), "old");
  EXPECT_EQ(Waiting(), 2);
  device_.ReleaseAll();
  EXPECT_EQ(Answer(0), "old");
  EXPECT_EQ(Answer(3), "new");
}

TEST_F(Ordering, FillsShareAndASnapshotWaitsForThem) {
  const plan::Operand accumulator = NewAccumulator();
  for (const size_t batch : {0, 1}) {
    Fill(accumulator, batch);
    device_.AwaitBatch(batch);
  }
  Do<plan::Snapshot>({accumulator});
  EXPECT_EQ(Waiting(), 1);
  device_.ReleaseAll();
  EXPECT_EQ(Decode(Type::kI64, Answer(2)), Numbers{4});
}

TEST_F(Ordering, AFillForWhichALaneHadNoRoomCountsWhenItIsRetried) {
  const plan::Operand accumulator = NewAccumulator();
  const TestJob& first = Fill(accumulator, 7);
  device_.Release(0, absl::ResourceExhaustedError("full"));
  EXPECT_THAT(first.result(), FailsWith(kResourceExhausted, "no room"));
  device_.ReleaseAll();
  Fill(accumulator, 7);
  Do<plan::Snapshot>({accumulator});
  EXPECT_EQ(Decode(Type::kI64, Answer(2)), Numbers{2});
}

TEST_F(Ordering, AnAccumulatorIsLostIfAFillFailsAfterItsRepeatSucceeded) {
  const plan::Operand accumulator = NewAccumulator();
  Fill(accumulator, 7);
  device_.AwaitBatch(0);
  ValueOf(Fill(accumulator, 7).result());
  const TestJob& snapshot = Do<plan::Snapshot>({accumulator});
  device_.Release(0, absl::ResourceExhaustedError("full"));
  EXPECT_THAT(snapshot.result(), FailsWith(kNotFound, "in the midst of a write"));
}

TEST_F(Ordering, NoOneSeesAWriteThatALaneHadNoRoomToFinish) {
  const plan::Operand array = NewArray(std::string(1000, '.'));
  Write(array, std::string(1000, 'a'));
  const TestJob& read = Read(array);
  device_.Release(0, absl::OkStatus());
  device_.Release(1, absl::ResourceExhaustedError("full"));
  EXPECT_THAT(read.result(), FailsWith(kNotFound, "in the midst of a write"));
}

TEST_F(Ordering, MakingMillionsOfBinsYieldsItsLaneAndCanBeCancelled) {
  TestJob& job = Do<plan::Histogram>(OneAxis(MakeOperand(Type::kU8, Numbers{1}), {1 << 22}));
  device_.Release(0, absl::OkStatus());
  device_.AwaitBatch(1);
  job.Cancel();
  device_.ReleaseAll();
  EXPECT_THAT(job.result(), FailsWith(kCancelled, ""));
  EXPECT_EQ(device_.batches_started(), 2);
}

TEST_F(Ordering, AWriteThatHasBegunFinishesEvenIfCancelledAndOneThatHasNotWritesNothing) {
  const plan::Operand array = NewArray(std::string(1000, '.'));
  TestJob& begun = Write(array, std::string(1000, 'a'));
  device_.AwaitBatch(0);
  TestJob& waiting = Write(array, std::string(1000, 'b'));
  Read(array);
  begun.Cancel();
  waiting.Cancel();
  device_.ReleaseAll();
  EXPECT_EQ(Answer(2), std::string(1000, 'a'));
  EXPECT_EQ(array->array->version, 2);
}

TEST_F(Ordering, ACancelledReadStopsAtItsNextPiece) {
  TestJob& read = Read(NewArray(std::string(1000, '.')));
  device_.AwaitBatch(0);
  read.Cancel();
  device_.ReleaseAll();
  EXPECT_THAT(read.result(), FailsWith(kCancelled, ""));
  EXPECT_EQ(device_.batches_started(), 1);
}

TEST_F(Ordering, AJobFindsTheRoomThatThoseItWaitedForHadBorrowed) {
  Start({.engine = {.lanes = 4}, .max_array_bytes = 4});
  const plan::Operand array = NewArray(Encode(Type::kU8, {1, 0, 0, 0}));
  array->array->bytes = 0;  // It is not of the heap, which has room for one more like it.
  TestJob& cancelled =
      Do<plan::Scan>({.input = array, .result_type = Type::kU8, .output_to = plan::ToNewArray{}});
  device_.AwaitBatch(0);
  const TestJob& first = ScanTwice(array);
  const TestJob& second = ScanTwice(array);
  cancelled.Cancel();
  device_.ReleaseAll();
  EXPECT_THAT(cancelled.result(), FailsWith(kCancelled, ""));
  ExpectOk(first.result().status());
  ExpectOk(second.result().status());
  EXPECT_EQ(std::string(reinterpret_cast<const char*>(array->buffer.data), 4),
            Encode(Type::kU8, {1, 4, 10, 20}));
}

TEST_F(Ordering, JobsThatTakeTwoArraysInOppositeOrderDoNotDeadlock) {
  const plan::Operand a = NewArray("a");
  const plan::Operand b = NewArray("b");
  Write(a, "A");
  Do<plan::Transfer>({a, plan::Into{b}});
  Do<plan::Transfer>({b, plan::Into{a}});
  Read(a);
  device_.ReleaseAll();
  EXPECT_EQ(Answer(3), "A");
}

}  // namespace
}  // namespace primd::test
