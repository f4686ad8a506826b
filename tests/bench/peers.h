// The servers that the daemon is measured against. Both speak its Scan RPC.
#pragma once

#include <string>

#include "absl/status/status.h"

namespace primd::bench {

// Prints "listening on ADDRESS", and serves until it is killed. `kind` is one of
//   echo    returns the input untouched: the limit that gRPC sets
//   plain   sums i32 with one call of CUB for each request
absl::Status ServePeer(const std::string& kind);

}  // namespace primd::bench
