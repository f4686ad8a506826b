#include "server/ops/histogram/histogram.h"

#include <algorithm>
#include <memory>
#include <span>
#include <utility>

#include "base/status_macros.h"
#include "server/arrays/fingerprint.h"
#include "server/errors/error.h"
#include "server/plan/context.h"

namespace primd::plan {

using errors::Error;
using errors::Reason;
using kernels::Keeps;

Histogram::Histogram(Arguments arguments)
    : Histogram(arguments, arguments.samples.weights.has_value()) {}

Histogram::Histogram(Arguments& arguments, bool weighted)
    : Binned(std::move(arguments.samples), std::move(arguments.bins),
             arguments.new_accumulator.has_value(),
             weighted ? Keeps::kSumAndSquares : Keeps::kCount, arguments.flow_bins),
      results_(std::move(arguments.to), counting().axis_count(), weighted) {
  if (arguments.new_accumulator) {
    Makes(accumulator_.emplace("accumulator", *arguments.new_accumulator));
  } else {
    for (Result* result : results_.All()) Makes(*result);
  }
}

absl::Status Histogram::DescribeResults() {
  PRIMD_RETURN_IF_ERROR(counting().CheckWeightsAreNumbers());
  if (!accumulator_) return results_.Describe(binning(), sized());
  return accumulator_->Describe(binning().CountType(),
                                sized() ? std::optional(binning().CountsShape()) : std::nullopt);
}

uint64_t Histogram::WorkingBytes() const {
  const bool on_host = !accumulator_ && results_.CanCountOnHost();
  return Binned::WorkingBytes() + (on_host ? binning().grid.CounterBytes() : 0);
}

// It writes to nothing that exists, so no one can tell when it runs.
bool Histogram::MayBeLinked() const {
  const Selection& selection = counting().selection();
  const auto is_resident = [](const Operand* column) { return (*column)->buffer.on_device; };
  const auto only_reads = [](const Use& use) {
    return use.mode == Mode::kRead && (*use.operand)->shared == nullptr &&
           !(*use.operand)->IsSnapshot();
  };
  bool axes_are_resident = true;
  for (uint32_t axis = 0; axis < counting().axis_count(); ++axis)
    axes_are_resident &= is_resident(&counting().samples(axis));
  return !accumulator_ && sized() && !counting().weighted() && !counting().has_segments() &&
         !binning().grid.flow_bins && selection.takes_all_elements() && axes_are_resident &&
         std::ranges::all_of(selection.columns(), is_resident) &&
         std::ranges::all_of(uses(), only_reads);
}

bool Histogram::ReadsResultOf(const Histogram& earlier) const {
  return std::ranges::any_of(uses(), [&](const Use& use) {
    return std::ranges::count(earlier.results(), use.operand->value, &Result::value) != 0;
  });
}

bool Histogram::LeaveRestTo(Operation& next) {
  auto* const other = dynamic_cast<Histogram*>(&next);
  if (other == nullptr || !MayBeLinked() || !other->MayBeLinked()) return false;
  std::shared_ptr<Group> group = group_;
  if (group == nullptr) {
    group = std::make_shared<Group>();
    group->members = {this};
    if (!group->pass.Take(counting(), binning().grid)) return false;
  }
  const auto feeds_it = [&](const Histogram* member) { return other->ReadsResultOf(*member); };
  if (std::ranges::any_of(group->members, feeds_it) ||
      !group->pass.Take(other->counting(), other->binning().grid))
    return false;
  group->members.push_back(other);
  other->group_ = group_ = group;
  return true;
}

Procedure Histogram::CountIntoAccumulator(Context& context, Result& result) {
  if (binning().grid.Bins() == 0) {
    co_return Error(Reason::kInvalidValue,
                    "the accumulator would have no bins; give integers a range or a min_count");
  }
  uint64_t fingerprint = 0;
  for (const Axis& axis : axes())
    fingerprint =
        arrays::Fingerprint(arrays::Fingerprint(fingerprint, axis.edge_type()), axis.fingerprint());
  PRIMD_CO_RETURN_IF_ERROR(context.AllocateAccumulator(result, binning(), fingerprint));
  const Value& made = *result.value;
  const arrays::Accumulator& accumulator = *made.array->accumulator;

  Counting::Tables own;
  uint32_t index = 0;
  for (const Axis& axis : axes()) {
    own[index] = made.buffer.Sub(accumulator.TableAt(index));
    PRIMD_CO_RETURN_IF_ERROR(co_await axis.WriteTable(context, own[index]));
    PRIMD_CO_RETURN_IF_ERROR(
        co_await axis.WriteEdges(context, made.buffer.Sub(accumulator.EdgesAt(index))));
    ++index;
  }
  const Buffer counters = made.buffer.Sub(0, binning().grid.CounterBytes());
  PRIMD_CO_RETURN_IF_ERROR(co_await context.Zero(counters));
  co_return co_await counting().Count(context, {binning().grid, own, counters});
}

// Counters on the host travel with each piece, which is quickest if there is one or they are small.
// Else they stay on the device, if that has room.
Procedure Histogram::ClearCounters(Context& context, uint64_t bytes, bool in_pieces,
                                   bool can_be_on_host) {
  counters_ = {ElementType::kU8, Shape{bytes}};
  if (!in_pieces || bytes <= kMostCarriedBytes || !context.AllocateOnDevice(counters_).ok()) {
    if (can_be_on_host) {
      host_counters_.resize(bytes / sizeof(uint64_t));
      counters_.buffer = Buffer::OnHost(std::span(host_counters_));
    } else {
      PRIMD_CO_RETURN_IF_ERROR(context.AllocateOnDevice(counters_));
    }
  }
  co_return co_await context.Zero(counters_.buffer);
}

Procedure Histogram::CountIntoResults(Context& context) {
  kernels::Grid grid = binning().grid;
  if (grid.Weighted() && !results_.WantsSquares()) grid.keeps = Keeps::kSum;
  const bool in_pieces = counting().TakesPieces(context, grid);
  PRIMD_CO_RETURN_IF_ERROR(
      co_await ClearCounters(context, grid.CounterBytes(), in_pieces, results_.CanCountOnHost()));
  PRIMD_CO_RETURN_IF_ERROR(co_await PlaceTables(context, in_pieces));
  PRIMD_CO_RETURN_IF_ERROR(co_await counting().Count(context, {grid, tables(), counters_.buffer}));
  PRIMD_CO_RETURN_IF_ERROR(co_await PublishEdges(context, results_));
  co_return co_await results_.Publish(context, counters_.buffer);
}

Procedure Histogram::CountLinked(Context& context) {
  auto& [members, pass] = *group_;
  PRIMD_CO_RETURN_IF_ERROR(co_await PlaceTables(context, /*in_pieces=*/false));
  PRIMD_CO_RETURN_IF_ERROR(co_await PublishEdges(context, results_));
  pass.SetAxes(binning().grid, tables());
  if (this != members.back()) co_return absl::OkStatus();

  const auto can_be_on_host = [](const Histogram* member) {
    return member->results_.CanCountOnHost();
  };
  PRIMD_CO_RETURN_IF_ERROR(co_await ClearCounters(context, pass.grid().CounterBytes(),
                                                  /*in_pieces=*/false,
                                                  std::ranges::all_of(members, can_be_on_host)));
  PRIMD_CO_RETURN_IF_ERROR(co_await pass.Count(context, counters_.buffer));
  for (uint32_t part = 0; Histogram* member : members)
    PRIMD_CO_RETURN_IF_ERROR(
        co_await member->results_.Publish(context, pass.CountersOf(part++, counters_.buffer)));
  co_return absl::OkStatus();
}

Procedure Histogram::Run(Context& context) {
  PRIMD_CO_RETURN_IF_ERROR(co_await BuildAxes(context));
  if (accumulator_) co_return co_await CountIntoAccumulator(context, *accumulator_);
  PRIMD_CO_RETURN_IF_ERROR(context.Reserve(*this));
  if (group_ != nullptr) co_return co_await CountLinked(context);
  co_return co_await CountIntoResults(context);
}

}  // namespace primd::plan
