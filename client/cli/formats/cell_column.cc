#include "client/cli/formats/cell_column.h"

#include <bit>
#include <cmath>
#include <cstring>
#include <limits>
#include <vector>

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"

namespace primd::cli {
namespace {

constexpr int64_t kDayMicroseconds = 86'400'000'000;
constexpr int64_t kMostNanosecondSeconds = 9'223'372'035;  // Around 1970.
constexpr const char* kWhatToDo =
    "; name its column in --as-text or, to round a lone column, give --dtype f64";
constexpr size_t kReadCells = 8 << 10;

long double Widened(const Number& number) {
  static_assert(std::numeric_limits<long double>::digits >= 64);
  return std::visit([](auto value) -> long double { return value; }, number);
}

template <typename T>
T Narrowed(auto value) {
  if constexpr (std::is_same_v<T, Float16>) {
    return std::bit_cast<T>(static_cast<_Float16>(value));
  } else if constexpr (std::is_same_v<T, BFloat16>) {  // To the nearest, and then to the even one.
    const auto bits = std::bit_cast<uint32_t>(static_cast<float>(value));
    return {static_cast<uint16_t>((bits + 0x7FFF + (bits >> 16 & 1)) >> 16)};
  } else {
    return static_cast<T>(value);
  }
}

// A float type may round it.
template <typename T>
bool Holds(const Number& number) {
  const long double value = Widened(number);
  if constexpr (std::is_integral_v<T>) {
    // A larger double may have been rounded as it was read.
    return value >= std::numeric_limits<T>::min() && value <= std::numeric_limits<T>::max() &&
           value == std::trunc(value) &&
           (!std::holds_alternative<double>(number) || std::abs(value) < 0x1p53);
  } else {
    return !std::isfinite(value) || std::isfinite(+Narrowed<T>(static_cast<double>(value)));
  }
}

}  // namespace

absl::Status CellColumn::Add(const Cell& cell, std::string_view text, const char* unit,
                             size_t place) {
  const auto named = [&] {
    return absl::StrCat(unit, place, ": ", text.empty() ? "an empty cell" : Quoted(text));
  };
  const auto* const time = std::get_if<IsoTime>(&cell);
  const auto* const label = std::get_if<std::string_view>(&cell);
  const bool is_missing = std::holds_alternative<std::monostate>(cell);
  Kind kind = label != nullptr ? kLabels : kNumbers;
  if (time != nullptr) kind = time->zoned ? kZonedDates : kDates;
  if (type_ && kind != kNumbers) return absl::InvalidArgumentError(named() + " is not a number");
  if (!is_missing && kind_.value_or(kind) != kind) {
    constexpr std::array kNames = {"a number", "a date without a zone", "a date with a zone",
                                   "text"};
    return absl::InvalidArgumentError(
        absl::StrCat(named(), " is not ", kNames[kind_.value_or(kind)],
                     ", as others are; mend it, or name the column in --as-text"));
  }
  if (!is_missing) kind_ = kind;
  if (time != nullptr) return AddTime(*time);
  if (label != nullptr) PRIMD_RETURN_IF_ERROR(stored_->text.Append(*label));
  if (label != nullptr || (is_missing && !type_))
    return Store(is_missing ? kMissing : kSigned, stored_->text.size());

  const auto* const truth = std::get_if<bool>(&cell);
  only_truths_ &= truth != nullptr;
  Number number = double{NAN};
  if (!is_missing) number = truth != nullptr ? Number(int64_t{*truth}) : std::get<Number>(cell);
  if (type_ && !Visit(*type_, [&]<typename T>(T) { return Holds<T>(number); }))
    return absl::InvalidArgumentError(named() + " does not fit in " + NameOf(*type_));
  if (const auto* real = std::get_if<double>(&number)) {
    if (!type_ && std::abs(*real) >= 0x1p63 &&
        text.find_first_not_of("+-0123456789") == std::string::npos)
      return absl::InvalidArgumentError(named() + " does not fit in 64 bits" + kWhatToDo);
    return Store(kReal, std::bit_cast<uint64_t>(*real));
  }
  const long double value = Widened(number);
  has_negative_ |= value < 0;
  if (static_cast<double>(value) != value && rounded_.empty()) rounded_ = named();
  if (const auto* integer = std::get_if<int64_t>(&number)) return Store(kSigned, *integer);
  return Store(value < 0x1p63L ? kSigned : kUnsigned, std::get<uint64_t>(number));
}

// In microseconds, unless it needs more.
absl::Status CellColumn::AddTime(const IsoTime& time) {
  has_clock_ |= time.has_clock;
  fits_nanoseconds_ &= std::abs(time.seconds) <= kMostNanosecondSeconds;
  const bool is_fine = time.nanoseconds % 1000 != 0;
  const auto seconds = static_cast<uint64_t>(time.seconds);
  return is_fine ? Store(kNanoseconds, seconds * kSecondNanoseconds + time.nanoseconds)
                 : Store(kSigned, seconds * 1'000'000 + time.nanoseconds / 1000);
}

absl::Status CellColumn::Store(Tag tag, uint64_t word) {
  has_[tag] = true;
  std::array<char, kCellBytes> cell{static_cast<char>(tag)};
  std::memcpy(&cell[1], &word, sizeof(word));
  return stored_->cells.Append({cell.data(), cell.size()});
}

template <typename T, typename Convert>
Reader CellColumn::ReaderOf(Convert convert) const {
  const auto read = [stored = stored_, convert](uint64_t offset, std::span<std::byte> bytes) {
    std::vector<std::byte> cells;
    for (size_t at = 0; at < bytes.size();) {
      cells.resize(std::min(kReadCells, (bytes.size() - at) / sizeof(T)) * kCellBytes);
      PRIMD_RETURN_IF_ERROR(stored->cells.Read((offset + at) / sizeof(T) * kCellBytes, cells));
      for (size_t i = 0; i < cells.size(); i += kCellBytes, at += sizeof(T)) {
        int64_t word = 0;
        std::memcpy(&word, &cells[i + 1], sizeof(word));
        const T element = convert(static_cast<Tag>(cells[i]), word);
        std::memcpy(&bytes[at], &element, sizeof(T));
      }
    }
    return absl::OkStatus();
  };
  return {ElementTypeOf<T>(), {size()}, read};
}

absl::StatusOr<HostColumn> CellColumn::Finish(bool nulls) const {
  const Kind kind = kind_.value_or(kNumbers);
  std::optional<Operand> missing;
  if (has_[kMissing] && (nulls || kind != kNumbers))
    missing = ReaderOf<bool>([](Tag tag, int64_t /*word*/) { return tag == kMissing; });
  if (kind == kLabels) {
    const Reader text{
        ElementType::kU8, {stored_->text.size()}, [stored = stored_](uint64_t at, auto bytes) {
          return stored->text.Read(at, bytes);
        }};
    return HostColumn{ReaderOf<int64_t>([](Tag /*tag*/, int64_t end) { return end; }), "u", missing,
                      text};
  }
  if (kind != kNumbers) {
    if (!has_clock_)
      return HostColumn{
          ReaderOf<int32_t>([](Tag /*tag*/, int64_t us) { return us / kDayMicroseconds; }), "tdD",
          missing};
    if (has_[kNanoseconds] && !fits_nanoseconds_)
      return absl::InvalidArgumentError(
          "it has nanoseconds, and dates that are not from 1678 to 2261");
    const int64_t scale = has_[kNanoseconds] ? 1000 : 1;
    return HostColumn{ReaderOf<int64_t>([scale](Tag tag, int64_t word) {
                        return tag == kNanoseconds ? word : word * scale;
                      }),
                      absl::StrCat(scale == 1 ? "tsu:" : "tsn:", kind == kZonedDates ? "UTC" : ""),
                      missing};
  }

  using enum ElementType;
  const bool is_real =
      has_[kReal] || (has_[kMissing] && !nulls) || (has_[kUnsigned] && has_negative_);
  if (!type_ && is_real && !rounded_.empty())
    return absl::InvalidArgumentError(rounded_ + " does not fit in f64, which other cells need" +
                                      kWhatToDo);
  ElementType whole = has_[kUnsigned] ? kU64 : kI64;
  if (only_truths_ && kind_) whole = kBool;
  return Visit(type_.value_or(is_real ? kF64 : whole), [&]<typename T>(T) {
    const auto convert = [](Tag tag, int64_t word) {
      if (tag == kMissing) return std::is_integral_v<T> ? T{} : Narrowed<T>(double{NAN});
      if (tag == kReal) return Narrowed<T>(std::bit_cast<double>(word));
      return tag == kSigned ? Narrowed<T>(word) : Narrowed<T>(static_cast<uint64_t>(word));
    };
    return HostColumn{ReaderOf<T>(convert), "", missing};
  });
}

}  // namespace primd::cli
