// A call on host data alone may still use arrays, for its chunks or for a result that overflows. If
// their replica goes, the call starts again on another, so that the caller need not know.
#pragma once

#include "client/cpp/routing/client_core.h"
#include "client/cpp/transport/retries.h"
#include "client/cpp/types/access.h"
#include "client/cpp/types/fork.h"

namespace primd::internal {

// Whether the call's input is on the host, and no one would see that it had been started before.
bool MayRerun(const Operand& input, const ScanOptions& options);
bool MayRerun(const Operand& samples, const HistogramOptions& options);
bool MayRerun(const Operand& source, const MemcpyOptions& options);
bool MayRerun(const SelectSource& source, const SelectOptions& options);
bool MayRerun(const Operand& samples, const QuantileOptions& options);
bool MayRerun(const Run& run);

template <typename Call>
auto WithReruns(ClientCore& core, bool may_rerun, Call call) {
  constexpr int kMostReruns = 2;
  for (int left = may_rerun && core.options().retries != 0 ? kMostReruns : 0;; --left) {
    auto result = call();
    if (result.ok() || left == 0 || IsForked() || !core.router().knows_several()) return result;
    if (!IsAbsent(result.status()) && ReasonOf(result.status()) != "LOST_ARRAY") return result;
  }
}

}  // namespace primd::internal
