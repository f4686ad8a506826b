// Host data is uploaded for its quantiles: all of it or, if the device has no room, some rows at a
// time. A row that does not fit by itself is narrowed from here, by histograms that go in chunks.

#include <algorithm>
#include <cstring>
#include <limits>
#include <numeric>
#include <string>
#include <utility>
#include <vector>

#include "base/contract.h"
#include "base/quantile_ranks.h"
#include "client/cpp/chunking/sample_chunks.h"
#include "client/cpp/requests/exchange.h"
#include "client/cpp/requests/large.h"

namespace primd::internal {
namespace {

// Of one histogram, unless each of the wanted samples would get fewer than the second.
constexpr uint64_t kMostEdges = 1 << 16;
constexpr uint64_t kLeastEdgesForEach = 4;
constexpr uint64_t kRoomForEachEdge = 256;  // In bytes of the device's.

// Numbers the samples of a type in their order, without NaN.
class SampleOrder {
 public:
  explicit SampleOrder(ElementType type)
      : type_(type), sign_(uint64_t{1} << (8 * SizeOf(type) - 1)) {
    using enum ElementType;
    if (type == kF16) infinity_ = 0x7C00;
    if (type == kBF16) infinity_ = 0x7F80;
    if (type == kF32) infinity_ = std::bit_cast<uint32_t>(std::numeric_limits<float>::infinity());
    if (type == kF64) infinity_ = std::bit_cast<uint64_t>(std::numeric_limits<double>::infinity());
  }

  uint64_t Last() const {
    if (type_ == ElementType::kBool) return 1;
    return infinity_ != 0 ? 2 * infinity_ + 1 : 2 * sign_ - 1;
  }

  // For floats, the number after the last stands for NaN.
  HostArray SamplesAt(const std::vector<uint64_t>& numbers) const {
    const bool is_signed = Visit(type_, []<typename T>(T) { return std::is_signed_v<T>; });
    std::string bytes;
    for (const uint64_t number : numbers) {
      uint64_t bits = is_signed ? number ^ sign_ : number;
      if (infinity_ != 0)
        bits = number <= infinity_ ? sign_ | (infinity_ - number) : number - infinity_ - 1;
      bytes.append(reinterpret_cast<const char*>(&bits), SizeOf(type_));
    }
    return {type_, {numbers.size()}, std::move(bytes)};
  }

 private:
  ElementType type_;
  uint64_t sign_;
  uint64_t infinity_ = 0;  // Its bits, for floats.
};

class LargeQuantile {
 public:
  LargeQuantile(ClientCore& core, const SampleChunks& chunks, const QuantileOptions& options,
                const CallSettings& settings)
      : core_(core),
        chunks_(chunks),
        options_(options),
        settings_(settings),
        rows_(options.rows.value_or(1)) {}

  absl::StatusOr<QuantileResult> Run() {
    PRIMD_RETURN_IF_ERROR(FindRows(0, rows_));
    Shape shape{options_.q.size()};
    if (options_.rows) shape.push_back(rows_);
    PRIMD_ASSIGN_OR_RETURN(Output output, Place(core_, HostArray(type_, shape, std::move(bytes_)),
                                                options_.output_to, settings_));
    return QuantileResult{std::move(output), execution_};
  }

 private:
  // The sample of a rank lies between these numbers of a SampleOrder.
  struct Target {
    uint64_t rank;
    uint64_t lo;
    uint64_t hi;
  };

  // Keeps the answer for those quantiles and rows.
  absl::Status Ask(const Operand& samples, const QuantileOptions& options, uint64_t first_q,
                   uint64_t first_row) {
    PRIMD_ASSIGN_OR_RETURN(const auto part,
                           InOneRequest<v1::QuantileRequest>(core_, settings_, samples, options));
    std::tie(type_, execution_) = std::pair(part.output.host().type(), part.execution);
    bytes_.resize(options_.q.size() * rows_ * SizeOf(type_));
    const uint64_t run = options.rows.value_or(1) * SizeOf(type_);
    for (uint64_t i = 0; i < options.q.size(); ++i)
      std::memcpy(&bytes_[((first_q + i) * rows_ + first_row) * SizeOf(type_)],
                  &part.output.host().bytes()[i * run], run);
    return absl::OkStatus();
  }

  // NOLINTNEXTLINE(misc-no-recursion): each call has half the rows.
  absl::Status FindRows(uint64_t first, uint64_t rows) {
    const uint64_t length = chunks_.items() / rows_;
    const Samples samples = chunks_.Part(first * length, rows * length);
    if (rows * length * chunks_.item_bytes() <= room_) {
      QuantileOptions options = options_;
      std::tie(options.mask, options.filter, options.output_to) =
          std::tuple(samples.mask, samples.filter, ToHost());
      if (options.rows) options.rows = rows;
      absl::Status status = Ask(samples.x, options, 0, first);
      if (ReasonOf(status) != "QUOTA_FULL" && ReasonOf(status) != "LIMIT_EXCEEDED") return status;
      room_ = rows * length * chunks_.item_bytes() / 4;
    }
    if (rows == 1) return Narrow(samples, first);
    PRIMD_RETURN_IF_ERROR(FindRows(first, rows / 2));
    return FindRows(first + rows / 2, rows - rows / 2);
  }

