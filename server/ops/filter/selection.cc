#include "server/ops/filter/selection.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "base/status_macros.h"
#include "server/errors/error.h"

namespace primd::plan {
namespace {

using errors::Error;
using errors::Reason;

// From the start of the first of `count` things to the end of the last.
uint64_t Span(uint64_t count, uint64_t stride, uint64_t length) {
  return count == 0 || length == 0 ? 0
                                   : SaturatingAdd(SaturatingProduct(count - 1, stride), length);
}

// Long rows are quicker, so those without a gap between them become one.
void JoinRows(kernels::Raster& raster) {
  if (raster.rows == 1 || raster.frame_stride == raster.rows * raster.row_stride) {
    if (raster.rows == 1) raster.row_stride = raster.frame_stride;
    raster.rows *= std::exchange(raster.frames, 1);
  }
  if (raster.row_stride == raster.columns * raster.channels)
    raster.columns *= std::exchange(raster.rows, 1);
  // A column of a narrow matrix is one row of pixels, of which it is the first channel.
  if (raster.columns * raster.channels == 1 && raster.frames == 1 && raster.rows > 1 &&
      raster.row_stride <= kMaxAxes) {
    raster.channels = raster.row_stride;
    raster.columns = std::exchange(raster.rows, 1);
    raster.strided = true;
  }
}

// NOLINTNEXTLINE(misc-no-recursion): no deeper than kMaxFilterDepth.
std::vector<Filter> CopyOf(const std::vector<Filter>& filters) {
  std::vector<Filter> copies;
  copies.reserve(filters.size());
  for (const auto& [column, lo, hi, values, join, parts, not_null] : filters)
    copies.push_back({column, lo, hi, values, join, CopyOf(parts), not_null});
  return copies;
}

}  // namespace

Selection::Selection(Arguments arguments) : arguments_(std::move(arguments)) {
  if (arguments_.mask) {
    constexpr kernels::Condition::Bound kZero{.value = 0, .integer = true, .open = false};
    Filter& not_zero = arguments_.where.emplace_back(Filter{.join = Filter::kNoneOf});
    not_zero.parts.push_back({*arguments_.mask, kZero, kZero});
    arguments_.SkipNullsOf(*arguments_.mask);
  }
  for (const Filter& filter : arguments_.where) Note(filter);
}

// NOLINTNEXTLINE(misc-no-recursion): no deeper than kMaxFilterDepth.
void Selection::Note(const Filter& filter) {
  for (const Filter& part : filter.parts) Note(part);
  if (!filter.parts.empty()) return;
  leaves_.push_back(&filter);
  columns_.push_back(&filter.column);
}

absl::InlinedVector<const Operand*, 2> Selection::operands() const {
  absl::InlinedVector<const Operand*, 2> all = columns_;
  for (const Filter* leaf : leaves_) {
    if (leaf->values) all.push_back(&*leaf->values);
  }
  return all;
}

void Selection::Prepare() {
  if (!leaves_.empty() && conditions_.terms().empty()) conditions_.Add(TermsOf(arguments_.where));
}

absl::Status Selection::Check(const Operand& samples) {
  raster_ = {};
  kernels::Raster& raster = raster_;
  if (arguments_.channels) PRIMD_RETURN_IF_ERROR(CheckChannels(*arguments_.channels));
  if (samples->shape) {
    if (arguments_.region) {
      PRIMD_RETURN_IF_ERROR(CheckRegion(*arguments_.region, samples));
    } else if (samples->count() % raster.channels == 0) {
      raster.columns = samples->count() / raster.channels;
    } else {
      return Error(Reason::kInvalidShape, samples.field, " has ", samples->count(),
                   " elements; it must have a multiple of channels.count, ", raster.channels);
    }
    items_ = raster.Items();
  }
  return CheckFilters();
}

absl::Status Selection::CheckChannels(const Channels& channels) {
  const auto& [count, selected] = channels;
  if (count == 0 || count > kernels::kMaxChannels) {
    return Error(Reason::kInvalidValue, "channels.count is ", count, "; it must be between 1 and ",
                 kernels::kMaxChannels);
  }
  kernels::Raster& raster = raster_;
  raster.channels = count;
  raster.selected_count = selected.empty() ? count : selected.size();
  std::iota(raster.selected.begin(), raster.selected.end(), 0);
  for (size_t i = 0; i < selected.size(); ++i) {
    if (selected[i] >= count || std::ranges::count(selected, selected[i]) > 1) {
      return Error(Reason::kInvalidValue, "channels.selected[", i, "] is ", selected[i],
                   "; each must be below channels.count, ", count, ", and be given once");
    }
    raster.selected[i] = selected[i];
  }
  return absl::OkStatus();
}

absl::Status Selection::CheckRegion(const Rectangle& region, const Operand& samples) {
  kernels::Raster& raster = raster_;
  const uint64_t row = SaturatingProduct(region.columns, raster.channels);
  const uint64_t row_stride = region.row_stride.value_or(row);
  const uint64_t frame = Span(region.rows, row_stride, row);
  const uint64_t frame_stride =
      region.frame_stride.value_or(SaturatingProduct(region.rows, row_stride));
  if (row_stride < row) {
    return Error(Reason::kInvalidValue, "region.row_stride is ", row_stride,
                 "; it must be at least the ", row, " elements of a row");
  }
  if (frame_stride < frame) {
    return Error(Reason::kInvalidValue, "region.frame_stride is ", frame_stride,
                 "; it must be at least the ", frame, " elements of a frame");
  }
  const uint64_t elements = Span(region.frames, frame_stride, frame);
  if (!kernels::Fits(region.offset, elements, samples->count())) {
    return Error(Reason::kOutOfBounds, "region spans ", elements, " elements from offset ",
                 region.offset, "; it must lie within the ", samples->count(), " of ",
                 samples.field);
  }
  if (elements == 0) return absl::OkStatus();
  offset_ = region.offset;
  raster.columns = region.columns;
  raster.rows = region.rows;
  raster.frames = region.frames;
  raster.row_stride = row_stride;
  raster.frame_stride = frame_stride;
  JoinRows(raster);
  return absl::OkStatus();
}

absl::Status Selection::CheckFilters() const {
  if (leaves_.size() > kMaxFilterConditions) {
    return Error(Reason::kLimitExceeded, "the filters have ", leaves_.size(),
                 " ranges, sets and masks; they may have ", kMaxFilterConditions,
                 ", so make a mask of some first");
  }
  if (arguments_.mask && IsFloat((*arguments_.mask)->type)) {
    return Error(Reason::kInvalidType, "mask.type is ", NameOf((*arguments_.mask)->type),
                 "; it must be bool or an integer type");
  }
  if (arguments_.mask && (*arguments_.mask)->meaning() > Meaning::kBool)
    return Unsuitable(*arguments_.mask, "it must hold bools or integers");
  uint64_t set_values = 0;
  for (const Filter* leaf : leaves_) {
    if ((leaf->lo && std::isnan(leaf->lo->value)) || (leaf->hi && std::isnan(leaf->hi->value))) {
      return Error(Reason::kInvalidValue, leaf->column.field,
                   " has a bound of NaN; leave a bound out instead");
    }
    PRIMD_RETURN_IF_ERROR(CheckOnePerItem(leaf->column));
    if (!leaf->values) continue;
    const Value& values = *leaf->values->value;
    if (values.buffer.on_device || values.shared != nullptr)
      return Error(Reason::kInvalidValue, leaf->values->field, " must be in the message itself");
    set_values += values.count();
  }
  if (set_values <= kMaxSetValues) return absl::OkStatus();
  return Error(Reason::kLimitExceeded, "the filters' sets have ", set_values,
               " values; they may have ", kMaxSetValues, ", so make a mask of some first");
}

absl::Status Selection::CheckOnePerItem(const Operand& column) const {
  if (!items_ || !column->shape || column->count() == *items_) return absl::OkStatus();
  return Error(Reason::kInvalidShape, column.field, " has ", column->count(),
               " elements; it must have ", *items_, ", one for each ",
               has_channels() ? "pixel" : "sample", arguments_.region ? " of the region" : "");
}

uint64_t Selection::ElementsPerPiece(const Context& context,
                                     absl::InlinedVector<const Value*, 4> others) const {
  for (const Value* column : conditions_.columns()) others.push_back(column);
  // A resident column is read once, however often it is named.
  for (size_t i = others.size(); i-- > 0;) {
    const auto is_twin = [&](const Value* other) {
      return other->buffer.on_device && other->IsSameAs(*others[i]);
    };
    if (std::any_of(others.begin(), others.begin() + i, is_twin)) others.erase(others.begin() + i);
  }
  return context.ItemsPerPiece(others);
}

Selection::Piece Selection::PieceAt(uint64_t item, uint64_t most_elements) const {
  const kernels::Raster& all = raster_;
  const uint64_t row = item / all.columns;
  const uint64_t column = item % all.columns;
  Piece piece{
      {raster_, conditions_.filter()}, item, offset_ + all.RowStart(row) + column * all.channels};
  kernels::Raster& raster = piece.selection.raster;
  // How many of `left` things, `stride` apart, fit if the raster so far describes one.
  const auto fitting = [&](uint64_t left, uint64_t stride) {
    return left == 1 ? 1 : std::min(left, (most_elements - raster.Elements()) / stride + 1);
  };
  raster.rows = raster.frames = 1;
  raster.columns = std::min(all.columns - column, most_elements / all.channels);
  if (raster.columns == all.columns)
    raster.rows = fitting(all.rows - row % all.rows, all.row_stride);
  if (raster.columns == all.columns && raster.rows == all.rows) {
    raster.frames = fitting(all.frames - row / all.rows, all.frame_stride);
  }
  return piece;
}

void Selection::BindFilter(const Piece& piece, Launch& launch, size_t first) const {
  launch.buffers[first + kMaxFilterConditions] = Buffer::OnHost(std::span(conditions_.sets()));
  for (const Value* column : conditions_.columns()) launch.buffers[first++] = piece.Items(*column);
}

Selection::Arguments Selection::arguments() const {
  return {arguments_.channels, arguments_.region, std::nullopt, CopyOf(arguments_.where)};
}

}  // namespace primd::plan
