#include "base/status_macros.h"
#include "client/cli/commands/commands.h"
#include "client/cli/commands/outputs.h"

namespace primd::cli {

absl::Status Select(const Client& client, const Arguments& arguments) {
  if (!arguments.filters.Given()) return absl::InvalidArgumentError("give --where or --mask");
  Inputs inputs(client, arguments);
  PRIMD_ASSIGN_OR_RETURN(const Input input, inputs.Main(/*takes_table=*/true));
  PRIMD_ASSIGN_OR_RETURN(const Filters filters, inputs.OpenFilters());
  if (input.array && input.array->is_table() && !arguments.select.indices) {
    PRIMD_ASSIGN_OR_RETURN(const Table table, Table::Of(*input.array));
    PRIMD_ASSIGN_OR_RETURN(
        const Table rows,
        client.SelectRows(table, {filters.mask, filters.filter, arguments.select.limit},
                          arguments.call));
    return Deliver(client, arguments, rows);
  }
  const SelectSource source =
      arguments.select.indices ? SelectSource(Selected::kIndices) : input.operand;
  const ArraySink::Decoder decoder =
      arguments.select.indices ? nullptr : CopiesOf(client, input, arguments);
  return Deliver(client, arguments, decoder, [&](const Placement& to) {
    return client.Select(source, {filters.mask, filters.filter, arguments.select.limit, to},
                         arguments.call);
  });
}

absl::Status Quantile(const Client& client, const Arguments& arguments) {
  QuantileOptions options = arguments.quantile.options;
  Inputs inputs(client, arguments);
  PRIMD_ASSIGN_OR_RETURN(const Input input, inputs.Main());
  PRIMD_ASSIGN_OR_RETURN(const Filters filters, inputs.OpenFilters());
  options.mask = filters.mask;
  options.filter = filters.filter;
  if (arguments.quantile.rows) {
    PRIMD_ASSIGN_OR_RETURN(options.rows, RowsOf(input.shape));
  }
  return Deliver(client, arguments, TimesLike(input), [&](const Placement& to) {
    options.output_to = to;
    return client.Quantile(input.operand, options, arguments.call);
  });
}

}  // namespace primd::cli
