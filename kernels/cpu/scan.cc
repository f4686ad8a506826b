// Reduces fixed pieces in parallel, scans their totals, then scans each piece from its prefix.
//
// A float sum runs in f64 within a piece and in long double across pieces. So a result carries at
// most 2 * kPieceItems roundings of 2^-53, well within the promised 2^-38.

#include <cstdint>
#include <type_traits>
#include <vector>

#include "kernels/cpu/parallel.h"
#include "kernels/cpu/run.h"
#include "kernels/scan_operators.h"

namespace primd::kernels::cpu {
namespace {

constexpr uint64_t kPieceItems = 1 << 13;

template <typename In, typename Out, typename Op>
void Scan(const Problem<ScanSpec>& problem, Op op) {
  using Running = CarryOf<Out, Op>;
  using Wide = std::conditional_t<kRounds<Out, Op>, long double, Out>;
  const ScanSpec spec = problem.spec;
  const auto* input = static_cast<const In*>(ScannedItems(problem));
  auto* output = problem.Get<Out>(ScanSpec::kOutput);

  // First the total of the piece before each piece, then the total of all before it.
  const uint64_t pieces = CeilDiv(spec.count, kPieceItems);
  std::vector<Wide> prefixes(pieces + 1, Op::template Identity<Wide>());
  const auto reduce = [&](uint64_t piece, uint64_t begin, uint64_t end) {
    auto total = Op::template Identity<Running>();
    for (uint64_t i = begin; i < end; ++i) total = op(total, Convert<Running>(input[i]));
    prefixes[piece + 1] = total;
  };
  ForEachPiece(spec.totals ? spec.count : (pieces - 1) * kPieceItems, kPieceItems, sizeof(In),
               reduce);
  for (size_t i = 1; i < prefixes.size(); ++i) prefixes[i] = op(prefixes[i - 1], prefixes[i]);
  if (spec.totals) {
    *problem.Get<uint64_t>(ScanSpec::kTotal) = ToBits(static_cast<Running>(prefixes.back()));
  }

  const Wide seed = Seed<Out, Op>(spec);
  const auto scan = [&, exclusive = spec.exclusive](uint64_t piece, uint64_t begin, uint64_t end) {
    auto running = static_cast<Running>(op(seed, prefixes[piece]));
    for (uint64_t i = begin; i < end; ++i) {
      const Running next = op(running, Convert<Running>(input[i]));
      output[i] = static_cast<Out>(exclusive ? running : next);
      running = next;
    }
  };
  ForEachPiece(spec.count, kPieceItems, sizeof(Out), scan);
}

void ConvertInput(const Problem<ScanSpec>& problem) {
  const ScanSpec& spec = problem.spec;
  ForEachPiece(
      spec.count, kPieceItems, SizeOf(spec.output_type),
      [&](uint64_t, uint64_t begin, uint64_t end) { ConvertItems(problem, begin, end, 1); });
}

}  // namespace

void Run(const Problem<ScanSpec>& problem) {
  const ScanSpec& spec = problem.spec;
  if (spec.count == 0) return;
  if (ConvertsFirst(spec)) ConvertInput(problem);
  VisitScanKernel(spec,
                  [&]<typename In, typename Out>(In, Out, auto op) { Scan<In, Out>(problem, op); });
}

}  // namespace primd::kernels::cpu
