// Checks every range, lays them end to end, and cuts that run of bytes into equal pieces.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <vector>

#include "kernels/cpu/parallel.h"
#include "kernels/cpu/run.h"

namespace primd::kernels::cpu {
namespace {

constexpr uint64_t kPieceBytes = 1 << 18;

}  // namespace

void Run(const Problem<MemcpySpec>& problem) {
  const uint64_t count = problem.spec.count;
  const Ranges ranges(problem);
  std::vector<uint64_t> starts(count + 1);
  for (uint64_t range = 0; range < count; ++range) {
    if (!ranges.InBounds(range)) {
      *problem.Get<uint64_t>(MemcpySpec::kVerdict) = count - range;
      return;
    }
    starts[range + 1] = starts[range] + ranges.Size(range);
  }

  const auto* source = problem.Get<const std::byte>(MemcpySpec::kSource);
  auto* destination = problem.Get<std::byte>(MemcpySpec::kDestination);
  ForEachPiece(starts.back(), kPieceBytes, 1, [&](uint64_t, uint64_t begin, uint64_t end) {
    uint64_t range = LastAtOrBelow(count, [&](uint64_t i) { return starts[i]; }, begin);
    for (; starts[range] < end; ++range) {
      const uint64_t skip = std::max(begin, starts[range]) - starts[range];
      std::memcpy(destination + ranges.DestinationOffset(range, starts[range]) + skip,
                  source + ranges.SourceOffset(range) + skip,
                  std::min(end, starts[range + 1]) - starts[range] - skip);
    }
  });
}

}  // namespace primd::kernels::cpu
