#include "kernels/filter/filter.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "base/rounding.h"
#include "kernels/filter/sample_key.h"

namespace primd::kernels {
namespace {

// The keys from `first` up to `end`, where nothing stands for one beyond all.
template <typename Key>
Condition RangeOfKeys(ElementType type, std::optional<Key> first, std::optional<Key> end) {
  const std::optional<Key> last = end ? Thresholds<Key>::Before(*end) : kGreatestKey<Key>;
  if (!first || !last) return {.lo = ToBits(Key{1}), .hi = ToBits(Key{0}), .type = type};
  return {.lo = ToBits(*first), .hi = ToBits(*last), .type = type};
}

// The keys that have reached an odd number of the turns.
template <typename Key>
Condition OfTurns(ElementType type, const std::vector<Key>& turns, std::string& sets) {
  const auto turn = [&](size_t i) {
    return i < turns.size() ? std::optional(turns[i]) : std::nullopt;
  };
  if (turns.size() <= 2) return RangeOfKeys(type, turn(0), turn(1));

  const uint64_t start = sets.size();
  sets.append(reinterpret_cast<const char*>(turns.data()), turns.size() * sizeof(Key));
  sets.resize(RoundUp(sets.size(), sizeof(uint64_t)));
  return {.lo = start, .hi = turns.size(), .type = type, .is_set = true};
}

// In order, and without NaN.
std::vector<Exact> Sorted(ElementType type, std::span<const std::byte> bytes) {
  return Visit(type, [&]<typename T>(T) {
    std::vector<WideOf<T>> values;
    for (const T value :
         std::span(reinterpret_cast<const T*>(bytes.data()), bytes.size() / sizeof(T))) {
      if (!IsNan(Widen(value))) values.push_back(Widen(value));
    }
    std::ranges::sort(values);
    return std::vector<Exact>(values.begin(), values.end());
  });
}

}  // namespace

Condition Condition::Between(ElementType type, std::optional<Bound> lo, std::optional<Bound> hi) {
  return VisitKey(type, [&]<typename Key>(Key) {
    const auto threshold = [type](const Bound& bound, bool strictly) {
      const auto rounded = [&]<typename T>(T) {
        return RoundTo<T>(static_cast<double>(bound.value));
      };
      const Exact value = IsFloat(type) && !bound.exact ? Visit(type, rounded) : bound.value;
      return Thresholds<Key>(type, IsFloat(type) || !bound.integer).From(value, strictly);
    };
    return RangeOfKeys<Key>(type, lo ? threshold(*lo, lo->open) : kLeastKey<Key>,
                            hi ? threshold(*hi, !hi->open) : std::nullopt);
  });
}

Condition Condition::Among(ElementType type, ElementType value_type,
                           std::span<const std::byte> values, std::string& sets) {
  return VisitKey(type, [&]<typename Key>(Key) -> Condition {
    const Thresholds<Key> thresholds(type, IsFloat(type) || IsFloat(value_type));
    std::vector<Key> turns;
    for (const Exact value : Sorted(value_type, values)) {
      const std::optional<Key> first = thresholds.From(value, /*strictly=*/false);
      const std::optional<Key> end = thresholds.From(value, /*strictly=*/true);
      if (!first || first == end) continue;
      // One that meets the last carries it on.
      turns.empty() || *first > turns.back() ? turns.push_back(*first) : turns.pop_back();
      if (!end) break;
      turns.push_back(*end);
    }
    return OfTurns(type, turns, sets);
  });
}

Condition Condition::Without(uint64_t bits, std::string& sets) const {
  const auto without = [&]<typename Key>(Key key) {
    std::vector<Key> turns;
    if (is_set) {
      const auto* own = reinterpret_cast<const Key*>(&sets[lo]);
      turns.assign(own, own + hi);
      sets.resize(lo);
    } else if (lo <= hi) {
      turns.push_back(lo);
      if (hi != kGreatestKey<Key>) turns.push_back(hi + 1);
    }
    const auto flip_from = [&](Key first) {
      const auto at = std::ranges::lower_bound(turns, first);
      at != turns.end() && *at == first ? turns.erase(at) : turns.insert(at, first);
    };
    // No sample has a key beyond this one, so no turn is needed there.
    const auto last = static_cast<Key>(~uint64_t{0} >> (64 - 8 * SizeOf(type)));
    turns.erase(std::ranges::upper_bound(turns, last), turns.end());
    if ((std::ranges::upper_bound(turns, key) - turns.begin()) % 2 == 1) {
      flip_from(key);
      if (key != last) flip_from(key + 1);
    }
    return OfTurns(type, turns, sets);
  };
  const uint64_t key = KeyOfBits(type, bits, type);
  return SizeOf(type) == 8 ? without(key) : without(static_cast<uint32_t>(key));
}

Condition Condition::Within(const Condition& other) const {
  Condition both = *this;
  VisitKey(type, [&]<typename Key>(Key) {
    both.lo = ToBits(std::max(FromBits<Key>(lo), FromBits<Key>(other.lo)));
    both.hi = ToBits(std::min(FromBits<Key>(hi), FromBits<Key>(other.hi)));
  });
  return both;
}

}  // namespace primd::kernels
