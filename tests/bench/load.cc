#include "tests/bench/load.h"

#include <algorithm>
#include <latch>
#include <memory>
#include <numeric>
#include <random>
#include <vector>

#include "base/status_macros.h"

namespace primd::bench {
namespace {

using Clock = std::chrono::steady_clock;

constexpr size_t kItems = 4096 / sizeof(int32_t);
constexpr std::chrono::seconds kPatience(30);

// Has one call in flight at a time.
class Caller {
 public:
  Caller(uint32_t seed, Answer answer) : input_(kItems) {
    std::mt19937 random(seed);
    std::ranges::generate(input_, [&] { return std::uniform_int_distribution(-999, 999)(random); });
    expected_ = input_;
    if (answer == Answer::kSums)
      std::inclusive_scan(input_.begin(), input_.end(), expected_.begin());
  }

  void CallUntil(const Client& client, Clock::time_point end,
                 const std::shared_ptr<std::latch>& done) {
    const auto next = [=, this, &client](const absl::StatusOr<ScanResult>& result) {
      status_ = Check(result);
      ++calls_;
      if (status_.ok() && Clock::now() < end) {
        CallUntil(client, end, done);
      } else {
        done->count_down();
      }
    };
    client.ScanAsync(input_, {.result_type = ElementType::kI32}, next, {.timeout = kPatience});
  }

  const absl::Status& status() const { return status_; }
  uint64_t calls() const { return calls_; }

 private:
  absl::Status Check(const absl::StatusOr<ScanResult>& result) const {
    PRIMD_RETURN_IF_ERROR(result.status());
    if (std::ranges::equal(result->output.values<int32_t>(), expected_)) return absl::OkStatus();
    return absl::DataLossError("a scan gave a wrong answer");
  }

  std::vector<int32_t> input_;
  std::vector<int32_t> expected_;
  absl::Status status_;
  uint64_t calls_ = 0;
};

}  // namespace

absl::StatusOr<double> ScanRate(const Client& client, int in_flight, Answer answer,
                                std::chrono::milliseconds duration) {
  std::vector<Caller> callers;
  callers.reserve(in_flight);
  for (int i = 0; i < in_flight; ++i) callers.emplace_back(i, answer);

  const auto done = std::make_shared<std::latch>(in_flight);
  const Clock::time_point start = Clock::now();
  for (Caller& caller : callers) caller.CallUntil(client, start + duration, done);
  done->wait();
  const std::chrono::duration<double> elapsed = Clock::now() - start;

  uint64_t calls = 0;
  for (const Caller& caller : callers) {
    PRIMD_RETURN_IF_ERROR(caller.status());
    calls += caller.calls();
  }
  return static_cast<double>(calls) / elapsed.count();
}

}  // namespace primd::bench
