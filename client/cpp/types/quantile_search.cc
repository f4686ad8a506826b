#include <algorithm>
#include <bit>
#include <limits>
#include <string>
#include <utility>

#include "base/quantile_ranks.h"
#include "primd/analysis.h"

namespace primd {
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

}  // namespace

QuantileSearch::QuantileSearch(ElementType type, const QuantileOptions& options,
                               uint64_t array_bytes)
    : type_(type),
      options_{.q = options.q,
               .method = options.method,
               .skip_nan = options.skip_nan,
               .keep_type = options.keep_type},
      most_edges_(std::min(kMostEdges, array_bytes / kRoomForEachEdge)),
      targets_{{0, 0, SampleOrder(type).Last()}} {
  CutTargets();
}

HostArray QuantileSearch::edges() const { return SampleOrder(type_).SamplesAt(edges_); }

void QuantileSearch::CutTargets() {
  const uint64_t each = std::max(most_edges_ / targets_.size(), kLeastEdgesForEach);
  edges_.clear();
  for (const auto& [rank, lo, hi] : targets_) {
    const uint64_t step = (hi - lo) / each + 1;
    for (uint64_t i = 0; i <= (hi - lo) / step; ++i) edges_.push_back(lo + i * step);
  }
  std::ranges::sort(edges_);
  edges_.erase(std::ranges::unique(edges_).begin(), edges_.end());
  edges_.push_back(edges_.back());  // One alone would make no bin.
}

void QuantileSearch::Take(std::span<const int64_t> counts, std::span<const int64_t> flow) {
  std::vector<uint64_t> below = {static_cast<uint64_t>(flow[0])};  // Each edge.
  for (const int64_t count : counts) below.push_back(below.back() + count);
  if (std::exchange(total_, below.back() + flow[1]) == 0) {
    gives_nan_ = flow[2] != 0 && !options_.skip_nan;
    done_ = total_ == 0 || gives_nan_;
    if (done_) return;
    targets_.clear();
    for (const double q : options_.q) {
      const QuantileRanks ranks = RanksOf(static_cast<QuantileRule>(options_.method), total_, q);
      for (const uint64_t rank : {ranks.lo, ranks.hi})
        targets_.push_back({rank, 0, SampleOrder(type_).Last()});
    }
  }
  for (auto& [rank, lo, hi] : targets_) {
    const size_t next = std::max<size_t>(std::ranges::upper_bound(below, rank) - below.begin(), 1);
    lo = std::clamp(edges_[next - 1], lo, hi);
    if (next != edges_.size()) hi = std::clamp(edges_[next] - 1, lo, hi);
  }
  done_ =
      std::ranges::all_of(targets_, [](const Target& target) { return target.lo == target.hi; });
  if (!done_) CutTargets();
}

// A server interpolates, so that it is done in one way.
std::pair<HostArray, QuantileOptions> QuantileSearch::Found(size_t index) const {
  const SampleOrder order(type_);
  QuantileOptions options{
      .q = {options_.q[index]}, .method = options_.method, .keep_type = options_.keep_type};
  if (total_ == 0 || gives_nan_)
    return {order.SamplesAt(std::vector(gives_nan_ ? 1 : 0, order.Last() + 1)), options};
  const auto rule = static_cast<QuantileRule>(options_.method);
  const QuantileRanks ranks = RanksOf(rule, total_, options_.q[index]);
  std::vector<uint64_t> both = {targets_[2 * index].lo, targets_[2 * index + 1].lo};
  both.resize(1 + ranks.hi - ranks.lo);
  options.q = {ranks.share};
  if (!PicksASample(rule) && rule != QuantileRule::kMeanOfNeighbours)
    options.method = QuantileMethod::kLinear;
  return {order.SamplesAt(both), options};
}

}  // namespace primd
