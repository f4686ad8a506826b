// Runs a scan that has passed the checks of scan.cc, a piece at a time.

#include <algorithm>
#include <span>
#include <utility>

#include "base/check.h"
#include "base/rounding.h"
#include "kernels/core/indices.h"
#include "kernels/core/search.h"
#include "kernels/scan/heads.h"
#include "kernels/scan/math.h"
#include "kernels/scan/segment_totals.h"
#include "server/ops/core/offsets.h"
#include "server/ops/scan/scan.h"
#include "server/plan/context.h"

namespace primd::plan {
namespace {

using kernels::AnyCarry;
using kernels::Interval;
using kernels::ScanCuts;

// The `index`th piece of [0, count) in a scan's order.
Interval PieceAt(uint64_t index, uint64_t count, uint64_t piece, bool reverse) {
  const uint64_t first = (reverse ? CeilDiv(count, piece) - 1 - index : index) * piece;
  return {first, std::min(count, first + piece)};
}

Delivery DeliveryOf(const Value& output, bool first, bool last) {
  if (!output.buffer.shared || (first && last)) return Delivery::kAtOnce;
  return last ? Delivery::kLast : Delivery::kTrailing;
}

Buffer AsElement(uint64_t& packed, ElementType type) {
  return Buffer::OfObject(packed).Sub(0, SizeOf(type));
}

}  // namespace

// By NaN, or else by what changes no result.
Procedure Scan::ReplaceNulls(Context& context) {
  Value& copy = *arguments_.input.value;
  PRIMD_CO_RETURN_IF_ERROR(context.AllocateOnDevice(copy));
  kernels::ScanRule from_nothing = rule_;
  from_nothing.initial.reset();
  const uint64_t stand_in = IsFloat(copy.type) ? kernels::kNanBits : EmptyTotal(from_nothing);
  const uint64_t piece = context.ItemsPerPiece({given_.value.get(), &copy});
  for (uint64_t at = 0; at < copy.count(); at += piece) {
    const uint64_t count = std::min(piece, copy.count() - at);
    const Launch launch{
        kernels::ConvertSpec{count, given_->type, copy.type, stand_in, given_->null_bits()},
        {given_->Items(at, count), copy.Items(at, count)}};
    co_await context.Emit(launch);
  }
  co_return absl::OkStatus();
}

Procedure Scan::Run(Context& context) {
  if (given_->integer_null_bits()) PRIMD_CO_RETURN_IF_ERROR(co_await ReplaceNulls(context));
  if (ChecksAsItRuns(context)) co_return co_await ScanAndCheck(context);
  if (arguments_.offsets) {
    PRIMD_CO_RETURN_IF_ERROR(
        co_await CheckOffsetsOnDevice(context, *arguments_.offsets, slabs_.rows));
  }
  if (arguments_.keys && UsesCarry()) PRIMD_CO_RETURN_IF_ERROR(co_await FollowKeys(context));
  if (carry_.lines.empty() && UsesCarry())
    carry_.lines.assign(slabs_.columns, StartingCarry(rule_));

  const bool collects_totals = slabs_.columns == 1 && HasCuts() && total_.wanted();
  if (collects_totals && !output_.value->buffer.shared) output_.value->buffer.on_device = true;
  const uint64_t before =
      carry_.lines.empty() ? EmptyTotal(rule_) : ElementOf(rule_, carry_.lines.front());
  PRIMD_CO_RETURN_IF_ERROR(context.Reserve(*this));

  if (slabs_.columns != 1) {
    PRIMD_CO_RETURN_IF_ERROR(co_await ScanColumns(context));
  } else {
    PRIMD_CO_RETURN_IF_ERROR(co_await ScanAlong(context));
    if (collects_totals) {
      PRIMD_CO_RETURN_IF_ERROR(co_await CollectTotals(context, before));
    } else if (total_.wanted() || arguments_.include_total) {
      PRIMD_CO_RETURN_IF_ERROR(co_await PlaceTotal(context));
    }
  }
  if (arguments_.return_carry) PRIMD_CO_RETURN_IF_ERROR(co_await FollowOffsets(context));
  if (total_.wanted()) PRIMD_CO_RETURN_IF_ERROR(co_await context.Deliver(total_));
  co_return co_await context.Deliver(output_);
}

// It must be one small piece, whose output nobody will see if the offsets are wrong.
bool Scan::ChecksAsItRuns(const Context& context) const {
  const std::optional<Operand>& offsets = arguments_.offsets;
  if (!offsets || !(*offsets)->buffer.on_device || UsesCarry() || total_.wanted() ||
      output_.goes<Into>() != nullptr) {
    return false;
  }
  const uint64_t piece = context.ItemsPerPiece({arguments_.input.value.get(), output_.value.get()});
  return slabs_.rows != 0 && slabs_.rows <= std::min(piece, kernels::ScanSpec::kMaxCheckingItems) &&
         (*offsets)->count() <= kernels::ScanSpec::kMaxCheckedOffsets;
}

Procedure Scan::ScanAndCheck(Context& context) {
  PRIMD_CHECK(arguments_.offsets.has_value());
  const Operand& offsets = *arguments_.offsets;
  PRIMD_CO_RETURN_IF_ERROR(context.Allocate(output_));
  uint64_t verdict = 0;
  const Launch scan{kernels::ScanSpec{.count = slabs_.rows,
                                      .rule = rule_,
                                      .cuts = {ScanCuts::kOffsets, offsets->type, offsets->count()},
                                      .checks_offsets = true},
                    {arguments_.input->buffer, output_.value->buffer, offsets->buffer, Buffer(),
                     Buffer::OfObject(verdict)}};
  co_await context.Emit(scan);
  co_await context.Sync();
  PRIMD_CO_RETURN_IF_ERROR(co_await JudgeOffsets(context, offsets, slabs_.rows, verdict));
  co_return co_await context.Deliver(output_);
}

// Drops the carry unless the first key continues its run, and notes the last key.
Procedure Scan::FollowKeys(Context& context) {
  if (!arguments_.keys || slabs_.rows == 0) co_return absl::OkStatus();
  const Value& keys = *arguments_.keys->value;
  uint64_t first = 0;
  uint64_t last = 0;
  PRIMD_CO_RETURN_IF_ERROR(co_await context.Copy(keys.Items(0, 1), AsElement(first, keys.type)));
  PRIMD_CO_RETURN_IF_ERROR(
      co_await context.Copy(keys.Items(slabs_.rows - 1, 1), AsElement(last, keys.type)));
  if (keys.buffer.on_device) co_await context.Sync();
  if (rule_.reverse) std::swap(first, last);

  const auto differs = [&, carried = carry_.last_key]<typename Key>(Key) {
    return !carried ||
           kernels::KeysDiffer(kernels::Unpack<Key>(*carried), kernels::Unpack<Key>(first));
  };
  if (Visit(keys.type, differs)) carry_.lines.clear();
  carry_.last_key = last;
  co_return absl::OkStatus();
}

// Drops the carry if an empty segment follows the one that it is of.
Procedure Scan::FollowOffsets(Context& context) {
  if (!arguments_.offsets || (*arguments_.offsets)->count() <= 2) co_return absl::OkStatus();
  const Value& offsets = *arguments_.offsets->value;
  uint64_t last_cut = 0;
  PRIMD_CO_RETURN_IF_ERROR(
      co_await context.Copy(offsets.Items(rule_.reverse ? 1 : offsets.count() - 2, 1),
                            AsElement(last_cut, offsets.type)));
  co_await context.Sync();
  if (last_cut == (rule_.reverse ? 0 : slabs_.rows)) carry_.lines.assign(1, StartingCarry(rule_));
  co_return absl::OkStatus();
}

// Describes the cuts that a piece needs, and returns their buffer.
Buffer Scan::CutsOf(Interval items, ScanCuts& cuts) const {
  if (arguments_.keys) {
    const Value& keys = *arguments_.keys->value;
    const Interval needed = rule_.reverse
                                ? Interval{items.begin, std::min(items.end + 1, keys.count())}
                                : Interval{std::max<uint64_t>(items.begin, 1) - 1, items.end};
    cuts = {ScanCuts::kKeys, keys.type, needed.size()};
    return keys.Items(needed.begin, needed.size());
  }
  if (arguments_.offsets) {
    // The outer two are no cuts: the first segment may continue a carry.
    const Value& offsets = *arguments_.offsets->value;
    Interval needed{1, offsets.count() - 1};
    if (!offsets.buffer.on_device) {
      const auto at = [&](uint64_t i) {
        return LoadIndex(offsets.buffer.data, offsets.type, 1 + i);
      };
      needed = {1 + kernels::FirstAtOrAbove(needed.size(), at, items.begin),
                1 + kernels::FirstAtOrAbove(needed.size(), at, items.end + 1)};
    }
    cuts = {ScanCuts::kOffsets, offsets.type, needed.size(), items.begin};
    return offsets.Items(needed.begin, needed.size());
  }
  if (HasCuts()) cuts = {ScanCuts::kRows, {}, slabs_.rows, items.begin};
  return {};
}

Procedure Scan::ScanAlong(Context& context) {
  PRIMD_CO_RETURN_IF_ERROR(context.Allocate(output_));
  const Value& input = *arguments_.input.value;
  const Value& output = *output_.value;
  const uint64_t count = slabs_.Items();
  const uint64_t piece =
      arguments_.keys ? context.ItemsPerPiece({&input, &output, arguments_.keys->value.get()})
                      : context.ItemsPerPiece({&input, &output});
  const uint64_t pieces = CeilDiv(count, piece);
  const bool wants_end = arguments_.return_carry || arguments_.include_total || total_.wanted();
  for (uint64_t index = 0; index < pieces; ++index) {
    if (index != 0) co_await context.Sync();
    const Interval items = PieceAt(index, count, piece, rule_.reverse);
    kernels::ScanSpec spec{.count = items.size(),
                           .rule = rule_,
                           .returns_carry = wants_end || index + 1 < pieces,
                           .leaves_totals = total_.wanted()};
    if (!carry_.lines.empty()) spec.carry = carry_.lines.front();
    carry_.lines.resize(1);
    const Buffer cuts = CutsOf(items, spec.cuts);
    const Launch scan{spec,
                      {input.Items(items.begin, items.size()),
                       output.Items(FirstOutput() + items.begin, items.size()), cuts,
                       Buffer::OfObject(carry_.lines.front())},
                      DeliveryOf(output, index == 0, index + 1 == pieces)};
    co_await context.Emit(scan);
  }
  co_return absl::OkStatus();
}

Procedure Scan::PlaceTotal(Context& context) {
  co_await context.Sync();
  last_element_ = carry_.lines.empty() ? EmptyTotal(rule_) : ElementOf(rule_, carry_.lines.front());
  const Buffer total = AsElement(last_element_, rule_.output_type);
  if (arguments_.include_total) {
    const Buffer place = output_.value->Items(rule_.reverse ? 0 : slabs_.rows, 1);
    PRIMD_CO_RETURN_IF_ERROR(co_await context.Copy(total, place));
  }
  if (!total_.wanted()) co_return absl::OkStatus();
  PRIMD_CO_RETURN_IF_ERROR(context.Allocate(total_));
  co_return co_await context.Copy(total, total_.value->buffer);
}

// `before` is what the scan started from, as an element.
Procedure Scan::CollectTotals(Context& context, uint64_t before) {
  PRIMD_CO_RETURN_IF_ERROR(context.Allocate(total_));
  if (rule_.exclusive || output_.value->buffer.shared) co_await context.Sync();
  const Value& totals = *total_.value;
  const Value* offsets = arguments_.offsets ? arguments_.offsets->value.get() : nullptr;
  const bool ran = rule_.exclusive && !carry_.lines.empty();
  kernels::SegmentTotalsSpec spec{.opening_segment = rule_.reverse ? totals.count() - 1 : 0,
                                  .items = slabs_.Items(),
                                  .length = slabs_.rows,
                                  .has_offsets = offsets != nullptr,
                                  .offset_type = offsets != nullptr ? offsets->type : ElementType(),
                                  .type = rule_.output_type,
                                  .exclusive = rule_.exclusive,
                                  .reverse = rule_.reverse,
                                  .blank = EmptyTotal(rule_),
                                  .before = before,
                                  .after = ran ? ElementOf(rule_, carry_.lines.front()) : 0};
  const uint64_t piece = context.ItemsPerPiece({&totals, offsets != nullptr ? offsets : &totals});
  for (uint64_t first = 0; first < totals.count(); first += piece) {
    spec.first_segment = first;
    spec.count = std::min(piece, totals.count() - first);
    const Launch collect{spec,
                         {output_.value->buffer.InPlace(),
                          offsets != nullptr ? offsets->Items(first, spec.count + 1) : Buffer(),
                          totals.Items(first, spec.count)}};
    co_await context.Emit(collect);
  }
  co_return absl::OkStatus();
}

// A piece is several slabs, several rows of one, or part of a row. So it is consecutive in memory.
Procedure Scan::ScanColumns(Context& context) {
  const auto [slabs, rows, columns] = slabs_;
  const Value& input = *arguments_.input.value;
  const Value& output = *output_.value;
  const uint64_t piece = context.ItemsPerPiece({&input, &output});
  const uint64_t piece_columns = UsesCarry() ? columns : std::min(columns, piece);
  const uint64_t piece_rows = std::max<uint64_t>(piece / std::max<uint64_t>(columns, 1), 1);
  const uint64_t piece_slabs = std::max<uint64_t>(piece_rows / std::max<uint64_t>(rows, 1), 1);
  const uint64_t row_pieces = std::max<uint64_t>(CeilDiv(rows, piece_rows), 1);

  Buffer carries = Buffer::OnHost(std::span(carry_.lines));
  if (row_pieces > 1 && !UsesCarry() && slabs != 0) {
    line_carries_ = {ElementType::kU8, Shape{piece_columns * sizeof(AnyCarry)}};
    PRIMD_CO_RETURN_IF_ERROR(context.AllocateOnDevice(line_carries_));
    carries = line_carries_.buffer;
  }
  PRIMD_CO_RETURN_IF_ERROR(context.Allocate(output_));
  if (total_.wanted()) PRIMD_CO_RETURN_IF_ERROR(context.Allocate(total_));
  if (slabs_.Lines() == 0 || (rows == 0 && !total_.wanted())) co_return absl::OkStatus();

  kernels::ColumnScanSpec spec{.rule = rule_};
  spec.rule.exclusive |= rows == 0;  // Which makes an empty sum +0.0.
  for (uint64_t slab = 0; slab < slabs; slab += piece_slabs) {
    for (uint64_t column = 0; column < columns; column += piece_columns) {
      for (uint64_t index = 0; index < row_pieces; ++index) {
        if (index != 0 && !carries.on_device) co_await context.Sync();
        const Interval own =
            rows == 0 ? Interval{0, 0} : PieceAt(index, rows, piece_rows, rule_.reverse);
        spec.slabs = {std::min(piece_slabs, slabs - slab), own.size(),
                      std::min(piece_columns, columns - column)};
        spec.continues = index != 0 || UsesCarry();
        spec.returns_carries = index + 1 < row_pieces || arguments_.return_carry;
        spec.returns_totals = index + 1 == row_pieces && total_.wanted();
        const bool last = slab + piece_slabs >= slabs && column + piece_columns >= columns &&
                          index + 1 == row_pieces;
        const uint64_t first = (slab * rows + own.begin) * columns + column;
        const Launch scan{
            spec,
            {input.Items(first, spec.Items()), output.Items(first, spec.Items()), carries,
             spec.returns_totals ? total_.value->Items(slab * columns + column, spec.slabs.Lines())
                                 : Buffer()},
            DeliveryOf(output, slab + column + index == 0, last)};
        co_await context.Emit(scan);
      }
    }
  }
  co_return absl::OkStatus();
}

}  // namespace primd::plan
