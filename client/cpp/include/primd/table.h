// Tables: columns with names, logical types and nulls. docs/tables.md has the rules.
//
//   absl::StatusOr<primd::Table> flights = client.PutTable(std::move(arrow_stream));
//   absl::StatusOr<primd::Filter> june =
//       client.Between(*flights->column("day"), {.lo = "2013-06-01", .hi = "2013-06-30"});
//   client.Crossfilter(*flights, {{"delay", {.count = 100}}, {"carrier"}}, {{"day", *june}});
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "absl/status/statusor.h"
#include "primd/arrow.h"
#include "primd/histogram.h"

namespace primd {

struct Column {
  std::string name;
  Array values;            // It keeps the whole table alive.
  std::string metadata{};  // Of its Arrow field, as that interface encodes it.
  bool required = false;   // Whether that field was not nullable.
};

// A resident table, or some rows of one. It never changes.
class Table {
 public:
  // Of what Client::Open or Client::Name gives. An error if that is no table.
  static absl::StatusOr<Table> Of(const Array& array);

  // By which it is named, described and deleted.
  const Array& array() const { return array_; }
  uint64_t rows() const { return array_.size(); }
  std::vector<Column> columns() const;
  absl::StatusOr<Array> column(std::string_view name) const;
  const std::string& metadata() const;
  Table Slice(uint64_t first, uint64_t count) const { return Table(array_.Slice(first, count)); }

 private:
  explicit Table(Array array) : array_(std::move(array)) {}

  Array array_;
};

// A column that is not in Arrow's form. All its operands are on the host.
struct HostColumn {
  // Numbers, bools or counts of a unit of time. For strings: as i64, where each ends in `text`.
  Operand values;
  std::string format{};            // Arrow's. By default, that of plain numbers or bools.
  std::optional<Operand> nulls{};  // A bool for each.
  std::optional<Operand> text{};   // UTF-8, as u8.
};

// One that is. Both are only borrowed.
struct ArrowColumn {
  const ArrowSchema* schema;
  const ArrowArray* array;
};

struct NewColumn {
  std::string name;
  // A stream is only borrowed too. An Array is copied, unless it is all of a table's column, and on
  // the new one's device.
  std::variant<HostColumn, ArrowColumn, ArrowArrayStream*, Array> source;
};

struct TableOptions {
  NewArray where{};
  // For a table that is in memory anyway. Its batches may then be held together, which is quicker.
  std::optional<uint64_t> rows{};
};

// What a column is compared with. Text is read as the column needs: as a label, a number, a date
// of ISO 8601, or a duration such as "1h30m". A time without an offset is in the column's zone.
using Scalar = std::variant<int64_t, uint64_t, double, std::string>;

struct ScalarRange {
  std::optional<Scalar> lo{};
  std::optional<Scalar> hi{};
  bool lo_open = false;
  bool hi_open = false;
};

// Bins in a column's own terms. With neither a count nor edges, there is one for each category,
// bool or integer.
struct ColumnBins {
  uint64_t count = 0;           // Of even bins. Those of times are even to within one unit.
  std::vector<Scalar> edges{};  // With a count, the first and the last, or none.
  bool open_end = false;
  // Without edges, bins span the finite values that pass these.
  std::optional<Operand> mask{};
  std::optional<Filter> filter{};
};

// One histogram of a crossfilter. Bins without a range span the whole column, whatever the filters.
struct View {
  std::string column;
  Bins bins{};  // By default, one for each category, bool or integer.
};
// Each filter is under the name of a column, whose own histogram is spared it.
using NamedFilters = std::vector<std::pair<std::string, Filter>>;

// The bytes of some labels: UTF-8 or, for categories of another format, one element each.
struct LabelList {
  size_t size() const { return offsets.size() - 1; }
  std::string_view operator[](size_t index) const;

  HostArray offsets;  // As i64; one more than there are labels.
  HostArray bytes;
};

// Arrow's format for an array's values, such as "l" or "tsu:UTC". Empty for bf16, which has none.
std::string FormatOf(const Array& array);
std::string FormatOf(ElementType type);
// The type in which Arrow keeps values of a format, if primd takes those and they have one size.
std::optional<ElementType> ElementTypeOf(std::string_view format);

absl::StatusOr<Owned<ArrowSchema>> SchemaOf(const Array& column);
absl::StatusOr<Owned<ArrowSchema>> SchemaOf(const Table& table);
// A stream that has `read` fetch the table, a batch at a time. Give it Client::ReadArrow.
Owned<ArrowArrayStream> StreamOf(
    Table table, std::function<absl::StatusOr<Owned<ArrowArray>>(const Table& batch)> read);

}  // namespace primd
