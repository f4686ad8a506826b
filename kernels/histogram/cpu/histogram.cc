// Each core takes pieces of the items, a tile at a time. Vectors find the tile's slots, and a tally
// then adds them up one by one.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <mutex>
#include <type_traits>
#include <utility>

#include "kernels/core/cpu/parallel.h"
#include "kernels/core/cpu/run.h"
#include "kernels/core/interval.h"
#include "kernels/filter/cpu/tile.h"
#include "kernels/histogram/cpu/by_value.h"
#include "kernels/histogram/cpu/tally.h"
#include "kernels/histogram/tile_stages.h"
#include "kernels/histogram/tuning.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/histogram/cpu/histogram.cc"
#include "kernels/core/cpu/vectors.h"

HWY_BEFORE_NAMESPACE();
namespace primd::kernels::cpu::HWY_NAMESPACE {
namespace {

template <typename Tile>
HWY_FLATTEN HWY_NOINLINE TileOf<Tile, uint32_t> SlotsOf(const Problem<HistogramSpec>& problem,
                                                        const Tile& tile, Interval segments,
                                                        uint32_t channel) {
  if (problem.spec.digit.bits != 0) return FindDigits(problem, tile, segments);
  return FindSlots(problem, tile, segments, channel);
}

// A tile within one segment need not look up that of each item. So these also end where the items'
// `segments` do, unless those are very short.
template <typename Tile, typename Body>
void ForEachTileOfSegments(const Problem<HistogramSpec>& problem, Interval items, Interval segments,
                           Body body) {
  const Segments& all = problem.spec.segments;
  const void* const offsets = problem.buffers[HistogramSpec::kOffsets];
  if (items.size() < segments.size() * Tile::kGroupItems) segments.end = segments.begin + 1;
  for (uint64_t next = segments.begin + 1; next <= segments.end; ++next) {
    const uint64_t end =
        next == segments.end ? items.end : all.StartOf(next, offsets) - all.first_item;
    ForEachTile<Tile>(problem.spec.selection.raster, {std::exchange(items.begin, end), end}, body);
  }
}

// `amounts_of(tile, slots, tally)` gives what Tally::Add needs.
template <typename Tile, typename Amount>
void AddUp(const Problem<HistogramSpec>& problem, Interval items, Turn turn, auto amounts_of) {
  const HistogramSpec& spec = problem.spec;
  const Interval segments =
      SegmentsOf(spec.segments, items, problem.buffers[HistogramSpec::kOffsets]);
  Tally<Amount> tally(problem, items, segments, turn);
  ForEachTileOfSegments<Tile>(problem, items, segments, [&](const Tile& tile) {
    for (uint32_t channel = 0; channel < spec.grid.channels; ++channel) {
      const auto slots = SlotsOf(problem, tile, segments, channel);
      tally.Add(tile, slots, amounts_of(tile, slots, tally));
    }
  });
  tally.Flush();
}

template <typename Tile>
HWY_FLATTEN void CountTiles(const Problem<HistogramSpec>& problem, Interval items, Turn turn) {
  const Keeps keeps = problem.spec.grid.keeps;
  if (keeps == Keeps::kCount) {
    AddUp<Tile, uint32_t>(problem, items, turn,
                          [](auto&...) { return [](uint32_t) { return 1U; }; });
  } else if (problem.spec.grid.Folds()) {
    AddUp<Tile, FoldedWords>(problem, items, turn, [&](const Tile& tile, auto&...) {
      return [words = ReadWords(problem, tile), adds = keeps == Keeps::kWrappingSumAndCount](
                 uint32_t i) { return FoldedWords{words[i], 1, adds}; };
    });
  } else {
    AddUp<Tile, WeightSums>(problem, items, turn, [&](const Tile& tile, auto& slots, auto& tally) {
      const auto counter_of = [&](uint32_t slot) { return tally.CounterOf(slot); };
      return [weights = ReadWeights<double>(problem, tile, slots, counter_of),
              squares = keeps == Keeps::kSumAndSquares](uint32_t i) {
        return WeightSums{weights[i], squares ? weights[i] * weights[i] : 1};
      };
    });
  }
}

HWY_FLATTEN void CountLinked(const Problem<HistogramSpec>& problem, Interval items) {
  Tally<uint32_t> tally(problem, items, {0, 1}, {});
  const uint32_t all_slots = problem.spec.grid.SlotsPerSegment();
  ForEachTile<WideTile>(problem.spec.selection.raster, items, [&](const WideTile& tile) {
    ForEachLinked(problem, tile, all_slots,
                  [&](const auto& slots) { tally.Add(tile, slots, [](uint32_t) { return 1U; }); });
  });
  tally.Flush();
}

template <typename Tile>
HWY_FLATTEN Extent ExtentOfTiles(const Problem<ExtentSpec>& problem, Interval items) {
  const ExtentSpec& spec = problem.spec;
  const Raster& raster = spec.selection.raster;
  Extent extent{};
  ForEachTile<Tile>(raster, items, [&](const Tile& tile) {
    TileOf<Tile, uint32_t> slots{};
    DropUnselected(problem, tile, slots);
    for (uint32_t channel = 0; channel < raster.selected_count; ++channel) {
      const auto samples =
          ReadReals(tile, SamplesOf(problem.buffers[ExtentSpec::kSamples], spec.sample_type, raster,
                                    tile.stretch, channel));
      ForEachItem(tile, [&, any = !spec.finite_only](uint32_t i) {
        const bool selected = slots[i] != kNoSlot;
        const bool finite = std::isfinite(samples[i]);
        extent.Merge(Extent::Between(samples[i], samples[i]).If(selected & (any | finite)));
      });
    }
  });
  constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
  const bool has_nan = !extent.empty() && (IsNan(extent.lo()) || IsNan(extent.hi()));
  return has_nan ? Extent::Between(kNan, kNan) : extent;
}

// For one column, in its own type.
HWY_FLATTEN Extent ExtentOfIntegers(const Problem<ExtentSpec>& problem, Interval items) {
  Extent extent{};
  VisitBuiltIn(problem.spec.sample_type, [&]<typename T>(T) {
    if constexpr (std::is_integral_v<T>) {
      ExtentFinder<T> finder(/*finite_only=*/false);
      ForEachTile<WideTile>(problem.spec.selection.raster, items, [&](const WideTile& tile) {
        tile.Read(problem.Get<const T>(ExtentSpec::kSamples) + tile.stretch.element, 1,
                  [&](uint32_t, T sample) { finder.Add(sample); });
      });
      extent = finder.extent();
    }
  });
  return extent;
}

bool IsNarrow(const Selection& selection) {
  return selection.raster.columns <= NarrowTile::kCapacity;
}

void CountPiece(const Problem<HistogramSpec>& problem, Interval items, Turn turn) {
  if (SuitsCountingByValue(problem.spec)) {
    CountByValue(problem, items);
  } else if (problem.spec.grid.linked_count != 0) {
    CountLinked(problem, items);
  } else if (IsNarrow(problem.spec.selection)) {
    CountTiles<NarrowTile>(problem, items, turn);
  } else {
    CountTiles<WideTile>(problem, items, turn);
  }
}

Extent ExtentOfPiece(const Problem<ExtentSpec>& problem, Interval items) {
  const ExtentSpec& spec = problem.spec;
  if (spec.OneColumn() && IsInteger(spec.sample_type)) return ExtentOfIntegers(problem, items);
  return IsNarrow(spec.selection) ? ExtentOfTiles<NarrowTile>(problem, items)
                                  : ExtentOfTiles<WideTile>(problem, items);
}

}  // namespace
}  // namespace primd::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace primd::kernels::cpu {
namespace {

using Tuning = CpuHistogramTuning;

HWY_EXPORT(CountPiece);
HWY_EXPORT(ExtentOfPiece);

// Long enough to pay for a tally's counters, unless that would leave a core idle. Cuts move the
// last bits of weighted sums, so theirs do not depend on the cores.
uint64_t PieceItems(const HistogramSpec& spec) {
  if (spec.grid.AddsFloats()) {
    return std::clamp(spec.grid.SlotsPerSegment() * Tuning::kWeightsPerSlot,
                      Tuning::kWeightedPieceItems, Tuning::kMostPieceItems);
  }
  const uint64_t paying = spec.grid.SlotsPerSegment() * Tuning::kSamplesPerSlot;
  const uint64_t pieces = RoundUp(std::max<uint64_t>(spec.Items() / paying, 1), Cores());
  return std::clamp(CeilDiv(spec.Items(), pieces), Tuning::kPieceItems, Tuning::kMostPieceItems);
}

template <typename Counter>
void Merge(const Problem<MergeSpec>& problem) {
  const auto* from = problem.Get<const Counter>(MergeSpec::kFrom);
  auto* into = problem.Get<Counter>(MergeSpec::kInto);
  ForEachPiece(problem.spec.count, Tuning::kPieceItems, sizeof(Counter),
               [&](uint64_t, uint64_t begin, uint64_t end) {
                 for (uint64_t i = begin; i < end; ++i) AddTo(into[i], from[i]);
               });
}

}  // namespace

