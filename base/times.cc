#include "base/times.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/time/time.h"
#include "base/formats.h"
#include "base/text.h"

namespace primd {
namespace {

bool Take(std::string_view& text, char mark) {
  if (!text.starts_with(mark)) return false;
  text.remove_prefix(1);
  return true;
}

bool TakeDigits(std::string_view& text, size_t digits, int most, int& value) {
  if (text.size() < digits || !std::ranges::all_of(text.substr(0, digits), absl::ascii_isdigit))
    return false;
  value = 0;
  for (const char digit : text.substr(0, digits)) value = 10 * value + (digit - '0');
  text.remove_prefix(digits);
  return value <= most;
}

// In seconds.
std::optional<int> ParseOffset(std::string_view text) {
  if (text == "Z" || text == "UTC") return 0;
  const bool behind = Take(text, '-');
  int hours = 0;
  int minutes = 0;
  if ((!behind && !Take(text, '+')) || !TakeDigits(text, 2, 23, hours)) return std::nullopt;
  if (Take(text, ':') || !text.empty()) {
    if (!TakeDigits(text, 2, 59, minutes) || !text.empty()) return std::nullopt;
  }
  return (behind ? -60 : 60) * (60 * hours + minutes);
}

std::string_view ZoneOf(std::string_view format) {
  return format.starts_with("ts") && format.size() > 4 ? format.substr(4) : "";
}

absl::StatusOr<int64_t> SecondsIn(std::string_view zone, int64_t on_its_clock,
                                  const std::string& text) {
  if (const std::optional<int> offset = ParseOffset(zone)) return on_its_clock - *offset;
  absl::TimeZone rules;
  // A name is looked up as a path.
  const bool is_name = !zone.starts_with('/') && zone.find_first_of(".:") == std::string::npos;
  const bool known = is_name && absl::LoadTimeZone(std::string(zone), &rules);
  const absl::TimeZone::TimeInfo found = rules.At(absl::CivilSecond() + on_its_clock);
  if (known && found.kind == absl::TimeZone::TimeInfo::UNIQUE)
    return absl::ToUnixSeconds(found.pre);
  return absl::InvalidArgumentError(
      absl::StrCat(Quoted(text),
                   known ? " is skipped or repeated by the clocks of " : " is in the unknown zone ",
                   Quoted(zone), "; give it an offset, as in 2013-11-03T01:30-05:00"));
}

}  // namespace

std::optional<IsoTime> IsoTime::Parse(std::string_view text) {
  int year = 0;
  int month = 0;
  int day = 0;
  if (!TakeDigits(text, 4, 9999, year) || !Take(text, '-') || !TakeDigits(text, 2, 12, month) ||
      !Take(text, '-') || !TakeDigits(text, 2, 31, day))
    return std::nullopt;
  const absl::CivilSecond midnight(year, month, day);
  if (midnight.month() != month || midnight.day() != day) return std::nullopt;
  IsoTime time{.seconds = midnight - absl::CivilSecond(), .has_clock = !text.empty()};
  if (!time.has_clock) return time;

  int hour = 0;
  int minute = 0;
  int second = 0;
  if ((!Take(text, 'T') && !Take(text, ' ')) || !TakeDigits(text, 2, 23, hour) ||
      !Take(text, ':') || !TakeDigits(text, 2, 59, minute) ||
      (Take(text, ':') && !TakeDigits(text, 2, 59, second)))
    return std::nullopt;
  time.seconds += 3600 * hour + 60 * minute + second;
  if (Take(text, '.')) {
    for (int digit = 0, worth = 1e8; worth != 0 && TakeDigits(text, 1, 9, digit); worth /= 10)
      time.nanoseconds += digit * worth;
  }
  if (text.empty()) return time;
  Take(text, ' ');
  const std::optional<int> offset = ParseOffset(text);
  if (!offset) return std::nullopt;
  time.seconds -= *offset;
  time.zoned = true;
  return time;
}

int64_t NanosecondsPerUnit(std::string_view format) {
  if (format == "tdD") return 86'400 * kSecondNanoseconds;
  const char unit = format.size() > 2 ? format[2] : 'n';
  if (unit == 's') return kSecondNanoseconds;
  if (unit == 'm') return 1'000'000;
  return unit == 'u' ? 1'000 : 1;
}

absl::StatusOr<Nanoseconds> ParseTime(std::string_view format, const std::string& text) {
  if (MeaningOf(format) == Meaning::kDuration) {
    absl::Duration rest;
    if (!absl::ParseDuration(text, &rest) || absl::AbsDuration(rest) == absl::InfiniteDuration())
      return absl::InvalidArgumentError(Quoted(text) + " is no duration, such as 90s or 1h30m");
    const int64_t seconds = absl::IDivDuration(rest, absl::Seconds(1), &rest);
    return Nanoseconds{seconds} * kSecondNanoseconds + absl::ToInt64Nanoseconds(rest);
  }
  const std::optional<IsoTime> time = IsoTime::Parse(text);
  if (!time) {
    return absl::InvalidArgumentError(Quoted(text) +
                                      " is no date, such as 2013-06-30 or 2013-06-30T18:00");
  }
  const std::string_view zone = ZoneOf(format);
  if (time->zoned && zone.empty()) {
    return absl::InvalidArgumentError(
        Quoted(text) + " has a time zone, and the column has none; give a time without one");
  }
  const absl::StatusOr<int64_t> seconds =
      time->zoned || zone.empty() ? time->seconds : SecondsIn(zone, time->seconds, text);
  if (!seconds.ok()) return seconds.status();
  return Nanoseconds{*seconds} * kSecondNanoseconds + time->nanoseconds;
}

std::string TimeText(std::string_view format, int64_t units) {
  const absl::Duration length = absl::Nanoseconds(NanosecondsPerUnit(format)) * units;
  if (MeaningOf(format) == Meaning::kDuration) return absl::FormatDuration(length);
  const char* pattern = format.starts_with("td") ? "%E4Y-%m-%d" : "%E4Y-%m-%dT%H:%M:%E*S";
  return absl::FormatTime(pattern, absl::UnixEpoch() + length, absl::UTCTimeZone()) +
         (ZoneOf(format).empty() ? "" : "Z");
}

}  // namespace primd
