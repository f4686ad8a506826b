// The conformance suite: what every device must do. Each test runs once for each kind of device.
#pragma once

#include <gmock/gmock.h>

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "server/engine/device.h"
#include "server/plan/operations.h"
#include "tests/support/matchers.h"
#include "tests/support/numbers.h"
#include "tests/support/reference.h"

namespace primd::test {

class Conformance : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override;

  template <typename Arguments>
  static plan::Plan PlanOf(const Arguments& arguments) {
    return ValueOf(plan::MakePlan(arguments, {.max_message_bytes = uint64_t{1} << 32}));
  }

  std::unique_ptr<engine::Lane> NewLane() const;
  static std::vector<plan::Outputs> RunOn(engine::Lane& lane, std::span<const plan::Plan> plans);

  // Runs the plans as one batch.
  std::vector<plan::Outputs> RunFused(std::span<const plan::Plan> plans) const {
    return RunOn(*lane_, plans);
  }
  plan::Outputs RunAlone(const plan::Plan& plan) const { return RunFused({&plan, 1}).front(); }

  Random random_{1};

 private:
  std::unique_ptr<engine::Device> device_;
  std::unique_ptr<engine::Lane> lane_;
};

#define PRIMD_ON_EVERY_DEVICE(suite)                                  \
  INSTANTIATE_TEST_SUITE_P(On, suite, testing::Values("cpu", "cuda"), \
                           [](const auto& device) { return device.param; })

}  // namespace primd::test
