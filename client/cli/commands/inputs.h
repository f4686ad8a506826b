// Where a command's inputs come from.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "client/cli/commands/commands.h"

namespace primd::cli {

struct Input {
  // Whether it holds dates, durations or labels, which bounds and bins are then given as.
  bool HasOwnTerms() const;

  Operand operand;
  ElementType type;
  Shape shape;
  std::optional<Array> array{};  // If it is resident, as all but plain numbers are.
};

// What --mask and --where say.
struct Filters {
  std::optional<Operand> mask;
  std::optional<Filter> filter;
};

// Where a name is expected anyway, its @ may be left out.
std::string Bare(const std::string& name);
// The length of the input's first axis, for --rows.
absl::StatusOr<uint64_t> RowsOf(const Shape& shape);
// An integer stays one.
absl::StatusOr<Number> ToNumber(const std::string& flag, const std::string& text);
// As i64 if all are integers, and else as f64.
absl::StatusOr<Operand> ToNumbers(const std::string& flag, const std::vector<std::string>& texts);

// Opens each name only once, so that the columns of a table are of one version of it.
class Inputs {
 public:
  Inputs(const Client& client, const Arguments& arguments);

  // The command's INPUT, which may be a whole table only if it `takes_table`.
  absl::StatusOr<Input> Main(bool takes_table = false);
  // A further one, from a flag: FILE, FILE:COLUMN, :COLUMN of INPUT, @NAME or @NAME:COLUMN.
  absl::StatusOr<Input> Column(const std::string& input);
  // The same, or nothing if the flag was not given.
  absl::StatusOr<std::optional<Operand>> Optional(const std::string& input);
  absl::StatusOr<Filters> OpenFilters();
  // An array, a table, or NAME:COLUMN.
  absl::StatusOr<Array> Resident(const std::string& name);

 private:
  absl::StatusOr<Input> FromFile(const std::string& path, const ReadOptions& options);
  absl::StatusOr<Filter> ToFilter(const FilterArguments::Condition& condition);

  const Client& client_;
  const Arguments& arguments_;
  NewArray home_;  // Of what is uploaded.
  std::map<std::string, Array> opened_;
};

}  // namespace primd::cli
