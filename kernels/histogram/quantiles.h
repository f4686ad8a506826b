// Quantiles by narrowing histograms.
//
// Method. Each quantile needs the samples of two ranks, its targets. A sample's ordered bits are
// found a digit at a time, from the top. A pass counts, for each target, the next digit of the
// samples that begin with the prefix found so far. A scan adds those counts up, and a search of
// them gives the target's digit, and its rank among the samples with that longer prefix.
//
// A row's targets are in order, and so their prefixes are. Those with the same prefix share the
// counters of the first.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <type_traits>

#include "base/quantile_ranks.h"
#include "kernels/core/element_type.h"
#include "kernels/core/problem.h"
#include "kernels/core/search.h"
#include "kernels/filter/sample_key.h"
#include "kernels/histogram/axis.h"

namespace primd::kernels {

struct WantedQuantile {
  double q;
  uint64_t place;  // Among the results.
};

struct RowTotals {
  uint64_t samples;  // Without NaN.
  uint64_t nans;
};

template <typename Key>
constexpr BitsOf<Key> PrefixOf(Digit digit, Key key) {
  return ToOrdered(key) >> digit.shift >> digit.bits;
}

// Among its row's, for a key that has the prefix of the target whose first bin this is.
template <typename Key>
PRIMD_ON_DEVICE uint32_t SlotOfDigit(Digit digit, Key key, uint32_t first_bin) {
  const auto own = static_cast<uint32_t>(ToOrdered(key) >> digit.shift) & ((1U << digit.bits) - 1);
  return IsNan(key) ? digit.Bins() + kNan : first_bin + own + 1;
}

// The first of a row's targets that has the prefix, or their number.
[[gnu::noinline]] PRIMD_HOST_DEVICE inline uint32_t FirstWithPrefix(uint64_t prefix,
                                                                    const uint64_t* prefixes,
                                                                    uint32_t count) {
  const uint32_t first = FirstAtOrAbove(count, [=](uint32_t i) { return prefixes[i]; }, prefix);
  return first < count && prefixes[first] == prefix ? first : count;
}

// Moves each target of each row one digit on.
struct NarrowSpec {
  static constexpr const char* kName = "narrow";
  enum Buffer : uint8_t {
    kCounters,  // Of the pass, with those of the bins added up through all rows.
    kWanted,    // In order. Only the first pass reads them.
    kTotals,    // A RowTotals for each row, which the first pass sets.
    kRanks,     // These three have a uint64_t for each target of each row.
    kPrefixes,  // The first pass has none.
    kNewPrefixes,
    kBufferCount
  };

  uint64_t count = 0;  // Of the targets of all rows.
  uint32_t targets = 0;
  Digit digit{};
  QuantileRule rule{};

  constexpr uint64_t Rows() const { return count / targets; }
  constexpr std::array<BufferUse, kBufferCount> Buffers() const {
    return {
        {{Access::kRead, Rows() * (digit.Bins() + kFlowCount) * 8},
         {Access::kRead, digit.is_first ? targets / 2 * sizeof(WantedQuantile) : 0, Rows() == 1},
         {Access::kUpdate, Rows() * sizeof(RowTotals)},
         {Access::kUpdate, count * 8},
         {Access::kRead, digit.is_first ? 0 : count * 8},
         {Access::kWrite, count * 8}}};
  }
  constexpr uint64_t MovedBytes() const { return count * 8 * (4 + digit.bits); }
  static constexpr uint32_t Kernel() { return 0; }
};

struct NarrowTarget {
  PRIMD_HOST_DEVICE void operator()(const Problem<NarrowSpec>& problem, uint64_t index) const {
    const NarrowSpec& spec = problem.spec;
    const uint64_t row = index / spec.targets;
    const auto target = static_cast<uint32_t>(index % spec.targets);
    const auto* const counters = problem.Get<const uint64_t>(NarrowSpec::kCounters);
    uint64_t& rank = problem.Get<uint64_t>(NarrowSpec::kRanks)[index];

    uint64_t first = row * spec.digit.Bins();
    uint64_t prefix = 0;
    if (!spec.digit.is_first) {
      const uint64_t* prefixes =
          problem.Get<const uint64_t>(NarrowSpec::kPrefixes) + index - target;
      prefix = prefixes[target];
      first += FirstWithPrefix(prefix, prefixes, spec.targets) << spec.digit.bits;
    }
    const uint64_t earlier = first == 0 ? 0 : counters[first - 1];
    const auto before = [=](uint32_t digit) {
      return digit == 0 ? 0 : counters[first + digit - 1] - earlier;
    };
    const uint32_t digits = 1 << spec.digit.bits;
    if (spec.digit.is_first) {
      const uint64_t nans = counters[spec.Rows() * digits + row * kFlowCount + kNan];
      if (target == 0) problem.Get<RowTotals>(NarrowSpec::kTotals)[row] = {before(digits), nans};
      rank = RankOf(problem, target, std::max<uint64_t>(before(digits), 1));
    }
    const uint32_t digit = LastAtOrBelow(digits, before, rank);
    rank -= before(digit);
    problem.Get<uint64_t>(NarrowSpec::kNewPrefixes)[index] = prefix << spec.digit.bits | digit;
  }

