#pragma once

#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "absl/status/status.h"
#include "kernels/filter/selection.h"
#include "server/ops/filter/conditions.h"
#include "server/plan/context.h"
#include "server/plan/operand.h"

namespace primd::plan {

struct Channels {
  uint32_t count = 0;
  std::vector<uint32_t> selected{};  // By default, all.
};

// Columns are in pixels, and the offset and the strides in elements.
struct Rectangle {
  uint64_t offset = 0;
  uint64_t columns = 0;
  uint64_t rows = 0;
  std::optional<uint64_t> row_stride{};
  uint64_t frames = 1;
  std::optional<uint64_t> frame_stride{};
};

// Which of an operand's elements take part. kernels/filter/selection.h defines the words.
class Selection {
 public:
  struct Arguments {
    std::optional<Channels> channels{};
    std::optional<Rectangle> region{};
    std::optional<Operand> mask{};
    std::vector<Filter> where{};  // An item must pass them all.

    void SkipNullsOf(const Operand& column) {
      if (column->null_bits()) where.push_back(Filter::NotNull(column));
    }
  };

  // What one launch takes.
  struct Piece {
    kernels::Selection selection;
    uint64_t first_item;
    uint64_t first_element;

    uint64_t end() const { return first_item + selection.raster.Items(); }
    Buffer Elements(const Value& samples) const {
      return samples.Items(first_element, selection.raster.Elements());
    }
    Buffer Items(const Value& column) const {
      return column.Items(first_item, selection.raster.Items());
    }
  };

  explicit Selection(Arguments arguments);
  Selection(const Selection&) = delete;
  Selection& operator=(const Selection&) = delete;

  absl::Status Check(const Operand& samples);
  // Makes the conditions that pieces need: those of its filters or, instead, these.
  void Prepare();
  void Prepare(Conditions conditions) { conditions_ = std::move(conditions); }
  // An error if the column is known not to have one element for each item.
  absl::Status CheckOnePerItem(const Operand& column) const;

  // Those from which it could be made again.
  Arguments arguments() const;
  // The columns of the filters and the mask.
  const auto& columns() const { return columns_; }
  // Those, and the values of sets.
  absl::InlinedVector<const Operand*, 2> operands() const;
  const Conditions& conditions() const { return conditions_; }
  // Whether the items are the elements, in order.
  bool takes_all_elements() const { return !arguments_.channels && !arguments_.region; }
  bool has_channels() const { return arguments_.channels.has_value(); }
  // These follow Check. The items are unknown while the samples' shape is.
  uint32_t channels() const { return raster_.selected_count; }
  std::optional<uint64_t> items() const { return items_; }

  // The most elements of a piece, which reads these besides its filters.
  uint64_t ElementsPerPiece(const Context& context,
                            absl::InlinedVector<const Value*, 4> others) const;
  // Whole frames, whole rows of one frame, or a part of one row.
  Piece PieceAt(uint64_t item, uint64_t most_elements) const;
  // Sets the launch's buffers from `first` on.
  void BindFilter(const Piece& piece, Launch& launch, size_t first) const;

 private:
  absl::Status CheckChannels(const Channels& channels);
  absl::Status CheckRegion(const Rectangle& region, const Operand& samples);
  void Note(const Filter& filter);
  absl::Status CheckFilters() const;

  Arguments arguments_;  // Its mask is also among its filters.
  std::vector<const Filter*> leaves_;
  absl::InlinedVector<const Operand*, 2> columns_;
  kernels::Raster raster_;
  Conditions conditions_;
  uint64_t offset_ = 0;
  std::optional<uint64_t> items_;
};

}  // namespace primd::plan
