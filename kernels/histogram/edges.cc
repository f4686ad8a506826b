#include "kernels/histogram/edges.h"

namespace primd::kernels {

EdgeRule EdgeRule::Even(ElementType type, uint32_t bins, double lo, double hi,
                        Arithmetic arithmetic) {
  return Visit(arithmetic == Arithmetic::kInF64 ? ElementType::kF64 : type,
               [&]<typename Real>(Real) {
                 if (lo == hi) {
                   lo = RoundTo<Real>(lo - 0.5);
                   hi = RoundTo<Real>(hi + 0.5);
                 }
                 const double step = RoundTo<Real>(RoundTo<Real>(hi - lo) / RoundTo<Real>(bins));
                 return EdgeRule{type, arithmetic, bins, lo, hi, step};
               });
}

EdgeRule EdgeRule::Integers(ElementType type, uint32_t bins, Exact first) {
  return {
      .type = type, .bins = bins, .first = static_cast<uint64_t>(static_cast<__int128_t>(first))};
}

}  // namespace primd::kernels