  // To keep them in order, a quantile has no `lo` of its own if that is the one before's too.
  static constexpr uint64_t RankOf(const Problem<NarrowSpec>& problem, uint32_t target,
                                   uint64_t samples) {
    const auto ranks = [&](uint32_t quantile) {
      return RanksOf(problem.spec.rule, samples,
                     problem.Get<WantedQuantile>(NarrowSpec::kWanted)[quantile].q);
    };
    if (target % 2 == 1) return ranks(target / 2).hi;
    return std::max(ranks(target / 2).lo, target == 0 ? 0 : ranks(target / 2 - 1).hi);
  }
};

// Writes each quantile of each row, once the prefixes are whole samples.
struct InterpolateSpec {
  static constexpr const char* kName = "interpolate";
  enum Buffer : uint8_t {
    kWanted,  // These three are a NarrowSpec's.
    kTotals,
    kPrefixes,
    kOutput,    // [place][row], of all rows.
    kAnyEmpty,  // A uint64_t that becomes 1 if a row has no samples. Its floats are then NaN.
    kBufferCount
  };

  uint64_t count = 0;  // Of the quantiles of all its rows.
  uint32_t quantiles = 0;
  uint64_t first_row = 0;
  uint64_t all_rows = 0;
  uint64_t all_quantiles = 0;
  QuantileRule rule{};
  ElementType sample_type{};
  ElementType result_type{};  // That, or f64.
  bool skip_nan = false;

  constexpr std::array<BufferUse, kBufferCount> Buffers() const {
    return {{{Access::kRead, quantiles * sizeof(WantedQuantile), count == quantiles},
             {Access::kRead, count / quantiles * sizeof(RowTotals)},
             {Access::kRead, 2 * count * 8},
             {Access::kUpdate, all_quantiles * all_rows * SizeOf(result_type)},
             {Access::kUpdate, sizeof(uint64_t), true}}};
  }
  constexpr uint64_t MovedBytes() const { return count * 40; }
  static constexpr uint32_t Kernel() { return 0; }
};

struct WriteQuantile {
  PRIMD_HOST_DEVICE void operator()(const Problem<InterpolateSpec>& problem, uint64_t index) const {
    const InterpolateSpec& spec = problem.spec;
    const uint64_t row = index / spec.quantiles;
    const auto quantile = static_cast<uint32_t>(index % spec.quantiles);
    const auto* const wanted = problem.Get<const WantedQuantile>(InterpolateSpec::kWanted);
    const RowTotals totals = problem.Get<RowTotals>(InterpolateSpec::kTotals)[row];
    if (totals.samples == 0) *problem.Get<uint64_t>(InterpolateSpec::kAnyEmpty) = 1;
    const bool is_nan = totals.samples == 0 || (totals.nans != 0 && !spec.skip_nan);

    const auto ranks_of = [&](uint32_t i) {
      return RanksOf(spec.rule, std::max<uint64_t>(totals.samples, 1), wanted[i].q);
    };
    const QuantileRanks ranks = ranks_of(quantile);
    const uint32_t first_with_lo =
        FirstAtOrAbove(quantile, [&](uint32_t i) { return ranks_of(i).lo; }, ranks.lo);
    const uint64_t* found =
        problem.Get<uint64_t>(InterpolateSpec::kPrefixes) + 2 * (index - quantile);
    const uint64_t place = wanted[quantile].place * spec.all_rows + spec.first_row + row;
    Visit(spec.sample_type, [&]<typename T>(T) {
      const T lo = FromOrdered<T>(found[size_t{2} * first_with_lo]);
      const T hi = FromOrdered<T>(found[2 * quantile + 1]);
      const auto write = [&]<typename Result>(Result result) {
        problem.Get<Result>(InterpolateSpec::kOutput)[place] =
            is_nan || IsNan(Widen(result)) ? NanOrZero<Result>() : result;
      };
      if (PicksASample(spec.rule)) {
        write(lo);
      } else if (spec.result_type == ElementType::kF64) {
        write(Between<double>(spec.rule, lo, hi, ranks));
      } else if constexpr (IsFloat(TypeOf<T>())) {
        write(Narrow<T>(Between<T>(spec.rule, lo, hi, ranks)));
      }
    });
  }

  // With each step rounded as NumPy's is, except that the distance of two integers does not wrap.
  template <typename Result, typename T>
  PRIMD_HOST_DEVICE static double Between(QuantileRule rule, T lo, T hi, QuantileRanks ranks) {
    const auto from = static_cast<double>(Widen(lo));
    const auto to = static_cast<double>(Widen(hi));
    if (rule == QuantileRule::kMeanOfNeighbours)
      return ranks.lo == ranks.hi ? from : RoundTo<WideOf<Result>>(from + to) / 2;
    double distance = 0;
    if constexpr (IsFloat(TypeOf<T>())) {
      distance = RoundTo<T>(to - from);
    } else {
      distance = static_cast<double>(ToKey(hi) - ToKey(lo));
    }
    const auto part = [&](double share) {
      return RoundTo<Result>(distance * RoundTo<Result>(share));
    };
    return ranks.share < 0.5 ? from + part(ranks.share) : to - part(1 - ranks.share);
  }
};

}  // namespace primd::kernels
