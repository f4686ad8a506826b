#include <unistd.h>

#include <CLI/CLI.hpp>
#include <chrono>
#include <cstdlib>
#include <exception>
#include <iostream>
#include <string>

#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "base/status_macros.h"
#include "base/version.h"
#include "client/cli/commands.h"
#include "client/cli/flags.h"
#include "client/cli/print.h"

namespace primd::cli {
namespace {

constexpr int kUsageError = 2;
constexpr double kLongestTimeoutSeconds = 1e9;

constexpr const char* kExamples = R"(Examples:
  primctl histogram photo.npy --bins 16 --range 0 256
  primctl put delays.npy --name flights/delay && primctl histogram @flights/delay --bins 20
  primctl histogram @flights/delay --edges 0,15,60,inf --where '@flights/hour[6,9)'
  primctl scan sizes.bin --dtype i32 --exclusive --include-total -o offsets.npy
  primctl scan prices.npy --op max --axis 0 --skip-nan -o peaks.npy
  primctl memcpy @names/text --offsets @names/offsets --indices rows.npy -o text.npy \
      --new-offsets offsets.npy
  printf '0 5\n20 3\n' | primctl memcpy notes.txt --dtype u8 --ranges - -o -)";

using Command = absl::Status (*)(const Client&, const Arguments&);

void DeclareCommon(CLI::App& app, Arguments& arguments) {
  app.set_version_flag("--version", absl::StrCat("primctl ", Version(), " (", Commit(), ")"));
  app.add_option("--server", arguments.server, "The daemon's address")
      ->envname("PRIMD_SERVER")
      ->capture_default_str();
  app.add_flag("--json", arguments.json, "Print JSON");
  const auto set_timeout = [&arguments](const std::string& text) {
    const std::chrono::duration<double> seconds(ParseNumber<double>("--timeout", text));
    const bool sensible = seconds.count() > 0 && seconds.count() <= kLongestTimeoutSeconds;
    if (!sensible) throw CLI::ValidationError("--timeout is " + text + "; it must be in (0, 1e9]");
    arguments.call.timeout = std::chrono::ceil<std::chrono::nanoseconds>(seconds);
  };
  app.add_option_function<std::string>("--timeout", set_timeout, "Give up after so long")
      ->type_name("SECONDS");
}

void DeclareCommands(CLI::App& app, Arguments& arguments, Command& chosen) {
  const auto command = [&](const char* name, const char* help, Command run) {
    return app.add_subcommand(name, help)->callback([&chosen, run] { chosen = run; });
  };
  const auto with_input = [&](CLI::App* parser) {
    parser->add_option("INPUT", arguments.input, "A .npy file, raw bytes, -, or @NAME")->required();
    parser->add_option("--dtype", arguments.dtype, "The type of raw bytes, such as u8 or f32");
    return parser;
  };
  const auto with_output = [&](CLI::App* parser) {
    parser->add_option("-o,--output", arguments.output, "A .npy file, a raw file, -, or @NAME");
    parser->add_option("--result-type", arguments.result_type, "The type of the output");
    return parser;
  };

  command("info", "Describe the daemon", Info);

  CLI::App* put = with_input(command("put", "Upload an array, and name it", Put));
  put->add_option("--name", arguments.name, "What @NAME will stand for")->required();
  put->add_flag("--replace", arguments.replace, "Take the name even if an array has it");
  CLI::App* get = command("get", "Download an array", Get);
  get->add_option("NAME", arguments.name)->required();
  get->add_option("-o,--output", arguments.output, "A .npy file, a raw file, or -");
  command("ls", "List the arrays", List)->add_option("PREFIX", arguments.name, "Of their names");
  command("rm", "Delete an array", Remove)->add_option("NAME", arguments.name)->required();

  DeclareScanFlags(
      *with_output(with_input(command("scan", "Running sums, maxima and the like", Scan))),
      arguments.scan);

  CLI::App* histogram = with_input(command("histogram", "Count samples in bins", Histogram));
  histogram->add_option("-o,--output", arguments.output,
                        "For the counts alone: a .npy file, a raw file, -, or @NAME");
  DeclareHistogramFlags(*histogram, arguments.histogram);

  DeclareMemcpyFlags(
      *with_output(with_input(command("memcpy", "Copy ranges, items or ragged rows", Memcpy))),
      arguments.memcpy);
}

absl::Status Execute(Command command, const Arguments& arguments) {
  PRIMD_ASSIGN_OR_RETURN(const Client client, Client::Connect(arguments.server));
  absl::Status status = command(client, arguments);
  if (!absl::IsUnavailable(status) || !ReasonOf(status).empty()) return status;
  return absl::UnavailableError(
      absl::StrCat("no daemon answers at ", arguments.server, " (", status.message(), ")"));
}

int Main(int argc, char** argv) {
  Arguments arguments;
  Command command = nullptr;
  CLI::App app("Calls a primd daemon.", "primctl");
  app.fallthrough()->require_subcommand(0, 1)->footer(kExamples);
  app.failure_message([](const CLI::App*, const CLI::Error& error) {
    return absl::StrCat("primctl: ", absl::StripPrefix(error.what(), "primctl: "),
                        " (see --help)\n");
  });
  DeclareCommon(app, arguments);
  DeclareCommands(app, arguments, command);
  try {
    app.parse(argc, argv);
    if (command == nullptr) throw CLI::RequiredError("a command");
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? EXIT_SUCCESS : kUsageError;
  }

  // A bar would be torn up by elements that are printed to the same terminal as they arrive.
  const bool streams_to_terminal = command != Put && command != Histogram &&
                                   isatty(STDOUT_FILENO) != 0 &&
                                   (arguments.output.empty() || arguments.output == "-");
  const bool shows_progress = isatty(STDERR_FILENO) != 0 && !streams_to_terminal;
  if (shows_progress) {
    arguments.call.progress = [](uint64_t done, uint64_t total) {
      std::cerr << ProgressBar(done, total);
    };
  }
  const absl::Status status = Execute(command, arguments);
  if (shows_progress && !status.ok()) std::cerr << ProgressBar(0, 0);
  if (!status.ok()) std::cerr << "primctl: " << status.message() << "\n";
  return status.ok() ? EXIT_SUCCESS : EXIT_FAILURE;
}

}  // namespace
}  // namespace primd::cli

int main(int argc, char** argv) {
  try {
    return primd::cli::Main(argc, argv);
  } catch (const std::exception& error) {  // Such as an input that does not fit in memory.
    std::cerr << "primctl: " << error.what() << "\n";
    return EXIT_FAILURE;
  }
}
