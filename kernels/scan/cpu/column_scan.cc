// Walks down the rows with a strip of neighbouring lines at a time. Strips run in parallel.

#include <algorithm>
#include <array>
#include <cstdint>

#include "kernels/core/cpu/parallel.h"
#include "kernels/core/cpu/run.h"
#include "kernels/core/interval.h"
#include "kernels/scan/math.h"
#include "kernels/scan/tuning.h"

namespace primd::kernels::cpu {
namespace {

using Tuning = CpuScanTuning;

// The lines are those of one slab.
template <typename Math>
void ScanStrip(const Problem<ColumnScanSpec>& problem, const Math& math, Interval lines) {
  using Carry = Math::Carry;
  const ColumnScanSpec spec = problem.spec;
  const auto [slabs, rows, columns] = spec.slabs;
  const auto* input = static_cast<const Math::In*>(ScannedItems(problem));
  auto* output = problem.Get<typename Math::Out>(ColumnScanSpec::kOutput);
  auto* carries = problem.Get<AnyCarry>(ColumnScanSpec::kCarries);
  auto* totals = problem.Get<typename Math::Out>(ColumnScanSpec::kTotals);

  std::array<Carry, Tuning::kStripLines> running;
  const auto seed = static_cast<Carry>(SeedOf(math, spec.rule));
  for (uint64_t i = 0; i < lines.size(); ++i) {
    running[i] = spec.continues ? Unpack<Carry>(carries[lines.begin + i]) : seed;
  }
  const uint64_t top = lines.begin / columns * rows * columns + lines.begin % columns;
  for (uint64_t step = 0; step < rows; ++step) {
    const uint64_t first = top + (spec.rule.reverse ? rows - 1 - step : step) * columns;
    for (uint64_t i = 0; i < lines.size(); ++i) {
      output[first + i] = ScanItem(math, spec.rule, running[i], input[first + i]);
    }
  }
  for (uint64_t i = 0; i < lines.size(); ++i) {
    if (spec.returns_carries) carries[lines.begin + i] = Pack<AnyCarry>(running[i]);
    if (spec.returns_totals) totals[lines.begin + i] = OutputOf(math, running[i]);
  }
}

}  // namespace

template <>
void Run(const Problem<ColumnScanSpec>& problem) {
  const ScanRule& rule = problem.spec.rule;
  const Slabs& slabs = problem.spec.slabs;
  if (ConvertsFirst(rule)) Run(ConversionOf(problem));
  VisitMath(rule, [&](const auto& math) {
    ForEachPiece(slabs.Lines(), Tuning::kStripLines, slabs.rows * SizeOf(rule.output_type),
                 [&](uint64_t, uint64_t line, uint64_t end) {
                   while (line < end) {
                     const Interval strip{line, std::min(end, RoundUp(line + 1, slabs.columns))};
                     ScanStrip(problem, math, strip);
                     line = strip.end;
                   }
                 });
  });
}

}  // namespace primd::kernels::cpu
