// Collects the cells of one column of text or JSON, whose type shows only once all have been seen.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>

#include "base/times.h"
#include "client/cli/formats/options.h"
#include "client/cli/formats/spool.h"

namespace primd::cli {

// The first stands for a missing value.
using Cell = std::variant<std::monostate, Number, bool, IsoTime, std::string_view>;

class CellColumn {
 public:
  // By default numbers get the first of bool, i64, u64 and f64 that holds them all.
  CellColumn(const std::shared_ptr<InputFile>& spool, std::optional<ElementType> type)
      : stored_(std::make_shared<Stored>(SpooledBytes(spool), SpooledBytes(spool))), type_(type) {}

  // `text` is the cell as it was written. The last two say where, such as "line " and 7.
  absl::Status Add(const Cell& cell, std::string_view text, const char* unit, size_t place);
  uint64_t size() const { return stored_->cells.size() / kCellBytes; }
  // Without `nulls`, a missing number is NaN.
  absl::StatusOr<HostColumn> Finish(bool nulls) const;

 private:
  enum Tag : uint8_t { kMissing, kSigned, kUnsigned, kReal, kNanoseconds, kTags };
  enum Kind : uint8_t { kNumbers, kDates, kZonedDates, kLabels };
  static constexpr size_t kCellBytes = 1 + sizeof(uint64_t);  // A tag, and a word.
  struct Stored {
    SpooledBytes cells;
    SpooledBytes text;
  };

  absl::Status AddTime(const IsoTime& time);
  absl::Status Store(Tag tag, uint64_t word);
  // Of `convert(tag, word)` for each cell.
  template <typename T, typename Convert>
  Reader ReaderOf(Convert convert) const;

  std::shared_ptr<Stored> stored_;
  std::optional<ElementType> type_;
  std::optional<Kind> kind_;
  std::array<bool, kTags> has_{};
  bool has_negative_ = false;
  bool only_truths_ = true;
  bool has_clock_ = false;
  bool fits_nanoseconds_ = true;
  std::string rounded_;  // The first integer that a double would round, and its place.
};

}  // namespace primd::cli
