#include "server/ops/memcpy/memcpy.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include "base/check.h"
#include "base/rounding.h"
#include "base/status_macros.h"
#include "server/errors/error.h"
#include "server/plan/context.h"

namespace primd::plan {
namespace {

using errors::Error;
using errors::Reason;
using kernels::RangeSpec;

// A source in shared memory is carried over whole up to this size, since lookups across the bus are
// slow. Of a larger one, unless it is in a slot, only what is copied crosses it.
constexpr uint64_t kMaxCarriedSourceBytes = 1 << 20;

// Elements to go into are the destination, if there is no other.
Memcpy::Arguments Normalised(Memcpy::Arguments arguments) {
  if (auto* into = std::get_if<Into>(&arguments.output_to);
      into != nullptr && !arguments.destination) {
    arguments.destination = std::move(into->slice);
    arguments.output_to = Nowhere{};
  }
  return arguments;
}

}  // namespace

Memcpy::Memcpy(Arguments arguments)
    : arguments_(Normalised(std::move(arguments))),
      ranges_(arguments_),
      measurer_(ranges_),
      output_("output", arguments_.output_to),
      offsets_("offsets", arguments_.offsets_to) {
  Uses(arguments_.source);
  for (const Operand* column : ranges_.columns()) {
    if (column != nullptr) UsesSnapshotOf(*column);
  }
  if (arguments_.destination) {
    Uses(*arguments_.destination, InPlace() ? Mode::kWrite : Mode::kRead);
    if (InPlace() && output_.goes<Nowhere>() != nullptr)
      output_.value = arguments_.destination->value;
  }
  Makes(output_);
  if (Rows() != nullptr) Makes(offsets_);
}

bool Memcpy::InPlace() const {
  return arguments_.destination && (*arguments_.destination)->buffer.InPlace().on_device;
}

bool Memcpy::IsPlainGather() const {
  return ranges_.spec().kind == RangeSpec::kItems && ranges_.spec().placing == RangeSpec::kPacked &&
         !arguments_.destination;
}

absl::Status Memcpy::CheckOptions() const {
  const auto& [destination, type] = std::tie(arguments_.destination, arguments_.result_type);
  if (destination && type && *type != (*destination)->type) {
    return Error(Reason::kInvalidType, "result_type is ", NameOf(*type),
                 "; it must be left out, or be that of ", destination->field, ", ",
                 NameOf((*destination)->type));
  }
  if (Rows() == nullptr && (offsets_.goes<Nowhere>() == nullptr || arguments_.offsets_type)) {
    return Error(Reason::kInvalidValue, arguments_.offsets_type ? "offsets_type" : "offsets_to",
                 " is set; only a copy of rows has offsets");
  }
  if (arguments_.offsets_type && !IsInteger(*arguments_.offsets_type)) {
    return Error(Reason::kInvalidType, "offsets_type is ", NameOf(*arguments_.offsets_type),
                 "; it must be an integer type");
  }
  return absl::OkStatus();
}

absl::Status Memcpy::Check(const Limits& /*limits*/) {
  PRIMD_RETURN_IF_ERROR(ranges_.CheckTypes());
  PRIMD_RETURN_IF_ERROR(CheckOptions());
  if (arguments_.destination) PRIMD_RETURN_IF_ERROR(CheckApart(*arguments_.destination));
  PRIMD_RETURN_IF_ERROR(CheckResultsApart());
  if (!OperandsSized()) return DescribeResults();

  PRIMD_RETURN_IF_ERROR(ranges_.CheckShapes());
  if (ranges_.ColumnsOnHost()) {
    while (!measurer_.done()) {
      measurer_.Next().RunOnHost();
      PRIMD_RETURN_IF_ERROR(measurer_.Take());
    }
    totals_ = measurer_.totals();
  } else if (IsPlainGather()) {
    totals_.emplace().items = ranges_.spec().count;
  }
  return DescribeResults();
}

absl::Status Memcpy::DescribeResults() {
  if (const RaggedRows* rows = Rows()) {
    const bool typed_by_slice = offsets_.goes<Into>() != nullptr && IsInteger(offsets_.value->type);
    const ElementType usual = typed_by_slice ? offsets_.value->type : rows->offsets->type;
    PRIMD_RETURN_IF_ERROR(offsets_.Describe(
        arguments_.offsets_type.value_or(usual),
        rows->indices->shape ? std::optional(Shape{rows->indices->count() + 1}) : std::nullopt));
  }
  if (const auto& destination = arguments_.destination) {
    if (!arguments_.source->IsPlain())
      return Unsuitable(arguments_.source, "a destination cannot take those");
    return output_.Describe((*destination)->type, (*destination)->shape);
  }
  const ElementType type = arguments_.result_type.value_or(arguments_.source->type);
  if (type == arguments_.source->type) PRIMD_RETURN_IF_ERROR(output_.Inherit(arguments_.source));
  if (!totals_) return output_.Describe(type, std::nullopt);
  PRIMD_ASSIGN_OR_RETURN(Shape shape, ranges_.OutputShape(type, *totals_));
  return output_.Describe(type, std::move(shape));
}

absl::Status Memcpy::CheckOffsetsFit() const {
  const ElementType type = offsets_.value->type;
  if (!offsets_.wanted() || !totals_ || totals_->items <= kernels::LargestIndex(type))
    return absl::OkStatus();
  return Error(Reason::kInvalidType, "the new offsets end at ", totals_->items,
               "; that must fit in ", NameOf(type), ", unless offsets_type is wider");
}

// Only now is it known whether a later step wants the offsets.
absl::StatusOr<bool> Memcpy::Prepare() {
  PRIMD_RETURN_IF_ERROR(CheckOffsetsFit());
  return true;
}

bool Memcpy::MayCollide(RangeSpec::Placing placing) const {
  return ranges_.spec().placing == placing && totals_ && totals_->unordered != 0 &&
         totals_->distinct != ranges_.spec().count;
}

uint64_t Memcpy::WorkingBytes() const {
  if (!MayCollide(RangeSpec::kByOffset)) return 0;
  return std::min(ranges_.spec().count, ranges_.GroupRanges()) * kOverlapBytesPerRange;
}

uint64_t Memcpy::RevisitedBytes() const {
  const uint64_t copied =
      totals_ ? SaturatingProduct(totals_->items, ranges_.spec().item_bytes) : 0;
  return SaturatingAdd(copied, copied);
}

Procedure Memcpy::Measure(Context& context) {
  while (!measurer_.done()) {
    const Launch launch = measurer_.Next();
    co_await context.Emit(launch);
    co_await context.Sync();
    PRIMD_CO_RETURN_IF_ERROR(measurer_.Take());
  }
  co_return absl::OkStatus();
}

Procedure Memcpy::EmitInParts(Context& context, Launch launch) {
  using kernels::MemcpySpec;
  auto& spec = std::get<MemcpySpec>(launch.spec);
  const Buffer destination = launch.buffers[MemcpySpec::kDestination];
  const bool crosses_bus = destination.shared || arguments_.source->buffer.shared;
  const uint64_t part_bytes =
      crosses_bus ? context.pace().shared_bytes : context.pace().moved_bytes;
  // Two launches of one list cannot both update a buffer on the host.
  const bool one_by_one = crosses_bus || !destination.on_device ||
                          (spec.offset_type && !launch.buffers[MemcpySpec::kOffsets].on_device);

  spec.parts =
      static_cast<uint32_t>(CeilDiv(std::max<uint64_t>(2 * spec.CopiedBytes(), 1), part_bytes));
  for (spec.part = 0; spec.part < spec.parts; ++spec.part) {
    if (std::exchange(has_emitted_, true) && one_by_one) co_await context.Sync();
    launch.buffers[MemcpySpec::kVerdict] = Buffer::OfObject(verdicts_.emplace_front());
    co_await context.Emit(launch);
  }
  co_return absl::OkStatus();
}

// Follows the `copy` of some ranges with one of the bytes that should have won where they overlap.
Procedure Memcpy::MendOverlaps(Context& context, const RangeList::Part& part, Launch copy) {
  std::vector<kernels::Range> listed(part.spec.count);
  kernels::Measurement unused{};
  const Launch list{kernels::MeasureSpec{.ranges = part.spec, .lists = true},
                    {part.columns[0], part.columns[1], part.columns[2], Buffer::OfObject(unused),
                     Buffer::OnHost(std::span(listed))}};
  co_await context.Emit(list);
  co_await context.Sync();

  mends_ = LastOfOverlaps(listed, part.spec.item_bytes);
  if (mends_.bytes == 0) co_return absl::OkStatus();
  auto& spec = std::get<kernels::MemcpySpec>(copy.spec);
  spec = {.ranges = {.count = mends_.to.size(),
                     .source_items = part.source.size,
                     .room = spec.ranges.room,
                     .placing = RangeSpec::kByOffset},
          .copied_items = mends_.bytes};
  copy.buffers[RangeSpec::kStarts] = Buffer::OnHost(std::span(mends_.from));
  copy.buffers[RangeSpec::kExtents] = Buffer::OnHost(std::span(mends_.sizes));
  copy.buffers[RangeSpec::kPlaces] = Buffer::OnHost(std::span(mends_.to));
  co_return co_await EmitInParts(context, copy);
}

// A lookup that stays on the device takes a whole piece at once.
uint64_t Memcpy::GroupRanges(const Context& context, Buffer destination) const {
  const RangeSpec& all = ranges_.spec();
  const bool stays = !ranges_.ColumnsOnHost() && destination.on_device && !destination.shared;
  if (!all.IsLookup() || !stays) return ranges_.GroupRanges();
  const uint64_t moved = 2 * all.item_bytes + kernels::IndexBytes(all.types[RangeSpec::kStarts]);
  return context.ItemsPerPiece(moved);
}

// Groups run in order, so only the ranges of one can race.
Procedure Memcpy::CopyInto(Context& context, Buffer destination) {
  const RangeSpec& all = ranges_.spec();
  const bool has_offsets = offsets_.wanted();
  if (has_offsets && all.count == 0) co_return co_await context.Zero(offsets_.value->buffer);
  const uint64_t group_ranges = GroupRanges(context, destination);
  uint64_t items_before = 0;
  for (size_t group = 0; group < CeilDiv(all.count, group_ranges); ++group) {
    const uint64_t first = group * group_ranges;
    const uint64_t count = std::min(group_ranges, all.count - first);
    const RangeList::Part part = ranges_.PartOf({first, first + count});
    kernels::MemcpySpec spec{
        .ranges = part.spec,
        .copied_items = all.OfOneItem() ? count : measurer_.group_items()[group],
        .first_offset = items_before,
        .may_collide = MayCollide(RangeSpec::kByIndex)};
    const Buffer to = all.placing == RangeSpec::kPacked
                          ? destination.Sub(items_before * all.item_bytes, spec.CopiedBytes())
                          : destination;
    if (all.PlaceBytes() != 0) spec.ranges.room = to.size / all.PlaceBytes();
    if (has_offsets) spec.offset_type = offsets_.value->type;
    const Buffer offsets = has_offsets ? offsets_.value->Items(first, count + 1) : Buffer();
    const bool carried = part.source.size <= kMaxCarriedSourceBytes || arguments_.source->InSlot();
    const Buffer source = carried ? part.source : part.source.InPlace();
    items_before += spec.copied_items;

    const Launch copy{spec,
                      {part.columns[0], part.columns[1], part.columns[2], source, to, offsets}};
    PRIMD_CO_RETURN_IF_ERROR(co_await EmitInParts(context, copy));
    if (MayCollide(RangeSpec::kByOffset))
      PRIMD_CO_RETURN_IF_ERROR(co_await MendOverlaps(context, part, copy));
  }
  co_return absl::OkStatus();
}

Procedure Memcpy::FillOutput(Context& context) {
  if (const std::optional<Operand>& destination = arguments_.destination;
      destination && InPlace()) {
    const Buffer buffer = (*destination)->buffer.InPlace();
    context.BeginWrite(*destination->value);
    PRIMD_CO_RETURN_IF_ERROR(co_await CopyInto(context, buffer));
    if (output_.value == destination->value) co_return absl::OkStatus();
    co_return co_await context.Publish(output_, buffer);
  }

  const Buffer output = output_.value->buffer.InPlace();
  if (arguments_.destination) {
    PRIMD_CO_RETURN_IF_ERROR(co_await context.Copy((*arguments_.destination)->buffer, output));
  } else if (ranges_.spec().placing != RangeSpec::kPacked && !measurer_.leave_no_gap()) {
    PRIMD_CO_RETURN_IF_ERROR(co_await context.Zero(output));
  }
  PRIMD_CO_RETURN_IF_ERROR(co_await CopyInto(context, output));
  if (!measurer_.done()) {
    co_await context.Sync();
    if (std::ranges::count(verdicts_, 1) != 0) {
      const absl::Status refusal = co_await Measure(context);
      PRIMD_CHECK(!refusal.ok());
      co_return refusal;
    }
  }
  co_return co_await context.Deliver(output_);
}

Procedure Memcpy::Run(Context& context) {
  if (!totals_) {
    PRIMD_CO_RETURN_IF_ERROR(co_await Measure(context));
    totals_ = measurer_.totals();
    PRIMD_CO_RETURN_IF_ERROR(DescribeResults());
    PRIMD_CO_RETURN_IF_ERROR(context.Settle(*this));
  }
  PRIMD_CO_RETURN_IF_ERROR(CheckOffsetsFit());
  PRIMD_CO_RETURN_IF_ERROR(context.Reserve(*this));
  if (!InPlace()) PRIMD_CO_RETURN_IF_ERROR(context.Allocate(output_));
  if (offsets_.wanted()) PRIMD_CO_RETURN_IF_ERROR(context.Allocate(offsets_));
  PRIMD_CO_RETURN_IF_ERROR(co_await FillOutput(context));
  co_return co_await context.Deliver(offsets_);
}

}  // namespace primd::plan
