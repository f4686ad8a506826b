// Which samples of a buffer take part.
//
// An item is a sample or, with channels, a pixel. Items are numbered in the order of the raster,
// and filters, weights and segments go by that number.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "kernels/core/element_type.h"
#include "kernels/core/problem.h"
#include "kernels/filter/filter.h"

namespace primd::kernels {

inline constexpr uint32_t kMaxChannels = 4;
// A column for each condition, and then the sets.
inline constexpr uint32_t kFilterBuffers = kMaxFilterConditions + 1;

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
  bool strided = false;  // Only the first is selected, and the last item may lack the others.
  std::array<uint8_t, kMaxChannels> selected{};

  constexpr uint64_t Items() const { return columns * rows * frames; }
  constexpr bool OneRow() const { return rows * frames == 1; }
  // `row` counts through all frames.
  constexpr uint64_t RowStart(uint64_t row) const {
    return frames == 1 ? row * row_stride : row / rows * frame_stride + row % rows * row_stride;
  }
  // From the first to the last, gaps included.
  constexpr uint64_t Elements() const {
    return Items() == 0
               ? 0
               : RowStart(rows * frames - 1) + columns * channels - (strided ? channels - 1 : 0);
  }
  constexpr BufferUse Use(ElementType type) const {
    return {Access::kRead, Elements() * SizeOf(type), channels == 1};
  }
};

struct Selection {
  Raster raster{};
  Filter filter{};

  // Sets the uses of a spec's last kFilterBuffers.
  template <size_t kBuffers>
  constexpr void AddFilterUses(std::array<BufferUse, kBuffers>& uses) const {
    for (uint32_t i = 0; i < filter.count; ++i) {
      uses[kBuffers - kFilterBuffers + i] = {
          Access::kRead, raster.Items() * SizeOf(filter.conditions[i].type), true};
    }
    uses.back() = {Access::kRead, filter.set_bytes};
  }
  constexpr uint64_t FilterBytesPerItem() const {
    uint64_t bytes = 0;
    for (uint32_t i = 0; i < filter.count; ++i) bytes += SizeOf(filter.conditions[i].type);
    return bytes;
  }
};

}  // namespace primd::kernels
