#include "client/cpp/tables/comparisons.h"

#include <algorithm>
#include <cmath>
#include <compare>
#include <cstring>
#include <limits>
#include <set>
#include <utility>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "base/formats.h"
#include "base/text.h"
#include "base/times.h"
#include "client/cpp/chunking/transfers.h"
#include "client/cpp/tables/labels.h"

namespace primd::internal {
namespace {

// More labels than this are looked up in a table on the device, which gives a mask.
constexpr size_t kMostListedCodes = 1 << 12;

using Exact = long double;
// A label, or what one is compared with.
using Key = std::variant<Exact, std::string_view>;

bool IsTime(const std::string& format) {
  return MeaningOf(format) == Meaning::kInstant || MeaningOf(format) == Meaning::kDuration;
}

Exact ToExact(const Number& number) {
  return std::visit([](auto value) { return static_cast<Exact>(value); }, number);
}

absl::StatusOr<Number> ParseNumber(const std::string& text) {
  if (int64_t value = 0; absl::SimpleAtoi(text, &value)) return value;
  if (uint64_t value = 0; absl::SimpleAtoi(text, &value)) return value;
  if (double value = 0; absl::SimpleAtod(text, &value)) return value;
  if (text == "true" || text == "false") return int64_t{text == "true" ? 1 : 0};
  return WrongType("the column holds numbers, and " + Quoted(text) + " is none");
}

// Nothing for one that equals no value: NaN, or a time between two units.
absl::StatusOr<std::optional<Number>> ToEqualNumber(const std::string& format,
                                                    const Scalar& scalar) {
  PRIMD_ASSIGN_OR_RETURN(const Number down, ToNumber(format, scalar, /*up=*/false));
  PRIMD_ASSIGN_OR_RETURN(const Number up, ToNumber(format, scalar, /*up=*/true));
  return down == up ? std::optional(down) : std::nullopt;
}

absl::StatusOr<RangeFilter> ToRange(const Array& column, const ScalarRange& range) {
  const std::string format = FormatOf(column);
  RangeFilter filter{
      .column = column, .lo_open = range.lo && range.lo_open, .hi_open = range.hi && range.hi_open};
  if (range.lo) {
    PRIMD_ASSIGN_OR_RETURN(filter.lo, ToNumber(format, *range.lo, /*up=*/!range.lo_open));
  }
  if (range.hi) {
    PRIMD_ASSIGN_OR_RETURN(filter.hi, ToNumber(format, *range.hi, /*up=*/range.hi_open));
  }
  return filter;
}

// In one type that holds them all, if there is one.
Operand ToOperand(const std::vector<Number>& numbers) {
  const auto all_as = [&]<typename T>(T) {
    std::vector<T> all;
    all.reserve(numbers.size());
    for (const Number& number : numbers) all.push_back(static_cast<T>(ToExact(number)));
    return Operand(std::move(all));
  };
  const auto any = [&](auto test) { return std::ranges::any_of(numbers, test); };
  if (any([](const Number& number) { return std::holds_alternative<double>(number); }))
    return all_as(0.0);
  if (!any([](const Number& number) { return ToExact(number) >= 0x1p63L; }))
    return all_as(int64_t{});
  return any([](const Number& number) { return ToExact(number) < 0; }) ? all_as(0.0)
                                                                       : all_as(uint64_t{});
}

class Labels {
 public:
  Labels(const Job& job, const Array& column)
      : job_(job), column_(column), format_(FormatOf(column)), type_(ElementTypeOf(format_)) {}

  absl::StatusOr<Filter> Among(std::span<const Scalar> values) const {
    std::set<Key> keys;
    for (const Scalar& value : values) {
      PRIMD_ASSIGN_OR_RETURN(const std::optional<Key> key, ToEqualKey(value));
      if (key) keys.insert(*key);
    }
    return Passing([&](const Key& key) { return keys.contains(key); });
  }

  absl::StatusOr<Filter> Between(const ScalarRange& range) const {
    if (LabelsIn(column_).ordered) {
      PRIMD_ASSIGN_OR_RETURN(const std::optional<Number> lo, CodeOf(range.lo));
      PRIMD_ASSIGN_OR_RETURN(const std::optional<Number> hi, CodeOf(range.hi));
      return RangeFilter{column_, lo, hi, lo && range.lo_open, hi && range.hi_open};
    }
    PRIMD_ASSIGN_OR_RETURN(const std::optional<Key> lo, ToKey(range.lo, /*up=*/!range.lo_open));
    PRIMD_ASSIGN_OR_RETURN(const std::optional<Key> hi, ToKey(range.hi, /*up=*/range.hi_open));
    return Passing([&](const Key& key) {
      return (!lo || (range.lo_open ? key > *lo : key >= *lo)) &&
             (!hi || (range.hi_open ? key < *hi : key <= *hi));
    });
  }

