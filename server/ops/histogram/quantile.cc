#include "server/ops/histogram/quantile.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "base/rounding.h"
#include "base/status_macros.h"
#include "server/errors/error.h"

namespace primd::plan {
namespace {

using errors::Error;
using errors::Reason;
using kernels::Digit;
using kernels::InterpolateSpec;
using kernels::NarrowSpec;
using kernels::WantedQuantile;
using Tuning = kernels::HistogramTuning;

Samples SamplesOf(Quantile::Arguments& arguments) {
  Samples samples{.axes = {std::move(arguments.samples)},
                  .selection = std::move(arguments.selection)};
  samples.selection.SkipNullsOf(samples.axes[0]);
  if (arguments.rows) samples.segments = {.count = *arguments.rows, .field = "rows"};
  return samples;
}

}  // namespace

Quantile::Quantile(Arguments arguments)
    : rule_(arguments.rule),
      skip_nan_(arguments.skip_nan),
      keep_type_(arguments.keep_type),
      counting_(SamplesOf(arguments)),
      output_("output", std::move(arguments.output_to)) {
  for (const double q : arguments.q) wanted_.push_back({q, wanted_.size()});
  // Every pass must see the same samples.
  for (const Operand* operand : counting_.Operands()) UsesSnapshotOf(*operand);
  Makes(output_);
}

absl::Status Quantile::Check(const Limits& limits) {
  for (const auto [q, place] : wanted_) {
    if (q >= 0 && q <= 1) continue;
    return Error(Reason::kInvalidValue, "q[", place, "] is ", errors::Exactly(q),
                 "; it must be between 0 and 1");
  }
  if (SaturatingProduct(Rows(), std::max<size_t>(wanted_.size(), 1)) > limits.max_bins) {
    return Error(Reason::kLimitExceeded, "there are ", wanted_.size(), " quantiles for each of ",
                 Rows(), " rows; max_bins allows ", limits.max_bins,
                 " in all, and a retry will not help");
  }
  if (counting_.samples(0)->meaning() == Meaning::kLabel)
    return Unsuitable(counting_.samples(0), "those have no quantiles");
  PRIMD_RETURN_IF_ERROR(counting_.Check());
  PRIMD_RETURN_IF_ERROR(CheckResultsApart());
  const ElementType type = counting_.samples(0)->type;
  Shape shape{wanted_.size()};
  if (counting_.has_segments()) shape.push_back(Rows());
  return output_.Describe(
      PicksASample(rule_) || (keep_type_ && IsFloat(type)) ? type : ElementType::kF64,
      std::move(shape));
}

absl::StatusOr<bool> Quantile::Prepare() {
  counting_.Prepare();
  std::ranges::sort(wanted_, {}, &WantedQuantile::q);
  return true;
}

uint64_t Quantile::RowLength() const {
  return counting_.selection().items().value_or(0) / std::max<uint64_t>(Rows(), 1);
}

// Each pass also clears, adds up and searches the counters of every row.
uint64_t Quantile::RevisitedBytes() const {
  uint64_t bytes = 0;
  for (const Operand* operand : counting_.Operands()) bytes += (*operand)->bytes();
  uint64_t passes = 0;
  uint64_t row_counters = 0;
  for (size_t first = 0; first < wanted_.size(); first += Tuning::kPassQuantiles) {
    for (const Digit& digit :
         DigitsFor(std::min<size_t>(wanted_.size() - first, Tuning::kPassQuantiles))) {
      ++passes;
      row_counters += digit.Bins();
    }
  }
  return SaturatingAdd(SaturatingProduct(bytes, std::max<uint64_t>(passes, 1) - 1),
                       SaturatingProduct(Rows(), row_counters * sizeof(uint64_t)));
}

// As few as there can be, and as short as those can be. The first has one target, and so may be
// the longest.
std::vector<Digit> Quantile::DigitsFor(uint64_t quantiles) const {
  const ElementType type = counting_.samples(0)->type;
  const auto targets = static_cast<uint32_t>(2 * quantiles);
  const auto most_bits = [bins = std::min(RowLength() / Tuning::kSamplesPerDigitBin,
                                          Tuning::kMostDigitBins)](uint32_t sharing) {
    return std::max<uint32_t>(std::bit_width(bins / sharing / 2), Tuning::kLeastDigitBits);
  };
  uint32_t left = 8 * (IsFloat(type) ? kernels::KeyBytes(type) : SizeOf(type));
  std::vector<Digit> digits;
  for (uint32_t later = CeilDiv(left - std::min(left, most_bits(1)), most_bits(targets)); left != 0;
       --later) {
    const uint32_t bits = std::max<uint32_t>(CeilDiv(left, later + 1),
                                             left - std::min(left, later * most_bits(targets)));
    left -= bits;
    digits.push_back({static_cast<uint8_t>(bits), static_cast<uint8_t>(left), digits.empty(),
                      digits.empty() ? 1 : targets});
  }
  return digits;
}

absl::Status Quantile::MakeRoom(Context& context) {
  const uint64_t quantiles = std::min<size_t>(wanted_.size(), Tuning::kPassQuantiles);
  uint64_t row_counters = kernels::kFlowCount;
  for (const uint64_t count : {quantiles, (wanted_.size() - 1) % Tuning::kPassQuantiles + 1}) {
    for (const Digit& digit : DigitsFor(count))
      row_counters = std::max<uint64_t>(row_counters, digit.Bins() + kernels::kFlowCount);
  }
  absl::Status made;
  for (rows_at_once_ = std::clamp<uint64_t>(Tuning::kPassCounters / row_counters, 1, Rows());
       rows_at_once_ != 0; rows_at_once_ /= 2) {
    const uint64_t target_bytes = rows_at_once_ * 2 * quantiles * sizeof(uint64_t);
    const auto parts = std::to_array<std::pair<Buffer*, uint64_t>>(
        {{&counters_, rows_at_once_ * row_counters * sizeof(uint64_t)},
         {&totals_, rows_at_once_ * sizeof(kernels::RowTotals)},
         {&ranks_, target_bytes},
         {&prefixes_.front(), target_bytes},
         {&prefixes_.back(), target_bytes},
         {&found_, output_.value->bytes()}});
    uint64_t all_bytes = 0;
    for (const auto& [part, bytes] : parts) all_bytes += bytes;
    room_ = {ElementType::kU8, Shape{all_bytes}};
    made = context.AllocateOnDevice(room_);
    if (!made.ok()) continue;  // Fewer rows may fit.
    for (uint64_t at = 0; const auto& [part, bytes] : parts)
      *part = room_.buffer.Sub(std::exchange(at, at + bytes), bytes);
    break;
  }
  return made;
}

Procedure Quantile::Narrow(Context& context, kernels::Interval rows, Wanted wanted) {
  const ElementType type = counting_.samples(0)->type;
  const auto targets = static_cast<uint32_t>(2 * wanted.size());
  for (const Digit& digit : DigitsFor(wanted.size())) {
    kernels::Grid grid{.segments = static_cast<uint32_t>(rows.size())};
    grid.axes[0] = {.sample_type = type, .of_integers = true, .bins = digit.Bins()};
    PRIMD_CO_RETURN_IF_ERROR(co_await context.Zero(counters_.Sub(0, grid.CounterBytes())));
    PRIMD_CO_RETURN_IF_ERROR(
        co_await counting_.Count(context, {grid, {}, counters_, prefixes_[0], digit, rows}));
    const Launch scan{
        kernels::ScanSpec{rows.size() * digit.Bins(), {ElementType::kU64, ElementType::kU64}},
        {counters_, counters_}};
    co_await context.Emit(scan);
    const Launch narrow{
        NarrowSpec{rows.size() * targets, targets, digit, rule_},
        {counters_, Buffer::OnHost(wanted), totals_, ranks_, prefixes_[0], prefixes_[1]}};
    co_await context.Emit(narrow);
    std::swap(prefixes_[0], prefixes_[1]);
  }
  const Launch interpolate{
      InterpolateSpec{rows.size() * wanted.size(), static_cast<uint32_t>(wanted.size()), rows.begin,
                      Rows(), wanted_.size(), rule_, type, output_.value->type, skip_nan_},
      {Buffer::OnHost(wanted), totals_, prefixes_[0], found_,
       Buffer::OfObject(any_empty_.emplace_front())}};
  co_await context.Emit(interpolate);
  co_return absl::OkStatus();
}

Procedure Quantile::Run(Context& context) {
  if (output_.value->count() == 0) co_return co_await context.Publish(output_, Buffer());
  PRIMD_CO_RETURN_IF_ERROR(MakeRoom(context));
  for (uint64_t row = 0; row < Rows(); row += rows_at_once_) {
    for (size_t first = 0; first < wanted_.size(); first += Tuning::kPassQuantiles) {
      const Wanted some = Wanted(wanted_).subspan(
          first, std::min<size_t>(wanted_.size() - first, Tuning::kPassQuantiles));
      PRIMD_CO_RETURN_IF_ERROR(
          co_await Narrow(context, {row, std::min(row + rows_at_once_, Rows())}, some));
    }
  }
  if (!IsFloat(output_.value->type)) {
    co_await context.Sync();
    if (std::ranges::count(any_empty_, 1) != 0) {
      co_return Error(Reason::kInvalidValue,
                      counting_.has_segments() ? "a row has no samples" : "there are no samples",
                      " to pick a quantile from; a method that interpolates gives NaN instead");
    }
  }
  co_return co_await context.Publish(output_, found_);
}

}  // namespace primd::plan
