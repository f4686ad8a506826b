#include "server/device/batch_layout.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "server/plan/operations.h"
#include "tests/support/matchers.h"
#include "tests/support/numbers.h"

namespace primd::test {
namespace {

using kernels::MemcpySpec;

plan::Plan PlanCopy(const std::string& source, std::optional<Numbers> to) {
  plan::MemcpyArguments arguments{MakeOperand(Type::kU8, source),
                                  MakeOperand(Type::kU8, Numbers{0}),
                                  MakeOperand(Type::kU8, Numbers(1, source.size()))};
  if (to) arguments.destination_offsets = MakeOperand(Type::kU8, *to);
  return ValueOf(MakePlan(arguments, {}));
}

TEST(BatchLayout, BuffersArriveAndReturnWholeThroughWindowsOfAnySize) {
  Random random(1);
  const std::array sources = {RandomBytes(random, 200), RandomBytes(random, 3)};
  const std::array plans = {PlanCopy(sources[0], std::nullopt), PlanCopy(sources[1], Numbers{90})};

  for (const size_t window : {1, 7, 64, 100, 10'000}) {
    std::array<plan::Outputs, 2> outputs;
    const std::array<engine::Task, 2> tasks = {
        {{&plans[0].step, &outputs[0]}, {&plans[1].step, &outputs[1]}}};
    const device::BatchLayout layout(tasks);
    std::vector<std::byte> arena(layout.size(), std::byte{'?'});
    const auto buffer = [&](size_t task, MemcpySpec::Buffer which) {
      return &arena[layout.OffsetOf(task, which)];
    };

    for (size_t at = 0; at < layout.in_end(); at += window) {
      layout.Pack(at, std::span(arena).subspan(at, std::min(window, layout.in_end() - at)));
    }
    std::memcpy(buffer(0, MemcpySpec::kDestination), buffer(0, MemcpySpec::kSource), 200);
    std::memcpy(buffer(1, MemcpySpec::kDestination) + 90, buffer(1, MemcpySpec::kSource), 3);
    for (size_t at = layout.out_begin(); at < layout.size(); at += window) {
      layout.Unpack(at, std::span(arena).subspan(at, std::min(window, layout.size() - at)));
    }

    EXPECT_EQ(outputs[0][MemcpySpec::kDestination], sources[0]);
    EXPECT_EQ(outputs[1][MemcpySpec::kDestination], std::string(90, '\0') + sources[1]);
    EXPECT_EQ(outputs[1][MemcpySpec::kVerdict], std::string(8, '\0'));
  }
}

}  // namespace
}  // namespace primd::test
