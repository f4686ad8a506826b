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

// An integer's null becomes a NaN, or else keeps its value.
kernels::ConvertSpec ConversionOf(const Value& samples, ElementType to, uint64_t count) {
  if (!samples.integer_null_bits() || !IsFloat(to)) return {count, samples.type, to};
  return {count, samples.type, to, kernels::kNanBits, samples.null_bits()};
}

Selection::Arguments WithoutNullWeights(Selection::Arguments selection, const Operand& weights) {
  if (weights.value != nullptr) selection.SkipNullsOf(weights);
  return selection;
}

}  // namespace

Counting::Counting(Samples samples)
    : axes_(std::move(samples.axes)),
      weights_(std::move(samples.weights).value_or(Operand())),
      segments_(std::move(samples.segments)),
      selection_(WithoutNullWeights(std::move(samples.selection), weights_)) {}

absl::InlinedVector<const Operand*, 2> Counting::Operands() const {
  absl::InlinedVector<const Operand*, 2> operands;
  for (const Operand& axis : axes_) operands.push_back(&axis);
  if (weighted()) operands.push_back(&weights_);
  for (const Operand* operand : selection_.operands()) operands.push_back(operand);
  return operands;
}

std::optional<uint64_t> Counting::SegmentCount() const {
  if (!segments_) return 1;
  if (offsets() == nullptr) return segments_->count;
  if (!(*offsets())->shape) return std::nullopt;
  return (*offsets())->count() - 1;
}

absl::Status Counting::Check() {
  const Operand& first = axes_.empty() ? weights_ : axes_.front();
  for (const Operand& axis : axes_) {
    if (!first->shape || !axis->shape || axis->count() == first->count()) continue;
    return Error(Reason::kInvalidShape, axis.field, " has ", axis->count(),
                 " elements; it must have as many as ", first.field, ", which has ",
                 first->count());
  }
  PRIMD_RETURN_IF_ERROR(selection_.Check(first));
  if (weighted()) PRIMD_RETURN_IF_ERROR(selection_.CheckOnePerItem(weights_));
  return segments_ ? CheckSegments(*segments_) : absl::OkStatus();
}

absl::Status Counting::CheckWeightsAreNumbers() const {
  if (!weighted() || weights_->meaning() <= Meaning::kBool) return absl::OkStatus();
  return Unsuitable(weights_, "it must hold numbers");
}

absl::Status Counting::CheckSegments(const Segments& segments) const {
  if (segments.offsets) return CheckOffsets(*segments.offsets, selection_.items());
  const uint64_t items = selection_.items().value_or(0);
  if (items == 0 || (segments.count != 0 && items % segments.count == 0)) return absl::OkStatus();
  return Error(Reason::kInvalidShape, segments.field, " is ", segments.count,
               "; it must divide the ", items, selection_.has_channels() ? " pixels" : " samples");
}

Procedure Counting::CheckOnDevice(Context& context) const {
  if (offsets() == nullptr) co_return absl::OkStatus();
  co_return co_await CheckOffsetsOnDevice(context, *offsets(), selection_.items().value_or(0));
}

absl::Status Counting::PrepareConversions(Context& context, const kernels::Grid& grid) {
  for (uint32_t axis = 0; axis < axis_count(); ++axis) {
    const ElementType type = grid.axes[axis].sample_type;
    if (samples(axis)->type == type) continue;
    converted_.resize(axis_count());
    converted_[axis] = {type, Shape{std::min(samples(axis)->count(), kConvertedElements)}};
    PRIMD_RETURN_IF_ERROR(context.AllocateOnDevice(converted_[axis]));
  }
  return absl::OkStatus();
}

// Besides those of the filter.
absl::InlinedVector<const Value*, 4> Counting::ColumnsOf(const kernels::Grid& grid) const {
  absl::InlinedVector<const Value*, 4> columns;
  for (const Operand& axis : axes_) columns.push_back(axis.value.get());
  if (grid.Weighted()) columns.push_back(weights_.value.get());
  return columns;
}