 private:
  // It borrows a string.
  absl::StatusOr<std::optional<Key>> ToKey(const Scalar* scalar, bool up) const {
    if (type_) {
      PRIMD_ASSIGN_OR_RETURN(const Number number, ToNumber(format_, *scalar, up));
      return ToExact(number);
    }
    if (const auto* text = std::get_if<std::string>(scalar)) return std::string_view(*text);
    return WrongType("the column holds strings, and is compared with a number");
  }
  absl::StatusOr<std::optional<Key>> ToKey(const std::optional<Scalar>& bound, bool up) const {
    return bound ? ToKey(&*bound, up) : std::nullopt;
  }
  absl::StatusOr<std::optional<Key>> ToEqualKey(const Scalar& scalar) const {
    PRIMD_ASSIGN_OR_RETURN(const std::optional<Key> down, ToKey(&scalar, /*up=*/false));
    PRIMD_ASSIGN_OR_RETURN(const std::optional<Key> up, ToKey(&scalar, /*up=*/true));
    return down == up ? down : std::nullopt;
  }

  // NaN is in no range and no set.
  absl::Status ForEachKey(const std::function<void(uint32_t, const Key&)>& body) const {
    return ForEachLabel(job_, column_, [&](uint32_t code, std::string_view label) {
      if (!type_) {
        body(code, label);
        return;
      }
      const Exact value = Visit(*type_, [&]<typename T>(T element) {
        label.copy(reinterpret_cast<char*>(&element), sizeof(T));
        return static_cast<Exact>(element);
      });
      if (!std::isnan(value)) body(code, value);
    });
  }

  absl::StatusOr<std::optional<Number>> CodeOf(const std::optional<Scalar>& bound) const {
    if (!bound) return std::nullopt;
    PRIMD_ASSIGN_OR_RETURN(const std::optional<Key> wanted, ToEqualKey(*bound));
    std::optional<Number> found;
    PRIMD_RETURN_IF_ERROR(ForEachKey([&](uint32_t code, const Key& key) {
      if (key == wanted) found = int64_t{code};
    }));
    if (found) return found;
    return absl::InvalidArgumentError(absl::StrCat(
        Quoted(std::visit([](const auto& value) { return absl::StrCat(value); }, *bound)),
        " is none of the column's categories, which compare by their order"));
  }

  absl::StatusOr<Filter> Passing(const std::function<bool(const Key&)>& passes) const {
    std::vector<bool> passed(LabelsIn(column_).count);
    std::vector<uint32_t> codes;
    PRIMD_RETURN_IF_ERROR(ForEachKey([&](uint32_t code, const Key& key) {
      passed[code] = passes(key);
      if (passed[code] && codes.size() <= kMostListedCodes) codes.push_back(code);
    }));
    if (codes.size() <= kMostListedCodes) return SetFilter{column_, std::move(codes)};

    const Reader bools{
        ElementType::kU8, {passed.size()}, [&](uint64_t at, std::span<std::byte> bytes) {
          for (std::byte& byte : bytes) byte = passed[at++] ? std::byte{1} : std::byte{0};
          return absl::OkStatus();
        }};
    const NewArray beside{.near = column_};
    PRIMD_ASSIGN_OR_RETURN(const Array table, Put(job_.core, bools, beside, job_.settings));
    PRIMD_ASSIGN_OR_RETURN(const MemcpyResult mask,
                           job_.Do(Operand(table), CopySelection(Items{column_.Raw()}),
                                   MemcpyOptions{.output_to = beside}));
    return RangeFilter{mask.output.array(), 1};
  }

  const Job& job_;
  const Array& column_;
  const std::string format_;
  const std::optional<ElementType> type_;  // Unless they are strings.
};

bool HasLabels(const Array& column) {
  return column.logical() != nullptr && column.logical()->labels;
}

}  // namespace

absl::StatusOr<Number> ToNumber(const std::string& format, const Scalar& scalar, bool up) {
  const auto* const text = std::get_if<std::string>(&scalar);
  if (!IsTime(format)) {
    if (const auto* integer = std::get_if<int64_t>(&scalar)) return *integer;
    if (const auto* integer = std::get_if<uint64_t>(&scalar)) return *integer;
    return text != nullptr ? ParseNumber(*text) : std::get<double>(scalar);
  }
  if (text == nullptr) {
    return WrongType(absl::StrCat("the column holds ", NameOf(MeaningOf(format)),
                                  ", and a plain number has no unit"));
  }
  PRIMD_ASSIGN_OR_RETURN(const Nanoseconds time, ParseTime(format, *text));
  const int64_t unit = NanosecondsPerUnit(format);
  const Nanoseconds rest = time % unit;
  const Nanoseconds units = time / unit + (up && rest > 0 ? 1 : 0) - (!up && rest < 0 ? 1 : 0);
  if (units == static_cast<int64_t>(units)) return static_cast<int64_t>(units);
  return units < 0 ? -HUGE_VAL : HUGE_VAL;
}

absl::StatusOr<Filter> Between(const Job& job, const Array& column, const ScalarRange& range) {
  if (HasLabels(column)) return Labels(job, column).Between(range);
  return ToRange(column, range);
}

absl::StatusOr<Filter> Among(const Job& job, const Array& column, std::span<const Scalar> values) {
  if (HasLabels(column)) return Labels(job, column).Among(values);
  const std::string format = FormatOf(column);
  std::vector<Number> numbers;
  for (const Scalar& value : values) {
    PRIMD_ASSIGN_OR_RETURN(const std::optional<Number> number, ToEqualNumber(format, value));
    if (number && !(IsTime(format) && std::holds_alternative<double>(*number)))
      numbers.push_back(*number);
  }
  return SetFilter{column, ToOperand(numbers)};
}

}  // namespace primd::internal
