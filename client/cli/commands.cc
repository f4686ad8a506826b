#include "client/cli/commands.h"

#include <algorithm>
#include <vector>

#include "base/status_macros.h"
#include "client/cli/array_files.h"
#include "client/cli/files.h"
#include "client/cli/print.h"
#include "client/cli/ranges_file.h"

namespace primd::cli {
namespace {

absl::Status Print(const std::string& text) { return WriteFile("-", text); }

absl::StatusOr<HostArray> ReadInput(const Arguments& arguments) {
  PRIMD_ASSIGN_OR_RETURN(const auto type, ParseElementType("--dtype", arguments.dtype));
  return ReadArray(arguments.input, type);
}

absl::Status Deliver(const HostArray& array, const Execution& execution,
                     const Arguments& arguments) {
  const bool to_file = !arguments.output.empty();
  if (arguments.json && arguments.output == "-") {
    return absl::InvalidArgumentError("--json and -o - both want standard output");
  }
  if (to_file) PRIMD_RETURN_IF_ERROR(WriteArray(arguments.output, array));
  if (arguments.json) return Print(ArrayJson(array, /*with_values=*/!to_file, execution));
  return to_file ? absl::OkStatus() : Print(ArrayText(array));
}

// The source's type, unless a range cuts through an element.
ElementType NaturalType(const HostArray& source, const RangeTable& table) {
  const auto whole = [size = SizeOf(source.type())](const std::vector<uint64_t>& column) {
    return std::ranges::all_of(column, [size](uint64_t bytes) { return bytes % size == 0; });
  };
  return whole(table.source_offsets) && whole(table.sizes) && whole(table.destination_offsets)
             ? source.type()
             : ElementType::kU8;
}

}  // namespace

absl::Status Info(const Client& client, const Arguments& arguments) {
  PRIMD_ASSIGN_OR_RETURN(const ServerInfo info, client.GetInfo(arguments.call));
  return Print(arguments.json ? InfoJson(info) : InfoText(info));
}

absl::Status Scan(const Client& client, const Arguments& arguments) {
  ScanOptions options{.op = arguments.op, .exclusive = arguments.exclusive};
  PRIMD_ASSIGN_OR_RETURN(options.result_type,
                         ParseElementType("--result-type", arguments.result_type));
  PRIMD_ASSIGN_OR_RETURN(const HostArray input, ReadInput(arguments));
  PRIMD_ASSIGN_OR_RETURN(const ScanResult result, client.Scan(input, options, arguments.call));
  return Deliver(result.output, result.execution, arguments);
}

absl::Status Histogram(const Client& client, const Arguments& arguments) {
  Bins bins{.count = arguments.bins};
  if (arguments.range) bins.range = {arguments.range->first, arguments.range->second};
  PRIMD_ASSIGN_OR_RETURN(const HostArray samples, ReadInput(arguments));
  PRIMD_ASSIGN_OR_RETURN(const HistogramResult result,
                         client.Histogram(samples, bins, {.return_edges = true}, arguments.call));
  return Print(arguments.json ? HistogramJson(result) : HistogramText(result));
}

absl::Status Memcpy(const Client& client, const Arguments& arguments) {
  if (arguments.input == "-" && arguments.ranges_file == "-") {
    return absl::InvalidArgumentError("INPUT and --ranges both want standard input");
  }
  PRIMD_ASSIGN_OR_RETURN(const auto type, ParseElementType("--result-type", arguments.result_type));
  PRIMD_ASSIGN_OR_RETURN(const HostArray source, ReadInput(arguments));
  PRIMD_ASSIGN_OR_RETURN(std::string contents, ReadFile(arguments.ranges_file));
  const absl::StatusOr<RangeTable> table = DecodeRanges(std::move(contents));
  if (!table.ok()) return InFile(arguments.ranges_file, table.status());

  MemcpyOptions options{.result_type = type.value_or(NaturalType(source, *table))};
  if (!table->destination_offsets.empty()) options.destination_offsets = table->destination_offsets;
  PRIMD_ASSIGN_OR_RETURN(
      const MemcpyResult result,
      client.Memcpy(source, {table->source_offsets, table->sizes}, options, arguments.call));
  return Deliver(result.output, result.execution, arguments);
}

}  // namespace primd::cli