// There must be items.
HistogramSpec Counting::SpecFor(const kernels::Grid& grid) const {
  HistogramSpec spec{.grid = grid,
                     .selection = selection_.PieceAt(0, kMaxAxes).selection,
                     .first_segment = static_cast<uint32_t>(first_segment().value_or(0))};
  spec.segments.count = SegmentCount().value_or(1);
  spec.segments.length =
      offsets() != nullptr ? 0 : selection_.items().value_or(0) / spec.segments.count;
  if (offsets() != nullptr) spec.segments.offset_type = (*offsets())->type;
  if (weighted()) spec.weight_type = weights_->type;
  for (uint32_t axis = 0; axis < axis_count(); ++axis) {
    kernels::Axis& own = spec.grid.axes[axis];
    const std::optional<uint64_t> null = samples(axis)->integer_null_bits();
    own.has_null = null && IsInteger(own.sample_type);
    if (own.has_null) own.null_key = KeyOfBits(samples(axis)->type, *null, own.sample_type);
  }
  absl::InlinedVector<const Value*, 4> columns = ColumnsOf(grid);
  for (const Value* column : selection_.conditions().columns()) {
    const auto is_twin = [&](const Value* other) { return other->IsSameAs(*column); };
    if (converted_.empty() && std::ranges::any_of(columns, is_twin))
      spec.reread_bytes += SizeOf(column->type);
    columns.push_back(column);
  }
  for (uint32_t index = 0; const Value* column : selection_.conditions().columns()) {
    for (uint32_t axis = 0; axis < axis_count() && converted_.empty(); ++axis) {
      if (spec.own_condition[axis] != 0 || !selection_.takes_all_elements() ||
          !samples(axis)->IsSameAs(*column) ||
          spec.selection.filter.conditions[index].type != column->type)
        continue;
      spec.own_condition[axis] = 1U << index;
      break;
    }
    ++index;
  }
  return spec;
}

std::pair<uint64_t, uint64_t> Counting::PieceSizes(const Context& context,
                                                   const HistogramSpec& spec) const {
  uint64_t most = selection_.ElementsPerPiece(context, ColumnsOf(spec.grid));
  if (!converted_.empty()) most = std::min(most, kConvertedElements);
  if (spec.grid.linked_count != 0) most *= Tuning::kLinkedPieceFactor;
  const uint64_t safe = context.ItemsPerPiece(spec.WorkPerItem()) * spec.selection.raster.channels;
  if (!spec.grid.AddsFloats()) return {std::min(safe, most), most};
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
Procedure Counting::Count(Context& context, Pass pass) const {
  kernels::Interval items{0, selection_.items().value_or(0)};
  if (items.size() == 0) co_return absl::OkStatus();

  Launch launch{SpecFor(pass.grid)};
  auto& spec = std::get<HistogramSpec>(launch.spec);
  spec.digit = pass.digit;
  spec.centred = pass.digit.bits == 0 && pass.earlier.size != 0;
  if (pass.rows) {
    spec.segments.count = pass.rows->size();
    items = {pass.rows->begin * spec.segments.length, pass.rows->end * spec.segments.length};
  }
  if (offsets() != nullptr) launch.buffers[HistogramSpec::kOffsets] = (*offsets())->buffer;
  launch.buffers[HistogramSpec::kCounters] = pass.counters;
  launch.buffers[HistogramSpec::kEarlier] = pass.earlier;

  const std::pair<uint64_t, uint64_t> sizes = PieceSizes(context, spec);
  for (uint64_t item = items.begin, elements = sizes.first; item < items.end;) {
    if (item != items.begin) {
      co_await context.Sync();
      elements = std::clamp(context.ItemsAfter(elements), sizes.first, sizes.second);
    }
    const Selection::Piece piece =
        selection_.PieceAt(item, pass.rows ? std::min(elements, items.end - item) : elements);
    spec.selection = piece.selection;
    spec.segments.first_item = std::exchange(item, piece.end()) - items.begin;
    for (uint32_t axis = 0; axis < axis_count(); ++axis) {
      Buffer& own = launch.buffers[HistogramSpec::kSamples + axis];
      own = piece.Elements(*samples(axis).value);
      launch.buffers[HistogramSpec::kTables + axis] = pass.tables[axis];
      if (converted_.empty() || !converted_[axis].shape) continue;
      const uint64_t count = piece.selection.raster.Elements();
      const Launch convert{ConversionOf(*samples(axis).value, converted_[axis].type, count),
                           {own, converted_[axis].Items(0, count)}};
      own = convert.buffers[kernels::ConvertSpec::kOutput];
      co_await context.Emit(convert);
    }
    if (pass.grid.Weighted())
      launch.buffers[HistogramSpec::kWeights] = piece.Items(*weights_.value);
    selection_.BindFilter(piece, launch, HistogramSpec::kFilter);
    if (pass.grid.AddsFloats()) {
      PRIMD_CO_RETURN_IF_ERROR(co_await AddEveryBand(context, launch));
    } else {
      co_await context.Emit(launch);
    }
  }
  co_return absl::OkStatus();
}

}  // namespace primd::plan
