#include "client/cli/formats/ranges_file.h"

#include <array>
#include <span>
#include <type_traits>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "base/status_macros.h"
#include "client/cli/formats/files.h"
#include "client/cli/formats/input.h"

namespace primd::cli {
namespace {

template <typename T>
absl::StatusOr<RangeTable> ReadRows(const Reader& reader) {
  const Shape& shape = reader.shape;
  if (CountOf(shape) == 0) return RangeTable();
  if constexpr (std::is_integral_v<T> && !std::is_same_v<T, bool>) {
    if (shape.size() == 2 && (shape[1] == 2 || shape[1] == 3)) {
      std::vector<T> values(CountOf(shape));
      PRIMD_RETURN_IF_ERROR(reader.read(0, std::as_writable_bytes(std::span(values))));
      RangeTable table;
      const std::array columns = {&table.source_offsets, &table.sizes, &table.destination_offsets};
      for (size_t i = 0; i < values.size(); ++i) {
        if (std::cmp_less(values[i], 0)) {
          return absl::InvalidArgumentError(absl::StrCat("range ", i / shape[1], " holds ",
                                                         +values[i], "; none may be negative"));
        }
        columns[i % shape[1]]->push_back(values[i]);
      }
      return table;
    }
  }
  return absl::InvalidArgumentError(absl::StrCat(
      "it holds ", NameOf(reader.type), " of shape (", absl::StrJoin(shape, ", "),
      "); it must hold rows of integers: source offset, size and optionally destination offset"));
}

}  // namespace

absl::StatusOr<RangeTable> ReadRangeTable(const std::string& path) {
  PRIMD_ASSIGN_OR_RETURN(const Contents contents,
                         OpenFile(path, {.wants = ReadOptions::Wants::kMatrix, .decimal = '.'}));
  if (PlainArrayIn(contents) == nullptr)
    return InFile(path, absl::InvalidArgumentError("it must hold one array of integers"));
  const Reader& reader = *PlainArrayIn(contents);
  absl::StatusOr<RangeTable> table =
      Visit(reader.type, [&]<typename T>(T) { return ReadRows<T>(reader); });
  if (!table.ok()) return InFile(path, table.status());
  return table;
}

}  // namespace primd::cli
