#include "server/ops/histogram/counting.h"

#include <algorithm>
#include <bit>
#include <limits>
#include <utility>

#include "base/status_macros.h"
#include "server/errors/error.h"
#include "server/ops/core/offsets.h"

namespace primd::plan {

using errors::Error;
using errors::Reason;
using kernels::HistogramSpec;
using Tuning = kernels::HistogramTuning;

namespace {

constexpr uint64_t kConvertedElements = 1 << 22;  // Of one piece.

// Of a piece that reaches few enough counters.
uint64_t MostWeightedElements(const HistogramSpec& spec) {
  if (spec.grid.Counters() <= Tuning::kMostWeightedCounters)
    return std::numeric_limits<uint64_t>::max();
  const uint64_t reached = Tuning::kMostWeightedCounters / 2;
  return std::max(reached,
                  SaturatingProduct(reached / spec.grid.SlotsPerSegment(), spec.segments.length));
}

}  // namespace

Counting::Counting(Samples samples)
    : x_(std::move(samples.x)),
      y_(std::move(samples.y)),
      weights_(std::move(samples.weights)),
      segments_(std::move(samples.segments)),
      selection_(std::move(samples.selection)) {}

absl::InlinedVector<const Operand*, 2> Counting::Columns() const {
  absl::InlinedVector<const Operand*, 2> operands = {&x_};
  if (y_) operands.push_back(&*y_);
  if (weights_) operands.push_back(&*weights_);
  operands.insert(operands.end(), selection_.columns().begin(), selection_.columns().end());
  return operands;
}

std::optional<uint64_t> Counting::SegmentCount() const {
  if (!segments_) return 1;
  if (offsets() == nullptr) return segments_->count;
  if (!(*offsets())->shape) return std::nullopt;
  return (*offsets())->count() - 1;
}

absl::Status Counting::Check() {
  if (y_ && x_->shape && (*y_)->shape && (*y_)->count() != x_->count()) {
    return Error(Reason::kInvalidShape, y_->field, " has ", (*y_)->count(),
                 " elements; it must have as many as ", x_.field, ", which has ", x_->count());
  }
  PRIMD_RETURN_IF_ERROR(selection_.Check(x_));
  if (weights_) PRIMD_RETURN_IF_ERROR(selection_.CheckOnePerItem(*weights_));
  return segments_ ? CheckSegments(*segments_) : absl::OkStatus();
}

absl::Status Counting::CheckSegments(const Segments& segments) const {
  if (segments.offsets) return CheckOffsets(*segments.offsets, selection_.items());
  const uint64_t items = selection_.items().value_or(0);
  if (items == 0 || (segments.count != 0 && items % segments.count == 0)) return absl::OkStatus();
  return Error(Reason::kInvalidShape, "segments.count is ", segments.count, "; it must divide the ",
               items, selection_.has_channels() ? " pixels" : " samples");
}

Procedure Counting::CheckOnDevice(Context& context) const {
  if (offsets() == nullptr) co_return absl::OkStatus();
  co_return co_await CheckOffsetsOnDevice(context, *offsets(), selection_.items().value_or(0));
}

absl::Status Counting::PrepareConversions(Context& context, const kernels::Grid& grid) {
  for (uint32_t axis = 0; axis < axis_count(); ++axis) {
    const ElementType type = grid.axes[axis].sample_type;
    if (samples(axis)->type == type) continue;
    converted_[axis] = {type, Shape{std::min(samples(axis)->count(), kConvertedElements)}};
    PRIMD_RETURN_IF_ERROR(context.AllocateOnDevice(converted_[axis]));
  }
  return absl::OkStatus();
}

// There must be items.
HistogramSpec Counting::SpecFor(const kernels::Grid& grid) const {
  HistogramSpec spec{.grid = grid,
                     .selection = selection_.PieceAt(0, kernels::kMaxChannels).selection,
                     .first_segment = static_cast<uint32_t>(first_segment().value_or(0))};
  spec.segments.count = SegmentCount().value_or(1);
  spec.segments.length =
      offsets() != nullptr ? 0 : selection_.items().value_or(0) / spec.segments.count;
  if (offsets() != nullptr) spec.segments.offset_type = (*offsets())->type;
  if (weights_) spec.weight_type = (*weights_)->type;
  return spec;
}

std::pair<uint64_t, uint64_t> Counting::PieceSizes(const Context& context,
                                                   const HistogramSpec& spec) const {
  absl::InlinedVector<const Value*, 4> columns;
  for (uint32_t axis = 0; axis < axis_count(); ++axis) columns.push_back(samples(axis).value.get());
  if (weights_) columns.push_back(weights_->value.get());
  uint64_t most = selection_.ElementsPerPiece(context, columns);
  if (converted_[0].shape || converted_[1].shape) most = std::min(most, kConvertedElements);
  const uint64_t safe = context.ItemsPerPiece(spec.WorkPerItem()) * spec.selection.raster.channels;
  if (!weights_) return {std::min(safe, most), most};
  // Where they are cut decides the last bits of their sums, so that may not depend on the time.
  most = std::min({most, Tuning::kWeightedPieceFactor * safe, MostWeightedElements(spec)});
  return {most, most};
}

bool Counting::TakesPieces(const Context& context, const kernels::Grid& grid) const {
  const uint64_t items = selection_.items().value_or(0);
  return items != 0 &&
         selection_.PieceAt(0, PieceSizes(context, SpecFor(grid)).first).end() < items;
}

Procedure Counting::AddEveryBand(Context& context, Launch launch) {
  uint64_t other_bands = 0;
  launch.buffers[HistogramSpec::kOtherBands] = Buffer::OfObject(other_bands);
  while (true) {
    co_await context.Emit(launch);
    co_await context.Sync();
    if (other_bands == 0) co_return absl::OkStatus();
    std::get<HistogramSpec>(launch.spec).band = std::countr_zero(other_bands);
    other_bands &= other_bands - 1;
  }
}

// Pieces start short, and grow for as long as they prove quick.
Procedure Counting::Count(Context& context, const kernels::Grid& grid, Tables tables,
                          Buffer counters) const {
  const uint64_t items = selection_.items().value_or(0);
  if (items == 0) co_return absl::OkStatus();

  Launch launch{SpecFor(grid)};
  auto& spec = std::get<HistogramSpec>(launch.spec);
  if (offsets() != nullptr) launch.buffers[HistogramSpec::kOffsets] = (*offsets())->buffer;
  launch.buffers[HistogramSpec::kCounters] = counters;

  const std::pair<uint64_t, uint64_t> sizes = PieceSizes(context, spec);
  for (uint64_t item = 0, elements = sizes.first; item < items;) {
    if (item != 0) {
      co_await context.Sync();
      elements = std::clamp(context.ItemsAfter(elements), sizes.first, sizes.second);
    }
    const Selection::Piece piece = selection_.PieceAt(item, elements);
    spec.selection = piece.selection;
    spec.segments.first_item = std::exchange(item, piece.end());
    for (uint32_t axis = 0; axis < axis_count(); ++axis) {
      Buffer& own = launch.buffers[HistogramSpec::kSamples + axis];
      own = piece.Elements(*samples(axis).value);
      launch.buffers[HistogramSpec::kTables + axis] = tables[axis];
      if (!converted_[axis].shape) continue;
      const uint64_t count = piece.selection.raster.Elements();
      const Launch convert{kernels::ConvertSpec{count, samples(axis)->type, converted_[axis].type},
                           {own, converted_[axis].Items(0, count)}};
      own = convert.buffers[kernels::ConvertSpec::kOutput];
      co_await context.Emit(convert);
    }
    if (weights_) launch.buffers[HistogramSpec::kWeights] = piece.Items(*weights_->value);
    selection_.BindFilters(piece, launch, HistogramSpec::kFilters);
    if (weights_) {
      PRIMD_CO_RETURN_IF_ERROR(co_await AddEveryBand(context, launch));
    } else {
      co_await context.Emit(launch);
    }
  }
  co_return absl::OkStatus();
}

}  // namespace primd::plan
