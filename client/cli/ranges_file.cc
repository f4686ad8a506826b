#include "client/cli/ranges_file.h"

#include <span>
#include <type_traits>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "base/status_macros.h"
#include "client/cli/npy.h"

namespace primd::cli {
namespace {

constexpr const char* kColumns = "source offset, size and optionally destination offset";
constexpr size_t kQuotedCharacters = 40;

template <typename T>
void AddRow(std::span<const T> row, RangeTable& table) {
  table.source_offsets.push_back(row[0]);
  table.sizes.push_back(row[1]);
  if (row.size() == 3) table.destination_offsets.push_back(row[2]);
}

template <typename T>
absl::StatusOr<RangeTable> FromArray(const HostArray& array) {
  const Shape& shape = array.shape();
  if (!std::is_integral_v<T> || std::is_same_v<T, bool> || shape.size() != 2 ||
      (shape[1] != 2 && shape[1] != 3)) {
    return absl::InvalidArgumentError(absl::StrCat("it holds ", NameOf(array.type()), " of shape (",
                                                   absl::StrJoin(shape, ", "),
                                                   "); it must hold rows of integers: ", kColumns));
  }
  RangeTable table;
  for (uint64_t index = 0; index < shape[0]; ++index) {
    const std::span row = array.values<T>().subspan(index * shape[1], shape[1]);
    for (const T value : row) {
      if (std::is_signed_v<T> && static_cast<int64_t>(value) < 0) {
        return absl::InvalidArgumentError(absl::StrCat(
            "row ", index, " holds ", static_cast<int64_t>(value), "; none may be negative"));
      }
    }
    AddRow(row, table);
  }
  return table;
}

absl::StatusOr<std::vector<uint64_t>> ParseLine(absl::string_view line) {
  // Blanks may repeat, but two commas in a row leave a cell empty.
  std::vector<absl::string_view> cells = absl::StrSplit(line, absl::ByAnyChar(",;"));
  if (cells.size() == 1) cells = absl::StrSplit(line, absl::ByAnyChar(" \t"), absl::SkipEmpty());
  std::vector<uint64_t> row;
  for (const absl::string_view cell : cells) {
    if (absl::SimpleAtoi(cell, &row.emplace_back())) continue;
    return absl::InvalidArgumentError(
        absl::StrCat("'", absl::CHexEscape(cell.substr(0, kQuotedCharacters)),
                     "' is not a whole number of bytes, from 0 up"));
  }
  if (row.size() == 2 || row.size() == 3) return row;
  return absl::InvalidArgumentError(
      absl::StrCat("it has ", row.size(), " column(s); it must have ", kColumns));
}

absl::StatusOr<RangeTable> FromText(absl::string_view text) {
  RangeTable table;
  size_t number = 0;
  size_t columns = 0;
  for (absl::string_view line : absl::StrSplit(absl::StripPrefix(text, "\xEF\xBB\xBF"), '\n')) {
    ++number;
    line = absl::StripAsciiWhitespace(line.substr(0, line.find('#')));
    if (line.empty()) continue;
    const absl::StatusOr<std::vector<uint64_t>> row = ParseLine(line);
    if (!row.ok()) {
      return absl::InvalidArgumentError(
          absl::StrCat("line ", number, ": ", row.status().message()));
    }
    if (columns != 0 && row->size() != columns) {
      return absl::InvalidArgumentError(absl::StrCat("line ", number, ": it has ", row->size(),
                                                     " columns, and earlier lines have ", columns));
    }
    columns = row->size();
    AddRow(std::span(*row), table);
  }
  return table;
}

}  // namespace

absl::StatusOr<RangeTable> DecodeRanges(std::string contents) {
  if (!LooksLikeNpy(contents)) return FromText(contents);
  PRIMD_ASSIGN_OR_RETURN(const Reader table, OpenNpy(ReaderOfBytes(std::move(contents))));
  std::string bytes(CountOf(table.shape) * SizeOf(table.type), '\0');
  PRIMD_RETURN_IF_ERROR(table.read(0, std::as_writable_bytes(std::span(bytes))));
  const HostArray array(table.type, table.shape, std::move(bytes));
  return Visit(array.type(), [&]<typename T>(T) { return FromArray<T>(array); });
}

}  // namespace primd::cli
