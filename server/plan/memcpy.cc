#include "server/plan/memcpy.h"

#include <algorithm>
#include <span>
#include <string>
#include <utility>

#include "base/status_macros.h"
#include "server/errors/error.h"
#include "server/plan/context.h"
#include "server/plan/range_check.h"

namespace primd::plan {
namespace {

using errors::Error;
using errors::Reason;
using kernels::MemcpySpec;

constexpr uint64_t kGroupRanges = 1 << 20;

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
    : arguments_(Normalised(std::move(arguments))), output_("output", arguments_.output_to) {
  Uses(arguments_.source);
  Uses(arguments_.source_offsets);
  Uses(arguments_.sizes);
  if (arguments_.destination_offsets) Uses(*arguments_.destination_offsets);
  if (arguments_.destination) {
    Uses(*arguments_.destination, InPlace() ? Mode::kWrite : Mode::kRead);
    if (InPlace() && output_.goes<Nowhere>() != nullptr)
      output_.value = arguments_.destination->value;
  }
  Makes(output_);
}

bool Memcpy::InPlace() const {
  return arguments_.destination && (*arguments_.destination)->region.on_device;
}

std::optional<uint64_t> Memcpy::DestinationBytes() const {
  if (!arguments_.destination) return std::nullopt;
  return (*arguments_.destination)->bytes();
}

size_t Memcpy::Groups() const { return kernels::CeilDiv(arguments_.sizes->count(), kGroupRanges); }

MemcpySpec Memcpy::SpecOf(size_t group) const {
  const auto& placements = arguments_.destination_offsets;
  return {.count = std::min(kGroupRanges, arguments_.sizes->count() - group * kGroupRanges),
          .source_bytes = arguments_.source->bytes(),
          .destination_bytes = DestinationBytes().value_or(kMaxArrayBytes),
          .source_offset_type = arguments_.source_offsets->type,
          .size_type = arguments_.sizes->type,
          .destination_offset_type = placements ? (*placements)->type : ElementType::kU64,
          .placed = placements.has_value()};
}

Memcpy::ColumnRegions Memcpy::ColumnsOf(size_t group) const {
  const auto items = [&](const Operand& column) {
    return column->Items(group * kGroupRanges, SpecOf(group).count);
  };
  const auto& placements = arguments_.destination_offsets;
  return {items(arguments_.source_offsets), items(arguments_.sizes),
          placements ? items(*placements) : Region()};
}

absl::Status Memcpy::CheckColumns() const {
  const Operand& sizes = arguments_.sizes;
  for (const Operand& column :
       {sizes, arguments_.source_offsets, arguments_.destination_offsets.value_or(sizes)}) {
    PRIMD_RETURN_IF_ERROR(CheckHoldsIntegers(column));
    if (column->shape && sizes->shape && column->count() != sizes->count()) {
      return Error(Reason::kInvalidShape, column.field, " has ", column->count(),
                   " elements; it must have as many as ", sizes.field, ", which has ",
                   sizes->count());
    }
  }
  return absl::OkStatus();
}

absl::Status Memcpy::Check(const Limits& /*limits*/) {
  PRIMD_RETURN_IF_ERROR(CheckColumns());
  if (const auto& destination = arguments_.destination) {
    if (arguments_.result_type) {
      return Error(Reason::kInvalidValue, "result_type is ", NameOf(*arguments_.result_type),
                   "; it must be left out when there is a destination");
    }
    PRIMD_RETURN_IF_ERROR(CheckApart(*destination));
  }
  PRIMD_RETURN_IF_ERROR(CheckResultsApart());

  const auto& placements = arguments_.destination_offsets;
  measured_ = OperandsSized() && !arguments_.source_offsets->region.on_device &&
              !arguments_.sizes->region.on_device &&
              !(placements && (*placements)->region.on_device);
  for (size_t group = 0; measured_ && group < Groups(); ++group) {
    PRIMD_RETURN_IF_ERROR(CheckGroup(group, ColumnsOf(group)));
  }
  return DescribeOutput();
}

absl::Status Memcpy::CheckGroup(size_t group, const ColumnRegions& on_host) {
  const auto column = [&](const Operand& operand, size_t i) {
    return Column{operand.field, operand->type, on_host[i].data};
  };
  RangeGroup ranges{group * kGroupRanges,        SpecOf(group).count,
                    totals_.copied_bytes,        column(arguments_.source_offsets, 0),
                    column(arguments_.sizes, 1), std::nullopt};
  if (arguments_.destination_offsets)
    ranges.destination_offsets = column(*arguments_.destination_offsets, 2);
  PRIMD_ASSIGN_OR_RETURN(const auto totals,
                         CheckRanges(ranges, arguments_.source->bytes(), DestinationBytes()));
  AddGroup(totals);
  return absl::OkStatus();
}

void Memcpy::AddGroup(const kernels::RangeTotals& totals) {
  group_bytes_.push_back(totals.copied_bytes);
  totals_.copied_bytes = SaturatingAdd(totals_.copied_bytes, totals.copied_bytes);
  totals_.furthest_end = arguments_.destination_offsets
                             ? std::max(totals_.furthest_end, totals.furthest_end)
                             : totals_.copied_bytes;
}

absl::Status Memcpy::DescribeOutput() {
  if (const auto& destination = arguments_.destination) {
    return output_.Describe((*destination)->type, (*destination)->shape);
  }
  const ElementType type = arguments_.result_type.value_or(arguments_.source->type);
  if (!measured_) return output_.Describe(type, std::nullopt);
  const uint64_t bytes = totals_.furthest_end;
  if (bytes % SizeOf(type) == 0) return output_.Describe(type, Shape{bytes / SizeOf(type)});
  return Error(Reason::kInvalidShape, "the ranges make an output of ", bytes,
               " bytes; it must have a multiple of ", SizeOf(type), ", the size of ", NameOf(type),
               ", unless result_type is u8");
}

uint64_t Memcpy::RevisitedBytes() const {
  return SaturatingAdd(totals_.copied_bytes, totals_.copied_bytes);
}

Procedure Memcpy::Measure(Context& context) {
  for (size_t group = 0; group < Groups(); ++group) {
    const MemcpySpec spec = SpecOf(group);
    ColumnRegions columns = ColumnsOf(group);
    measurement_ = {};
    const Step step{kernels::MeasureSpec{spec},
                    {Region::OfObject(measurement_), columns[0], columns[1], columns[2]}};
    co_await context.Emit(step);
    co_await context.Sync();
    const bool packs = spec.placed || kernels::Fits(totals_.copied_bytes, measurement_.copied_bytes,
                                                    spec.destination_bytes);
    if (measurement_.out_of_bounds == 0 && packs) {
      AddGroup(measurement_);
      continue;
    }
    // The host finds the first bad range, and says what is wrong with it.
    std::array<std::string, 3> fetched;
    for (size_t i = 0; i < columns.size(); ++i) {
      if (!columns[i].on_device) continue;
      fetched[i].resize(columns[i].size);
      const Region from = std::exchange(columns[i], Region::OnHost(std::span(fetched[i])));
      PRIMD_CO_RETURN_IF_ERROR(co_await context.Copy(from, columns[i]));
    }
    co_await context.Sync();
    PRIMD_CO_RETURN_IF_ERROR(CheckGroup(group, columns));
  }
  measured_ = true;
  PRIMD_CO_RETURN_IF_ERROR(DescribeOutput());
  co_return context.Settle(*this);
}

Procedure Memcpy::CopyInto(Context& context, Region destination) {
  uint64_t packed_at = 0;
  for (size_t group = 0; group < Groups(); ++group) {
    MemcpySpec spec = SpecOf(group);
    spec.copied_bytes = group_bytes_[group];
    const Region to = spec.placed ? destination : destination.Sub(packed_at, spec.copied_bytes);
    packed_at += spec.copied_bytes;
    spec.destination_bytes = to.size;
    const ColumnRegions columns = ColumnsOf(group);
    spec.parts =
        static_cast<uint32_t>(kernels::CeilDiv(2 * spec.copied_bytes, context.pace().moved_bytes));
    for (spec.part = 0; spec.part < spec.parts; ++spec.part) {
      if (group != 0 || spec.part != 0) co_await context.Sync();
      const Step step{spec,
                      {arguments_.source->region, columns[0], columns[1], columns[2], to,
                       Region::OfObject(verdict_)}};
      co_await context.Emit(step);
    }
  }
  co_return absl::OkStatus();
}

Procedure Memcpy::Run(Context& context) {
  if (!measured_) PRIMD_CO_RETURN_IF_ERROR(co_await Measure(context));
  const Value* const start = arguments_.destination ? arguments_.destination->value.get() : nullptr;
  if (start != nullptr && start->region.on_device) {
    PRIMD_CO_RETURN_IF_ERROR(context.Reserve(*this));
    context.BeginWrite(*start);
    PRIMD_CO_RETURN_IF_ERROR(co_await CopyInto(context, start->region));
    if (output_.value.get() == start) co_return absl::OkStatus();
    co_return co_await context.Publish(output_, start->region);
  }

  PRIMD_CO_RETURN_IF_ERROR(context.Allocate(output_));
  const Region output = output_.value->region;
  if (start != nullptr) {
    PRIMD_CO_RETURN_IF_ERROR(co_await context.Copy(start->region, output));
  } else if (arguments_.destination_offsets) {
    PRIMD_CO_RETURN_IF_ERROR(co_await context.Zero(output));
  }
  PRIMD_CO_RETURN_IF_ERROR(co_await CopyInto(context, output));
  co_return co_await context.Deliver(output_);
}

}  // namespace primd::plan
