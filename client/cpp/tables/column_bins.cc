#include "client/cpp/tables/column_bins.h"
#include "client/cpp/tables/labels.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <mutex>
#include <utility>

#include "absl/strings/str_cat.h"
#include "base/formats.h"
#include "base/text.h"
#include "client/cpp/tables/comparisons.h"
#include "client/cpp/types/access.h"

namespace primd::internal {
namespace {

constexpr uint64_t kMostTimeBins = 1 << 22;  // Their edges are made here.
constexpr size_t kUsualRunSteps = 64;

Meaning MeaningIn(const Array& column) {
  const LogicalType* logical = column.logical();
  return logical != nullptr && logical->labels ? Meaning::kLabel : MeaningOf(FormatOf(column));
}

bool HoldsTimes(const Array& column) {
  return MeaningIn(column) == Meaning::kInstant || MeaningIn(column) == Meaning::kDuration;
}

Number FirstOf(const HostArray& array) {
  return Visit(array.type(), [&]<typename T>(T) -> Number {
    const T value = array.values<T>().front();
    if constexpr (std::is_same_v<T, uint64_t>) return value;
    if constexpr (std::is_integral_v<T>) return static_cast<int64_t>(value);
    return static_cast<double>(value);
  });
}

absl::StatusOr<Extent> FindExtent(const Job& job, const Array& column, const ColumnBins& bins) {
  const Filter finite = RangeFilter{column, -HUGE_VAL, HUGE_VAL, true, true};
  const Samples samples{
      .x = column, .mask = bins.mask, .filter = bins.filter ? *bins.filter & finite : finite};
  PRIMD_ASSIGN_OR_RETURN(const auto least,
                         job.Do(samples, Axes{}, HistogramOptions{.statistic = Statistic::kMin}));
  if (least.counts.values<int64_t>().front() == 0) return std::nullopt;
  PRIMD_ASSIGN_OR_RETURN(const auto most,
                         job.Do(samples, Axes{}, HistogramOptions{.statistic = Statistic::kMax}));
  return BinRange{FirstOf(least.statistic.host()), FirstOf(most.statistic.host())};
}

// That of a table's whole column is found only once. Without values it is from 0 to 1, as in NumPy.
absl::StatusOr<BinRange> RangeOf(const Job& job, const Array& column, const ColumnBins& bins = {}) {
  const Description* known = Access::DescriptionOf(column);
  const bool is_fixed = known != nullptr && known->column && known->rows == column.size() &&
                        !bins.mask && !bins.filter;
  std::optional<Extent> extent;
  if (is_fixed) {
    const std::scoped_lock lock(known->findings->mutex);
    extent = known->findings->extent;
  }
  if (!extent) {
    PRIMD_ASSIGN_OR_RETURN(extent.emplace(), FindExtent(job, column, bins));
    if (is_fixed) {
      const std::scoped_lock lock(known->findings->mutex);
      known->findings->extent = extent;
    }
  }
  return extent->value_or(BinRange{0, 1});
}

int64_t ToUnits(const Number& time) {
  using Limits = std::numeric_limits<int64_t>;
  if (const auto* units = std::get_if<int64_t>(&time)) return *units;
  if (const auto* units = std::get_if<uint64_t>(&time))
    return static_cast<int64_t>(std::min<uint64_t>(*units, Limits::max()));
  return std::get<double>(time) < 0 ? Limits::min() + 1 : Limits::max();
}

// Each edge is the first whole unit of its bin, so the counts agree with them exactly.
absl::StatusOr<Bins> EvenTimes(uint64_t count, const BinRange& range, bool open_end) {
  const int64_t lo = ToUnits(range.lo);
  const __int128_t width = __int128_t{ToUnits(range.hi)} - lo;
  if (width < 0) return absl::InvalidArgumentError("the range must not end before it starts");
  if (count > kMostTimeBins) {
    return Refusal(absl::StatusCode::kResourceExhausted, "LIMIT_EXCEEDED",
                   absl::StrCat("times may have ", kMostTimeBins, " even bins, and not ", count));
  }
  // No bin is narrower than a unit.
  if (width == 0 && lo < std::numeric_limits<int64_t>::max())
    return Bins{.edges = std::vector{lo, lo + 1}, .open_end = true};
  count = static_cast<uint64_t>(std::clamp<__int128_t>(width, 1, count));
  std::vector<int64_t> edges(count + 1);
  for (uint64_t i = 0; i <= count; ++i)
    edges[i] = static_cast<int64_t>(lo + (width * i + count - 1) / count);
  return Bins{.edges = std::move(edges), .open_end = open_end};
}

absl::StatusOr<Bins> OneForEach(const Job& job, const Array& column, const ColumnBins& bins) {
  if (MeaningIn(column) == Meaning::kLabel) {
    const LogicalType::Labels& labels = LabelsIn(column);
    if (labels.repeated) return WrongType("it has too many different strings for a bin for each");
    return Bins{.range = BinRange{1, std::max<uint64_t>(labels.count, 2) - 1},
                .integers = IntegerBins()};
  }
  if (MeaningIn(column) == Meaning::kBool)
    return Bins{.range = BinRange{0, 1}, .integers = IntegerBins()};
  if (HoldsTimes(column) || column.type() > ElementType::kU64)
    return WrongType(
        "only categories, bools and integers have a bin for each; give a number of bins");
  PRIMD_ASSIGN_OR_RETURN(const BinRange range, RangeOf(job, column, bins));
  return Bins{.range = range, .integers = IntegerBins()};
}

// So that they do not move with the filters.
absl::StatusOr<Bins> Fixed(const Job& job, const Array& column, Bins bins) {
  if (bins.edges || bins.range_of || (bins.range && (bins.integers || !HoldsTimes(column))))
    return bins;
  if (bins.count == 0 || MeaningIn(column) == Meaning::kLabel)
    return BinsOf(job, column, {.count = bins.count});
  if (!bins.range) {
    PRIMD_ASSIGN_OR_RETURN(bins.range, RangeOf(job, column));
  }
  bins.skip_nan = false;
  return HoldsTimes(column) ? EvenTimes(bins.count, *bins.range, bins.open_end) : bins;
}

}  // namespace

absl::StatusOr<Bins> BinsOf(const Job& job, const Array& column, const ColumnBins& bins) {
  if (bins.count == 0 && bins.edges.empty()) return OneForEach(job, column, bins);
  if (MeaningIn(column) == Meaning::kLabel)
    return WrongType("it holds labels, which have a bin for each, and no others");
  std::vector<Number> edges;
  for (const Scalar& edge : bins.edges) {
    const bool closes = &edge == &bins.edges.back() && !bins.open_end;
    PRIMD_ASSIGN_OR_RETURN(edges.emplace_back(), ToNumber(FormatOf(column), edge, /*up=*/!closes));
  }
  if (bins.count == 0) {
    if (!HoldsTimes(column)) return WrongType("it holds numbers, whose edges go in Bins");
    std::vector<int64_t> units(edges.size());
    std::ranges::transform(edges, units.begin(), ToUnits);
    // Rounded apart, the last two may have crossed. No time then lies between them.
    PRIMD_ASSIGN_OR_RETURN(const Number end,
                           ToNumber(FormatOf(column), bins.edges.back(), /*up=*/true));
    const bool crossed =
        units.size() > 1 && units.end()[-2] == ToUnits(end) && units.back() < ToUnits(end);
    if (crossed) units.back() = ToUnits(end);
    return Bins{.edges = std::move(units), .open_end = bins.open_end || crossed};
  }
  if (!edges.empty() && edges.size() != 2)
    return absl::InvalidArgumentError("a range has two ends");
  PRIMD_ASSIGN_OR_RETURN(const BinRange range, edges.empty() ? RangeOf(job, column, bins)
                                                             : BinRange({edges[0], edges[1]}));
  if (HoldsTimes(column)) return EvenTimes(bins.count, range, bins.open_end);
  return Bins{.count = bins.count, .range = range, .open_end = bins.open_end};
}

absl::StatusOr<std::vector<HistogramResult>> Crossfilter(const Job& job, const Table& table,
                                                         const std::vector<View>& views,
                                                         const NamedFilters& where) {
  for (const auto& [name, filter] : where) PRIMD_RETURN_IF_ERROR(table.column(name).status());
  std::vector<std::pair<Samples, Bins>> histograms;
  for (const View& view : views) {
    PRIMD_ASSIGN_OR_RETURN(const Array column, table.column(view.column));
    absl::StatusOr<Bins> bins = Fixed(job, column, view.bins);
    if (!bins.ok())
      return Reworded(bins.status(), absl::StrCat("the column ", Quoted(view.column), ": ",
                                                  bins.status().message()));
    std::optional<Filter>& others =
        histograms.emplace_back(Samples{column}, *std::move(bins)).first.filter;
    for (const auto& [name, filter] : where) {
      if (name != view.column) others = others ? *std::move(others) & filter : filter;
    }
  }
  std::vector<HistogramResult> results;
  PRIMD_RETURN_IF_ERROR(InFewestRuns(
      job, views.size(),
      [&](Run& run, size_t index) {
        run.Histogram(histograms[index].first, {histograms[index].second},
                      {.return_edges = true, .counts_to = ToHost(), .flow_to = ToHost()});
      },
      [&](RunResult& done) {
        for (auto& step : done.steps)
          results.emplace_back(std::get<HistogramResult>(std::move(step))).execution =
              done.execution;
      }));
  return results;
}

absl::Status InFewestRuns(const Job& job, size_t steps,
                          const std::function<void(Run&, size_t)>& add,
                          const std::function<void(RunResult&)>& take) {
  for (size_t first = 0, most = kUsualRunSteps; first < steps;) {
    const size_t count = std::min(most, steps - first);
    Run run;
    for (size_t index = first; index < first + count; ++index) add(run, index);
    absl::StatusOr<RunResult> done = job.Do(run);
    if (count > 1 && ReasonOf(done.status()) == "LIMIT_EXCEEDED") {
      most = count / 2;
      continue;
    }
    PRIMD_RETURN_IF_ERROR(done.status());
    take(*done);
    first += count;
  }
  return absl::OkStatus();
}

}  // namespace primd::internal
