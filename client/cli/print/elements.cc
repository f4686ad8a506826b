#include "client/cli/print/elements.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <cstring>
#include <type_traits>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "base/formats.h"
#include "base/text.h"
#include "base/times.h"

namespace primd::cli {
namespace {

template <typename T>
void AppendNumber(std::string& text, T value, Style style) {
  std::array<char, 32> digits{};
  const auto shortest = [&](auto number) {
    return std::string_view(
        digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(), number).ptr);
  };
  if (std::is_integral_v<T> || style != Style::kJson) {
    text += shortest(value);
  } else if (std::isnan(value)) {
    text += R"("NaN")";
  } else if (std::isinf(value)) {
    text += value > 0 ? R"("Infinity")" : R"("-Infinity")";
  } else {
    // Readers parse doubles, and some would take "-0" for an integer and lose its sign.
    const std::string_view own = shortest(static_cast<double>(value));
    text.append(own).append(own.find_first_of(".e") == std::string::npos ? ".0" : "");
  }
}

const char* NullText(Style style) {
  return style == Style::kCsv || style == Style::kTsv ? "" : "null";
}

// `format` is empty for plain numbers.
void AppendValue(std::string& text, const void* element, ElementType type, std::string_view format,
                 Style style) {
  Visit(type, [&]<typename T>(T) {
    using Stored = std::conditional_t<std::is_same_v<T, bool>, uint8_t, T>;
    Stored stored;
    std::memcpy(&stored, element, sizeof(T));
    const auto value = +static_cast<T>(stored);
    if (MeaningOf(format) <= Meaning::kBool) return AppendNumber(text, value, style);
    if (!std::isfinite(value)) {
      text += NullText(style);
      return;
    }
    const std::string time =
        TimeText(format, std::is_integral_v<T> ? static_cast<int64_t>(value) : std::llrint(value));
    text += style == Style::kJson ? JsonString(time) : time;
  });
}

// So does a label that has one already, so that reading can take off exactly one.
bool NeedsApostrophe(std::string_view text) {
  const size_t first = text.find_first_not_of(" \t\n'");
  return first != std::string::npos && first == text.find_first_of("=+-@");
}

}  // namespace

std::string_view Unescaped(std::string_view cell) {
  return cell.starts_with('\'') && NeedsApostrophe(cell) ? cell.substr(1) : cell;
}

std::string Escaped(std::string_view label, Style style) {
  if (style == Style::kJson) return JsonString(label);
  if (style == Style::kTerminal) return Printable(label);
  // These may reach a terminal too.
  std::string text;
  for (size_t end = 0; end != std::string::npos;
       label.remove_prefix(std::min(end + 1, label.size()))) {
    end = label.find_first_of("\t\n");
    text += Printable(label.substr(0, end));
    if (end != std::string::npos) text += label[end];
  }
  if (NeedsApostrophe(text)) text.insert(0, "'");
  const bool is_plain = !text.empty() && text.find_first_of(",;\t\n\"") == std::string::npos;
  return is_plain ? text : absl::StrCat("\"", absl::StrReplaceAll(text, {{"\"", "\"\""}}), "\"");
}

std::string LabelText(std::string_view label, const std::string& format, Style style) {
  const std::optional<ElementType> type = ElementTypeOf(format);
  if (!type || label.size() != SizeOf(*type)) return Escaped(label, style);
  std::string text;
  AppendValue(text, label.data(), *type, format, style);
  return text;
}

void Elements::AppendTo(std::string& text, size_t index) const {
  const size_t size = SizeOf(array_.type());
  const std::byte* const element = &array_.bytes()[index * size];
  if (!logical_) {
    AppendValue(text, element, array_.type(), "", style_);
    return;
  }
  uint64_t bits = 0;
  std::memcpy(&bits, element, size);
  if (bits == logical_->null_bits) {
    text += NullText(style_);
  } else if (labels_) {
    text += LabelText((*labels_)[index], logical_->format, style_);
  } else {
    AppendValue(text, element, array_.type(), logical_->format, style_);
  }
}

std::string Elements::Joined(std::string_view separator) const {
  std::string text;
  for (size_t i = 0; i < size(); ++i) AppendTo(text.append(i == 0 ? "" : separator), i);
  return text;
}

}  // namespace primd::cli