template <>
void Run(const Problem<HistogramSpec>& problem) {
  const HistogramSpec& spec = problem.spec;
  const auto count = [&](Turn turn, uint64_t begin, uint64_t end) {
    HWY_DYNAMIC_DISPATCH(CountPiece)(problem, {begin, end}, turn);
  };
  if (spec.grid.AddsFloats()) {
    ForEachPieceInTurn(spec.Items(), PieceItems(spec), spec.BytesPerItem(), count);
  } else {
    ForEachPiece(spec.Items(), PieceItems(spec), spec.BytesPerItem(),
                 [&](uint64_t, uint64_t begin, uint64_t end) { count({}, begin, end); });
  }
}

template <>
void Run(const Problem<MergeSpec>& problem) {
  (problem.spec.doubles ? Merge<double> : Merge<uint64_t>)(problem);
}

template <>
void Run(const Problem<ExtentSpec>& problem) {
  std::mutex mutex;
  ForEachPiece(problem.spec.Items(), Tuning::kPieceItems, problem.spec.BytesPerItem(),
               [&](uint64_t, uint64_t begin, uint64_t end) {
                 const Extent own = HWY_DYNAMIC_DISPATCH(ExtentOfPiece)(problem, {begin, end});
                 const std::scoped_lock lock(mutex);
                 problem.Get<Extent>(ExtentSpec::kExtent)->Merge(own);
               });
}

}  // namespace primd::kernels::cpu
#endif
