#pragma once

#include <future>
#include <string>
#include <utility>

#include "server/engine/job.h"
#include "server/plan/operations.h"
#include "tests/support/matchers.h"
#include "tests/support/numbers.h"

namespace primd::test {

// A scan of `text`, which the fake device echoes. Finishing it twice throws.
class TestJob final : public engine::Job {
 public:
  explicit TestJob(const std::string& text = "text", kernels::ScanOp op = kernels::ScanOp::kMax,
                   engine::Clock::time_point deadline = engine::Clock::time_point::max())
      : Job(ValueOf(MakePlan(plan::ScanArguments{MakeOperand(Type::kU8, text), op}, {})),
            deadline) {}

  void Finish(absl::StatusOr<engine::Completion> completion) override {
    // The test may destroy the job as soon as the value is set.
    std::promise(std::move(promise_)).set_value(std::move(completion));
  }

  // These wait until the job has finished.
  const absl::StatusOr<engine::Completion>& result() const { return future_.get(); }
  std::string echo() const { return ValueOf(result()).outputs[kernels::ScanSpec::kOutput]; }

  bool finished() const {
    return future_.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
  }

 private:
  std::promise<absl::StatusOr<engine::Completion>> promise_;
  std::shared_future<absl::StatusOr<engine::Completion>> future_ = promise_.get_future();
};

}  // namespace primd::test
