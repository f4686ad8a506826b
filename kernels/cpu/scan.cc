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
void Scan(const In* input, Out* output, uint64_t count, bool exclusive, Op op) {
  constexpr bool kRounds = std::is_floating_point_v<Out> && std::is_same_v<Op, Sum>;
  using Running = std::conditional_t<kRounds, double, Out>;
  using Carry = std::conditional_t<kRounds, long double, Out>;

  // First the total of the piece before each piece, then the total of all before it.
  std::vector<Carry> prefixes(CeilDiv(count, kPieceItems), Seed<Op, Out>(exclusive));
  const uint64_t before_last_piece = (prefixes.size() - 1) * kPieceItems;
  ForEachPiece(before_last_piece, kPieceItems, sizeof(In),
               [&](uint64_t piece, uint64_t begin, uint64_t end) {
                 auto total = Op::template Identity<Running>();
                 for (uint64_t i = begin; i < end; ++i)
                   total = op(total, Convert<Running>(input[i]));
                 prefixes[piece + 1] = total;
               });
  for (size_t i = 1; i < prefixes.size(); ++i) prefixes[i] = op(prefixes[i - 1], prefixes[i]);

  ForEachPiece(count, kPieceItems, sizeof(Out), [&](uint64_t piece, uint64_t begin, uint64_t end) {
    auto running = static_cast<Running>(prefixes[piece]);
    for (uint64_t i = begin; i < end; ++i) {
      const Running next = op(running, Convert<Running>(input[i]));
      output[i] = static_cast<Out>(exclusive ? running : next);
      running = next;
    }
  });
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
  VisitScanKernel(spec, [&]<typename In, typename Out>(In, Out, auto op) {
    Scan(static_cast<const In*>(ScannedItems(problem)), problem.Get<Out>(ScanSpec::kOutput),
         spec.count, spec.exclusive, op);
  });
}

}  // namespace primd::kernels::cpu
