// Which samples of a buffer take part.
//
// An item is a sample or, with channels, a pixel. Items are numbered in the order of the raster,
// and filters, weights and segments go by that number.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>

#include "kernels/core/element_type.h"
#include "kernels/core/problem.h"
#include "kernels/histogram/thresholds.h"

namespace primd::kernels {

inline constexpr uint32_t kMaxChannels = 4;
inline constexpr uint32_t kMaxFilters = 9;  // Eight ranges and a mask.

// Consecutive items of one row.
struct Stretch {
  uint64_t item;     // The first.
  uint64_t element;  // Where that starts in the buffer.
  uint32_t items;
};

// Frames of rows of items. Strides are in elements.
struct Raster {
  uint64_t columns = 0;
  uint64_t rows = 1;  // Of a frame.
  uint64_t frames = 1;
  uint64_t row_stride = 0;
  uint64_t frame_stride = 0;
  uint8_t channels = 1;  // Elements of an item.
  uint8_t selected_count = 1;
  std::array<uint8_t, kMaxChannels> selected{};

  constexpr uint64_t Items() const { return columns * rows * frames; }
  constexpr bool OneRow() const { return rows * frames == 1; }
  // `row` counts through all frames.
  constexpr uint64_t RowStart(uint64_t row) const {
    return frames == 1 ? row * row_stride : row / rows * frame_stride + row % rows * row_stride;
  }
  // From the first to the last, gaps included.
  constexpr uint64_t Elements() const {
    return Items() == 0 ? 0 : RowStart(rows * frames - 1) + columns * channels;
  }
  constexpr BufferUse Use(ElementType type) const {
    return {Access::kRead, Elements() * SizeOf(type), channels == 1};
  }
};

// Keeps the items whose key in another column lies in [lo, hi] or, if `inverted`, does not.
struct Filter {
  struct Bound {
    Exact value;
    bool integer;  // As opposed to a double.
    bool open;
  };

  // Bounds act as Python's numbers do in NumPy: rounded to a float column's type, and else exact,
  // unless they are doubles. None may be NaN. A NaN in the column is never kept.
  static Filter Between(ElementType type, std::optional<Bound> lo, std::optional<Bound> hi);
  static Filter NotZero(ElementType type);

  uint64_t lo = 0;  // ToBits of a key.
  uint64_t hi = 0;
  ElementType type{};
  bool inverted = false;
};

struct Selection {
  Raster raster{};
  uint32_t filter_count = 0;
  std::array<Filter, kMaxFilters> filters{};

  // Sets the uses of a spec's filter columns, which are its last buffers.
  template <size_t kBuffers>
  constexpr void AddFilterUses(std::array<BufferUse, kBuffers>& uses) const {
    for (uint32_t i = 0; i < filter_count; ++i) {
      uses[kBuffers - kMaxFilters + i] = {Access::kRead, raster.Items() * SizeOf(filters[i].type),
                                          true};
    }
  }
  constexpr uint64_t FilterBytesPerItem() const {
    uint64_t bytes = 0;
    for (uint32_t i = 0; i < filter_count; ++i) bytes += SizeOf(filters[i].type);
    return bytes;
  }
};

}  // namespace primd::kernels
