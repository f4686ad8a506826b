// Dates and durations, as text and as counts of the unit of one of Arrow's formats.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace primd {

using Nanoseconds = __int128_t;
inline constexpr int64_t kSecondNanoseconds = 1'000'000'000;

// YYYY-MM-DD and then, after a T or a blank, perhaps HH:MM, :SS, a fraction, and Z or an offset.
struct IsoTime {
  static std::optional<IsoTime> Parse(std::string_view text);

  int64_t seconds = 0;  // Since 1970: in UTC if it is `zoned`, and else on its own clock.
  int32_t nanoseconds = 0;
  bool has_clock = false;
  bool zoned = false;
};

// The rest take the format of dates or of durations.
int64_t NanosecondsPerUnit(std::string_view format);
// Since 1970, for a date. One without an offset is in the format's zone.
absl::StatusOr<Nanoseconds> ParseTime(std::string_view format, const std::string& text);
// What ParseTime reads. A time with a zone is given in UTC.
std::string TimeText(std::string_view format, int64_t units);

}  // namespace primd
