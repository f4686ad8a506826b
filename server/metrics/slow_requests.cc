#include "server/metrics/slow_requests.h"

#include <utility>

#include "absl/random/random.h"
#include "absl/strings/str_format.h"
#include "base/text.h"
#include "base/traceparent.h"

namespace primd::metrics {
namespace {

constexpr size_t kIdDigits = 14;
constexpr int kLinesPerSecond = 10;

}  // namespace

std::string NewRequestId() {
  thread_local absl::InsecureBitGen random;
  std::string id(kIdDigits, '0');
  for (uint64_t bits = random(); char& digit : id)
    digit = "0123456789abcdef"[std::exchange(bits, bits >> 4) & 15];
  return id;
}

void SlowRequests::Log(const std::string& operation, const Trace& trace) {
  std::unique_lock lock(mutex_);
  if (const auto now = engine::Clock::now(); now >= second_ends_) {
    second_ends_ = now + std::chrono::seconds(1);
    lines_ = 0;
  }
  if (lines_ == kLinesPerSecond) {
    ++left_out_;
    return;
  }
  ++lines_;
  const uint64_t left_out = std::exchange(left_out_, 0);
  lock.unlock();

  const std::string reason = errors::ReasonOf(trace.status);
  std::string line = absl::StrFormat(
      "slow request: id=%s operation=%s tenant=%s transport=%s outcome=%s seconds=%.6f",
      std::string(trace.id), operation,
      JsonString(trace.tenant != nullptr ? trace.tenant->name : ""), trace.local ? "local" : "grpc",
      reason.empty() ? absl::StatusCodeToString(trace.status.code()) : reason,
      trace.duration.count());
  if (const engine::Execution* run = trace.execution) {
    absl::StrAppendFormat(
        &line, " queue=%.6f run=%.6f transfer_in=%.6f kernel=%.6f transfer_out=%.6f batch_size=%d",
        run->queue_time.count(), run->run_time.count(), run->stages.transfer_in.count(),
        run->stages.kernel.count(), run->stages.transfer_out.count(), run->batch_size);
  }
  if (const std::string traceparent = TraceparentIn(trace.traceparent); !traceparent.empty())
    absl::StrAppend(&line, " traceparent=", traceparent);
  if (left_out != 0) absl::StrAppend(&line, " left_out=", left_out);
  options_.log(line);
}

}  // namespace primd::metrics
