#include "base/status_macros.h"
#include "client/cli/commands/commands.h"
#include "client/cli/commands/outputs.h"

namespace primd::cli {

absl::Status Scan(const Client& client, const Arguments& arguments) {
  const ScanArguments& flags = arguments.scan;
  ScanOptions options = flags.options;
  PRIMD_ASSIGN_OR_RETURN(options.result_type,
                         ParseElementType("--result-type", arguments.result_type));
  Inputs inputs(client, arguments);
  PRIMD_ASSIGN_OR_RETURN(const Input input, inputs.Main());
  PRIMD_ASSIGN_OR_RETURN(options.offsets, inputs.Optional(flags.offsets));
  PRIMD_ASSIGN_OR_RETURN(options.keys, inputs.Optional(flags.keys));
  SideOutput total_output(client, arguments, flags.total);
  PRIMD_ASSIGN_OR_RETURN(options.total_to, total_output.Open("--total", TimesLike(input)));

  const auto scan = [&](const Placement& to) -> absl::StatusOr<ScanResult> {
    options.output_to = to;
    PRIMD_ASSIGN_OR_RETURN(ScanResult result, client.Scan(input.operand, options, arguments.call));
    PRIMD_RETURN_IF_ERROR(total_output.Finish(result.total));
    return result;
  };
  PRIMD_RETURN_IF_ERROR(Deliver(client, arguments, TimesLike(input), scan));
  return total_output.Commit();
}

}  // namespace primd::cli
