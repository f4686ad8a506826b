#include "tests/support/reference_histogram.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "tests/support/reference_filter.h"

namespace primd::test {
namespace {

// NumPy promotes both to f64 unless one integer type holds both. Narrower floats lose nothing by
// it.
bool Rounded(Type a, Type b) {
  const long double lowest = std::min(Lowest(a), Lowest(b));
  const long double highest = std::max(Highest(a), Highest(b));
  return IsFloat(a) || IsFloat(b) || (lowest < 0 && highest > Highest(Type::kI64));
}

// For each pixel of the region, where it starts.
std::vector<uint64_t> PixelStarts(const plan::Samples& samples, uint64_t channels) {
  const plan::Rectangle region =
      samples.selection.region.value_or(plan::Rectangle{0, samples.axes[0]->count() / channels, 1});
  const uint64_t row_stride = region.row_stride.value_or(region.columns * channels);
  std::vector<uint64_t> starts;
  for (uint64_t frame = 0; frame < region.frames; ++frame) {
    for (uint64_t row = 0; row < region.rows; ++row) {
      const uint64_t start = region.offset +
                             frame * region.frame_stride.value_or(region.rows * row_stride) +
                             row * row_stride;
      for (uint64_t column = 0; column < region.columns; ++column)
        starts.push_back(start + column * channels);
    }
  }
  return starts;
}

struct Entry {
  uint64_t pixel;
  uint64_t element;
  uint64_t channel;  // Among those selected.
};

struct Selected {
  uint64_t pixels = 0;
  uint64_t channels = 0;
  std::vector<Entry> entries{};
};

Selected Select(const plan::Samples& samples) {
  plan::Channels channels = samples.selection.channels.value_or(plan::Channels{1});
  if (channels.selected.empty()) {
    channels.selected.resize(channels.count);
    std::iota(channels.selected.begin(), channels.selected.end(), 0);
  }
  const std::vector<uint64_t> starts = PixelStarts(samples, channels.count);
  const std::vector<bool> kept = ReferenceKept(samples.selection, starts.size());
  Selected selected{starts.size(), channels.selected.size()};
  for (uint64_t pixel = 0; pixel < starts.size(); ++pixel) {
    for (uint64_t i = 0; i < channels.selected.size() && kept[pixel]; ++i) {
      selected.entries.push_back({pixel, starts[pixel] + channels.selected[i], i});
    }
  }
  return selected;
}

Numbers OffsetsOf(const plan::Samples& samples, uint64_t pixels) {
  const plan::Segments segments = samples.segments.value_or(plan::Segments{1});
  if (segments.offsets) return Decode(*segments.offsets);
  Numbers offsets = {0};
  for (uint64_t i = 1; i <= segments.count; ++i)
    offsets.push_back(pixels / segments.count * i);  // NOLINT(bugprone-integer-division)
  return offsets;
}

// For each element its bin, or -1, -2 and -3 for below, above and NaN.
std::vector<int64_t> BinsOf(const plan::Operand& operand, ReferenceAxis axis) {
  Numbers values = Decode(operand);
  if (Rounded(operand->type, axis.type)) {
    values = Decode(Type::kF64, Encode(Type::kF64, values));
    axis.edges = Decode(Type::kF64, Encode(Type::kF64, axis.edges));
  }
  std::vector<int64_t> bins(values.size());
  std::ranges::transform(values, bins.begin(), [&](long double value) -> int64_t {
    if (std::isnan(value)) return -3;
    if (value > axis.edges.back() || (axis.open_end && value == axis.edges.back())) return -2;
    return std::upper_bound(axis.edges.begin(), axis.edges.end() - 1, value) - axis.edges.begin() -
           1;
  });
  return bins;
}

}  // namespace

Numbers SelectedSamples(const plan::Samples& samples, size_t axis) {
  const Numbers all = Decode(samples.axes[axis]);
  Numbers values;
  for (const Entry& entry : Select(samples).entries) values.push_back(all[entry.element]);
  return values;
}

Numbers ReferenceHistogram(const plan::Samples& samples, const std::vector<ReferenceAxis>& axes) {
  const Selected selected = Select(samples);
  const Numbers offsets = OffsetsOf(samples, selected.pixels);
  const Numbers weights = samples.weights ? Decode(*samples.weights) : Numbers(selected.pixels, 1);
  const uint64_t histograms = (offsets.size() - 1) * selected.channels;
  uint64_t bins = 1;
  std::vector<std::vector<int64_t>> bins_of;
  for (const ReferenceAxis& axis : axes) {
    bins *= axis.edges.size() - 1;
    bins_of.push_back(BinsOf(samples.axes[bins_of.size()], axis));
  }

  Numbers sums(histograms * (bins + 3 * axes.size()));
  Numbers squares = sums;
  for (const auto& [pixel, element, channel] : selected.entries) {
    const uint64_t segment = std::ranges::upper_bound(offsets, pixel) - offsets.begin() - 1;
    const uint64_t histogram = segment * selected.channels + channel;
    uint64_t index = histogram;
    for (size_t axis = 0; axis < axes.size(); ++axis) {
      const int64_t bin = bins_of[axis][element];
      index = index * (axes[axis].edges.size() - 1) + bin;
      if (bin >= 0) continue;
      index = histograms * bins + (histogram * axes.size() + axis) * 3 - bin - 1;
      break;
    }
    sums.at(index) += weights[pixel];
    squares.at(index) += weights[pixel] * weights[pixel];
  }
  if (samples.weights) sums.insert(sums.end(), squares.begin(), squares.end());
  return sums;
}

}  // namespace primd::test
