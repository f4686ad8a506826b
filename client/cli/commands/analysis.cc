#include "base/status_macros.h"
#include "client/cli/commands/commands.h"
#include "client/cli/commands/operands.h"

namespace primd::cli {

absl::Status Select(const Client& client, const Arguments& arguments) {
  if (!arguments.filters.Given()) return absl::InvalidArgumentError("give --where or --mask");
  PRIMD_ASSIGN_OR_RETURN(const Input input, OpenInput(client, arguments));
  PRIMD_ASSIGN_OR_RETURN(const Filters filters, OpenFilters(client, arguments));
  const SelectSource source =
      arguments.select.indices ? SelectSource(Selected::kIndices) : input.operand;
  return Deliver(client, arguments, [&](const Placement& to) {
    return client.Select(source, {filters.mask, filters.filter, arguments.select.limit, to},
                         arguments.call);
  });
}

absl::Status Quantile(const Client& client, const Arguments& arguments) {
  QuantileOptions options = arguments.quantile.options;
  PRIMD_ASSIGN_OR_RETURN(const Input input, OpenInput(client, arguments));
  PRIMD_ASSIGN_OR_RETURN(const Filters filters, OpenFilters(client, arguments));
  options.mask = filters.mask;
  options.filter = filters.filter;
  if (arguments.quantile.rows) {
    PRIMD_ASSIGN_OR_RETURN(options.rows, RowsOf(input.shape));
  }
  return Deliver(client, arguments, [&](const Placement& to) {
    options.output_to = to;
    return client.Quantile(input.operand, options, arguments.call);
  });
}

}  // namespace primd::cli
