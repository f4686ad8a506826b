#include "client/cli/commands/inputs.h"

#include <algorithm>
#include <filesystem>
#include <system_error>
#include <utility>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "base/formats.h"
#include "base/status_macros.h"
#include "client/cli/formats/files.h"

namespace primd::cli {
namespace {

Input InputOf(const Array& array) { return {array, array.type(), array.shape(), array}; }

absl::StatusOr<Array> ColumnOf(const Array& array, const std::string& name,
                               const std::string& wanted) {
  if (!array.is_table())
    return absl::InvalidArgumentError(name + " is no table, and has no columns");
  PRIMD_ASSIGN_OR_RETURN(const Table table, Table::Of(array));
  const std::vector<Column> columns = table.columns();
  std::vector<std::string> names(columns.size());
  std::ranges::transform(columns, names.begin(), &Column::name);
  ReadOptions options;
  if (!wanted.empty()) options.columns = {wanted};
  const absl::StatusOr<std::vector<size_t>> chosen = ChooseColumns(options, names);
  if (!chosen.ok()) return InFile(name, chosen.status());
  return columns[chosen->front()].values;
}

}  // namespace

bool Input::HasOwnTerms() const {
  const LogicalType* const logical = array ? array->logical() : nullptr;
  return logical != nullptr && (logical->labels || MeaningOf(logical->format) > Meaning::kBool);
}

std::string Bare(const std::string& name) { return name.starts_with('@') ? name.substr(1) : name; }

absl::StatusOr<uint64_t> RowsOf(const Shape& shape) {
  if (shape.size() < 2)
    return absl::InvalidArgumentError("--rows needs an input with two axes or more");
  return shape.front();
}

absl::StatusOr<Number> ToNumber(const std::string& flag, const std::string& text) {
  if (int64_t value = 0; absl::SimpleAtoi(text, &value)) return value;
  if (uint64_t value = 0; absl::SimpleAtoi(text, &value)) return value;
  if (double value = 0; absl::SimpleAtod(text, &value)) return value;
  return absl::InvalidArgumentError(absl::StrCat(flag, " has ", text, ", which is not a number"));
}

absl::StatusOr<Operand> ToNumbers(const std::string& flag, const std::vector<std::string>& texts) {
  std::vector<int64_t> integers;
  std::vector<double> doubles;
  for (const std::string& text : texts) {
    PRIMD_ASSIGN_OR_RETURN(const Number number, ToNumber(flag, text));
    if (const auto* integer = std::get_if<int64_t>(&number)) integers.push_back(*integer);
    doubles.push_back(std::visit([](auto value) { return static_cast<double>(value); }, number));
  }
  return integers.size() == doubles.size() ? Operand(std::move(integers))
                                           : Operand(std::move(doubles));
}

Inputs::Inputs(const Client& client, const Arguments& arguments)
    : client_(client), arguments_(arguments) {
  if (!arguments.input.empty())
    home_.for_name = Bare(arguments.output.starts_with('@') ? arguments.output : arguments.name);
}

absl::StatusOr<Array> Inputs::Resident(const std::string& name) {
  // Both a table's name and a column's may hold colons, so the longest name that exists is meant.
  absl::Status missing;
  for (size_t end = name.size(); end != 0 && end != std::string::npos;
       end = name.rfind(':', end - 1)) {
    const std::string own = name.substr(0, end);
    const absl::StatusOr<Array> found =
        opened_.contains(own) ? opened_.at(own) : client_.Open(own, arguments_.call);
    if (absl::IsNotFound(found.status())) {
      missing = found.status();
      continue;
    }
    PRIMD_RETURN_IF_ERROR(found.status());
    opened_.emplace(own, *found);
    home_ = {.near = *found};
    return end == name.size() ? found : ColumnOf(*found, "@" + own, name.substr(end + 1));
  }
  return missing.ok() ? client_.Open(name, arguments_.call) : missing;
}

absl::StatusOr<Input> Inputs::FromFile(const std::string& path, const ReadOptions& options) {
  PRIMD_ASSIGN_OR_RETURN(Contents contents, OpenFile(path, options));
  const bool wants_table = options.wants == ReadOptions::Wants::kTable;
  if (const Reader* array = PlainArrayIn(contents); array != nullptr && !wants_table)
    return Input{*array, array->type, array->shape};
  auto* const stream = std::get_if<Owned<ArrowArrayStream>>(&contents.data);
  const absl::StatusOr<Table> table =
      stream != nullptr ? client_.PutTable(std::move(*stream), {home_}, arguments_.call)
                        : client_.PutTable(std::get<std::vector<NewColumn>>(contents.data), home_,
                                           arguments_.call);
  if (absl::IsInvalidArgument(table.status())) return InFile(path, table.status());
  PRIMD_RETURN_IF_ERROR(table.status());
  home_ = {.near = table->array()};
  return InputOf(wants_table ? table->array() : table->columns().front().values);
}

absl::StatusOr<Input> Inputs::Main(bool takes_table) {
  const std::string& input = arguments_.input;
  ReadOptions options = arguments_.read;
  PRIMD_ASSIGN_OR_RETURN(options.type, ParseElementType("--dtype", arguments_.dtype));
  if (!input.starts_with('@')) return FromFile(input, options);
  if (options.IsForText() || options.format != InputFormat::kAny ||
      options.wants == ReadOptions::Wants::kTable)
    return absl::InvalidArgumentError(
        input + " is no file, so it takes no --separator, --lines, --format or --table");
  PRIMD_ASSIGN_OR_RETURN(Array array, Resident(Bare(input)));
  if (!options.columns.empty() || (array.is_table() && !takes_table)) {
    PRIMD_ASSIGN_OR_RETURN(
        array, ColumnOf(array, input, options.columns.empty() ? "" : options.columns.front()));
  }
  if (!options.type || *options.type == array.type()) return InputOf(array);
  return absl::InvalidArgumentError(input + " holds " + NameOf(array.type()) +
                                    "; --dtype is for raw bytes and text");
}

absl::StatusOr<Input> Inputs::Column(const std::string& input) {
  const std::string& main = arguments_.input;
  if (input.starts_with('@') || (input.starts_with(':') && main.starts_with('@'))) {
    const bool is_relative = input.starts_with(':');
    std::string name = Bare(is_relative ? main : input);
    // INPUT is open by now, under its table's name.
    while (is_relative && !opened_.contains(name) && name.find(':') != std::string::npos)
      name.resize(name.rfind(':'));
    PRIMD_ASSIGN_OR_RETURN(Array array, Resident(name));
    if (is_relative || array.is_table()) {
      PRIMD_ASSIGN_OR_RETURN(array,
                             ColumnOf(array, "@" + name, is_relative ? input.substr(1) : ""));
    }
    return InputOf(array);
  }
  // Both a path and a column's name may hold colons, so the shortest path that exists is meant.
  std::error_code ignored;
  size_t colon = std::filesystem::exists(input, ignored) ? std::string::npos : input.find(':');
  const auto is_file = [&](const std::string& path) {
    return path.empty() || path == "-" || std::filesystem::exists(path, ignored);
  };
  while (colon != std::string::npos && !is_file(input.substr(0, colon)))
    colon = input.find(':', colon + 1);

  const std::string path = colon == 0 ? main : input.substr(0, colon);
  const ReadOptions& given = arguments_.read;
  if (!is_file(path) && !given.columns.empty())
    return absl::InvalidArgumentError(
        absl::StrCat("there is no file ", path, "; for a column of INPUT, write :", path));
  ReadOptions options = path == main ? given : ReadOptions{.decimal = given.decimal};
  options.columns.clear();
  if (colon != std::string::npos) options.columns = {input.substr(colon + 1)};
  return FromFile(path, options);
}

absl::StatusOr<std::optional<Operand>> Inputs::Optional(const std::string& input) {
  if (input.empty()) return std::nullopt;
  PRIMD_ASSIGN_OR_RETURN(const Input column, Column(input));
  return column.operand;
}

absl::StatusOr<Filter> Inputs::ToFilter(const FilterArguments::Condition& condition) {
  PRIMD_ASSIGN_OR_RETURN(const Input column, Column(condition.column));
  const auto& [name, values, lo, hi, lo_open, hi_open, negated] = condition;
  if (column.array) {
    const absl::StatusOr<Filter> filter =
        values ? client_.Among(*column.array, {values->begin(), values->end()}, arguments_.call)
               : client_.Between(*column.array, {lo, hi, lo_open, hi_open}, arguments_.call);
    return absl::IsInvalidArgument(filter.status()) ? InFile("--where " + name, filter.status())
                                                    : filter;
  }
  if (values) {
    PRIMD_ASSIGN_OR_RETURN(const Operand numbers, ToNumbers("--where", *values));
    return SetFilter{column.operand, numbers};
  }
  RangeFilter range{.column = column.operand, .lo_open = lo_open, .hi_open = hi_open};
  for (const auto& [text, bound] : {std::pair(lo, &range.lo), std::pair(hi, &range.hi)}) {
    if (!text) continue;
    PRIMD_ASSIGN_OR_RETURN(*bound, ToNumber("--where", *text));
  }
  return range;
}

absl::StatusOr<Filters> Inputs::OpenFilters() {
  Filters filters;
  PRIMD_ASSIGN_OR_RETURN(filters.mask, Optional(arguments_.filters.mask));
  for (const auto& conditions : arguments_.filters.where) {
    std::optional<Filter> any;
    for (const FilterArguments::Condition& condition : conditions) {
      PRIMD_ASSIGN_OR_RETURN(Filter filter, ToFilter(condition));
      if (condition.negated) filter = ~filter;
      any = any ? *any | filter : filter;
    }
    filters.filter = filters.filter && any ? *filters.filter & *any : any;
  }
  return filters;
}

}  // namespace primd::cli
