// The format strings of Arrow's C data interface, as far as the daemon too must know them.
#pragma once

#include <cstdint>
#include <string_view>

namespace primd {

enum class Meaning : uint8_t { kNumber, kBool, kInstant, kDuration, kLabel };

constexpr Meaning MeaningOf(std::string_view format) {
  if (format == "b") return Meaning::kBool;
  if (format.starts_with("td") || format.starts_with("ts")) return Meaning::kInstant;
  if (format.starts_with("tD")) return Meaning::kDuration;
  return format == "u" || format == "U" || format == "vu" ? Meaning::kLabel : Meaning::kNumber;
}

// For messages.
constexpr const char* NameOf(Meaning meaning) {
  switch (meaning) {
      // clang-format off
    case Meaning::kNumber:   return "numbers";
    case Meaning::kBool:     return "bools";
    case Meaning::kInstant:  return "dates";
    case Meaning::kDuration: return "durations";
    case Meaning::kLabel:    return "labels";
      // clang-format on
  }
  __builtin_unreachable();
}

}  // namespace primd
