// What the text of one cell stands for.
#pragma once

#include <initializer_list>
#include <optional>
#include <string_view>

#include "base/times.h"
#include "primd/operand.h"

namespace primd::cli {

// The `decimal` mark is '.' or ','. The other one, a space or an apostrophe may part thousands.
// What is written as an integer stays one, if it fits in 64 bits.
std::optional<Number> ParseCell(std::string_view cell, char decimal);
// The decimal mark without which the cell would be no number, if there is one.
std::optional<char> DecimalMarkOf(std::string_view cell);
std::optional<bool> ParseTruth(std::string_view cell);
// One that starts with its year, and has dashes or slashes.
std::optional<IsoTime> ParseDate(std::string_view cell);

bool IsDigits(std::string_view cell);
bool HasLeadingZero(std::string_view cell);
// In any letter case.
bool IsOneOf(std::string_view cell, std::initializer_list<const char*> words);
// Empty, or one of the words for that, such as NA.
bool IsMissing(std::string_view cell);
// A number under either mark, a truth value or a date.
bool IsValue(std::string_view cell);
inline bool IsWord(std::string_view cell) { return !IsMissing(cell) && !IsValue(cell); }
// A word that is no spoilt number, such as "<0.1" or "12 kg", nor a sign for one, such as "-".
bool IsName(std::string_view cell);
// A spreadsheet's, such as #DIV/0!.
inline bool IsError(std::string_view cell) {
  return cell.starts_with('#') && (cell.ends_with('!') || cell.ends_with('?'));
}

}  // namespace primd::cli
