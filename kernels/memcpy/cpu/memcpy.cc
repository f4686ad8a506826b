// Checks every range, lays them end to end, and cuts that run of bytes into equal pieces.
// Words are cut by their number instead.

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <functional>
#include <vector>

#include "kernels/core/cpu/parallel.h"
#include "kernels/core/cpu/run.h"
#include "kernels/core/interval.h"
#include "kernels/core/search.h"
#include "kernels/memcpy/cpu/items.h"
#include "kernels/memcpy/spec.h"
#include "kernels/memcpy/tuning.h"

namespace primd::kernels::cpu {
namespace {

using Tuning = CpuMemcpyTuning;

Range RangeAt(const Problem<MemcpySpec>& problem, uint64_t index) {
  const RangeSpec& ranges = problem.spec.ranges;
  return ranges.Resolve(ranges.Load(problem.buffers.data(), index));
}

// Each thread has a stripe of the destination, and takes the items for it in order.
void CopyInStripes(const Problem<MemcpySpec>& problem) {
  const MemcpySpec& spec = problem.spec;
  const uint64_t bytes = spec.ranges.item_bytes;
  const uint64_t room = spec.ranges.room * bytes;
  if (room == 0) return;
  const auto* source = problem.Get<const std::byte>(MemcpySpec::kSource);
  auto* destination = problem.Get<std::byte>(MemcpySpec::kDestination);

  const Interval part = PartOf(spec.CopiedBytes(), spec.part, spec.parts);
  const uint64_t stripes = std::clamp<uint64_t>(bytes / Tuning::kItemBytesPerStripe, 1, Cores());
  ForEachPiece(stripes, 1, part.size() / stripes, [&](uint64_t stripe, uint64_t, uint64_t) {
    const Interval own = PartOf(room, stripe, stripes);
    for (uint64_t index = part.begin / bytes; index * bytes < part.end; ++index) {
      const Range range = RangeAt(problem, index);
      const uint64_t skip = std::max(part.begin, index * bytes) - index * bytes;
      const uint64_t begin = std::max(own.begin, range.to + skip);
      const uint64_t end = std::min(own.end, range.to + std::min(bytes, part.end - index * bytes));
      if (begin >= end) continue;
      std::memcpy(destination + begin, source + range.first_item * bytes + (begin - range.to),
                  end - begin);
    }
  });
}

// `items_before(i)` is the number in the ranges before the i-th.
void CopyInPieces(const Problem<MemcpySpec>& problem, auto items_before) {
  const MemcpySpec& spec = problem.spec;
  const Interval own_offsets = PartOf(spec.ranges.count + 1, spec.part, spec.parts);
  for (uint64_t i = own_offsets.begin; spec.offset_type && i < own_offsets.end; ++i) {
    StoreIndex(problem.buffers[MemcpySpec::kOffsets], *spec.offset_type, i,
               spec.first_offset + items_before(i));
  }

  const auto* source = problem.Get<const std::byte>(MemcpySpec::kSource);
  auto* destination = problem.Get<std::byte>(MemcpySpec::kDestination);
  const auto position = [&](uint64_t index) {
    return items_before(index) * spec.ranges.item_bytes;
  };
  const Interval part = PartOf(spec.CopiedBytes(), spec.part, spec.parts);
  ForEachPiece(part.size(), Tuning::kPieceBytes, 1, [&](uint64_t, uint64_t begin, uint64_t end) {
    begin += part.begin;
    end += part.begin;
    for (uint64_t index = LastAtOrBelow(spec.ranges.count, position, begin); position(index) < end;
         ++index) {
      const Range range = RangeAt(problem, index);
      const uint64_t to = spec.ranges.placing == RangeSpec::kPacked ? position(index) : range.to;
      const uint64_t skip = std::max(begin, position(index)) - position(index);
      std::memcpy(destination + to + skip,
                  source + range.first_item * spec.ranges.item_bytes + skip,
                  std::min(end, position(index + 1)) - position(index) - skip);
    }
  });
}

// These two return false if the copy is refused.

bool CopyItems(const Problem<MemcpySpec>& problem) {
  const MemcpySpec& spec = problem.spec;
  std::atomic<bool> refused = false;
  ForEachPiece(spec.ranges.count, Tuning::kPieceRanges, sizeof(uint64_t),
               [&](uint64_t, uint64_t begin, uint64_t end) {
                 if (AnyIsFaulty(problem, {begin, end})) refused = true;
               });
  if (refused) return false;

  if (spec.OfWords()) {
    const Interval words = spec.WordsOfPart();
    const uint64_t piece = std::max(spec.may_collide ? words.size() : 0, Tuning::kPieceRanges);
    ForEachPiece(words.size(), piece, sizeof(uint64_t),
                 [&](uint64_t, uint64_t begin, uint64_t end) {
                   CopyWords(problem, {words.begin + begin, words.begin + end});
                 });
  } else if (spec.may_collide) {
    CopyInStripes(problem);
  } else {
    CopyInPieces(problem, std::identity());
  }
  return true;
}

bool CopyRanges(const Problem<MemcpySpec>& problem) {
  std::vector<uint64_t> starts(problem.spec.ranges.count + 1);
  for (uint64_t index = 0; index + 1 < starts.size(); ++index) {
    const Range range = RangeAt(problem, index);
    if (range.fault != Range::kNone) return false;
    starts[index + 1] = starts[index] + range.items;
  }
  if (starts.back() != problem.spec.copied_items) return false;
  CopyInPieces(problem, [&](uint64_t index) { return starts[index]; });
  return true;
}

}  // namespace

template <>
void Run(const Problem<MemcpySpec>& problem) {
  const bool copied = problem.spec.ranges.OfOneItem() ? CopyItems(problem) : CopyRanges(problem);
  if (!copied) MemcpySpec::Refuse(problem);
}

template <>
void Run(const Problem<MeasureSpec>& problem) {
  const MeasureSpec& spec = problem.spec;
  RangeTotals totals{};
  for (uint64_t range = 0; range < spec.ranges.count; ++range)
    totals = totals + spec.Measure(problem.buffers.data(), range);
  problem.Get<Measurement>(MeasureSpec::kMeasurement)->totals = totals;
}

}  // namespace primd::kernels::cpu
