// Elements as text. Every number reads back exactly, and a label is never more than text.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "primd/table.h"

namespace primd::cli {

// JSON has no NaN or infinity, so those are "NaN", "Infinity" and "-Infinity".
enum class Style : uint8_t { kTerminal, kCsv, kTsv, kJson };

// In CSV and TSV, an apostrophe precedes what a spreadsheet would take for a formula.
std::string Escaped(std::string_view label, Style style);
// Without that apostrophe.
std::string_view Unescaped(std::string_view cell);

// It borrows the array. That may hold statistics of times, as floats.
class Elements {
 public:
  // With labels, it needs a list of each element's.
  Elements(const HostArray& array, Style style, std::optional<LogicalType> logical = {},
           std::optional<LabelList> labels = {})
      : array_(array), style_(style), logical_(std::move(logical)), labels_(std::move(labels)) {}

  size_t size() const { return array_.size(); }
  void AppendTo(std::string& text, size_t index) const;
  std::string operator[](size_t index) const {
    std::string text;
    AppendTo(text, index);
    return text;
  }
  std::string Joined(std::string_view separator) const;

 private:
  const HostArray& array_;
  const Style style_;
  const std::optional<LogicalType> logical_;
  const std::optional<LabelList> labels_;
};

// One of a column's labels, which has that format.
std::string LabelText(std::string_view label, const std::string& format, Style style);

}  // namespace primd::cli
