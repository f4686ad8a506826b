#include "kernels/histogram/axis_builder.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <optional>
#include <type_traits>

#include "kernels/histogram/bin_finder.h"
#include "kernels/histogram/spread.h"
#include "kernels/histogram/tuning.h"

namespace primd::kernels {
namespace {

uint32_t CellsFor(uint32_t bins) {
  return std::clamp(HistogramTuning::kCellsPerBin * bins, 1U, kMaxPosition);
}

template <typename Key>
class Builder final : public AxisBuilder {
  using Keys = Thresholds<Key>;
  using Finder = BinFinder<Key>;

 public:
  Builder(ElementType sample_type, ElementType edge_type, uint32_t bins, bool open_end)
      : keys_(sample_type, ComparedAsDoubles(sample_type, edge_type)),
        edge_type_(edge_type),
        open_end_(open_end),
        axis_{.sample_type = sample_type, .bins = bins} {
    table_.reserve(MostTableBytes(bins, sample_type));
  }

  void Add(std::span<const std::byte> edges) override {
    Visit(edge_type_, [&]<typename Edge>(Edge) {
      AddTyped(std::span(reinterpret_cast<const Edge*>(edges.data()), edges.size() / sizeof(Edge)));
    });
  }

  // It goes through the thresholds to calibrate a guess and, if that fails, again to make a guide.
  bool Continue() override {
    if (TakeAsIntegers()) return true;
    if (axis_.cells == 0) {
      if ((calibrated_ != 0 || StartGuess()) && Calibrate()) return calibrated_ == axis_.reachable;
      StartGuide();
    }
    return ExtendGuide();
  }

  const Axis& axis() const override { return axis_; }
  const std::string& table() const override { return table_; }

 private:
  std::span<Key> thresholds() { return {reinterpret_cast<Key*>(table_.data()), axis_.reachable}; }

  template <typename Edge>
  void AddTyped(std::span<const Edge> edges) {
    uint32_t index = table_.size() / sizeof(Key);
    if (index == 0) lo_ = Widen(edges.front());
    hi_ = Widen(edges.back());
    table_.resize(table_.size() + edges.size() * sizeof(Key));
    Key* const all = thresholds().data();
    for (const Edge edge : edges) {
      const std::optional<Key> key = keys_.From(Widen(edge), index == axis_.bins && !open_end_);
      all[index] = key.value_or(kGreatestKey<Key>);
      if (index != 0 && index != axis_.bins) consecutive_ &= all[index] - all[index - 1] == 1;
      if (key) ++axis_.reachable;
      ++index;
    }
  }

  bool TakeAsIntegers() {
    if (!std::is_integral_v<Key> || !consecutive_ || axis_.bins == 0 ||
        axis_.reachable <= axis_.bins)
      return false;
    axis_.of_integers = true;
    axis_.origin = ToBits(thresholds().front());
    axis_.end = ToBits(thresholds().back());
    table_.clear();
    return true;
  }

  bool StartGuess() {
    if (axis_.bins > kMaxPosition || lo_ == hi_ || !std::isfinite(hi_ - lo_)) return false;
    // Integers would lie right on whole edges, and so be in doubt if scaling rounds at all.
    const bool whole =
        std::is_integral_v<Key> && lo_ == std::floor(lo_) && std::fmod(hi_ - lo_, axis_.bins) == 0;
    const Exact shift = whole ? 0.5 : 0;
    Spread(keys_, lo_ - shift, hi_ - shift, axis_);
    return true;
  }

