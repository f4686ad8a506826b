#include "client/cli/commands/operands.h"

#include <filesystem>
#include <system_error>

#include "absl/strings/str_cat.h"
#include "client/cli/formats/files.h"
#include "client/cli/print/print.h"

namespace primd::cli {
namespace {

NameOptions NamingOf(const Arguments& arguments) {
  return {arguments.replace ? IfTaken::kReplace : IfTaken::kFail};
}

}  // namespace

std::string Bare(const std::string& name) { return name.starts_with('@') ? name.substr(1) : name; }

absl::StatusOr<Input> OpenInput(const Client& client, const Arguments& arguments) {
  PRIMD_ASSIGN_OR_RETURN(const auto type, ParseElementType("--dtype", arguments.dtype));
  if (!arguments.input.starts_with('@')) {
    PRIMD_ASSIGN_OR_RETURN(const Reader reader,
                           OpenArray(arguments.input, {arguments.format, type, arguments.text}));
    return Input{reader, reader.type, reader.shape};
  }
  if (arguments.text.Given() || arguments.format != InputFormat::kAny) {
    return absl::InvalidArgumentError(
        arguments.input + " is no file, so it takes no --column, --separator, --lines or --format");
  }
  PRIMD_ASSIGN_OR_RETURN(const Array array, client.Open(Bare(arguments.input), arguments.call));
  if (!type || *type == array.type()) return Input{array, array.type(), array.shape(), array};
  return absl::InvalidArgumentError(arguments.input + " holds " + NameOf(array.type()) +
                                    "; --dtype is for raw bytes and text");
}

absl::StatusOr<Operand> OpenColumn(const Client& client, const std::string& input,
                                   const Arguments& arguments) {
  if (input.starts_with('@')) return client.Open(Bare(input), arguments.call);
  // Both a path and a column's name may hold colons, so the shortest path that exists is meant.
  std::error_code ignored;
  size_t colon = std::filesystem::exists(input, ignored) ? std::string::npos : input.find(':');
  const auto is_file = [&](const std::string& path) {
    return path.empty() || path == "-" || std::filesystem::exists(path, ignored);
  };
  while (colon != std::string::npos && !is_file(input.substr(0, colon)))
    colon = input.find(':', colon + 1);

  const std::string path = colon == 0 ? arguments.input : input.substr(0, colon);
  if (path.starts_with('@'))
    return absl::InvalidArgumentError(input + " is a column of INPUT, which is no file");
  if (!is_file(path) && !arguments.text.column.empty()) {
    return absl::InvalidArgumentError(
        absl::StrCat("there is no file ", path, "; for a column of INPUT, write :", path));
  }
  TextOptions text =
      path == arguments.input ? arguments.text : TextOptions{.decimal = arguments.text.decimal};
  text.column = colon == std::string::npos ? "" : input.substr(colon + 1);
  return OpenArray(path, {.text = text});
}

absl::StatusOr<std::optional<Operand>> OpenOptionalColumn(const Client& client,
                                                          const std::string& input,
                                                          const Arguments& arguments) {
  if (input.empty()) return std::nullopt;
  return OpenColumn(client, input, arguments);
}

absl::StatusOr<Filters> OpenFilters(const Client& client, const Arguments& arguments) {
  Filters filters;
  PRIMD_ASSIGN_OR_RETURN(filters.mask,
                         OpenOptionalColumn(client, arguments.filters.mask, arguments));
  for (const auto& conditions : arguments.filters.where) {
    std::optional<Filter> any;
    for (auto [input, filter, negated] : conditions) {
      auto* const range = std::get_if<RangeFilter>(&filter.kind);
      Operand& column = range != nullptr ? range->column : std::get<SetFilter>(filter.kind).column;
      PRIMD_ASSIGN_OR_RETURN(column, OpenColumn(client, input, arguments));
      if (negated) filter = ~filter;
      any = any ? *any | filter : filter;
    }
    filters.filter = filters.filter && any ? *filters.filter & *any : any;
  }
  return filters;
}

absl::StatusOr<uint64_t> RowsOf(const Shape& shape) {
  if (shape.size() < 2)
    return absl::InvalidArgumentError("--rows needs an input with two axes or more");
  return shape.front();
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

absl::StatusOr<Placement> SideOutput::Open(const char* flag) {
  if (target_.empty()) return Placement();
  if (target_ == arguments_.output || target_ == "-") {
    return absl::InvalidArgumentError(
        absl::StrCat(flag, " is ", target_, "; it must be a file or @NAME of its own"));
  }
  if (target_.starts_with('@')) return HomeFor(client_, Bare(target_), arguments_);
  ArraySink& file = file_.emplace(OutputOptions{target_});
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
