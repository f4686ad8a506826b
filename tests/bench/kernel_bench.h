#pragma once

#include "absl/status/status.h"
#include "tests/bench/report.h"

namespace primd::bench {

// Times the kernels on cuda:0 beside CUB and the memory's own rate. Aborts on a wrong result.
absl::Status RunKernelCells(Report& report);

}  // namespace primd::bench
