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
  const Ranges ranges(problem.spec, problem);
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
  const auto [first, last] = PartOf(starts.back(), problem.spec.part, problem.spec.parts);
  ForEachPiece(last - first, kPieceBytes, 1, [&](uint64_t, uint64_t begin, uint64_t end) {
    begin += first;
    end += first;
    uint64_t range = LastAtOrBelow(count, [&](uint64_t i) { return starts[i]; }, begin);
    for (; starts[range] < end; ++range) {
      const uint64_t skip = std::max(begin, starts[range]) - starts[range];
      std::memcpy(destination + ranges.DestinationOffset(range, starts[range]) + skip,
                  source + ranges.SourceOffset(range) + skip,
                  std::min(end, starts[range + 1]) - starts[range] - skip);
    }
  });
}

void Run(const Problem<MeasureSpec>& problem) {
  Ranges(problem.spec.ranges, problem).AddUp(0, 1, *problem.Get<RangeTotals>(MeasureSpec::kTotals));
}

void Run(const Problem<CopySpec>& problem) {
  const auto* source = problem.Get<const std::byte>(CopySpec::kSource);
  auto* destination = problem.Get<std::byte>(CopySpec::kDestination);
  ForEachPiece(problem.spec.bytes, kPieceBytes, 1, [&](uint64_t, uint64_t begin, uint64_t end) {
    if (problem.spec.zeros) {
      std::memset(destination + begin, 0, end - begin);
    } else {
      std::memcpy(destination + begin, source + begin, end - begin);
    }
  });
}

}  // namespace primd::kernels::cpu
