#include "tests/support/reference_scan.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <iomanip>

namespace primd::test {
namespace {

using kernels::ScanOp;

uint64_t TwosComplement(long double integer) {
  return integer < 0 ? -static_cast<uint64_t>(-integer) : static_cast<uint64_t>(integer);
}

// The integer of `type` that has the same low bits.
long double Wrap(Type type, uint64_t bits) {
  if (type == Type::kBool) return bits != 0 ? 1 : 0;
  const size_t spare = 64 - 8 * SizeOf(type);
  if (IsUnsigned(type)) return bits << spare >> spare;
  return static_cast<int64_t>(bits << spare) >> spare;
}

long double Cast(Type from, Type to, long double value) {
  if (from == to) return value;
  if (to == Type::kBool) return value != 0 ? 1 : 0;
  if (IsFloat(to)) return Nearest(to, value);
  if (!IsFloat(from)) return Wrap(to, TwosComplement(value));
  // Adding zero turns the -0.0 of a truncation into an integer's plain 0.
  return std::isnan(value) ? 0 : std::clamp(std::trunc(value), Lowest(to), Highest(to)) + 0.0L;
}

long double Identity(ScanOp op, Type type) {
  if (op == ScanOp::kProduct) return 1;
  if (op == ScanOp::kMin) return IsFloat(type) ? kInfinity : Highest(type);
  if (op == ScanOp::kMax) return IsFloat(type) ? -kInfinity : Lowest(type);
  return op == ScanOp::kAnd ? Wrap(type, ~uint64_t{0}) : 0;
}

long double Combine(ScanOp op, Type type, long double a, long double b) {
  if (op == ScanOp::kMin || op == ScanOp::kMax) {
    if (std::isnan(a) || std::isnan(b)) return kNan;
    const bool a_first = a < b || (a == b && std::signbit(a));
    return a_first == (op == ScanOp::kMin) ? a : b;
  }
  if (IsFloat(type)) return op == ScanOp::kSum ? a + b : a * b;
  const uint64_t x = TwosComplement(a);
  const uint64_t y = TwosComplement(b);
  if (op == ScanOp::kSum) return Wrap(type, x + y);
  if (op == ScanOp::kProduct) return Wrap(type, x * y);
  if (op == ScanOp::kAnd) return Wrap(type, x & y);
  return Wrap(type, op == ScanOp::kOr ? x | y : x ^ y);
}

bool Identical(long double a, long double b) {
  return (std::isnan(a) && std::isnan(b)) || (a == b && std::signbit(a) == std::signbit(b));
}

// The exact result so far in one segment, and how far from it an output may be.
class Running {
 public:
  explicit Running(const ScanCase& scan)
      : rule_(scan.rule), exact_(Identity(rule_.op, rule_.output_type)) {
    if (scan.initial) exact_ = *scan.initial;
    if (scan.initial) magnitudes_ = std::abs(exact_);
    started_ = scan.initial || rule_.exclusive;
  }

  void Take(long double element) {
    const Type type = rule_.output_type;
    element = rule_.skip_nan && std::isnan(element) ? Identity(rule_.op, type)
                                                    : Cast(rule_.input_type, type, element);
    exact_ = started_ ? Combine(rule_.op, type, exact_, element) : element;
    started_ = true;
    if (rule_.op == ScanOp::kSum) magnitudes_ += std::abs(element);
    ++terms_;
  }

  bool Allows(long double output) const {
    if (Identical(output, exact_)) return true;
    const Type type = rule_.output_type;
    if (!IsFloat(type) || !std::isfinite(exact_)) return false;
    const bool f64 = type == Type::kF64;
    long double error = 0;
    if (rule_.op == ScanOp::kSum) error = magnitudes_ * (f64 ? 0x1p-38L : 0x1p-17L);
    if (rule_.op == ScanOp::kProduct)
      error = std::abs(exact_) * terms_ * (f64 ? 0x1p-52L : 0x1p-23L);
    // The result may also be too coarse for that, or out of its type's range.
    return error != 0 && output >= Nearest(type, exact_ - error) &&
           output <= Nearest(type, exact_ + error);
  }

  long double exact() const { return exact_; }

 private:
  const kernels::ScanRule& rule_;
  long double exact_;
  long double magnitudes_ = 0;
  size_t terms_ = 0;
  bool started_ = false;
};

}  // namespace

Lines LinesByOffsets(const Numbers& offsets) {
  Lines lines(offsets.size() - 1);
  for (size_t line = 0; line < lines.size(); ++line) {
    for (auto i = static_cast<size_t>(offsets[line]); i < offsets[line + 1]; ++i) {
      lines[line].push_back(i);
    }
  }
  return lines;
}

Lines LinesByKeys(const Numbers& keys) {
  Lines lines;
  for (size_t i = 0; i < keys.size(); ++i) {
    if (i == 0 || keys[i] != keys[i - 1]) lines.emplace_back();
    lines.back().push_back(i);
  }
  return lines;
}

Lines LinesAlong(const plan::Shape& shape, size_t axis) {
  size_t count = 1;
  for (size_t other = 0; other < shape.size(); ++other) count *= other == axis ? 1 : shape[other];
  Lines lines(count);
  for (size_t i = 0; i < count * shape[axis]; ++i) {
    size_t line = 0;  // The coordinates of i, but that on the axis.
    size_t weight = 1;
    for (size_t other = shape.size(), rest = i; other-- > 0; rest /= shape[other]) {
      if (other == axis) continue;
      line += rest % shape[other] * weight;
      weight *= shape[other];
    }
    lines[line].push_back(i);
  }
  return lines;
}

testing::AssertionResult IsScanOf(const ScanCase& scan, const Numbers& output,
                                  const std::optional<Numbers>& totals) {
  const kernels::ScanRule& rule = scan.rule;
  const Lines lines = scan.lines ? *scan.lines : LinesAlong({scan.input.size()}, 0);
  const auto failure = [&] {
    return testing::AssertionFailure()
           << "op " << static_cast<int>(rule.op) << (rule.exclusive ? ", exclusive" : "")
           << (rule.reverse ? ", reverse" : "") << (rule.skip_nan ? ", skip_nan" : "")
           << (scan.initial ? ", initial, " : ", ") << NameOf(rule.input_type) << " to "
           << NameOf(rule.output_type) << ", " << scan.input.size() << " elements in "
           << lines.size() << " segments: " << std::setprecision(21);
  };
  if (output.size() != scan.input.size()) return failure() << output.size() << " results";
  if (totals && totals->size() != lines.size()) return failure() << totals->size() << " totals";

  for (size_t segment = 0; segment < lines.size(); ++segment) {
    const std::vector<size_t>& line = lines[segment];
    Running running(scan);
    for (size_t step = 0; step < line.size(); ++step) {
      const size_t i = line[rule.reverse ? line.size() - 1 - step : step];
      if (!rule.exclusive) running.Take(scan.input[i]);
      if (!running.Allows(output[i])) {
        return failure() << "element " << i << " is " << output[i] << ", not " << running.exact();
      }
      if (rule.exclusive) running.Take(scan.input[i]);
    }
    if (totals && !running.Allows((*totals)[segment])) {
      return failure() << "total " << segment << " is " << (*totals)[segment] << ", not "
                       << running.exact();
    }
  }
  return testing::AssertionSuccess();
}

}  // namespace primd::test
