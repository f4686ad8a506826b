#include "client/cli/commands/commands.h"

#include "base/status_macros.h"
#include "client/cli/commands/outputs.h"
#include "client/cli/formats/array_sink.h"
#include "client/cli/formats/files.h"
#include "client/cli/print/print.h"

namespace primd::cli {

absl::Status Info(const Client& client, const Arguments& arguments) {
  PRIMD_ASSIGN_OR_RETURN(const auto replicas, client.GetReplicas(arguments.call));
  return Print(arguments.json ? ReplicasJson(replicas) : ReplicasText(replicas));
}

absl::Status Put(const Client& client, const Arguments& arguments) {
  const std::string name = Bare(arguments.name);
  PRIMD_ASSIGN_OR_RETURN(const NewArray home, HomeFor(client, name, arguments));
  PRIMD_ASSIGN_OR_RETURN(const Input input, Inputs(client, arguments).Main());
  if (input.array && input.array->is_table()) return Publish(client, *input.array, name, arguments);
  const auto put = [&] {
    PRIMD_ASSIGN_OR_RETURN(const Array array, client.Put(input.operand, home, arguments.call));
    return Publish(client, array, name, arguments);
  };
  // Until it has its name, a restart loses it, and its group may start elsewhere.
  const absl::Status status = put();
  const std::string reason = ReasonOf(status);
  const bool is_astray = !input.array && (reason == "OTHER_REPLICA" || reason == "OTHER_DEVICE");
  return reason == "LOST_ARRAY" || is_astray ? put() : status;
}

absl::Status Get(const Client& client, const Arguments& arguments) {
  if (arguments.output.starts_with('@'))
    return absl::InvalidArgumentError("to copy an array, use put @NAME");
  PRIMD_ASSIGN_OR_RETURN(const Array array,
                         Inputs(client, arguments).Resident(Bare(arguments.name)));
  if (const absl::StatusOr<Table> table = Table::Of(array); table.ok())
    return Deliver(client, arguments, *table);
  ArraySink sink(arguments.Output(),
                 CopiesOf(client, {array, array.type(), array.shape(), array}, arguments));
  PRIMD_RETURN_IF_ERROR(sink.Open());
  PRIMD_RETURN_IF_ERROR(client.Read(array, sink.writer(), arguments.call));
  PRIMD_RETURN_IF_ERROR(sink.Finish());
  return sink.Commit();
}

absl::Status List(const Client& client, const Arguments& arguments) {
  PRIMD_ASSIGN_OR_RETURN(const Listing listing,
                         client.ListAvailable(Bare(arguments.name), arguments.call));
  PRIMD_RETURN_IF_ERROR(
      Print(arguments.json ? ArraysJson(listing.arrays) : ArraysText(listing.arrays)));
  return listing.silence;
}

absl::Status Accept(const Client& client, const Arguments& arguments) {
  PRIMD_ASSIGN_OR_RETURN(const Array array, client.Open(Bare(arguments.name), arguments.call));
  PRIMD_ASSIGN_OR_RETURN(const ArrayInfo info, client.AcceptCheckpoint(array, arguments.call));
  return Print(arguments.json ? ArrayJson(info) + "\n" : "");
}

absl::Status Remove(const Client& client, const Arguments& arguments) {
  PRIMD_ASSIGN_OR_RETURN(const auto deleted,
                         client.DeleteNamed(Bare(arguments.name), arguments.call));
  std::string text;
  for (const ArrayInfo& info : deleted) text += ArrayJson(info) + "\n";
  return Print(arguments.json ? text : "");
}

}  // namespace primd::cli
