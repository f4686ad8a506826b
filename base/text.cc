#include "base/text.h"

#include <array>
#include <bit>
#include <cstdint>
#include <optional>

#include "absl/strings/str_cat.h"

namespace primd {
namespace {

constexpr char32_t kReplacement = 0xFFFD;

struct Character {
  std::string_view bytes;
  std::optional<char32_t> code;  // Without one, a single byte that is not UTF-8.
};

Character FirstOf(std::string_view text) {
  constexpr std::array<char32_t, 5> kLeastOfLength = {0, 0, 0x80, 0x800, 0x10000};
  const auto lead = static_cast<uint8_t>(text.front());
  const size_t length = std::countl_one(lead);
  const Character stray{text.substr(0, 1), std::nullopt};
  if (length == 0) return {stray.bytes, lead};
  if (length == 1 || length > 4 || length > text.size()) return stray;
  char32_t code = lead & (0xFFU >> length);
  for (const char byte : text.substr(1, length - 1)) {
    if ((byte & 0xC0) != 0x80) return stray;
    code = code << 6 | (byte & 0x3F);
  }
  const bool surrogate = code >= 0xD800 && code <= 0xDFFF;
  if (code < kLeastOfLength[length] || code > 0x10FFFF || surrogate) return stray;
  return {text.substr(0, length), code};
}

bool IsPlain(std::optional<char32_t> code) {
  const auto within = [code](char32_t low, char32_t high) { return code >= low && code <= high; };
  return code >= U' ' && !within(0x7F, 0x9F) && !within(0x2028, 0x202E) && !within(0x2066, 0x2069);
}

}  // namespace

std::string Printable(std::string_view text) {
  std::string shown;
  while (!text.empty()) {
    const auto [bytes, code] = FirstOf(text);
    text.remove_prefix(bytes.size());
    if (IsPlain(code)) {
      shown += bytes;
      continue;
    }
    for (const char byte : bytes)
      absl::StrAppend(&shown, "\\x", absl::Hex(static_cast<uint8_t>(byte), absl::kZeroPad2));
  }
  return shown;
}

std::string Quoted(std::string_view text, size_t most_bytes) {
  return "'" + Printable(text.substr(0, most_bytes)) + (text.size() > most_bytes ? "...'" : "'");
}

bool IsUtf8(std::string_view text) {
  while (!text.empty()) {
    const auto [bytes, code] = FirstOf(text);
    if (!code) return false;
    text.remove_prefix(bytes.size());
  }
  return true;
}

std::string JsonString(std::string_view text) {
  std::string quoted = "\"";
  while (!text.empty()) {
    const auto [bytes, code] = FirstOf(text);
    text.remove_prefix(bytes.size());
    if (IsPlain(code) && code != U'"' && code != U'\\') {
      quoted += bytes;
    } else {
      absl::StrAppend(&quoted, "\\u",
                      absl::Hex(uint32_t{code.value_or(kReplacement)}, absl::kZeroPad4));
    }
  }
  return quoted + '"';
}

}  // namespace primd
