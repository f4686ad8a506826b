#include "tests/support/reference.h"

#include <algorithm>
#include <cmath>
#include <compare>
#include <iomanip>

namespace primd::test {
namespace {

using kernels::ScanOp;
__extension__ using Wide = __int128;

long double Wrap(Type type, Wide value) {
  const auto lowest = static_cast<Wide>(Lowest(type));
  const Wide period = static_cast<Wide>(Highest(type)) - lowest + 1;
  return static_cast<long double>(((value - lowest) % period + period) % period + lowest);
}

long double Cast(Type from, Type to, long double value) {
  if (to == Type::kF32) return static_cast<float>(value);
  if (to == Type::kF64) return static_cast<double>(value);
  if (IsInteger(from)) return Wrap(to, static_cast<Wide>(value));
  // Adding zero turns the -0.0 of a truncation into an integer's plain 0.
  return std::isnan(value) ? 0 : std::clamp(std::trunc(value), Lowest(to), Highest(to)) + 0.0L;
}

long double Identity(ScanOp op, Type type) {
  if (op == ScanOp::kSum) return 0;
  if (op == ScanOp::kMin) return IsInteger(type) ? Highest(type) : kInfinity;
  return IsInteger(type) ? Lowest(type) : -kInfinity;
}

long double Combine(ScanOp op, Type type, long double a, long double b) {
  if (op == ScanOp::kSum) {
    return IsInteger(type) ? Wrap(type, static_cast<Wide>(a) + static_cast<Wide>(b)) : a + b;
  }
  if (std::isnan(a) || std::isnan(b)) return kNan;
  const bool a_first = std::strong_order(a, b) < 0;
  return a_first == (op == ScanOp::kMin) ? a : b;
}

bool Identical(long double a, long double b) {
  return (std::isnan(a) && std::isnan(b)) || (a == b && std::signbit(a) == std::signbit(b));
}

}  // namespace

testing::AssertionResult IsScanOf(const Numbers& input, const kernels::ScanSpec& spec,
                                  const Numbers& output) {
  if (output.size() != input.size()) {
    return testing::AssertionFailure() << output.size() << " elements for " << input.size();
  }
  const Type type = spec.output_type;
  const bool rounds = spec.op == ScanOp::kSum && !IsInteger(type);
  const long double bound = type == Type::kF32 ? 0x1p-17L : 0x1p-38L;
  const long double error_per_magnitude = rounds ? bound : 0;

  long double expected = Identity(spec.op, type);
  long double magnitudes = 0;
  for (size_t i = 0; i < input.size(); ++i) {
    if (!spec.exclusive || i > 0) {
      const long double element = Cast(spec.input_type, type, input[spec.exclusive ? i - 1 : i]);
      expected = i == 0 ? element : Combine(spec.op, type, expected, element);
      magnitudes += std::abs(element);
    }
    if (Identical(output[i], expected)) continue;
    if (std::isfinite(expected) &&
        std::abs(output[i] - expected) < error_per_magnitude * magnitudes) {
      continue;
    }
    return testing::AssertionFailure()
           << "op " << static_cast<int>(spec.op) << (spec.exclusive ? ", exclusive, " : ", ")
           << NameOf(spec.input_type) << " to " << NameOf(type) << ": element " << i << " of "
           << input.size() << " is " << std::setprecision(21) << output[i] << ", not " << expected;
  }
  return testing::AssertionSuccess();
}

std::string ReferenceMemcpy(const std::string& source, const std::vector<Copy>& copies,
                            std::string destination) {
  for (const Copy& copy : copies) {
    for (uint64_t i = 0; i < copy.size; ++i) destination.at(copy.to + i) = source.at(copy.from + i);
  }
  return destination;
}

Numbers Column(const std::vector<Copy>& copies, uint64_t Copy::* member) {
  Numbers column;
  for (const Copy& copy : copies) column.push_back(copy.*member);
  return column;
}

testing::AssertionResult SameBytes(const std::string& actual, const std::string& expected) {
  if (actual == expected) return testing::AssertionSuccess();
  return testing::AssertionFailure()
         << actual.size() << " bytes differ from the expected " << expected.size() << " at "
         << std::ranges::mismatch(actual, expected).in1 - actual.begin();
}

}  // namespace primd::test
