// Each chunk of large host data has a statistic of its own, and those are combined here, in order.

#include <algorithm>
#include <cmath>
#include <string>
#include <utility>
#include <vector>

#include "client/cpp/chunking/parallel.h"
#include "client/cpp/chunking/sample_chunks.h"
#include "client/cpp/requests/exchange.h"
#include "client/cpp/requests/large.h"

namespace primd::internal {
namespace {

// An array of the result, to which chunks are added.
class Total {
 public:
  explicit Total(const HostArray& start)
      : type_(start.type()),
        shape_(start.shape()),
        bytes_(reinterpret_cast<const char*>(start.bytes().data()), start.bytes().size()) {}

  ElementType type() const { return type_; }
  // Those of a segment, and all after them.
  template <typename T>
  T* From(uint64_t segment) {
    return reinterpret_cast<T*>(bytes_.data()) + segment * (CountOf(shape_) / shape_.front());
  }
  template <typename T>
  void Add(uint64_t segment, const Output& part) {
    const std::span<const std::byte> bytes = part.host().bytes();
    const std::span values(reinterpret_cast<const T*>(bytes.data()), bytes.size() / sizeof(T));
    std::transform(values.begin(), values.end(), From<T>(segment), From<T>(segment), std::plus());
  }
  HostArray Take() { return {type_, shape_, std::move(bytes_)}; }

 private:
  ElementType type_;
  Shape shape_;
  std::string bytes_;
};

class Totals {
 public:
  // Means come from sums, since one of infinities could not be weighed.
  static Statistic OfChunks(Statistic kind) {
    return kind == Statistic::kMean ? Statistic::kSum : kind;
  }

  Totals(Statistic kind, const HistogramResult& of_none)
      : kind_(kind),
        statistic_(of_none.statistic.host()),
        counts_(of_none.counts.host()),
        flow_(of_none.flow.host()),
        means_(of_none.means.host()) {}

  void Add(uint64_t segment, const HistogramResult& part) {
    if (kind_ == Statistic::kStd) {
      AddDeviations(segment, part);
    } else if (kind_ == Statistic::kMin || kind_ == Statistic::kMax) {
      Visit(statistic_.type(), [&]<typename T>(T) { AddExtremes<T>(segment, part); });
    } else if (statistic_.type() == ElementType::kF64) {
      statistic_.Add<double>(segment, part.statistic);
    } else {
      statistic_.Add<uint64_t>(segment, part.statistic);
    }
    counts_.Add<int64_t>(segment, part.counts);
    if (part.flow.host().size() != 0) flow_.Add<int64_t>(segment, part.flow);
  }

  absl::Status Finish(ClientCore& core, const HistogramOptions& options,
                      const CallSettings& settings, HistogramResult& result) {
    for (uint64_t i = 0; kind_ == Statistic::kMean && i < result.counts.host().size(); ++i)
      statistic_.From<double>(0)[i] /= static_cast<double>(counts_.From<int64_t>(0)[i]);
    PRIMD_ASSIGN_OR_RETURN(result.statistic,
                           Place(core, statistic_.Take(), options.statistic_to, settings));
    PRIMD_ASSIGN_OR_RETURN(result.counts, Place(core, counts_.Take(), options.counts_to, settings));
    PRIMD_ASSIGN_OR_RETURN(result.flow, Place(core, flow_.Take(), options.flow_to, settings));
    const bool wants_means = !std::holds_alternative<std::monostate>(options.means_to);
    PRIMD_ASSIGN_OR_RETURN(
        result.means,
        wants_means ? Place(core, means_.Take(), options.means_to, settings) : Output());
    return absl::OkStatus();
  }

 private:
  template <typename T>
  void AddExtremes(uint64_t segment, const HistogramResult& part) {
    T* const extremes = statistic_.From<T>(segment);
    for (size_t i = 0; const T value : part.statistic.values<T>()) {
      const bool beats = kind_ == Statistic::kMin ? +value < +extremes[i] : +value > +extremes[i];
      const bool wins =
          counts_.From<int64_t>(segment)[i] == 0 || beats || std::isnan(static_cast<double>(value));
      if (part.counts.values<int64_t>()[i] != 0 && wins) extremes[i] = value;
      ++i;
    }
  }

  // By the formula of Chan, Golub and LeVeque, which subtracts no large squares.
  void AddDeviations(uint64_t segment, const HistogramResult& part) {
    for (size_t i = 0; i < part.counts.host().size(); ++i) {
      const auto added = static_cast<double>(part.counts.values<int64_t>()[i]);
      const auto held = static_cast<double>(counts_.From<int64_t>(segment)[i]);
      if (added == 0) continue;
      double& mean = means_.From<double>(segment)[i];
      double& deviation = statistic_.From<double>(segment)[i];
      const double its_mean = part.means.values<double>()[i];
      const double its_deviation = part.statistic.values<double>()[i];
      const double share = added / (held + added);
      const double gap = its_mean - mean;
      deviation = held == 0 ? its_deviation
                            : std::sqrt((1 - share) * (deviation * deviation + share * gap * gap) +
                                        share * its_deviation * its_deviation);
      mean = held == 0 ? its_mean : mean + share * gap;
    }
  }

  const Statistic kind_;
  Total statistic_;
  Total counts_;
  Total flow_;
  Total means_;
};

}  // namespace

absl::StatusOr<HistogramResult> StatisticInChunks(ClientCore& core, const SampleChunks& chunks,
                                                  const Axes& axes, const HistogramOptions& options,
                                                  const CallSettings& settings) {
  const Statistic kind = options.statistic.value_or(Statistic::kCount);
  HistogramOptions of_chunks{.statistic = Totals::OfChunks(kind)};
  if (kind == Statistic::kStd || !std::holds_alternative<std::monostate>(options.means_to))
    of_chunks.means_to = ToHost();
  // One of no samples checks the arguments, and gives the edges and the shapes.
  HistogramOptions of_none = options;
  std::tie(of_none.statistic, of_none.means_to) = std::tie(of_chunks.statistic, of_chunks.means_to);
  of_none.counts_to = of_none.flow_to = of_none.statistic_to = ToHost();
  PRIMD_ASSIGN_OR_RETURN(HistogramResult result, InOneRequest<v1::HistogramRequest>(
                                                     core, settings, chunks.None(), axes, of_none));

  Totals totals(kind, result);
  Turnstile turnstile;
  const auto add = [&](Samples chunk, uint64_t first, uint64_t count) {
    const uint64_t segment =
        chunk.segments ? std::exchange(chunk.segments->first, std::nullopt).value_or(0) : 0;
    const auto part = InOneRequest<v1::HistogramRequest>(core, settings, chunk, axes, of_chunks);
    return turnstile.Pass(first, count, [&] {
      if (part.ok()) totals.Add(segment, *part);
      return part.status();
    });
  };
  // A chunk is no smaller than the results that it brings back.
  const uint64_t result_bytes = 3 * result.counts.host().bytes().size() /
                                (chunks.None().segments ? result.counts.host().shape().front() : 1);
  PRIMD_RETURN_IF_ERROR(chunks.ForEach(SampleChunks::Cut::kLong, settings, add, result_bytes));
  PRIMD_RETURN_IF_ERROR(totals.Finish(core, options, settings, result));
  return result;
}

}  // namespace primd::internal
