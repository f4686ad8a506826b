#include "client/cli/commands/outputs.h"

#include <algorithm>
#include <deque>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "client/cli/formats/files.h"
#include "client/cli/print/print.h"

namespace primd::cli {
namespace {

constexpr uint64_t kBatchCells = 1 << 20;

NameOptions NamingOf(const Arguments& arguments) {
  return {arguments.replace ? IfTaken::kReplace : IfTaken::kFail};
}

absl::StatusOr<Elements> TextOf(const Client& client, const Array& column, const HostArray& some,
                                Style style, const Arguments& arguments) {
  const LogicalType* const logical = column.logical();
  if (logical == nullptr) return Elements(some, style);
  if (!logical->labels) return Elements(some, style, *logical);
  PRIMD_ASSIGN_OR_RETURN(const LabelList labels, client.Labels(column, some,
                                                               {.timeout = arguments.call.timeout,
                                                                .stop = arguments.call.stop}));
  return Elements(some, style, *logical, labels);
}

// In JSON, a comma precedes each.
absl::StatusOr<std::string> RowsText(const Client& client, const Table& rows,
                                     const std::vector<std::string>& names, Style style,
                                     const Arguments& arguments) {
  std::deque<HostArray> fetched;
  std::vector<Elements> columns;
  for (const Column& column : rows.columns()) {
    PRIMD_ASSIGN_OR_RETURN(fetched.emplace_back(), client.Get(column.values, arguments.call));
    PRIMD_ASSIGN_OR_RETURN(Elements own,
                           TextOf(client, column.values, fetched.back(), style, arguments));
    columns.push_back(std::move(own));
  }
  std::string text;
  for (uint64_t row = 0; row < rows.rows(); ++row) {
    const size_t start = text.size();
    for (size_t i = 0; i < columns.size(); ++i) {
      if (style == Style::kJson) absl::StrAppend(&text, i == 0 ? ",\n{" : ", ", names[i], ": ");
      if (style != Style::kJson && i != 0) text += style == Style::kCsv ? ',' : '\t';
      columns[i].AppendTo(text, row);
    }
    // A line of separators alone would be no row.
    if (text.size() - start < columns.size()) text.insert(start, "\"\"");
    text += style == Style::kJson ? '}' : '\n';
  }
  return text;
}

}  // namespace

ArraySink::Decoder CopiesOf(const Client& client, const Input& input, const Arguments& arguments) {
  if (!input.array || input.array->logical() == nullptr) return nullptr;
  const bool are_floats = input.type > ElementType::kU64;
  const absl::StatusOr<OutputFormat> format = arguments.Output().Format();
  if (are_floats && format.ok() && (*format == OutputFormat::kNpy || *format == OutputFormat::kRaw))
    return nullptr;  // Their nulls are NaN.
  return [&client, &arguments, column = *input.array](const HostArray& some, Style style) {
    return TextOf(client, column, some, style, arguments);
  };
}

std::optional<LogicalType> TimeTypeOf(const Input& input) {
  if (!input.array || !input.HasOwnTerms() || input.array->logical()->labels) return std::nullopt;
  return LogicalType{input.array->logical()->format};
}

ArraySink::Decoder TimesLike(const Input& input) {
  const std::optional<LogicalType> type = TimeTypeOf(input);
  if (!type) return nullptr;
  return [type](const HostArray& some, Style style) { return Elements(some, style, type); };
}

absl::Status Deliver(const Client& client, const Arguments& arguments, const Table& table) {
  if (arguments.output.starts_with('@'))
    return Publish(client, table.array(), Bare(arguments.output), arguments);
  PRIMD_ASSIGN_OR_RETURN(const OutputFormat format, arguments.Output().Format());
  if (format == OutputFormat::kNpy || format == OutputFormat::kRaw)
    return absl::InvalidArgumentError(
        "a table goes to .csv, .tsv or .json; for one column, give @NAME:COLUMN");
  OutputFile file(arguments.output.empty() ? "-" : arguments.output);
  PRIMD_RETURN_IF_ERROR(file.Open());
  const Style style = StyleOf(format);
  std::vector<std::string> names;
  for (const Column& column : table.columns()) names.push_back(Escaped(column.name, style));
  PRIMD_RETURN_IF_ERROR(file.Append(
      style == Style::kJson ? "["
                            : absl::StrJoin(names, style == Style::kCsv ? "," : "\t") + "\n"));
  const uint64_t most = std::max<uint64_t>(kBatchCells / names.size(), 1);
  for (uint64_t first = 0; first < table.rows(); first += most) {
    PRIMD_ASSIGN_OR_RETURN(
        const std::string text,
        RowsText(client, table.Slice(first, std::min(most, table.rows() - first)), names, style,
                 arguments));
    PRIMD_RETURN_IF_ERROR(file.Append(style == Style::kJson && first == 0 ? text.substr(1) : text));
  }
  PRIMD_RETURN_IF_ERROR(file.Append(style == Style::kJson ? "\n]\n" : ""));
  return file.Commit();
}

absl::StatusOr<NewArray> HomeFor(const Client& client, const std::string& name,
                                 const Arguments& arguments) {
  if (!arguments.replace) {
    absl::Status found = client.Open(name, arguments.call).status();
    if (found.ok()) {
      return absl::AlreadyExistsError("another array is called '" + name +
                                      "'; give --replace to take its name");
    }
    if (!absl::IsNotFound(found)) return found;
  }
  // The output of a resident input is on that one's device, where a new group can start.
  return NewArray{.for_name = arguments.input.starts_with('@') ? "" : name};
}

absl::Status DescribeIfJson(const Client& client, const Array& array, const Arguments& arguments) {
  if (!arguments.json) return absl::OkStatus();
  PRIMD_ASSIGN_OR_RETURN(const ArrayInfo info, client.Describe(array, arguments.call));
  return Print(ArrayJson(info) + "\n");
}

absl::Status Publish(const Client& client, const Array& array, const std::string& name,
                     const Arguments& arguments) {
  PRIMD_RETURN_IF_ERROR(client.Name(array, name, NamingOf(arguments), arguments.call).status());
  return DescribeIfJson(client, array, arguments);
}

absl::StatusOr<Placement> SideOutput::Open(const char* flag, const ArraySink::Decoder& decoder) {
  if (target_.empty()) return Placement();
  if (target_ == arguments_.output || target_ == "-") {
    return absl::InvalidArgumentError(
        absl::StrCat(flag, " is ", target_, "; it must be a file or @NAME of its own"));
  }
  if (target_.starts_with('@')) return HomeFor(client_, Bare(target_), arguments_);
  ArraySink& file = file_.emplace(OutputOptions{target_}, decoder);
  PRIMD_RETURN_IF_ERROR(file.Open());
  return file.writer();
}

absl::Status SideOutput::Finish(const Output& result) {
  if (result.resident()) array_ = result.array();
  return file_ ? file_->Finish() : absl::OkStatus();
}

absl::Status SideOutput::Commit() {
  if (file_) return file_->Commit();
  if (!array_) return absl::OkStatus();
  return client_.Name(*array_, Bare(target_), NamingOf(arguments_), arguments_.call).status();
}

}  // namespace primd::cli
