#include "client/cli/operands.h"

#include "absl/strings/match.h"
#include "client/cli/files.h"
#include "client/cli/print.h"

namespace primd::cli {

std::string Bare(const std::string& name) { return name.starts_with('@') ? name.substr(1) : name; }

absl::StatusOr<Input> OpenInput(const Client& client, const Arguments& arguments) {
  PRIMD_ASSIGN_OR_RETURN(const auto type, ParseElementType("--dtype", arguments.dtype));
  if (!arguments.input.starts_with('@')) {
    PRIMD_ASSIGN_OR_RETURN(const Reader reader, OpenArray(arguments.input, type));
    return Input{reader, reader.type, reader.shape};
  }
  PRIMD_ASSIGN_OR_RETURN(const Array array, client.Open(Bare(arguments.input), arguments.call));
  if (!type || *type == array.type()) return Input{array, array.type(), array.shape(), array};
  return absl::InvalidArgumentError(arguments.input + " holds " + NameOf(array.type()) +
                                    "; --dtype is for raw bytes");
}

absl::StatusOr<Operand> OpenColumn(const Client& client, const std::string& input,
                                   const CallOptions& call) {
  if (input.starts_with('@')) return client.Open(Bare(input), call);
  if (absl::EndsWithIgnoreCase(input, ".npy")) return OpenArray(input, std::nullopt);
  return InFile(input, absl::InvalidArgumentError(
                           "only INPUT can be raw; this must be a .npy file or @NAME"));
}

// The output of a resident input is on that one's device, where a new group can start.
NewArray HomeFor(const std::string& name, const Arguments& arguments) {
  return {.for_name = arguments.input.starts_with('@') ? "" : name};
}

absl::Status Publish(const Client& client, const Array& array, const std::string& name,
                     IfTaken if_taken, const Arguments& arguments) {
  PRIMD_RETURN_IF_ERROR(client.Name(array, name, {if_taken}, arguments.call).status());
  if (!arguments.json) return absl::OkStatus();
  PRIMD_ASSIGN_OR_RETURN(const ArrayInfo info, client.Describe(array, arguments.call));
  return Print(ArrayJson(info) + "\n");
}

}  // namespace primd::cli
