#include <optional>
#include <string>

#include "base/status_macros.h"
#include "client/cli/array_files.h"
#include "client/cli/commands.h"
#include "client/cli/operands.h"

namespace primd::cli {

absl::Status Scan(const Client& client, const Arguments& arguments) {
  const ScanArguments& flags = arguments.scan;
  ScanOptions options = flags.options;
  PRIMD_ASSIGN_OR_RETURN(options.result_type,
                         ParseElementType("--result-type", arguments.result_type));
  PRIMD_ASSIGN_OR_RETURN(const Input input, OpenInput(client, arguments));
  if (!flags.offsets.empty()) {
    PRIMD_ASSIGN_OR_RETURN(options.offsets, OpenColumn(client, flags.offsets, arguments.call));
  }
  if (!flags.keys.empty()) {
    PRIMD_ASSIGN_OR_RETURN(options.keys, OpenColumn(client, flags.keys, arguments.call));
  }

  const bool keeps_total = flags.total.starts_with('@');
  std::optional<ArraySink> total_file;
  if (!flags.total.empty() && (flags.total == arguments.output || flags.total == "-")) {
    return absl::InvalidArgumentError("--total is " + flags.total +
                                      "; it must be a file or @NAME of its own");
  }
  if (keeps_total) {
    options.total_to = HomeFor(Bare(flags.total), arguments);
  } else if (!flags.total.empty()) {
    PRIMD_RETURN_IF_ERROR(total_file.emplace(flags.total, /*json=*/false).Open());
    options.total_to = total_file->writer();
  }

  Output total;
  PRIMD_RETURN_IF_ERROR(Deliver(client, arguments, [&](const Placement& to) {
    options.output_to = to;
    absl::StatusOr<ScanResult> result = client.Scan(input.operand, options, arguments.call);
    if (result.ok()) total = result->total;
    return result;
  }));
  if (total_file) return total_file->Finish(std::nullopt);
  if (!keeps_total) return absl::OkStatus();
  return client.Name(total.array(), Bare(flags.total), {IfTaken::kReplace}, arguments.call)
      .status();
}

}  // namespace primd::cli
