#pragma once

#include <cstdint>
#include <span>

namespace primd::bench {

// The obvious way to serve a scan: copy in, call CUB, copy out and wait, on the thread's own
// stream. It keeps its device memory from call to call. Aborts on any error.
void CubInclusiveSum(std::span<int32_t> values);

}  // namespace primd::bench
