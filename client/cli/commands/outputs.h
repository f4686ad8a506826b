// Where a command's output goes.
#pragma once

#include <optional>
#include <string>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "base/status_macros.h"
#include "client/cli/commands/commands.h"
#include "client/cli/commands/inputs.h"
#include "client/cli/formats/array_sink.h"
#include "client/cli/print/print.h"

namespace primd::cli {

// Where an array that is to get `name` should be made. It refuses a name that is taken, unless
// --replace is given; naming would too, but only after the work.
absl::StatusOr<NewArray> HomeFor(const Client& client, const std::string& name,
                                 const Arguments& arguments);
absl::Status DescribeIfJson(const Client& client, const Array& array, const Arguments& arguments);
absl::Status Publish(const Client& client, const Array& array, const std::string& name,
                     const Arguments& arguments);

// For copies of the input's elements, and for results that are like them only if they are times.
// Null for plain numbers.
ArraySink::Decoder CopiesOf(const Client& client, const Input& input, const Arguments& arguments);
ArraySink::Decoder TimesLike(const Input& input);
// That of such results.
std::optional<LogicalType> TimeTypeOf(const Input& input);

// Sends a table where -o says.
absl::Status Deliver(const Client& client, const Arguments& arguments, const Table& table);

// Runs `operation(placement)`, and sends the `output` of its result where -o says.
template <typename Operation>
absl::Status Deliver(const Client& client, const Arguments& arguments,
                     const ArraySink::Decoder& decoder, Operation operation) {
  if (arguments.output.starts_with('@')) {
    if (arguments.output_format)
      return absl::InvalidArgumentError("--output-format is for files, and -o names an array");
    const std::string name = Bare(arguments.output);
    PRIMD_ASSIGN_OR_RETURN(const NewArray home, HomeFor(client, name, arguments));
    PRIMD_ASSIGN_OR_RETURN(const auto result, operation(home));
    return Publish(client, result.output.array(), name, arguments);
  }
  ArraySink sink(arguments.Output(), decoder);
  PRIMD_RETURN_IF_ERROR(sink.Open());
  PRIMD_ASSIGN_OR_RETURN(const auto result, operation(sink.writer()));
  std::string members;
  if constexpr (requires { result.offsets; }) {
    if (!result.offsets.resident() && result.offsets.host().size() != 0)
      members =
          R"(, "offsets": [)" + Elements(result.offsets.host(), Style::kJson).Joined(", ") + "]";
  }
  PRIMD_RETURN_IF_ERROR(
      sink.Finish(members + R"(, "execution": )" + JsonExecution(result.execution)));
  return sink.Commit();
}

// A second result, which a flag sends to a file or to @NAME.
class SideOutput {
 public:
  // An empty `target` means that the flag was not given.
  SideOutput(const Client& client, const Arguments& arguments, std::string target)
      : client_(client), arguments_(arguments), target_(std::move(target)) {}

  absl::StatusOr<Placement> Open(const char* flag, const ArraySink::Decoder& decoder = nullptr);
  // All that is likely to fail happens here, before the main output replaces anything.
  absl::Status Finish(const Output& result);
  // Until then, any file or array of that name stays as it was.
  absl::Status Commit();

 private:
  const Client& client_;
  const Arguments& arguments_;
  const std::string target_;
  std::optional<ArraySink> file_;
  std::optional<Array> array_;
};

}  // namespace primd::cli
