#include "server/daemon/self_test.h"

#include <algorithm>
#include <cstdint>
#include <future>
#include <memory>
#include <numeric>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "server/daemon/watchdog.h"
#include "server/engine/fleet.h"
#include "server/ops/histogram/histogram.h"
#include "server/ops/memcpy/memcpy.h"
#include "server/ops/scan/scan.h"

namespace primd::daemon {
namespace {

using Numbers = std::vector<int64_t>;

constexpr size_t kCount = 1 << 16;  // Many tiles, and long enough to go through device memory.
constexpr int64_t kBins = 251;

class Trial final : public engine::Job {
 public:
  Trial() : Job(std::make_unique<plan::Plan>(plan::Limits()), engine::Clock::time_point::max()) {}

  absl::Status RunOn(engine::Fleet& fleet) {
    std::future outcome = outcome_.get_future();
    fleet.Submit(*this);
    return outcome.get();
  }

  void Finish(const absl::StatusOr<engine::Execution>& execution) override {
    std::promise(std::move(outcome_)).set_value(execution.status());  // It may be gone at once.
  }

 private:
  std::promise<absl::Status> outcome_;
};

absl::StatusOr<plan::Operand> OperandOf(const Numbers& numbers) {
  return plan::OperandFromBytes({"numbers", kernels::ElementType::kI64},
                                std::as_bytes(std::span(numbers)));
}

template <typename Kind>
absl::Status Expect(engine::Fleet& fleet, const char* name, typename Kind::Arguments arguments,
                    const Numbers& expected) {
  Trial trial;
  PRIMD_ASSIGN_OR_RETURN(const Kind* operation, trial.plan().Add<Kind>(std::move(arguments)));
  PRIMD_RETURN_IF_ERROR(trial.RunOn(fleet));
  const std::string answer = operation->results()[0]->TakeBytes();
  if (std::ranges::equal(std::as_bytes(std::span(answer)), std::as_bytes(std::span(expected))))
    return absl::OkStatus();
  return absl::InternalError(absl::StrCat("a ", name, " gave a wrong answer"));
}

absl::Status TryEach(engine::Fleet& fleet) {
  Numbers values(kCount);
  Numbers counts(kBins);
  Numbers gathered(kCount);
  for (size_t i = 0; i < kCount; ++i) ++counts[values[i] = static_cast<int64_t>(i * i) % kBins];
  for (size_t i = 0; i < kCount; ++i) gathered[i] = values[values[i]];
  Numbers sums(kCount);
  std::inclusive_scan(values.begin(), values.end(), sums.begin());

  PRIMD_ASSIGN_OR_RETURN(const plan::Operand operand, OperandOf(values));
  PRIMD_RETURN_IF_ERROR(Expect<plan::Scan>(fleet, "scan", {.input = operand}, sums));
  PRIMD_RETURN_IF_ERROR(Expect<plan::Histogram>(
      fleet, "histogram", {.samples = {{operand}}, .bins = {{.min_integers = kBins}}}, counts));
  PRIMD_ASSIGN_OR_RETURN(const plan::Operand indices, OperandOf(values));
  return Expect<plan::Memcpy>(fleet, "memcpy",
                              {.source = operand, .selection = plan::Items{indices}}, gathered);
}

}  // namespace

absl::Status SelfTest(engine::Device& device, std::chrono::seconds lane_timeout) {
  // A fleet of its own, so that the server's limits do not bind it and its metrics do not count it.
  PRIMD_ASSIGN_OR_RETURN(const auto fleet, engine::Fleet::Create({&device}, {{.lanes = 1}}));
  const Watchdog watchdog(*fleet, lane_timeout, [] {});
  absl::Status status = TryEach(*fleet);
  if (status.ok()) return status;
  return absl::InternalError(
      absl::StrCat(device.info().id, " failed its self-test: ", status.message()));
}

}  // namespace primd::daemon
