#include "client/cli/formats/text/cells.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstdint>
#include <memory>
#include <string>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"

namespace primd::cli {
namespace {

bool Take(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

// Moves the leading digits of `text` to `plain`, and counts them.
size_t TakeDigits(std::string_view& text, std::string& plain) {
  const size_t count = std::ranges::find_if_not(text, absl::ascii_isdigit) - text.begin();
  plain += text.substr(0, count);
  text.remove_prefix(count);
  return count;
}

// Takes the groups of three digits that follow the first. Returns false if one has another length.
bool TakeThousands(std::string_view& text, char decimal, std::string& plain) {
  // The last three are two no-break spaces, and a curly apostrophe.
  for (const char* mark : {decimal == '.' ? "," : ".", " ", "'", "\u00A0", "\u202F", "\u2019"}) {
    if (!text.starts_with(mark)) continue;
    while (Take(text, mark)) {
      if (TakeDigits(text, plain) != 3) return false;
    }
    break;
  }
  return true;
}

}  // namespace

std::optional<Number> ParseCell(std::string_view cell, char decimal) {
  // Most are plain.
  const char* const first = std::to_address(cell.begin());
  const char* const end = std::to_address(cell.end());
  const std::from_chars_result whole{end, std::errc()};
  if (int64_t value = 0;
      std::from_chars(first, end, value) == whole && (value != 0 || cell[0] == '0'))
    return value;
  if (double value = 0; decimal == '.' && cell.find('.') != std::string::npos &&
                        std::from_chars(first, end, value) == whole)
    return value;

  const bool negative = Take(cell, "-") || Take(cell, "\u2212");
  if (!negative) Take(cell, "+");
  if (IsOneOf(cell, {"nan"})) return double{NAN};
  if (IsOneOf(cell, {"inf", "infinity"})) return negative ? -HUGE_VAL : HUGE_VAL;

  std::string plain = negative ? "-" : "";
  const bool starts_with_zero = cell.starts_with('0');
  const size_t digits = TakeDigits(cell, plain);
  if (digits >= 1 && digits <= 3 && !starts_with_zero && !TakeThousands(cell, decimal, plain))
    return std::nullopt;
  if (cell.empty()) {
    // Only a double has a negative zero.
    if (int64_t value = 0; absl::SimpleAtoi(plain, &value) && (value != 0 || !negative))
      return value;
    if (uint64_t value = 0; !negative && absl::SimpleAtoi(plain, &value)) return value;
  }
  if (Take(cell, {&decimal, 1})) {
    plain += '.';
    if (TakeDigits(cell, plain) == 0 && decimal == ',') return std::nullopt;
  }
  if (!cell.empty() && absl::ascii_tolower(cell.front()) != 'e') return std::nullopt;
  double value = 0;
  if (!absl::SimpleAtod(plain.append(cell), &value) || std::isinf(value)) return std::nullopt;
  return value;
}

std::optional<char> DecimalMarkOf(std::string_view cell) {
  const bool by_point = ParseCell(cell, '.').has_value();
  if (by_point == ParseCell(cell, ',').has_value()) return std::nullopt;
  return by_point ? '.' : ',';
}

std::optional<bool> ParseTruth(std::string_view cell) {
  if (!IsOneOf(cell, {"true", "false"})) return std::nullopt;
  return IsOneOf(cell, {"true"});
}

std::optional<IsoTime> ParseDate(std::string_view cell) {
  if (cell.size() < 10 || cell[4] != '/' || cell[7] != '/') return IsoTime::Parse(cell);
  std::string dashed(cell);
  dashed[4] = dashed[7] = '-';
  return IsoTime::Parse(dashed);
}

bool IsOneOf(std::string_view cell, std::initializer_list<const char*> words) {
  return std::ranges::any_of(words, [text = absl::string_view(cell.data(), cell.size())](
                                        auto word) { return absl::EqualsIgnoreCase(text, word); });
}

bool IsDigits(std::string_view cell) {
  return !cell.empty() && std::ranges::all_of(cell, absl::ascii_isdigit);
}

bool HasLeadingZero(std::string_view cell) {
  return cell.size() > 1 && cell[0] == '0' && IsDigits(cell);
}

bool IsMissing(std::string_view cell) {
  return IsOneOf(cell,
                 {"", "NA", "N/A", "#N/A", "#NV", "#N/D", "<NA>", "NaT", "null", "None", "\\N"});
}

bool IsValue(std::string_view cell) {
  return ParseCell(cell, '.') || ParseCell(cell, ',') || ParseTruth(cell).has_value() ||
         ParseDate(cell);
}

bool IsName(std::string_view cell) {
  const auto* const first = std::ranges::find_if(cell, absl::ascii_isalnum);
  const bool is_number_like = first != cell.end()
                                  ? absl::ascii_isdigit(*first)
                                  : cell.find_first_not_of("-.?") == std::string::npos;
  return IsWord(cell) && !is_number_like && !IsError(cell);
}

}  // namespace primd::cli
