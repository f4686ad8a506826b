#include "kernels/histogram/cuda/exact_sums.h"

#include <algorithm>
#include <array>
#include <bit>
#include <limits>
#include <vector>

#include "kernels/core/cuda/item_launcher.cuh"

namespace primd::kernels::gpu {
namespace {

uint32_t EntriesOf(const HistogramSpec& spec) {
  if (!spec.grid.AddsFloats()) return 0;
  const uint64_t reached = std::min(spec.Items() * spec.grid.channels,
                                    spec.MostSegments() * spec.grid.SlotsPerSegment());
  return std::min<uint64_t>(std::bit_ceil(2 * reached), spec.grid.Counters());
}

bool IsHashed(const HistogramSpec& spec) {
  return spec.grid.AddsFloats() && EntriesOf(spec) != spec.grid.Counters();
}

struct RoundingSpec {
  enum Buffer : uint8_t { kCounters, kBufferCount };

  uint64_t count;
  ExactSums sums;
  uint32_t counters;
  int sum_unit;  // The exponents of the limbs' least units.
  int square_unit;
};

// The double that is nearest to the limbs' value times 2^unit.
template <size_t kCount>
__device__ double Rounded(const int64_t* limbs, int unit) {
  std::array<uint32_t, kCount + 1> digits;
  const auto carry_through = [&](int64_t sign) {
    int64_t carry = 0;
    for (size_t i = 0; i <= kCount; ++i, carry >>= 32)
      digits[i] = static_cast<uint32_t>(carry += i < kCount ? sign * limbs[i] : 0);
    return carry;
  };
  const bool negative = carry_through(1) < 0;
  if (negative) carry_through(-1);

  __uint128_t top = 0;
  bool inexact = false;
#pragma unroll
  for (int i = kCount; i >= 0; --i) {
    const bool full = top >> 64 != 0;
    top = full ? top : top << 32 | digits[i];
    unit += full ? 32 : 0;
    inexact |= full && digits[i] != 0;
  }
  const int excess = 64 - __clzll(static_cast<int64_t>(top >> 64));
  inexact |= top >> excess << excess != top;
  // A last bit that is set for all that is left out keeps a near tie from becoming one.
  const auto magnitude = static_cast<double>(static_cast<uint64_t>(top >> excess) | inexact);
  return ldexp(negative ? -magnitude : magnitude, unit + excess);
}

struct AddEntry {
  __device__ void operator()(const Problem<RoundingSpec>& problem, uint64_t entry) const {
    const RoundingSpec& spec = problem.spec;
    const int64_t* limbs = spec.sums.limbs + entry * spec.sums.entry_limbs;
    int64_t any = 0;
    for (uint32_t i = 0; i < spec.sums.entry_limbs; ++i) any |= limbs[i];
    if (any == 0) return;
    double* sum = problem.Get<double>(RoundingSpec::kCounters) +
                  (spec.sums.keys == nullptr ? entry : spec.sums.keys[entry] - 1);
    atomicAdd(sum, Rounded<kSumLimbs>(limbs, spec.sum_unit));
    if (spec.sums.entry_limbs == kSumLimbs) return;
    atomicAdd(sum + spec.counters, Rounded<kSquareLimbs>(limbs + kSumLimbs, spec.square_unit));
  }
};

}  // namespace

uint64_t ExactSums::Bytes(const HistogramSpec& spec) {
  return RoundUp(EntriesOf(spec) * (LimbsFor(spec.grid.keeps) * sizeof(int64_t) +
                                    (IsHashed(spec) ? sizeof(uint32_t) : 0)),
                 sizeof(int64_t));
}

ExactSums ExactSums::Take(const HistogramSpec& spec, std::byte*& memory) {
  ExactSums sums{.limbs = reinterpret_cast<int64_t*>(memory),
                 .entries = EntriesOf(spec),
                 .entry_limbs = LimbsFor(spec.grid.keeps)};
  if (IsHashed(spec))
    sums.keys = reinterpret_cast<uint32_t*>(sums.limbs + uint64_t{sums.entries} * sums.entry_limbs);
  memory += Bytes(spec);
  return sums;
}

cudaError_t ExactSums::Load() { return LoadKernel(ItemKernel<RoundingSpec, AddEntry>); }

size_t ExactSums::RoundingBytes(Batch<HistogramSpec> batch) {
  return ScratchFor<BatchTable<RoundingSpec>::Row>(batch.size());
}

cudaError_t ExactSums::AddToResults(Batch<HistogramSpec> batch, std::span<const ExactSums> sums,
                                    const Workspace& workspace) {
  // As WeightTally cuts them up: a float's square is exact, and a double's is a double.
  constexpr int kFloatFraction = std::numeric_limits<float>::digits - 1;
  constexpr int kDoubleFraction = std::numeric_limits<double>::digits - 1;
  std::vector<Problem<RoundingSpec>> problems;
  for (const Problem<HistogramSpec>& problem : batch) {
    const bool floats = problem.spec.FloatWeights();
    const int first = FirstExponentOf(problem.spec.band);
    const ExactSums& own = sums[problems.size()];
    problems.push_back({{own.entries, own, problem.spec.grid.Counters(),
                         first - (floats ? kFloatFraction : kDoubleFraction),
                         2 * first - (floats ? 2 * kFloatFraction : kDoubleFraction)},
                        {problem.buffers[HistogramSpec::kCounters]}});
  }
  return LaunchForEachItem<AddEntry, RoundingSpec>(problems, workspace);
}

}  // namespace primd::kernels::gpu
