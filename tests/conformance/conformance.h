// The conformance suite: what every device must do. Each test runs once for each kind of device.
#pragma once

#include <gmock/gmock.h>

#include <atomic>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "server/engine/device.h"
#include "server/plan/plan.h"
#include "tests/support/matchers.h"
#include "tests/support/numbers.h"
#include "tests/support/reference.h"

namespace primd::test {

class Conformance : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override;
  void TearDown() override;

  // What an operation gave the response, for each of its results.
  using Results = std::vector<std::string>;

  std::unique_ptr<engine::Lane> NewLane() const;

  // Runs the plans side by side, and fuses their launch lists wherever they need the same kernels.
  void RunOn(engine::Lane& lane, std::span<const std::unique_ptr<plan::Plan>> plans);

  template <typename Kind>
  std::vector<Results> RunFused(const std::vector<typename Kind::Arguments>& batch,
                                engine::Lane* lane = nullptr) {
    std::vector<std::unique_ptr<plan::Plan>> plans;
    std::vector<const Kind*> operations;
    for (const auto& arguments : batch) {
      plans.push_back(NewPlan());
      operations.push_back(ValueOf(plans.back()->template Add<Kind>(arguments)));
    }
    RunOn(lane != nullptr ? *lane : *lane_, plans);
    std::vector<Results> results(batch.size());
    for (size_t i = 0; i < batch.size(); ++i) {
      for (plan::Result* result : operations[i]->results())
        results[i].push_back(result->TakeBytes());
    }
    return results;
  }

  static std::unique_ptr<plan::Plan> NewPlan() {
    return std::make_unique<plan::Plan>(plan::Limits{.max_message_bytes = uint64_t{1} << 32});
  }
  void RunAlone(const std::unique_ptr<plan::Plan>& plan) { RunOn(*lane_, {&plan, 1}); }
  void RunTogether(std::span<const std::unique_ptr<plan::Plan>> plans) { RunOn(*lane_, plans); }
  plan::Operand Zeros(Type type, uint64_t count);
  // The same elements, in a resident array, after so many others, which spoil their alignment.
  plan::Operand Resident(const plan::Operand& operand, uint64_t skew = 1);
  // The same elements in shared memory, between guards that are checked when the test ends.
  plan::Operand Shared(const plan::Operand& operand);
  // One of those two, or the operand itself, at random.
  plan::Operand Anywhere(const plan::Operand& operand);
  // A resident array in which `block` repeats.
  plan::Operand Repeated(const plan::Operand& block, uint64_t count);
  static plan::Operand SliceOf(const plan::Operand& array, uint64_t offset, uint64_t count) {
    return ValueOf(plan::OperandFromSlice({"slice"}, {array->array, offset, count}));
  }
  std::string Fetch(const plan::Operand& resident);
  // Into memory that is used again, since fresh pages would take most of a large test's time.
  void Fetch(const plan::Operand& resident, std::span<const std::byte> into);

  // By default nothing is cut.
  plan::Pace pace_{uint64_t{1} << 40, uint64_t{1} << 40, uint64_t{1} << 40};
  std::atomic<size_t> batches_ = 0;
  std::atomic<uint64_t> moved_bytes_ = 0;
  std::function<void()> after_batch_ = [] {};
  Random random_{1};

 private:
  std::unique_ptr<engine::Device> device_;
  std::unique_ptr<arrays::Heap> heap_;
  std::unique_ptr<engine::Lane> lane_;
  std::vector<std::shared_ptr<const arrays::SharedRegion>> regions_;
  uint64_t region_used_ = 0;  // Of the last.
  std::vector<std::span<const std::byte>> guards_;
};

// Matches a function in which a plan fails, with `text` in its message.
inline auto IsRefused(const std::string& text) {
  return testing::ThrowsMessage<std::exception>(testing::HasSubstr(text));
}

#define PRIMD_ON_EVERY_DEVICE(suite)                                          \
  INSTANTIATE_TEST_SUITE_P(On, suite, testing::Values("cpu", "fake", "cuda"), \
                           [](const auto& device) { return device.param; })

}  // namespace primd::test
