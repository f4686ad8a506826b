#include "server/ops/histogram/accumulators.h"

#include <algorithm>
#include <bit>
#include <span>
#include <tuple>
#include <utility>

#include "absl/strings/str_join.h"
#include "base/status_macros.h"
#include "server/errors/error.h"
#include "server/ops/histogram/axis.h"
#include "server/plan/context.h"

namespace primd::plan {
namespace {

using errors::Error;
using errors::Reason;

arrays::Accumulator& AccumulatorOf(const Operand& operand) { return *operand->array->accumulator; }
const kernels::Grid& GridOf(const Operand& operand) { return AccumulatorOf(operand).binning.grid; }
Buffer CountersOf(const Operand& operand) {
  return operand->buffer.Sub(0, GridOf(operand).CounterBytes());
}

absl::Status CheckAlike(const char* field, bool given, bool expected) {
  if (given == expected) return absl::OkStatus();
  return Error(Reason::kInvalidValue, field, given ? " is given" : " is missing",
               "; the accumulator was made ", given ? "without" : "with", " it");
}

Procedure AddCounters(Context& context, Buffer from, Buffer into, bool doubles) {
  const Value added{.type = ElementType::kU64, .buffer = from};
  const Value sums{.type = ElementType::kU64, .buffer = into};
  const uint64_t piece = context.ItemsPerPiece({&added, &sums, &sums});
  const uint64_t counters = from.size / sizeof(uint64_t);
  for (uint64_t at = 0; at < counters; at += piece) {
    const uint64_t count = std::min(piece, counters - at);
    const Launch launch{kernels::MergeSpec{count, doubles},
                        {added.Items(at, count), sums.Items(at, count)}};
    co_await context.Emit(launch);
  }
  co_return absl::OkStatus();
}

// Where a grid's counts, flow, squares or flow's squares lie among its counters, in bytes.
kernels::Interval SumsAt(const kernels::Grid& grid, size_t kind) {
  const uint64_t counts = uint64_t{grid.Histograms()} * grid.Bins();
  const uint64_t first = kind / 2 * grid.Counters() + kind % 2 * counts;
  return {first * sizeof(uint64_t),
          (first + (kind % 2 == 0 ? counts : grid.Counters() - counts)) * sizeof(uint64_t)};
}

constexpr uint64_t kFetchedFlowBins = 1 << 16;  // At a time.

}  // namespace

absl::StatusOr<Operand> AccumulatorOperand(const char* field,
                                           std::shared_ptr<arrays::Array> array) {
  if (array->accumulator != nullptr) return OperandFromSlice({field}, {std::move(array)});
  return Error(Reason::kInvalidType, field, " is a plain array; it must come from new_accumulator");
}

Addition::Addition(Operand accumulator, std::optional<arrays::FillId> id)
    : target_(std::move(accumulator)), id_(std::move(id)) {
  Uses(target_, Mode::kAccumulate);
}

absl::Status Addition::CheckTarget() const {
  constexpr size_t kMost = arrays::FillLedger::kMaxWriterBytes;
  if (id_ && (id_->writer.empty() || id_->writer.size() > kMost)) {
    return Error(Reason::kInvalidValue, "fill_id.writer has ", id_->writer.size(),
                 " bytes; it must have between 1 and ", kMost);
  }
  return CheckApart(target_);
}

absl::Status Addition::Begin(Context& context) {
  if (id_) {
    PRIMD_ASSIGN_OR_RETURN(receipt_, AccumulatorOf(target_).ledger.Record(*id_));
  }
  if (!repeated()) context.BeginWrite(*target_.value);
  return absl::OkStatus();
}

bool Addition::Retract() {
  return !id_ || !receipt_ || AccumulatorOf(target_).ledger.Retract(*id_, *receipt_);
}

Fill::Fill(Arguments arguments)
    : Addition(std::move(arguments.accumulator), std::move(arguments.id)),
      counting_(std::move(arguments.samples)) {
  for (const Operand* column : counting_.Operands()) Uses(*column);
  if (counting_.offsets() != nullptr) UsesSnapshotOf(*counting_.offsets());
}

absl::Status Fill::Check(const Limits& /*limits*/) {
  const arrays::Binning& binning = AccumulatorOf(target()).binning;
  PRIMD_RETURN_IF_ERROR(CheckTarget());
  PRIMD_RETURN_IF_ERROR(CheckColumns(binning));
  PRIMD_RETURN_IF_ERROR(counting_.Check());
  PRIMD_RETURN_IF_ERROR(counting_.CheckWeightsAreNumbers());
  return CheckShape(binning);
}

absl::Status Fill::CheckColumns(const arrays::Binning& binning) const {
  const kernels::Grid& grid = binning.grid;
  for (uint32_t axis = 1; axis < kMaxAxes; ++axis) {
    PRIMD_RETURN_IF_ERROR(CheckAlike(FieldsOfAxis(axis).samples.c_str(),
                                     axis < counting_.axis_count(), axis < grid.axis_count));
  }
  PRIMD_RETURN_IF_ERROR(CheckAlike("weights", counting_.weighted(), grid.Weighted()));
  PRIMD_RETURN_IF_ERROR(CheckAlike("segments", counting_.has_segments(), binning.has_segments));
  PRIMD_RETURN_IF_ERROR(
      CheckAlike("channels", counting_.selection().has_channels(), binning.has_channels));
  for (uint32_t axis = 0; axis < grid.axis_count; ++axis) {
    const Operand& samples = counting_.samples(axis);
    if (kernels::Promotes(samples->type, grid.axes[axis].sample_type)) continue;
    return Error(Reason::kInvalidType, samples.field, " holds ", NameOf(samples->type),
                 "; this accumulator counts ", NameOf(grid.axes[axis].sample_type),
                 ", which cannot hold them all, so convert them first");
  }
  return absl::OkStatus();
}

absl::Status Fill::CheckShape(const arrays::Binning& binning) const {
  const kernels::Grid& grid = binning.grid;
  if (counting_.selection().channels() != grid.channels) {
    return Error(Reason::kInvalidShape, "channels selects ", counting_.selection().channels(),
                 "; this accumulator has ", grid.channels);
  }
  const std::optional<uint64_t> count = counting_.SegmentCount();
  const std::optional<uint64_t> first = counting_.first_segment();
  if (first && !kernels::Fits(*first, count.value_or(0), grid.segments)) {
    return Error(Reason::kOutOfBounds, "segments has ", count.value_or(0), " from ", *first,
                 " on; they must lie within the accumulator's ", grid.segments);
  }
  if (first || !count || *count == grid.segments) return absl::OkStatus();
  return Error(Reason::kInvalidShape, "segments has ", *count,
               "; without segments.first it must have the accumulator's ", grid.segments);
}

absl::StatusOr<bool> Fill::Prepare() {
  counting_.Prepare();
  return true;
}

Procedure Fill::Run(Context& context) {
  PRIMD_CO_RETURN_IF_ERROR(co_await counting_.CheckOnDevice(context));
  PRIMD_CO_RETURN_IF_ERROR(counting_.PrepareConversions(context, GridOf(target())));
  PRIMD_CO_RETURN_IF_ERROR(Begin(context));
  if (repeated()) co_return absl::OkStatus();
  Counting::Tables tables;
  for (uint32_t axis = 0; axis < counting_.axis_count(); ++axis) {
    tables[axis] = target()->buffer.Sub(AccumulatorOf(target()).TableAt(axis));
  }
  co_return co_await counting_.Count(context, {GridOf(target()), tables, CountersOf(target())});
}

Merge::Merge(Arguments arguments)
    : Addition(std::move(arguments.accumulator), std::move(arguments.id)),
      from_(std::move(arguments.from)) {
  Uses(from_);
}

absl::Status Merge::Check(const Limits& /*limits*/) {
  PRIMD_RETURN_IF_ERROR(CheckTarget());
  const arrays::Array& from = *from_->array;
  const arrays::Array& into = *target()->array;
  if (&from == &into)
    return Error(Reason::kOverlap, "merge is the accumulator itself; it may not be");
  const auto layout = [](const arrays::Array& array) {
    const arrays::Binning& binning = array.accumulator->binning;
    return std::tie(array.type, array.shape, binning.has_segments, binning.has_channels,
                    binning.grid.flow_bins);
  };
  if (layout(from) != layout(into)) {
    return Error(Reason::kInvalidShape, "merge holds ", NameOf(from.type), " of shape [",
                 absl::StrJoin(from.shape, ", "),
                 "]; it must have the weights, segments, channels, bins and flow bins of the "
                 "accumulator, which holds ",
                 NameOf(into.type), " of shape [", absl::StrJoin(into.shape, ", "), "]");
  }
  const auto edges = [](const arrays::Accumulator& accumulator) {
    return std::tie(accumulator.fingerprint, accumulator.binning.open_ends);
  };
  if (edges(*from.accumulator) == edges(*into.accumulator)) return absl::OkStatus();
  return Error(Reason::kInvalidEdges,
               "merge has other edges than the accumulator, or another rule for its last bin");
}

Procedure Merge::Run(Context& context) {
  PRIMD_CO_RETURN_IF_ERROR(Begin(context));
  if (repeated()) co_return absl::OkStatus();
  co_return co_await AddCounters(context, CountersOf(from_), CountersOf(target()),
                                 GridOf(from_).Weighted());
}

AddContents::AddContents(Arguments arguments)
    : Addition(std::move(arguments.accumulator), std::move(arguments.id)),
      sums_(std::move(arguments.sums)) {
  for (const Operand& sums : sums_) Uses(sums);
}

absl::Status AddContents::Check(const Limits& /*limits*/) {
  PRIMD_RETURN_IF_ERROR(CheckTarget());
  const arrays::Binning& binning = AccumulatorOf(target()).binning;
  PRIMD_RETURN_IF_ERROR(CheckAlike("contents.squares", sums_.size() == 4, binning.grid.Weighted()));
  for (size_t kind = 0; kind < sums_.size(); ++kind) {
    const Operand& sums = sums_[kind];
    const uint64_t count = SumsAt(binning.grid, kind).size() / sizeof(uint64_t);
    if (sums->type == binning.CountType() && (!sums->shape || sums->count() == count)) continue;
    return Error(sums->type == binning.CountType() ? Reason::kInvalidShape : Reason::kInvalidType,
                 sums.field, " has ", sums->count(), " elements of ", NameOf(sums->type),
                 "; the accumulator takes ", count, " of ", NameOf(binning.CountType()));
  }
  return absl::OkStatus();
}

Procedure AddContents::Run(Context& context) {
  PRIMD_CO_RETURN_IF_ERROR(Begin(context));
  const kernels::Grid& grid = GridOf(target());
  for (size_t kind = 0; kind < sums_.size() && !repeated(); ++kind) {
    PRIMD_CO_RETURN_IF_ERROR(co_await AddCounters(
        context, sums_[kind]->buffer, target()->buffer.Sub(SumsAt(grid, kind)), grid.Weighted()));
  }
  co_return absl::OkStatus();
}

Snapshot::Snapshot(Arguments arguments)
    : accumulator_(std::move(arguments.accumulator)),
      binning_(AccumulatorOf(accumulator_).binning),
      results_(std::move(arguments.to), binning_.grid.axis_count, binning_.grid.Weighted()) {
  binning_.grid.flow_bins &= arguments.flow_bins;
  Uses(accumulator_);
  for (Result* result : results_.All()) Makes(*result);
}

absl::Status Snapshot::Check(const Limits& /*limits*/) {
  PRIMD_RETURN_IF_ERROR(CheckResultsApart());
  return results_.Describe(binning_, /*sized=*/true);
}

uint64_t Snapshot::WorkingBytes() const {
  const kernels::Grid& kept = GridOf(accumulator_);
  if (kept.flow_bins == binning_.grid.flow_bins) return 0;
  return std::min(kFetchedFlowBins * sizeof(uint64_t), SumsAt(kept, 1).size()) +
         2 * SumsAt(binning_.grid, 1).size();
}

// The flow bins come to the host a piece at a time, and are added in order.
Procedure Snapshot::AddUpFlow(Context& context, Buffer flow_bins, std::vector<uint64_t>& flow) {
  const kernels::Grid& grid = GridOf(accumulator_);
  flow.resize(SumsAt(binning_.grid, 1).size() / sizeof(uint64_t));
  const uint64_t count = flow_bins.size / sizeof(uint64_t);
  for (uint64_t at = 0; at < count;) {
    fetched_.resize(std::min(kFetchedFlowBins, count - at));
    const Buffer piece = Buffer::OnHost(std::span(fetched_));
    PRIMD_CO_RETURN_IF_ERROR(
        co_await context.Copy(flow_bins.Sub(at * sizeof(uint64_t), piece.size), piece));
    co_await context.Sync();
    for (const uint64_t bits : fetched_) {
      if (bits != 0) {
        uint64_t& sum = flow[grid.FlowOfFlowBin(at)];
        sum =
            grid.Weighted()
                ? std::bit_cast<uint64_t>(std::bit_cast<double>(sum) + std::bit_cast<double>(bits))
                : sum + bits;
      }
      ++at;
    }
  }
  co_return absl::OkStatus();
}

Procedure Snapshot::Run(Context& context) {
  PRIMD_CO_RETURN_IF_ERROR(context.Reserve(*this));
  const kernels::Grid& kept = GridOf(accumulator_);
  for (uint32_t axis = 0; axis < kept.axis_count; ++axis) {
    const Buffer edges = accumulator_->buffer.Sub(AccumulatorOf(accumulator_).EdgesAt(axis));
    PRIMD_CO_RETURN_IF_ERROR(co_await context.Publish(results_.edges(axis), edges));
  }
  for (size_t kind = 0; kind < (kept.Weighted() ? 4U : 2U); ++kind) {
    Buffer sums = accumulator_->buffer.Sub(SumsAt(kept, kind));
    if (kind % 2 == 1 && kept.flow_bins != binning_.grid.flow_bins) {
      PRIMD_CO_RETURN_IF_ERROR(co_await AddUpFlow(context, sums, flows_[kind / 2]));
      sums = Buffer::OnHost(std::span(flows_[kind / 2]));
    }
    PRIMD_CO_RETURN_IF_ERROR(co_await results_.Publish(context, kind, sums));
  }
  co_return absl::OkStatus();
}

CreateLike::CreateLike(Arguments arguments)
    : like_(std::move(arguments.like)), made_("accumulator", arguments.array) {
  Uses(like_);
  Makes(made_);
}

absl::Status CreateLike::Check(const Limits& /*limits*/) {
  return made_.Describe(like_->type, like_->shape);
}

Procedure CreateLike::Run(Context& context) {
  const arrays::Accumulator& like = AccumulatorOf(like_);
  PRIMD_CO_RETURN_IF_ERROR(context.AllocateAccumulator(made_, like.binning, like.fingerprint));
  const Buffer& made = made_.value->buffer;
  PRIMD_CO_RETURN_IF_ERROR(co_await context.Zero(made.Sub(0, like.binning.grid.CounterBytes())));
  const kernels::Interval bins{like.TableAt(0).begin, like.Bytes()};
  co_return co_await context.Copy(like_->buffer.Sub(bins), made.Sub(bins));
}

}  // namespace primd::plan
