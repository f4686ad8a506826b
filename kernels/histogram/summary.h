// A statistic of all selected values, in one pass. Each share of the items gives a Summary, and
// the host merges those in order. So a result has the same bits on every run.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "base/rounding.h"
#include "kernels/core/problem.h"
#include "kernels/filter/tile.h"
#include "kernels/histogram/statistics.h"
#include "kernels/histogram/tuning.h"

namespace primd::kernels {

// What a grid of one bin would keep, but for kSumAndSquares: that has the mean in place of the
// sum, and the squares of the distances from it.
struct Summary {
  // Squares merge by the formula of Chan, Golub and LeVeque, which subtracts no large ones.
  constexpr void Merge(const Summary& other, Keeps keeps) {
    if (other.count == 0) return;
    if (keeps == Keeps::kSumAndSquares && count != 0) {
      const double share =
          static_cast<double>(other.count) / static_cast<double>(count + other.count);
      const double gap = other.sum - sum;
      squares += other.squares + gap * gap * share * static_cast<double>(count);
      sum += gap * share;
    } else {
      sum += other.sum;
      squares += other.squares;
    }
    word = keeps == Keeps::kWrappingSumAndCount ? word + other.word : std::max(word, other.word);
    count += other.count;
  }

  uint64_t count;
  uint64_t word;
  double sum;
  double squares;
};

struct SummarySpec {
  static constexpr const char* kName = "summary";
  // NOLINTNEXTLINE(readability-enum-initial-value): some stand for several buffers.
  enum Buffer : uint8_t { kValues, kSummaries, kFilter, kBufferCount = kFilter + kFilterBuffers };

  Selection selection{};  // Of one row, without channels.
  ElementType type{};
  Keeps keeps{};

  constexpr uint64_t Items() const { return selection.raster.columns; }
  constexpr uint64_t ShareItems() const {
    return RoundUp(CeilDiv(Items(), SummaryTuning::kMostShares), SummaryTuning::kShareGranule);
  }
  constexpr uint64_t Shares() const { return Items() == 0 ? 0 : CeilDiv(Items(), ShareItems()); }
  constexpr uint64_t ValueBytes() const {
    return keeps == Keeps::kCount ? 0 : Items() * SizeOf(type);
  }
  constexpr std::array<BufferUse, kBufferCount> Buffers() const {
    std::array<BufferUse, kBufferCount> uses{
        {{Access::kRead, ValueBytes(), true}, {Access::kWrite, Shares() * sizeof(Summary), true}}};
    selection.AddFilterUses(uses);
    return uses;
  }
  constexpr uint64_t MovedBytes() const {
    return ValueBytes() + Items() * selection.FilterBytesPerItem();
  }
  static constexpr uint32_t Kernel() { return 0; }
};

// What one thread has seen of a share. It adds in `kLanes` sums, which need not wait for each
// other.
template <typename Tile, uint32_t kLanes>
class Summarizer {
 public:
  PRIMD_ON_DEVICE void Add(const Problem<SummarySpec>& problem, const Tile& tile) {
    const Keeps keeps = problem.spec.keeps;
    const TileColumn column{problem.buffers[SummarySpec::kValues], problem.spec.type,
                            tile.stretch.item};
    const auto marks = MarksOf(problem, tile);
    const auto is_kept = [&](uint32_t i) { return marks[i] < kFirstTermMark; };
    if (keeps >= Keeps::kWrappingSumAndCount) {
      VisitKey(column.type, [&]<typename Key>(Key) {
        Fold(tile, ReadKeys<Key>(tile, column), is_kept, keeps, KeyOfZero(column.type));
      });
    } else if (keeps != Keeps::kCount) {
      AddReals(tile, ReadReals(tile, column), is_kept, keeps);
    }
    ForEachItem(tile, [&](uint32_t i) { count_ += is_kept(i) ? 1 : 0; });
  }

  constexpr Summary Of(Keeps keeps) const {
    Summary all{count_, word_, 0, 0};
    for (uint32_t lane = 0; lane < kLanes; ++lane) {
      all.sum += sums_[lane];
      all.squares += squares_[lane];
    }
    if (keeps != Keeps::kSumAndSquares || count_ == 0) return all;
    const double lead = all.sum / count_;
    return {count_, 0, centre_ + lead, all.squares - all.sum * lead};
  }

 private:
  template <typename Keys>
  PRIMD_ON_DEVICE void Fold(const Tile& tile, const Keys& keys, auto is_kept, Keeps keeps,
                            uint64_t zero) {
    const auto fold = [&](Keeps known, auto word) {
      ForEachItem(tile, [&](uint32_t i) {
        const auto own = static_cast<decltype(word)>(is_kept(i) ? WordOf(known, keys[i], zero) : 0);
        word = known == Keeps::kWrappingSumAndCount ? word + own : std::max(word, own);
      });
      word_ = word;
    };
    const auto extreme = static_cast<BitsOf<typename Keys::value_type>>(word_);
    if (keeps == Keeps::kLeastAndCount) return fold(Keeps::kLeastAndCount, extreme);
    if (keeps == Keeps::kGreatestAndCount) return fold(Keeps::kGreatestAndCount, extreme);
    if constexpr (std::is_integral_v<typename Keys::value_type>)
      fold(Keeps::kWrappingSumAndCount, word_);
  }

  // Squares are of the distances from one of the values, which keeps them small.
  PRIMD_ON_DEVICE void AddReals(const Tile& tile, const TileOf<Tile, double>& values, auto is_kept,
                                Keeps keeps) {
    if (keeps == Keeps::kSumAndSquares && count_ == 0)
      ForEachItem(tile, [&](uint32_t i) { centre_ = is_kept(i) ? values[i] : centre_; });
    PRIMD_UNROLL
    for (typename Tile::Index first = 0; first < tile.size(); first += kLanes) {
      for (typename Tile::Index lane = 0; lane < kLanes; ++lane) {
        const double distance = values[first + lane] - centre_;
        const double kept = is_kept(first + lane) ? distance : 0;
        sums_[lane] += kept;
        squares_[lane] += kept * kept;
      }
    }
  }

  uint32_t count_ = 0;
  uint64_t word_ = 0;
  double centre_ = 0;
  std::array<double, kLanes> sums_{};
  std::array<double, kLanes> squares_{};
};

}  // namespace primd::kernels
