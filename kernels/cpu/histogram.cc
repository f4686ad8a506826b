// Each piece counts into counters of its own and adds them to the result. When the bins are too
// many for that, collisions are rare too, and pieces add straight to the result.

#include <array>
#include <atomic>
#include <cstdint>
#include <mutex>
#include <span>

#include "kernels/bin_finder.h"
#include "kernels/cpu/parallel.h"
#include "kernels/cpu/run.h"

namespace primd::kernels::cpu {
namespace {

constexpr uint64_t kPieceItems = 1 << 18;
constexpr uint32_t kPrivateCounters = 1 << 14;  // On the stack.

void Add(uint64_t& counter, uint64_t amount) {
  std::atomic_ref(counter).fetch_add(amount, std::memory_order_relaxed);
}

template <typename Sample>
void CountPiece(const Problem<HistogramSpec>& problem, uint64_t begin, uint64_t end) {
  const auto finder = MakeBinFinder<Sample>(problem);
  const auto* samples = problem.Get<const Sample>(HistogramSpec::kSamples);
  const auto counter_of = [&](uint64_t i) {
    return finder(static_cast<EdgeOf<Sample>>(samples[i]));
  };
  auto* counts = problem.Get<uint64_t>(HistogramSpec::kCounts);
  const uint32_t counters = problem.spec.Counters();

  if (counters > kPrivateCounters) {
    for (uint64_t i = begin; i < end; ++i) Add(counts[counter_of(i)], 1);
    return;
  }
  std::array<uint32_t, kPrivateCounters> own;
  std::fill_n(own.begin(), counters, 0);
  for (uint64_t i = begin; i < end; ++i) ++own[counter_of(i)];
  for (uint32_t counter = 0; counter < counters; ++counter) {
    if (own[counter] != 0) Add(counts[counter], own[counter]);
  }
}

}  // namespace

void Run(const Problem<HistogramSpec>& problem) {
  Visit(problem.spec.sample_type, [&]<typename Sample>(Sample) {
    ForEachPiece(
        problem.spec.count, kPieceItems, sizeof(Sample),
        [&](uint64_t, uint64_t begin, uint64_t end) { CountPiece<Sample>(problem, begin, end); });
  });
}

void Run(const Problem<ExtentSpec>& problem) {
  std::mutex mutex;
  Visit(problem.spec.sample_type, [&]<typename Sample>(Sample) {
    const auto* samples = problem.Get<const Sample>(ExtentSpec::kSamples);
    ForEachPiece(problem.spec.count, kPieceItems, sizeof(Sample),
                 [&](uint64_t, uint64_t begin, uint64_t end) {
                   const Extent own = ExtentOf(std::span(samples + begin, samples + end));
                   const std::scoped_lock lock(mutex);
                   problem.Get<Extent>(ExtentSpec::kExtent)->Merge(own);
                 });
  });
}

}  // namespace primd::kernels::cpu
