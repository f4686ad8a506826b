#include <gmock/gmock.h>

#include <array>
#include <optional>

#include "server/plan/error.h"
#include "server/plan/operations.h"
#include "tests/support/matchers.h"
#include "tests/support/numbers.h"

namespace primd::test {
namespace {

using enum absl::StatusCode;
using testing::ElementsAre;

constexpr uint64_t kHuge = ~uint64_t{0};

absl::StatusOr<plan::Operand> FromBytes(std::optional<Type> type, size_t size,
                                        const std::vector<uint64_t>& shape = {}) {
  alignas(8) static constexpr std::array<std::byte, 64> kZeros{};
  return plan::OperandFromBytes("input", type, shape, std::span(kZeros).first(size));
}

template <typename Number>
absl::StatusOr<plan::Operand> FromList(std::optional<Type> type, const std::vector<Number>& list) {
  return plan::OperandFromList<Number>("input", type, {}, list);
}

TEST(Operand, BytesNeedATypeAndWholeElements) {
  EXPECT_THAT(FromBytes(std::nullopt, 4), FailsWith(kInvalidArgument, "input.type is missing"));
  EXPECT_THAT(FromBytes(Type::kI32, 7),
              FailsWith(kInvalidArgument, "input.data has 7 bytes; it must have a multiple of 4"));
  EXPECT_THAT(ValueOf(FromBytes(Type::kI32, 8)).shape, ElementsAre(2));
}

TEST(Operand, TheShapeMustMatchTheLengthWithoutOverflow) {
  EXPECT_THAT(ValueOf(FromBytes(Type::kU8, 6, {2, 3})).shape, ElementsAre(2, 3));
  EXPECT_THAT(ValueOf(FromBytes(Type::kU8, 0, {5, 0})).shape, ElementsAre(5, 0));
  EXPECT_THAT(FromBytes(Type::kU8, 6, {2, 2}), FailsWith(kInvalidArgument, "elements, 6"));
  EXPECT_THAT(FromBytes(Type::kU8, 0, {1ULL << 32, 1ULL << 32}),
              FailsWith(kInvalidArgument, "must fit in 64 bits"));
  EXPECT_THAT(FromBytes(Type::kU8, 1, std::vector<uint64_t>(65, 1)),
              FailsWith(kInvalidArgument, "65 axes"));
}

TEST(Operand, AListKeepsEveryIntegerExactOrIsRefused) {
  const plan::Operand wide = ValueOf(FromList<uint64_t>(std::nullopt, {kHuge}));
  EXPECT_EQ(wide.type, Type::kU64);
  EXPECT_THAT(wide.elements<uint64_t>()[0], kHuge);
  EXPECT_THAT(FromList<int64_t>(Type::kU8, {255, 256}),
              FailsWith(kInvalidArgument, "input.ints[1] is 256; it must fit in u8"));
  EXPECT_THAT(FromList<int64_t>(Type::kU64, {-1}), FailsWith(kInvalidArgument, "is -1"));
  EXPECT_THAT(FromList<double>(Type::kI32, {1.5}), FailsWith(kInvalidArgument, "f32 or f64"));
  EXPECT_THAT(FromList<double>(Type::kF32, {1e300}), FailsWith(kInvalidArgument, "fit in f32"));
}

absl::StatusOr<plan::Plan> PlanBins(Type type, const Numbers& samples, uint64_t bins,
                                    std::optional<plan::BinRange> range = std::nullopt) {
  return MakePlan(plan::HistogramArguments{MakeOperand(type, samples, "samples"), bins, range}, {});
}

Numbers Edges(Type type, const Numbers& samples, uint64_t bins,
              std::optional<plan::BinRange> range = std::nullopt) {
  const plan::Plan plan = ValueOf(PlanBins(type, samples, bins, range));
  return Decode(EdgeTypeOf(type), plan.step.inputs[kernels::HistogramSpec::kEdges].view());
}

// The expected edges are those of numpy.histogram 2.4.
TEST(HistogramPlan, EdgesAreNumPysToTheBit) {
  EXPECT_THAT(Edges(Type::kF64, {}, 7, {{-0.3, 1.1}}),
              ElementsAre(-0x1.3333333333333p-2, -0x1.9999999999998p-4, 0x1.999999999999cp-4,
                          0x1.3333333333335p-2, 0x1p-1, 0x1.6666666666666p-1, 0x1.ccccccccccccep-1,
                          0x1.199999999999ap+0));
  EXPECT_THAT(Edges(Type::kF32, {}, 7, {{-0.3, 1.1}}),
              ElementsAre(-0x1.333334p-2, -0x1.99999ap-4, 0x1.99999ap-4, 0x1.333334p-2, 0x1p-1,
                          0x1.666666p-1, 0x1.ccccccp-1, 0x1.19999ap+0));
  EXPECT_THAT(Edges(Type::kF32, {1.1, -0.3}, 7),
              ElementsAre(-0x1.333334p-2, -0x1.999998p-4, 0x1.9999ap-4, 0x1.333334p-2,
                          0x1.000002p-1, 0x1.66666ap-1, 0x1.cccccep-1, 0x1.19999ap+0));
  EXPECT_THAT(Edges(Type::kI64, {Lowest(Type::kI64), Highest(Type::kI64)}, 3),
              ElementsAre(-0x1p63, -0x1.5555555555556p+61, 0x1.5555555555554p+61, 0x1p63));
}

TEST(HistogramPlan, ARangeOfNoWidthIsWidened) {
  EXPECT_THAT(Edges(Type::kU8, {7, 7}, 2), ElementsAre(6.5, 7, 7.5));
  EXPECT_THAT(Edges(Type::kU8, {}, 1, {{3, 3}}), ElementsAre(2.5, 3.5));
  EXPECT_THAT(Edges(Type::kF32, {}, 2), ElementsAre(0, 0.5, 1));
}

TEST(HistogramPlan, RefusesBinsThatCannotBeMade) {
  EXPECT_THAT(PlanBins(Type::kF32, {}, 0),
              FailsWith(kInvalidArgument, "bins.count is 0; it must be between 1 and 67108864"));
  EXPECT_THAT(PlanBins(Type::kF32, {}, kHuge), FailsWith(kResourceExhausted, "between 1 and"));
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
              FailsWith(kInvalidArgument, "samples[1] is inf"));
}

// From a source of eight bytes.
plan::MemcpyArguments Ranges(Type type, const Numbers& offsets, const Numbers& sizes) {
  return {MakeOperand(Type::kI32, Numbers{1, 2}), MakeOperand(type, offsets, "offsets"),
          MakeOperand(type, sizes, "sizes")};
}

TEST(MemcpyPlan, NamesTheFirstRangeOutOfBounds) {
  EXPECT_THAT(MakePlan(Ranges(Type::kU8, {0, 8, 5, 9}, {8, 0, 4, 0}), {}),
              FailsWith(kOutOfRange,
                        "range 2 is out of bounds: offsets[2] is 5 and sizes[2] is 4; it must lie "
                        "within the 8 bytes of source"));
  EXPECT_THAT(MakePlan(Ranges(Type::kI8, {-1}, {1}), {}), FailsWith(kOutOfRange, "[0] is -1"));
  EXPECT_THAT(MakePlan(Ranges(Type::kU64, {4}, {kHuge - 3}), {}),
              FailsWith(kOutOfRange, "range 0"));

  plan::MemcpyArguments arguments = Ranges(Type::kU8, {0, 0}, {4, 4});
  arguments.destination = MakeOperand(Type::kU8, Numbers(7));
  EXPECT_THAT(MakePlan(arguments, {}), FailsWith(kOutOfRange, "range 1 is out of bounds"));
  arguments.destination.reset();
  arguments.destination_offsets = MakeOperand(Type::kI64, Numbers{0, -4}, "to");
  EXPECT_THAT(MakePlan(arguments, {}), FailsWith(kOutOfRange, "to[1] is -4"));
}

TEST(MemcpyPlan, RefusesColumnsThatDoNotGoTogether) {
  EXPECT_THAT(MakePlan(Ranges(Type::kF32, {0}, {4}), {}), FailsWith(kInvalidArgument, "integer"));
  EXPECT_THAT(MakePlan(Ranges(Type::kU8, {0, 0}, {4}), {}),
              FailsWith(kInvalidArgument, "offsets has 2 elements"));
}

TEST(MemcpyPlan, TheOutputMustBeWholeElements) {
  plan::MemcpyArguments arguments = Ranges(Type::kU8, {1}, {3});
  EXPECT_THAT(MakePlan(arguments, {}), FailsWith(kInvalidArgument, "unless result_type is u8"));
  arguments.result_type = Type::kU8;
  EXPECT_THAT(ValueOf(MakePlan(arguments, {})).result_shape, ElementsAre(3));
  arguments.destination = MakeOperand(Type::kU8, Numbers(3));
  EXPECT_THAT(MakePlan(arguments, {}), FailsWith(kInvalidArgument, "must be left out"));
}

TEST(Limits, ASmallRequestCannotAskForHugeWork) {
  plan::MemcpyArguments far = Ranges(Type::kU8, {0}, {4});
  far.destination_offsets = MakeOperand(Type::kU64, Numbers{0x1p62});
  EXPECT_THAT(MakePlan(far, {}), FailsWith(kResourceExhausted, "a retry will not help"));

  plan::MemcpyArguments repeated = Ranges(Type::kU8, Numbers(100, 0), Numbers(100, 8));
  repeated.destination_offsets = MakeOperand(Type::kU8, Numbers(100, 0));
  EXPECT_TRUE(MakePlan(repeated, {.max_touched_bytes = 1900}).ok());
  const absl::Status refusal = MakePlan(repeated, {.max_touched_bytes = 1899}).status();
  EXPECT_THAT(refusal, FailsWith(kResourceExhausted, "max_touched_bytes is 1899"));
  EXPECT_EQ(plan::ReasonOf(refusal), "LIMIT_EXCEEDED");
}

TEST(Limits, AScanIsChargedForItsWidenedReply) {
  const plan::ScanArguments arguments{MakeOperand(Type::kU8, Numbers(1000))};
  EXPECT_EQ(ValueOf(MakePlan(arguments, {})).host_bytes, 9000);
  EXPECT_THAT(MakePlan(arguments, {.max_message_bytes = 8000}),
              FailsWith(kResourceExhausted, "max_message_bytes is 8000"));
}

}  // namespace
}  // namespace primd::test
