#include "client/cli/commands.h"

#include <algorithm>
#include <vector>

#include "base/status_macros.h"
#include "client/cli/array_files.h"
#include "client/cli/files.h"
#include "client/cli/operands.h"
#include "client/cli/print.h"
#include "client/cli/ranges_file.h"

namespace primd::cli {
namespace {

// The source's type, unless a range cuts through an element.
ElementType NaturalType(ElementType source, const RangeTable& table) {
  const auto whole = [size = SizeOf(source)](const std::vector<uint64_t>& column) {
    return std::ranges::all_of(column, [size](uint64_t bytes) { return bytes % size == 0; });
  };
  return whole(table.source_offsets) && whole(table.sizes) && whole(table.destination_offsets)
             ? source
             : ElementType::kU8;
}

}  // namespace

absl::Status Info(const Client& client, const Arguments& arguments) {
  PRIMD_ASSIGN_OR_RETURN(const ServerInfo info, client.GetInfo(arguments.call));
  return Print(arguments.json ? InfoJson(info) : InfoText(info));
}

absl::Status Put(const Client& client, const Arguments& arguments) {
  const std::string name = Bare(arguments.name);
  PRIMD_ASSIGN_OR_RETURN(const Input input, OpenInput(client, arguments));
  // Naming would refuse it too, but only after the upload.
  if (!arguments.replace && client.Open(name, arguments.call).ok()) {
    return absl::AlreadyExistsError("another array is called '" + name +
                                    "'; give --replace to take its name");
  }
  PRIMD_ASSIGN_OR_RETURN(const Array array,
                         client.Put(input.operand, HomeFor(name, arguments), arguments.call));
  return Publish(client, array, name, arguments.replace ? IfTaken::kReplace : IfTaken::kFail,
                 arguments);
}

absl::Status Get(const Client& client, const Arguments& arguments) {
  if (arguments.output.starts_with('@'))
    return absl::InvalidArgumentError("to copy an array, use put @NAME");
  PRIMD_ASSIGN_OR_RETURN(const Array array, client.Open(Bare(arguments.name), arguments.call));
  ArraySink sink(arguments.output, arguments.json);
  PRIMD_RETURN_IF_ERROR(sink.Open());
  PRIMD_RETURN_IF_ERROR(client.Read(array, sink.writer(), arguments.call));
  return sink.Finish(std::nullopt);
}

absl::Status List(const Client& client, const Arguments& arguments) {
  PRIMD_ASSIGN_OR_RETURN(const auto arrays, client.List(Bare(arguments.name), arguments.call));
  return Print(arguments.json ? ArraysJson(arrays) : ArraysText(arrays));
}

absl::Status Remove(const Client& client, const Arguments& arguments) {
  PRIMD_ASSIGN_OR_RETURN(const Array array, client.Open(Bare(arguments.name), arguments.call));
  PRIMD_ASSIGN_OR_RETURN(const ArrayInfo info, client.Describe(array, arguments.call));
  PRIMD_RETURN_IF_ERROR(client.Delete(array, arguments.call));
  return Print(arguments.json ? ArrayJson(info) + "\n" : "");
}

absl::Status Memcpy(const Client& client, const Arguments& arguments) {
  if (arguments.input == "-" && arguments.ranges_file == "-") {
    return absl::InvalidArgumentError("INPUT and --ranges both want standard input");
  }
  PRIMD_ASSIGN_OR_RETURN(const auto type, ParseElementType("--result-type", arguments.result_type));
  PRIMD_ASSIGN_OR_RETURN(const Input source, OpenInput(client, arguments));
  PRIMD_ASSIGN_OR_RETURN(const auto file, InputFile::Open(arguments.ranges_file));
  PRIMD_ASSIGN_OR_RETURN(std::string contents, file->ReadText(0, file->size()));
  const absl::StatusOr<RangeTable> table = DecodeRanges(std::move(contents));
  if (!table.ok()) return InFile(arguments.ranges_file, table.status());

  MemcpyOptions options{.result_type = type.value_or(NaturalType(source.type, *table))};
  if (!table->destination_offsets.empty()) options.destination_offsets = table->destination_offsets;
  return Deliver(client, arguments, [&](const Placement& to) {
    options.output_to = to;
    return client.Memcpy(source.operand, {table->source_offsets, table->sizes}, options,
                         arguments.call);
  });
}

}  // namespace primd::cli
