#pragma once

#include <cstdint>
#include <optional>
#include <utility>

#include "absl/strings/numbers.h"
#include "absl/strings/strip.h"

namespace primd {

inline constexpr uint64_t kLargestSize = uint64_t{1} << 46;

// A whole number of at most kLargestSize, which may end in KiB, MiB or GiB.
inline std::optional<uint64_t> ParseSize(absl::string_view text) {
  int shift = 0;
  for (const auto& [suffix, bits] : {std::pair{"KiB", 10}, {"MiB", 20}, {"GiB", 30}}) {
    if (shift == 0 && absl::ConsumeSuffix(&text, suffix)) shift = bits;
  }
  uint64_t value = 0;
  if (!absl::SimpleAtoi(text, &value) || value > kLargestSize >> shift) return std::nullopt;
  return value << shift;
}

}  // namespace primd
