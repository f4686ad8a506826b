#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "base/status_macros.h"
#include "client/cli/commands/commands.h"
#include "client/cli/commands/outputs.h"
#include "client/cli/formats/ranges_file.h"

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

absl::StatusOr<CopySelection> ReadRanges(const Arguments& arguments, ElementType source,
                                         MemcpyOptions& options) {
  PRIMD_ASSIGN_OR_RETURN(RangeTable table, ReadRangeTable(arguments.memcpy.ranges_file));
  if (!options.destination && !options.result_type)
    options.result_type = NaturalType(source, table);
  if (!table.destination_offsets.empty())
    options.destination_offsets = std::move(table.destination_offsets);
  return ByteRanges{std::move(table.source_offsets), std::move(table.sizes)};
}

absl::StatusOr<CopySelection> OpenIndices(Inputs& inputs, const Arguments& arguments) {
  const MemcpyArguments& flags = arguments.memcpy;
  Items items{.item_bytes = flags.item_bytes};
  PRIMD_ASSIGN_OR_RETURN(items.indices, inputs.Optional(flags.indices));
  PRIMD_ASSIGN_OR_RETURN(items.destination_indices, inputs.Optional(flags.destination_indices));
  if (flags.offsets.empty() || !items.indices) return items;
  PRIMD_ASSIGN_OR_RETURN(const Input offsets, inputs.Column(flags.offsets));
  return RaggedRows{offsets.operand, *std::move(items.indices)};
}

absl::StatusOr<MemcpyOptions> OpenOptions(Inputs& inputs, const Arguments& arguments) {
  const MemcpyArguments& flags = arguments.memcpy;
  MemcpyOptions options{.unique = flags.unique};
  PRIMD_ASSIGN_OR_RETURN(options.result_type,
                         ParseElementType("--result-type", arguments.result_type));
  PRIMD_ASSIGN_OR_RETURN(options.offsets_type,
                         ParseElementType("--offsets-type", flags.offsets_type));
  PRIMD_ASSIGN_OR_RETURN(options.destination, inputs.Optional(flags.destination));
  PRIMD_ASSIGN_OR_RETURN(options.destination_offsets, inputs.Optional(flags.destination_offsets));
  return options;
}

}  // namespace

absl::Status Memcpy(const Client& client, const Arguments& arguments) {
  const MemcpyArguments& flags = arguments.memcpy;
  if (arguments.input == "-" && flags.ranges_file == "-") {
    return absl::InvalidArgumentError("INPUT and --ranges both want standard input");
  }
  Inputs inputs(client, arguments);
  PRIMD_ASSIGN_OR_RETURN(const Input source, inputs.Main());
  PRIMD_ASSIGN_OR_RETURN(MemcpyOptions options, OpenOptions(inputs, arguments));
  PRIMD_ASSIGN_OR_RETURN(const CopySelection selection,
                         flags.ranges_file.empty() ? OpenIndices(inputs, arguments)
                                                   : ReadRanges(arguments, source.type, options));
  SideOutput offsets_output(client, arguments, flags.new_offsets);
  PRIMD_ASSIGN_OR_RETURN(options.offsets_to, offsets_output.Open("--new-offsets"));

  const auto copy = [&](const Placement& to) -> absl::StatusOr<MemcpyResult> {
    options.output_to = to;
    PRIMD_ASSIGN_OR_RETURN(MemcpyResult result,
                           client.Memcpy(source.operand, selection, options, arguments.call));
    PRIMD_RETURN_IF_ERROR(offsets_output.Finish(result.offsets));
    return result;
  };
  if (flags.destination.starts_with('@') && arguments.output.empty() && !arguments.output_format) {
    PRIMD_ASSIGN_OR_RETURN(const MemcpyResult in_place, copy(Placement()));
    PRIMD_RETURN_IF_ERROR(DescribeIfJson(client, in_place.output.array(), arguments));
  } else {
    const bool keeps_type = options.result_type.value_or(source.type) == source.type;
    PRIMD_RETURN_IF_ERROR(Deliver(
        client, arguments, keeps_type ? CopiesOf(client, source, arguments) : nullptr, copy));
  }
  return offsets_output.Commit();
}

}  // namespace primd::cli
