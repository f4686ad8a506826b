#include "kernels/histogram/cpu/by_value.h"

#include <array>
#include <cstddef>
#include <cstdint>
#include <numeric>

#include "kernels/filter/cpu/tile.h"
#include "kernels/histogram/cpu/tally.h"
#include "kernels/histogram/tile_stages.h"

namespace primd::kernels::cpu {
namespace {

constexpr uint32_t kValues = 256;
constexpr uint32_t kCopies = CpuHistogramTuning::kCopies;  // For the same reason as in a Tally.

// The slots that the values would get as the problem's only samples.
std::array<uint32_t, kValues> SlotsOfValues(Problem<HistogramSpec> problem) {
  std::array<uint8_t, kValues> values;
  std::iota(values.begin(), values.end(), 0);
  problem.buffers[HistogramSpec::kSamples] = values.data();
  return FindSlots(problem, CoreTile<kValues, 1>{{0, 0, kValues}}, {0, 1}, 0);
}

}  // namespace

bool SuitsCountingByValue(const HistogramSpec& spec) {
  return spec.OneColumn() && SizeOf(spec.grid.axes[0].sample_type) == 1 &&
         spec.segments.count == 1 && spec.selection.raster.channels == 1;
}

void CountByValue(const Problem<HistogramSpec>& problem, Interval items) {
  const HistogramSpec& spec = problem.spec;
  std::array<std::array<uint32_t, kCopies>, kValues> counts{};
  ForEachTile<WideTile>(spec.selection.raster, items, [&](const WideTile& tile) {
    const auto* const bytes =
        problem.Get<const uint8_t>(HistogramSpec::kSamples) + tile.stretch.element;
    const size_t size = tile.stretch.items;
    size_t i = 0;
    for (; i + kCopies <= size; i += kCopies) {
      for (size_t copy = 0; copy < kCopies; ++copy) ++counts[bytes[i + copy]][copy];
    }
    for (; i < size; ++i) ++counts[bytes[i]][0];
  });

  auto* const counters = problem.Get<uint64_t>(HistogramSpec::kCounters);
  const uint32_t first_slot = spec.first_segment * spec.grid.SlotsPerSegment();
  for (uint32_t value = 0; const uint32_t slot : SlotsOfValues(problem)) {
    const std::array<uint32_t, kCopies>& own = counts[value++];
    AddTo(counters[spec.grid.CounterOf(first_slot + slot)],
          std::reduce(own.begin(), own.end(), uint64_t{0}));
  }
}

}  // namespace primd::kernels::cpu
