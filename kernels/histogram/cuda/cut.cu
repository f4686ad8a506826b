#include "kernels/histogram/cuda/cut.h"

#include <algorithm>
#include <bit>

#include "base/rounding.h"
#include "kernels/filter/cuda/samples.cuh"
#include "kernels/histogram/tuning.h"

namespace primd::kernels::gpu {
namespace {

using Tuning = CutTuning;

// Of one copy of a slot.
uint32_t WeightBytes(const Grid& grid) {
  return grid.Folds() ? sizeof(uint64_t) + sizeof(uint32_t)
                      : LimbStride(grid.keeps) * sizeof(uint32_t);
}

class Cutter {
 public:
  Cutter(const HistogramSpec& spec, const Capacity& gpu)
      : spec_(spec),
        gpu_(gpu),
        segments_(spec.MostSegments()),
        slots_(spec.grid.SlotsPerSegment()) {}

  HistogramCut Cut() {
    cut_.counters_at = kBlockHeaderBytes;
    if (spec_.OneColumn() && SizeOf(spec_.grid.axes[0].sample_type) == 1) {
      ShareOut();
      Replicate(spec_.selection.raster.channels * kByteValues, sizeof(uint32_t));
      return cut_;
    }
    if (spec_.PlainColumns()) cut_.columns = spec_.ColumnCount();
    for (uint32_t i = 0; i < cut_.columns; ++i) cut_.conditions[i] = spec_.ConditionOfColumn(i);
    PlaceTables();
    if (!FitRows()) {
      ChooseWindow();
      ShareOut();
    }
    if (spec_.grid.Weighted()) {
      Replicate(cut_.window, WeightBytes(spec_.grid));
    } else {
      const auto words = static_cast<uint32_t>(CeilDiv(cut_.window, 32 / cut_.counter_bits));
      cut_.shared_bytes =
          cut_.counters_at + std::max<uint32_t>(Padded(words) + 1, kWarpSize) * sizeof(uint32_t);
    }
    return cut_;
  }

 private:
  uint32_t Room() const { return gpu_.shared_bytes - cut_.counters_at; }

  uint32_t SlotsThatFit(uint32_t counter_bits) const {
    if (spec_.grid.Weighted()) return Room() / WeightBytes(spec_.grid);
    return (Room() / sizeof(uint32_t) - 1) / 33 * 32 * (32 / counter_bits);
  }

  // Linked histograms keep the room for their words.
  void PlaceTables() {
    const uint32_t kept =
        spec_.grid.linked_count == 0 ? 0 : (Padded(slots_) + 2 * kWarpSize) * sizeof(uint32_t);
    for (uint32_t index = 0; index < spec_.grid.axis_count; ++index) {
      const Axis& axis = spec_.grid.axes[index];
      const uint32_t room = Tuning::RoomForTable(Room() - std::min(Room(), kept), axis.cells != 0);
      if (axis.of_integers || RoundUp(axis.TableBytes(), kVectorBytes) > room) continue;
      cut_.table_at[index] = cut_.counters_at;
      cut_.counters_at += RoundUp(axis.TableBytes(), kVectorBytes);
    }
  }

  bool IsSparse() const {
    return spec_.Items() * spec_.grid.channels * spec_.grid.Parts() <
           Tuning::kLeastSamplesPerSlot * segments_ * slots_;
  }

  // Short rows of one length can be shared out so that each block has a word for each of its slots.
  bool FitRows() {
    const uint64_t rows_that_fit = SlotsThatFit(32) / slots_;
    if (!spec_.ShortRows() || IsSparse() || rows_that_fit < Tuning::kLeastRowsInBlock) return false;
    // A share's first and last rows may be partial.
    const uint64_t most_granules = (rows_that_fit - 2) * spec_.segments.length / kShareGranule;
    if (most_granules == 0) return false;
    const uint64_t granules = CeilDiv(spec_.Items(), kShareGranule);
    const uint64_t blocks = gpu_.multiprocessors;
    const uint64_t least = CeilDiv(granules, most_granules);
    cut_.units = cut_.shares =
        least > blocks ? RoundUp(least, blocks)
                       : std::max(least, SharesOf(spec_.Items(), spec_.BytesPerItem(), blocks));
    cut_.window =
        (CeilDiv(granules, cut_.shares) * kShareGranule / spec_.segments.length + 2) * slots_;
    return true;
  }

  void ChooseWindow() {
    cut_.window = slots_;
    if (spec_.LongSegments() && slots_ <= SlotsThatFit(32)) return;

    cut_.counter_bits = 16;
    const bool sparse = IsSparse();
    if (!spec_.LongSegments()) {
      cut_.spills = true;
      cut_.window = sparse ? 0 : std::min<uint64_t>(segments_ * slots_, SlotsThatFit(16));
      return;
    }
    const auto slices_with = [&](uint32_t bits) { return CeilDiv(slots_, SlotsThatFit(bits)); };
    cut_.counter_bits = std::ranges::min(Tuning::kPackedCounterBits, {}, slices_with);
    const uint64_t slices = slices_with(cut_.counter_bits);
    cut_.spills = sparse || slices > (spec_.grid.Weighted() ? Tuning::kMostWeightedSlices
                                                            : Tuning::kMostSlices);
    cut_.slices = cut_.spills ? 1 : slices;
    cut_.window = cut_.spills ? 0 : CeilDiv(slots_, slices);
  }

  void ShareOut() {
    const uint64_t blocks = std::max<uint64_t>(gpu_.multiprocessors / cut_.slices, 1);
    if (spec_.LongSegments()) {
      cut_.shares =
          SharesOf(segments_ == 1 ? spec_.Items() : spec_.segments.length, spec_.BytesPerItem(),
                   segments_ == 1 ? blocks : CeilDiv(Tuning::kWaves * blocks, segments_));
      cut_.units = segments_ * cut_.shares * cut_.slices;
      return;
    }
    // So many that a share of average segments has room for its slots.
    const uint64_t windows =
        cut_.window == 0 ? 0 : CeilDiv(Tuning::WithSpareSlots(segments_ * slots_), cut_.window);
    cut_.units = cut_.shares =
        SharesOf(spec_.Items(), spec_.BytesPerItem(), RoundUp(std::max(windows, blocks), blocks));
  }

  // Copies keep lanes apart, but each must be cleared and added up.
  void Replicate(uint32_t counters, uint32_t counter_bytes) {
    const uint64_t samples = spec_.Items() * spec_.grid.channels * cut_.slices / cut_.units;
    const uint64_t worth =
        std::min<uint64_t>(Room() / counter_bytes, samples / Tuning::kSamplesPerCopiedCounter);
    cut_.copies =
        std::bit_floor(std::clamp<uint64_t>(worth / std::max(counters, 1U), 1, kWarpSize));
    cut_.shared_bytes = cut_.counters_at + counters * cut_.copies * counter_bytes;
  }

  const HistogramSpec& spec_;
  const Capacity& gpu_;
  const uint64_t segments_;  // That the problem's items can lie in.
  const uint32_t slots_;     // Of one segment.
  HistogramCut cut_;
};

}  // namespace

HistogramCut CutHistogram(const HistogramSpec& spec, const Capacity& gpu) {
  return spec.Items() == 0 ? HistogramCut() : Cutter(spec, gpu).Cut();
}

}  // namespace primd::kernels::gpu
