#include "server/ops/histogram/statistic.h"

#include <algorithm>
#include <array>
#include <bit>
#include <limits>
#include <utility>

#include "base/status_macros.h"
#include "server/errors/error.h"

namespace primd::plan {
namespace {

using errors::Error;
using errors::Reason;
using kernels::Keeps;
using kernels::StatisticSpec;

// For each Kind.
constexpr std::array kKeeps = {
    Keeps::kCount,       Keeps::kSumAndCount,   Keeps::kWrappingSumAndCount, Keeps::kSumAndCount,
    Keeps::kSumAndCount, Keeps::kLeastAndCount, Keeps::kGreatestAndCount};

}  // namespace

Statistic::Statistic(Arguments arguments)
    : Binned(std::move(arguments.samples), std::move(arguments.bins), /*fingerprinted=*/false,
             Keeps::kCount, /*flow_bins=*/false),
      kind_(arguments.kind),
      statistic_("statistic", std::move(arguments.statistic_to)),
      means_("means", std::move(arguments.means_to)),
      results_(std::move(arguments.to), counting().axis_count(), /*weighted=*/false) {
  Makes(statistic_);
  if (kind_ == Kind::kStd) Makes(means_);
  for (Result* result : results_.All()) Makes(*result);
}

ElementType Statistic::ResultType() const {
  const ElementType values = counting().weights()->type;
  if (kind_ == Kind::kMin || kind_ == Kind::kMax) return values;
  if (kind_ == Kind::kIntegerSum && IsUnsigned(values)) return ElementType::kU64;
  return kind_ == Kind::kIntegerSum || kind_ == Kind::kCount ? ElementType::kI64
                                                             : ElementType::kF64;
}

absl::Status Statistic::DescribeResults() {
  const Operand& values = counting().weights();
  if (kind_ == Kind::kIntegerSum && IsFloat(values->type)) {
    return Error(Reason::kInvalidType, values.field, " holds ", NameOf(values->type),
                 "; an integer sum needs integers or bool");
  }
  const bool adds = kind_ == Kind::kSum || kind_ == Kind::kIntegerSum;
  if ((values->meaning() == Meaning::kLabel && kind_ != Kind::kCount) ||
      (values->meaning() == Meaning::kInstant && adds))
    return Unsuitable(values, "those have no such statistic");
  const auto shape = sized() ? std::optional(binning().CountsShape()) : std::nullopt;
  PRIMD_RETURN_IF_ERROR(statistic_.Describe(ResultType(), shape));
  PRIMD_RETURN_IF_ERROR(means_.Describe(ElementType::kF64, shape));
  return results_.Describe(binning(), sized());
}

uint64_t Statistic::RevisitedBytes() const {
  uint64_t bytes = 0;
  for (const Operand* operand : counting().Operands()) bytes += (*operand)->bytes();
  return kind_ == Kind::kStd && !HasOneBin() ? bytes : 0;
}

bool Statistic::HasOneBin() const {
  return counting().axis_count() == 0 && !counting().has_segments() &&
         counting().selection().takes_all_elements();
}

Procedure Statistic::Summarize(Context& context, Keeps keeps) {
  const Selection& selection = counting().selection();
  const Value& values = *counting().weights().value;
  const uint64_t most = selection.ElementsPerPiece(context, {&values});
  for (uint64_t item = 0; item < selection.items().value_or(0);) {
    const Selection::Piece piece = selection.PieceAt(item, most);
    item = piece.end();
    const kernels::SummarySpec spec{piece.selection, values.type, keeps};
    shares_.resize(spec.Shares());
    Launch launch{spec, {piece.Items(values), Buffer::OnHost(std::span(shares_))}};
    selection.BindFilter(piece, launch, kernels::SummarySpec::kFilter);
    co_await context.Emit(launch);
    co_await context.Sync();
    for (const kernels::Summary& share : shares_) summary_.Merge(share, keeps);
  }
  co_return absl::OkStatus();
}

Procedure Statistic::PublishSummary(Context& context, Keeps keeps) {
  // What a grid would have kept first. For kStd that is the sum of the distances, which is 0.
  uint64_t kept =
      keeps == Keeps::kSumAndCount ? std::bit_cast<uint64_t>(summary_.sum) : summary_.word;
  if (kind_ < Kind::kMean) {
    conclusion_ = kind_ == Kind::kCount ? summary_.count : kept;
  } else {
    kernels::WriteStatistic()(
        {{1, keeps, ResultType()}, {&kept, &summary_.squares, &summary_.count, &conclusion_}}, 0);
  }
  PRIMD_CO_RETURN_IF_ERROR(co_await context.Publish(
      statistic_, Buffer::OfObject(conclusion_).Sub(0, SizeOf(ResultType()))));
  if (kind_ == Kind::kStd) {
    if (summary_.count == 0) summary_.sum = std::numeric_limits<double>::quiet_NaN();
    PRIMD_CO_RETURN_IF_ERROR(co_await context.Publish(means_, Buffer::OfObject(summary_.sum)));
  }
  co_return co_await results_.Publish(context, Buffer::OfObject(summary_.count));
}

// NOLINTNEXTLINE(readability-convert-member-functions-to-static)
Procedure Statistic::Clear(Context& context, Value& counters, const kernels::Grid& grid) {
  counters = {ElementType::kU64, Shape{grid.CounterBytes() / sizeof(uint64_t)}};
  PRIMD_CO_RETURN_IF_ERROR(context.AllocateOnDevice(counters));
  co_return co_await context.Zero(counters.buffer);
}

// For as many of the counters as the output has elements.
Procedure Statistic::Conclude(Context& context, StatisticSpec spec, const Value& kept,
                              Buffer counts, const Value& output) {
  const uint64_t piece = context.ItemsPerPiece({&kept, &kept, &kept, &output});
  for (uint64_t at = 0; at < output.count(); at += piece) {
    spec.count = std::min(piece, output.count() - at);
    const Launch launch{spec,
                        {kept.Items(at, spec.count), kept.Items(kept.count() / 2 + at, spec.count),
                         counts.Sub(at * sizeof(uint64_t), spec.count * sizeof(uint64_t)),
                         output.Items(at, spec.count)}};
    co_await context.Emit(launch);
  }
  co_return absl::OkStatus();
}

Procedure Statistic::PublishConclusion(Context& context, Keeps keeps, const Value& kept,
                                       Buffer counts) {
  if (!statistic_.wanted()) co_return absl::OkStatus();
  PRIMD_CO_RETURN_IF_ERROR(context.Allocate(statistic_));
  PRIMD_CO_RETURN_IF_ERROR(co_await Conclude(context, {.keeps = keeps, .type = ResultType()}, kept,
                                             counts, *statistic_.value));
  co_return co_await context.Deliver(statistic_);
}

Procedure Statistic::Run(Context& context) {
  PRIMD_CO_RETURN_IF_ERROR(co_await BuildAxes(context));
  PRIMD_CO_RETURN_IF_ERROR(context.Reserve(*this));
  kernels::Grid grid = binning().grid;
  grid.keeps = kKeeps[static_cast<size_t>(kind_)];
  if (HasOneBin()) {
    const Keeps keeps = kind_ == Kind::kStd ? Keeps::kSumAndSquares : grid.keeps;
    PRIMD_CO_RETURN_IF_ERROR(co_await Summarize(context, keeps));
    co_return co_await PublishSummary(context, keeps);
  }
  PRIMD_CO_RETURN_IF_ERROR(co_await PlaceTables(context, counting().TakesPieces(context, grid)));
  PRIMD_CO_RETURN_IF_ERROR(co_await Clear(context, counters_, grid));
  PRIMD_CO_RETURN_IF_ERROR(co_await counting().Count(context, {grid, tables(), counters_.buffer}));
  const Buffer counts = counters_.Items(counters_.count() - grid.Counters(), grid.Counters());
  const uint64_t bins = statistic_.value->count();

  if (kind_ == Kind::kStd) {
    centres_ = {ElementType::kF64, Shape{grid.Counters()}};
    PRIMD_CO_RETURN_IF_ERROR(context.AllocateOnDevice(centres_));
    PRIMD_CO_RETURN_IF_ERROR(
        co_await Conclude(context, {.keeps = grid.keeps}, counters_, counts, centres_));
    grid.keeps = Keeps::kSumAndSquares;
    PRIMD_CO_RETURN_IF_ERROR(co_await Clear(context, deviations_, grid));
    PRIMD_CO_RETURN_IF_ERROR(
        co_await counting().Count(context, {grid, tables(), deviations_.buffer, centres_.buffer}));
    PRIMD_CO_RETURN_IF_ERROR(co_await PublishConclusion(context, grid.keeps, deviations_, counts));
    PRIMD_CO_RETURN_IF_ERROR(co_await context.Publish(means_, centres_.Items(0, bins)));
  } else if (kind_ < Kind::kMean) {
    PRIMD_CO_RETURN_IF_ERROR(co_await context.Publish(statistic_, counters_.Items(0, bins)));
  } else {
    PRIMD_CO_RETURN_IF_ERROR(co_await PublishConclusion(context, grid.keeps, counters_, counts));
  }
  PRIMD_CO_RETURN_IF_ERROR(co_await PublishEdges(context, results_));
  co_return co_await results_.Publish(context, counts);
}

}  // namespace primd::plan
