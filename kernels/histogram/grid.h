#pragma once

#include <array>
#include <cstdint>

#include "base/contract.h"
#include "kernels/core/host_device.h"
#include "kernels/histogram/axis.h"

namespace primd::kernels {

inline constexpr uint64_t kMaxSlots = uint64_t{1} << 31;  // Of all of a grid's histograms.

// What a grid keeps of the samples in each counter. A second thing takes as many counters again.
enum class Keeps : uint8_t {
  kCount,
  kSum,  // Of their weights, as a double.
  kSumAndSquares,
  kSumAndCount,
  kWrappingSumAndCount,  // These three fold the weights into a word, as statistics.h says.
  kLeastAndCount,
  kGreatestAndCount,
};

// Histograms with the same bins, one for each segment and channel, and where they are counted.
//
// Kernels number the slots [segment][channel][x slot][y slot]... The result has 8-byte counters:
//
//   [segment][channel][x bin][y bin]..., then [segment][channel][axis][Flow]
//
// A sample that several axes reject is counted under the first. With `flow_bins`, each of those
// counters becomes [the bins of the axes before it][Flow][the slots of the axes after it].
//
// A grid of linked histograms instead has several parts, each with axes of its own. Their slots
// follow each other, and so do their counters.
struct Grid {
  struct Part {
    uint8_t first_axis = 0;
    uint8_t end_axis = 0;
    uint32_t dropped = 0;  // The marks of the items that it leaves out.
  };

  std::array<Axis, kMaxAxes> axes{};
  uint32_t axis_count = 1;
  uint32_t segments = 1;
  uint32_t channels = 1;
  Keeps keeps = Keeps::kCount;
  bool flow_bins = false;
  uint8_t linked_count = 0;
  std::array<Part, kMaxAxes> linked{};

  constexpr bool Weighted() const { return keeps != Keeps::kCount; }
  constexpr bool Folds() const { return keeps >= Keeps::kWrappingSumAndCount; }
  constexpr bool AddsFloats() const { return Weighted() && !Folds(); }

  constexpr uint32_t Parts() const { return linked_count == 0 ? 1 : linked_count; }
  constexpr Part PartAt(uint32_t index) const {
    return linked_count == 0 ? Part{0, static_cast<uint8_t>(axis_count)} : linked[index];
  }

  // Of one histogram.
  constexpr uint32_t Bins(uint32_t part = 0) const { return Product(PartAt(part), 0); }
  constexpr uint32_t Slots(uint32_t part = 0) const { return Product(PartAt(part), kFlowCount); }
  constexpr uint32_t Flows(uint32_t part = 0) const {
    if (flow_bins) return Slots(part) - Bins(part);
    return (PartAt(part).end_axis - PartAt(part).first_axis) * kFlowCount;
  }

  constexpr uint32_t Histograms() const { return segments * channels; }
  constexpr uint32_t SlotsPerSegment() const {
    uint32_t slots = 0;
    for (uint32_t part = 0; part < Parts(); ++part) slots += channels * Slots(part);
    return slots;
  }
  constexpr uint32_t Counters() const {
    uint32_t counters = 0;
    for (uint32_t part = 0; part < Parts(); ++part)
      counters += Histograms() * (Bins(part) + Flows(part));
    return counters;
  }
  constexpr uint64_t CounterBytes() const {
    return Counters() * sizeof(uint64_t) * (keeps <= Keeps::kSum ? 1 : 2);
  }

  [[gnu::noinline]] PRIMD_HOST_DEVICE uint32_t CounterOf(uint32_t slot) const {
    uint32_t part = 0;
    uint32_t first = 0;
    for (; part + 1 < Parts() && slot >= Slots(part); ++part) {
      slot -= Slots(part);
      first += Bins(part) + Flows(part);
    }
    uint32_t later_slots = Slots(part);
    const uint32_t histogram = slot / later_slots;
    uint32_t flow = first + Histograms() * Bins(part) + histogram * Flows(part);
    uint32_t bin = 0;
    uint32_t earlier_bins = 1;
    for (uint32_t axis = PartAt(part).first_axis; axis < PartAt(part).end_axis; ++axis) {
      const uint32_t bins = axes[axis].bins;
      slot %= later_slots;
      later_slots /= axes[axis].Slots();
      const uint32_t own = slot / later_slots;
      if (own - 1 >= bins) {
        const uint32_t cause = own == 0 ? uint32_t{kBelow} : own - bins;
        return flow +
               (flow_bins ? (bin * kFlowCount + cause) * later_slots + slot % later_slots : cause);
      }
      flow += flow_bins ? earlier_bins * kFlowCount * later_slots : uint32_t{kFlowCount};
      bin = bin * bins + own - 1;
      earlier_bins *= bins;
    }
    return first + histogram * earlier_bins + bin;
  }

  // Among the flow counters of all histograms: which one a flow bin would be without `flow_bins`.
  constexpr uint32_t FlowOfFlowBin(uint32_t index) const {
    const uint32_t histogram = index / Flows();
    index %= Flows();
    uint32_t later_slots = Slots();
    for (uint32_t axis = 0, earlier_bins = 1;; earlier_bins *= axes[axis++].bins) {
      later_slots /= axes[axis].Slots();
      const uint32_t block = earlier_bins * kFlowCount * later_slots;
      if (index < block)
        return (histogram * axis_count + axis) * kFlowCount + index / later_slots % kFlowCount;
      index -= block;
    }
  }

 private:
  constexpr uint32_t Product(Part part, uint32_t more_for_each) const {
    uint32_t product = 1;
    for (uint32_t axis = part.first_axis; axis < part.end_axis; ++axis)
      product *= axes[axis].bins + more_for_each;
    return product;
  }
};

// Grid::CounterOf for a loop. Where the bins are one plane, it finds theirs with one division.
class CounterFinder {
 public:
  constexpr explicit CounterFinder(const Grid& grid) : grid_(grid) {
    const bool two_axes = grid.axis_count == 2 && grid.Histograms() == 1;
    if (grid.linked_count != 0 || (grid.axis_count != 1 && !two_axes)) return;
    first_row_ = two_axes ? 1 : 0;
    rows_ = two_axes ? grid.axes[0].bins : grid.Histograms();
    row_bins_ = grid.axes[first_row_].bins;
  }

  PRIMD_HOST_DEVICE uint32_t operator()(uint32_t slot) const {
    const uint32_t row_slots = row_bins_ + kFlowCount;
    const uint32_t row = slot < row_slots ? 0 : slot / row_slots;
    const uint32_t bin = slot - row * row_slots - 1;
    if (row - first_row_ < rows_ && bin < row_bins_) return (row - first_row_) * row_bins_ + bin;
    return grid_.CounterOf(slot);
  }

 private:
  const Grid& grid_;
  uint32_t first_row_ = 0;
  uint32_t rows_ = 0;
  uint32_t row_bins_ = 0;
};

}  // namespace primd::kernels
