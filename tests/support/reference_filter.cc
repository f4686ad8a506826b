#include "tests/support/reference_filter.h"

#include <algorithm>
#include <cmath>
#include <optional>

#include "tests/support/numbers.h"

namespace primd::test {
namespace {

// Whether `value` is on the kept side of a bound: 1 for a lower one, and -1 for an upper.
bool IsWithin(Type type, long double value, const std::optional<kernels::Condition::Bound>& bound,
              int side) {
  if (!bound) return !std::isnan(value);
  long double limit = bound->value;
  if (IsFloat(type)) limit = Nearest(type, static_cast<double>(limit));
  if (!bound->integer) value = static_cast<double>(value);
  return side * value > side * limit || (value == limit && !bound->open);
}

std::vector<bool> Passing(const plan::Filter& filter, uint64_t items) {
  std::vector<bool> passing(items, filter.join != plan::Filter::kAnyOf);
  for (const plan::Filter& part : filter.parts) {
    const std::vector<bool> own = Passing(part, items);
    for (size_t i = 0; i < items; ++i) {
      if (own[i] != (filter.join == plan::Filter::kAllOf))
        passing[i] = filter.join == plan::Filter::kAnyOf;
    }
  }
  if (!filter.parts.empty()) return passing;

  const Type type = filter.column->type;
  const Numbers set = filter.values ? Decode(*filter.values) : Numbers();
  for (size_t i = 0; const long double value : Decode(filter.column)) {
    passing[i++] =
        filter.values ? std::ranges::count(set, value) != 0
                      : IsWithin(type, value, filter.lo, 1) && IsWithin(type, value, filter.hi, -1);
  }
  return passing;
}

}  // namespace

std::vector<bool> ReferenceKept(const plan::Selection::Arguments& selection, uint64_t items) {
  std::vector<bool> kept(items, true);
  if (!selection.where.empty()) kept = Passing({.parts = selection.where}, items);
  const Numbers mask = selection.mask ? Decode(*selection.mask) : Numbers();
  for (size_t i = 0; i < mask.size(); ++i) kept[i] = kept[i] && mask[i] != 0;
  return kept;
}

}  // namespace primd::test