  // Takes in the next thresholds. Returns whether a guess is, so far, never off by half a bin.
  bool Calibrate() {
    const Finder finder(axis_, nullptr);
    const auto allow_for = [&](Key key, uint32_t edge, bool reached) {
      const auto place = finder.Locate(key);
      const float past = static_cast<float>(int64_t{place.nearest} - edge) + place.past;
      if ((past >= 0) == reached || (place.at_end && past == 0)) return;
      axis_.margin = std::max(axis_.margin, NextUp(std::abs(past)));
    };
    for (const uint32_t end = std::min(calibrated_ + HistogramTuning::kPieceEdges, axis_.reachable);
         calibrated_ < end && axis_.margin <= 0.5F;) {
      const uint32_t edge = calibrated_++;
      const Key threshold = thresholds()[edge];
      if (const std::optional<Key> before = Keys::Before(threshold))
        allow_for(*before, edge, false);
      allow_for(threshold, edge, true);
    }
    if (axis_.reachable <= axis_.bins) allow_for(kGreatestKey<Key>, axis_.reachable, false);
    return axis_.margin <= 0.5F;
  }

  void StartGuide() {
    axis_.cells = CellsFor(axis_.bins);
    table_.resize(axis_.TableBytes());
    // Thresholds at the ends of the key type, such as infinities, say nothing of the rest.
    const std::span inner(std::ranges::upper_bound(thresholds(), kLeastKey<Key>),
                          std::ranges::lower_bound(thresholds(), kGreatestKey<Key>));
    if (inner.empty()) {
      Spread(keys_, 0, 1, axis_);
      return;
    }
    Spread(keys_, keys_.SampleOf(inner.front()), keys_.SampleOf(inner.back()), axis_);
    const Finder finder(axis_, nullptr);
    const float least = finder.LogarithmOf(inner.front());
    const float most = finder.LogarithmOf(inner.back());
    if (least == most) return;
    Axis logarithmic = axis_;
    logarithmic.logarithmic = true;
    logarithmic.lead = -least;
    logarithmic.scale = 1 / (most - least);
    if (Crowding(logarithmic, inner) < Crowding(axis_, inner)) axis_ = logarithmic;
  }

  // The steps that searches would take, added up over a few stretches of the thresholds.
  static uint32_t Crowding(const Axis& axis, std::span<const Key> keys) {
    const Finder finder(axis, nullptr);
    const size_t length = std::max<size_t>(keys.size() / HistogramTuning::kCrowdingStretches, 1);
    uint32_t steps = 0;
    for (size_t at = length; at < keys.size(); at += length)
      steps +=
          std::bit_width(length / (finder.CellOf(keys[at]) - finder.CellOf(keys[at - length]) + 1));
    return steps;
  }

  // Counts the next thresholds into their cells. After the last, it turns counts into entries.
  bool ExtendGuide() {
    const Finder finder(axis_, nullptr);
    const std::span guide(reinterpret_cast<uint32_t*>(thresholds().data() + axis_.bins + 1),
                          axis_.cells + 1);
    for (const uint32_t end = std::min(guided_ + HistogramTuning::kPieceEdges, axis_.reachable);
         guided_ < end; ++guided_) {
      ++guide[finder.CellOf(thresholds()[guided_])];
    }
    if (guided_ < axis_.reachable) return false;
    for (uint32_t earlier = 0; uint32_t& entry : guide) {
      const uint32_t own = entry;
      entry = GuideEntry(earlier, own);
      earlier += own;
    }
    return true;
  }

  const Keys keys_;
  const ElementType edge_type_;
  const bool open_end_;
  Axis axis_;
  std::string table_;
  Exact lo_ = 0;
  Exact hi_ = 0;
  bool consecutive_ = true;  // Whether all thresholds but the last are.
  uint32_t calibrated_ = 0;  // Thresholds so far.
  uint32_t guided_ = 0;
};

}  // namespace

std::unique_ptr<AxisBuilder> AxisBuilder::For(ElementType sample_type, ElementType edge_type,
                                              uint32_t bins, bool open_end) {
  return VisitKey(sample_type, [&]<typename Key>(Key) -> std::unique_ptr<AxisBuilder> {
    return std::make_unique<Builder<Key>>(sample_type, edge_type, bins, open_end);
  });
}

uint64_t MostTableBytes(uint32_t bins, ElementType sample_type) {
  return Axis{.sample_type = sample_type, .bins = bins, .cells = CellsFor(bins)}.TableBytes();
}

}  // namespace primd::kernels
