#include "kernels/scan/math.h"

namespace primd::kernels {

AnyCarry StartingCarry(const ScanRule& rule) {
  return VisitMath(rule, [&]<typename Math>(const Math& math) {
    return Pack<AnyCarry>(static_cast<Math::Carry>(SeedOf(math, rule)));
  });
}

uint64_t ElementOf(const ScanRule& rule, const AnyCarry& carry) {
  return VisitMath(rule, [&]<typename Math>(const Math& math) {
    return Pack<uint64_t>(OutputOf(math, Unpack<typename Math::Carry>(carry)));
  });
}

uint64_t EmptyTotal(ScanRule rule) {
  rule.exclusive = true;
  return ElementOf(rule, StartingCarry(rule));
}

}  // namespace primd::kernels