  // They cut up each target's span, and are in order.
  std::vector<uint64_t> EdgesFor(const std::vector<Target>& targets) const {
    const uint64_t each = std::max(
        std::min(kMostEdges, chunks_.sizes().array_bytes / kRoomForEachEdge) / targets.size(),
        kLeastEdgesForEach);
    std::vector<uint64_t> edges;
    for (const auto& [rank, lo, hi] : targets) {
      const uint64_t step = (hi - lo) / each + 1;
      for (uint64_t i = 0; i <= (hi - lo) / step; ++i) edges.push_back(lo + i * step);
    }
    std::ranges::sort(edges);
    edges.erase(std::ranges::unique(edges).begin(), edges.end());
    return edges;
  }

  absl::Status Narrow(const Samples& samples, uint64_t row) {
    const SampleOrder order(Access::As<Reader>(samples.x)->type);
    const auto rule = static_cast<QuantileRule>(options_.method);
    std::vector<Target> targets = {{0, 0, order.Last()}};
    uint64_t total = 0;
    do {
      std::vector<uint64_t> edges = EdgesFor(targets);
      edges.push_back(edges.back());  // One alone would make no bin.
      PRIMD_ASSIGN_OR_RETURN(
          const HistogramResult counted,
          Histogram(core_, samples, {{.edges = order.SamplesAt(edges), .open_end = true}}, {},
                    settings_));
      const std::span flow = counted.flow.values<int64_t>();
      std::vector<uint64_t> below = {static_cast<uint64_t>(flow[0])};  // Each edge.
      for (const int64_t count : counted.counts.values<int64_t>())
        below.push_back(below.back() + count);
      if (std::exchange(total, below.back() + flow[1]) == 0) {
        if (total == 0 || (flow[2] != 0 && !options_.skip_nan))
          return Ask(order.SamplesAt(std::vector(total == 0 ? 0 : 1, order.Last() + 1)),
                     Plain(options_.q, options_.method), 0, row);
        targets.clear();
        for (const double q : options_.q) {
          for (const uint64_t rank : {RanksOf(rule, total, q).lo, RanksOf(rule, total, q).hi})
            targets.push_back({rank, 0, order.Last()});
        }
      }
      for (auto& [rank, lo, hi] : targets) {
        const size_t next =
            std::max<size_t>(std::ranges::upper_bound(below, rank) - below.begin(), 1);
        lo = std::clamp(edges[next - 1], lo, hi);
        if (next != edges.size()) hi = std::clamp(edges[next] - 1, lo, hi);
      }
    } while (
        std::ranges::any_of(targets, [](const Target& target) { return target.lo != target.hi; }));

    // The server interpolates, so that it is done in one way.
    const bool is_linear = !PicksASample(rule) && rule != QuantileRule::kMeanOfNeighbours;
    for (size_t i = 0; i < options_.q.size(); ++i) {
      const QuantileRanks ranks = RanksOf(rule, total, options_.q[i]);
      std::vector<uint64_t> both = {targets[2 * i].lo, targets[2 * i + 1].lo};
      both.resize(1 + ranks.hi - ranks.lo);
      PRIMD_RETURN_IF_ERROR(
          Ask(order.SamplesAt(both),
              Plain({ranks.share}, is_linear ? QuantileMethod::kLinear : options_.method), i, row));
    }
    return absl::OkStatus();
  }

  QuantileOptions Plain(std::vector<double> q, QuantileMethod method) const {
    return {.q = std::move(q), .method = method, .keep_type = options_.keep_type};
  }

  ClientCore& core_;
  const SampleChunks& chunks_;
  const QuantileOptions& options_;
  const CallSettings& settings_;
  const uint64_t rows_;
  uint64_t room_ = chunks_.sizes().array_bytes / 4 * 3;
  ElementType type_ = ElementType::kF64;
  std::string bytes_;
  Execution execution_;
};

}  // namespace

absl::StatusOr<QuantileResult> Quantile(ClientCore& core, const Operand& samples,
                                        const QuantileOptions& options,
                                        const CallSettings& settings) {
  const Samples all{.x = samples, .mask = options.mask, .filter = options.filter};
  PRIMD_ASSIGN_OR_RETURN(const auto chunks, SampleChunks::Of(core, all, settings));
  // The server words best what is wrong.
  const auto is_quantile = [](double q) { return q >= 0 && q <= 1; };
  const bool is_sound = chunks && options.rows != 0 &&
                        chunks->items() % options.rows.value_or(1) == 0 && !options.q.empty() &&
                        options.q.size() <= kMaxQuantiles &&
                        std::ranges::all_of(options.q, is_quantile);
  if (!is_sound) return InOneRequest<v1::QuantileRequest>(core, settings, samples, options);
  return LargeQuantile(core, *chunks, options, settings).Run();
}

}  // namespace primd::internal
