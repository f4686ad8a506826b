// Each core takes pieces of the bundles. The sieve has its bits in the order of the items.

#include "kernels/filter/select.h"

#include <algorithm>
#include <bit>
#include <cstdint>

#include "kernels/core/cpu/parallel.h"
#include "kernels/core/cpu/run.h"
#include "kernels/filter/cpu/tile.h"
#include "kernels/filter/tile.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/filter/cpu/select.cc"
#include "kernels/core/cpu/vectors.h"

HWY_BEFORE_NAMESPACE();
namespace primd::kernels::cpu::HWY_NAMESPACE {
namespace {

constexpr uint32_t kWordItems = 32;  // Of the sieve.
constexpr uint32_t kBundleWords = kBundleItems / kWordItems;

HWY_FLATTEN void SiftBundles(const Problem<SiftSpec>& problem, Interval bundles) {
  using Tile = CoreTile<kBundleItems, kBundleItems>;
  const Interval items{bundles.begin * kBundleItems,
                       std::min(bundles.end * kBundleItems, problem.spec.Items())};
  ForEachTile<Tile>(problem.spec.selection.raster, items, [&](const Tile& tile) {
    const auto marks = MarksOf(problem, tile);
    uint32_t* const sieve =
        problem.Get<uint32_t>(SiftSpec::kSieve) + tile.stretch.item / kWordItems;
    uint32_t count = 0;
    for (size_t word = 0; word < kBundleWords; ++word) {
      uint32_t passed = 0;
      for (uint32_t i = 0; i < kWordItems; ++i)
        passed |= uint32_t{marks[word * kWordItems + i] < kFirstTermMark} << i;
      sieve[word] = passed;
      count += std::popcount(passed);
    }
    problem.Get<uint32_t>(SiftSpec::kCounts)[tile.stretch.item / kBundleItems] = count;
  });
}

HWY_FLATTEN void PackBundles(const Problem<PackSpec>& problem, Interval bundles) {
  const PackSpec spec = problem.spec;
  const auto* const sieve = problem.Get<const uint32_t>(PackSpec::kSieve);
  if (spec.gives == PackSpec::kMask) {
    auto* const mask = problem.Get<uint8_t>(PackSpec::kOutput);
    const uint64_t end = std::min(bundles.end * kBundleItems, spec.items);
    for (uint64_t i = bundles.begin * kBundleItems; i < end; ++i)
      mask[i] = sieve[i / kWordItems] >> i % kWordItems & 1;
    return;
  }
  uint64_t next =
      bundles.begin == 0 ? 0 : problem.Get<uint32_t>(PackSpec::kEnds)[bundles.begin - 1];
  VisitWord(spec.word_bytes, [&]<typename Word>(Word) {
    const auto* const input = problem.Get<const Word>(PackSpec::kInput);
    auto* const output = problem.Get<Word>(PackSpec::kOutput);
    for (uint64_t word = bundles.begin * kBundleWords; word < bundles.end * kBundleWords; ++word) {
      for (uint32_t left = sieve[word]; left != 0 && next < spec.passed; left &= left - 1) {
        const uint64_t item = word * kWordItems + std::countr_zero(left);
        output[next++] = spec.gives == PackSpec::kItems ? input[item] : spec.first_index + item;
      }
    }
  });
}

}  // namespace
}  // namespace primd::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace primd::kernels::cpu {
namespace {

HWY_EXPORT(SiftBundles);
HWY_EXPORT(PackBundles);

template <typename Spec>
void InPieces(const Problem<Spec>& problem, auto work) {
  ForEachPiece(BundlesOf(problem.spec.Items()), SelectTuning::kCpuPieceBundles,
               kBundleItems * sizeof(uint32_t),
               [&](uint64_t, uint64_t begin, uint64_t end) { work(problem, {begin, end}); });
}

}  // namespace

template <>
void Run(const Problem<SiftSpec>& problem) {
  InPieces(problem, HWY_DYNAMIC_DISPATCH(SiftBundles));
}

template <>
void Run(const Problem<PackSpec>& problem) {
  InPieces(problem, HWY_DYNAMIC_DISPATCH(PackBundles));
}

}  // namespace primd::kernels::cpu
#endif
