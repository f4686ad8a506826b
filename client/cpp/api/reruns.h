// A call on host data alone may still use arrays, for its chunks or for a result that overflows. If
// their replica goes, the call starts again on another, so that the caller need not know.
#pragma once

#include <chrono>

#include "client/cpp/routing/client_core.h"
#include "client/cpp/transport/retries.h"
#include "client/cpp/types/access.h"
#include "client/cpp/types/errors.h"
#include "client/cpp/types/fork.h"

namespace primd::internal {

inline constexpr int kMostReruns = 2;

// Whether the call's input is on the host, and no one would see that it had been started before.
bool MayRerun(const Operand& input, const ScanOptions& options);
bool MayRerun(const Operand& samples, const HistogramOptions& options);
bool MayRerun(const Operand& source, const MemcpyOptions& options);
bool MayRerun(const SelectSource& source, const SelectOptions& options);
bool MayRerun(const Operand& samples, const QuantileOptions& options);
bool MayRerun(const Run& run);

template <typename Call>
auto WithReruns(ClientCore& core, bool may_rerun, Call call) {
  for (int left = may_rerun && core.options().retries != 0 ? kMostReruns : 0;; --left) {
    auto result = call();
    if (result.ok() || left == 0 || IsForked()) return result;
    // A lone server's absence has been waited out, if there was a reason to.
    const bool restarted = core.dialer().saved().any() && ReasonOf(result.status()) == "LOST_ARRAY";
    if (!restarted && !core.router().knows_several()) return result;
    if (!IsAbsent(result.status()) && ReasonOf(result.status()) != "LOST_ARRAY") return result;
  }
}

// A large change to a saved array goes by way of an unnamed one, which a restart loses. It then
// starts again, if it has not reached the `target`, or would count once anyway.
template <typename Call>
auto AcrossRestarts(ClientCore& core, const Array& target, bool counts_once, Call call) {
  const auto start = std::chrono::steady_clock::now();
  for (int left = core.options().retries != 0 ? kMostReruns : 0;; --left) {
    auto result = call();
    const absl::Status& status = result.status();
    if (status.ok() || left == 0 || IsForked()) return result;
    const bool is_safe =
        ReasonOf(status) == "LOST_ARRAY" || (IsAbsent(status) && (counts_once || IsUnsent(status)));
    if (!is_safe || !core.dialer().saved().Has(target.handle().instance_id, target.handle().id) ||
        std::chrono::steady_clock::now() - start > Retries::kLongestRestart) {
      return result;
    }
  }
}

}  // namespace primd::internal
