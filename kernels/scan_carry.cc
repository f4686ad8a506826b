#include "kernels/scan_carry.h"

#include <cmath>
#include <cstring>

#include "kernels/scan_operators.h"

namespace primd::kernels {
namespace {

constexpr char kFormat = 1;

}  // namespace

ScanCarry::ScanCarry(const ScanSpec& spec) : spec_(spec) {
  state_.bits = VisitScanKernel(
      spec, [&]<typename Out, typename Op>(auto, Out, Op) { return ToBits(Seed<Out, Op>(spec)); });
}

std::string ScanCarry::Tag() const {
  return kFormat + std::to_string(static_cast<int>(spec_.op)) + NameOf(spec_.output_type);
}

std::optional<ScanCarry> ScanCarry::Decode(const ScanSpec& spec, std::string_view bytes) {
  ScanCarry carry(spec);
  const std::string tag = carry.Tag();
  if (!bytes.starts_with(tag) || bytes.size() != tag.size() + sizeof(State)) return std::nullopt;
  std::memcpy(&carry.state_, &bytes[tag.size()], sizeof(State));
  return carry;
}

std::string ScanCarry::Encode() const {
  return Tag().append(reinterpret_cast<const char*>(&state_), sizeof(State));
}

void ScanCarry::Add(uint64_t total) {
  VisitScanKernel(spec_, [&]<typename Out, typename Op>(auto, Out, Op op) {
    using Carry = CarryOf<Out, Op>;
    if constexpr (kRounds<Out, Op>) {
      const long double sum = static_cast<long double>(FromBits<Carry>(state_.bits)) +
                              state_.residue + FromBits<Carry>(total);
      const auto rounded = static_cast<Carry>(sum);
      const bool exact = rounded == sum || !std::isfinite(rounded);
      state_ = {ToBits(rounded), exact ? -0.0 : static_cast<double>(sum - rounded)};
    } else {
      state_.bits = ToBits(op(FromBits<Carry>(state_.bits), FromBits<Carry>(total)));
    }
  });
}

}  // namespace primd::kernels
