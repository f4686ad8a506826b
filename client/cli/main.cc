#include <unistd.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <exception>
#include <iostream>
#include <string>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "base/status_macros.h"
#include "base/version.h"
#include "client/cli/commands/commands.h"
#include "client/cli/formats/files.h"
#include "client/cli/print/print.h"
#include "flags.h"
#include "interruption.h"

namespace primd::cli {
namespace {

constexpr int kUsageError = 2;

constexpr const char* kExamples = R"(Examples:
  primctl histogram weather.csv --column wind --bins 20
  echo 3 1 4 1 5 | primctl scan -
  primctl put flights.parquet --name flights --table && primctl histogram @flights:carrier
Each command has its own --help.)";

constexpr const char* kColumnHelp =
    "A COLUMN is a FILE, FILE:NAME for one column of a table, :NAME for one of INPUT,\n"
    "@NAME for a resident array, or @NAME:COLUMN for one of a resident table.\n\n";

constexpr const char* kScanExamples = R"(Examples:
  primctl scan weather.csv --column precipitation -o running.csv
  primctl scan sizes.bin --dtype i32 --exclusive --include-total -o offsets.npy
  primctl scan prices.npy --op max --axis 0 --skip-nan -o peaks.npy)";

constexpr const char* kHistogramExamples = R"(Examples:
  primctl histogram photo.npy --bins 16 --range 0 256
  primctl histogram weather.csv --column wind --bins 20 --weights :precipitation -o wind.csv
  primctl histogram @flights/delay --edges 0,15,60,inf --where '@flights/hour[6,9)'
  primctl histogram weather.csv --column wind --bins 10 --statistic mean --values :temp_max)";

constexpr const char* kQuantileExamples = R"(Examples:
  primctl quantile weather.csv --column wind --q 0.05,0.5,0.95
  primctl quantile @flights/delay --skip-nan --where '@flights/month{6,7,8}')";

constexpr const char* kSelectExamples = R"(Examples:
  primctl select weather.csv --column wind --where ':precipitation(20,]' -o stormy.csv
  primctl select @flights/delay --where '@flights/delay[600,]' --indices --limit 10)";

constexpr const char* kMemcpyExamples = R"(Examples:
  printf '0 5\n20 3\n' | primctl memcpy notes.txt --dtype u8 --ranges - -o -
  primctl memcpy @cache/pages --indices wanted.txt -o pages.npy
  primctl memcpy @names/text --offsets @names/offsets --indices rows.npy -o text.npy \
      --new-offsets offsets.npy)";

constexpr const char* kBenchExamples = R"(Examples:
  primctl bench
  primctl bench --op histogram --data resident --sizes 1MiB,1GiB --concurrency 1
  primctl bench --data shared --sizes 64KiB,16MiB --concurrency 1,4 --seconds 5 --json)";

using Command = absl::Status (*)(const Client&, const Arguments&);

// Newer releases of CLI11 rewrap them, which breaks the examples.
void KeepFootersAsWritten(auto& formatter) {
  if constexpr (requires { formatter.enable_footer_formatting(false); })
    formatter.enable_footer_formatting(false);
}

void DeclareCommon(CLI::App& app, Arguments& arguments) {
  app.set_version_flag("--version", absl::StrCat("primctl ", Version(), " (", Commit(), ")"));
  app.add_option("--server", arguments.server, "HOST:PORT, or several replicas with commas between")
      ->envname("PRIMD_SERVER")
      ->capture_default_str();
  ClientOptions& client = arguments.client;
  app.add_option("--token", client.token, "A bearer token; others cannot see the variable")
      ->envname("PRIMD_TOKEN");
  app.add_flag("--insecure", client.insecure, "Send the token beyond loopback without TLS")
      ->envname("PRIMD_INSECURE");
  app.add_flag("--local,!--no-local", client.local,
               "Call a daemon on this node through shared memory")
      ->envname("PRIMD_LOCAL");
  app.add_option("--proxy", client.proxy, "An HTTP proxy; those of the environment are not used")
      ->type_name("URL")
      ->envname("PRIMD_PROXY");
  const auto tls = [&client]() -> TlsOptions& {
    return client.tls ? *client.tls : client.tls.emplace();
  };
  app.add_flag_callback("--tls", tls, "Use TLS, as each --tls-* flag does too")
      ->envname("PRIMD_TLS");
  const auto tls_option = [&](const char* flag, const char* variable,
                              std::string TlsOptions::* field, const char* help) {
    const auto store = [tls, field](const std::string& text) { tls().*field = text; };
    app.add_option_function<std::string>(flag, store, help)->envname(variable);
  };
  tls_option("--tls-ca", "PRIMD_TLS_CA", &TlsOptions::ca,
             "The PEM file of who signed the daemon's certificate");
  tls_option("--tls-client-cert", "PRIMD_TLS_CLIENT_CERT", &TlsOptions::cert,
             "The PEM file of a certificate to show");
  tls_option("--tls-client-key", "PRIMD_TLS_CLIENT_KEY", &TlsOptions::key, "That of its key");
  tls_option("--tls-server-name", "PRIMD_TLS_SERVER_NAME", &TlsOptions::server_name,
             "The name in the daemon's certificate, if not the address's");
  const auto set_retries = [&client](const std::string& text) {
    client.retries = ParseNumber<int>("--retries", text);
  };
  app.add_option_function<std::string>("--retries", set_retries, "Of what is safe to send again")
      ->type_name("N")
      ->default_str(absl::StrCat(client.retries));
  app.add_option("--traceparent", arguments.call.traceparent,
                 "A W3C trace context, for the daemon's log")
      ->envname("TRACEPARENT");
  app.add_flag("--json", arguments.json, "Print JSON");
  const auto set_timeout = [&arguments](const std::string& text) {
    arguments.call.timeout = ParseSeconds("--timeout", text);
  };
  app.add_option_function<std::string>("--timeout", set_timeout, "Give up after so long")
      ->type_name("SECONDS");
}

void DeclareCommands(CLI::App& app, Arguments& arguments, Command& chosen) {
  const auto command = [&](const char* name, const char* help, Command run,
                           const std::string& footer) -> CLI::App& {
    return *app.add_subcommand(name, help)
                ->callback([&chosen, run] { chosen = run; })
                ->footer(footer);
  };
  const auto simple = [&](const char* name, const char* help, Command run,
                          const char* example) -> CLI::App& {
    return command(name, help, run, absl::StrCat("Example:\n  primctl ", name, " ", example));
  };
  const auto operation = [&](const char* name, const char* help, Command run,
                             const char* examples) -> CLI::App& {
    CLI::App& parser = command(name, help, run, absl::StrCat(kColumnHelp, examples));
    DeclareInputFlags(parser, arguments);
    DeclareOutputFlags(parser, arguments, "A .npy, .csv, .tsv, .json or raw file, -, or @NAME");
    parser.add_flag("--replace", arguments.replace, "Let a result take a name that an array has");
    if (run == Scan || run == Memcpy) {
      parser.add_option("--result-type", arguments.result_type, "The type of the output")
          ->type_name("TYPE");
    }
    return parser;
  };

  simple("info", "Describe each replica", Info, "--json");
  CLI::App& put = simple("put", "Upload an array or a table, and name it", Put,
                         "weather.csv --column wind --name weather/wind");
  DeclareInputFlags(put, arguments);
  put.add_option("--name", arguments.name, "What @NAME will stand for")->required();
  CLI::Option* table =
      put.add_flag_callback(
             "--table", [&arguments] { arguments.read.wants = ReadOptions::Wants::kTable; },
             "Upload all its columns, as one table")
          ->excludes("--column", "--dtype");
  put.add_option("--columns", arguments.read.columns, "Only these of them")
      ->type_name("NAME,...")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->needs(table);
  put.add_flag("--replace", arguments.replace, "Take the name even if an array has it");
  CLI::App& get =
      simple("get", "Download an array, a table or NAME:COLUMN", Get, "weather/wind -o wind.npy");
  get.add_option("NAME", arguments.name)->required();
  DeclareOutputFlags(get, arguments, "A .npy, .csv, .tsv, .json or raw file, or -");
  simple("ls", "List the arrays and tables", List, "weather/")
      .add_option("PREFIX", arguments.name, "Of their names");
  simple("rm", "Delete an array or a table", Remove, "weather/wind")
      .add_option("NAME", arguments.name)
      ->required();
  simple("accept", "Use an array that is behind as it was at its last checkpoint", Accept, "counts")
      .add_option("NAME", arguments.name)
      ->required();

  DeclareScanFlags(operation("scan", "Running sums, maxima and the like", Scan, kScanExamples),
                   arguments.scan);
  CLI::App& histogram = operation("histogram", "Count samples in bins, or find a statistic of each",
                                  Histogram, kHistogramExamples);
  DeclareHistogramFlags(histogram, arguments.histogram);
  CLI::App& quantile = operation("quantile", "Find exact quantiles", Quantile, kQuantileExamples);
  DeclareQuantileFlags(quantile, arguments.quantile);
  CLI::App& select =
      operation("select", "Keep the elements that pass filters", Select, kSelectExamples);
  DeclareSelectFlags(select, arguments.select);
  for (CLI::App* filtered : {&histogram, &quantile, &select})
    DeclareFilterFlags(*filtered, arguments.filters);
  DeclareMemcpyFlags(
      operation("memcpy", "Copy ranges, items or ragged rows", Memcpy, kMemcpyExamples),
      arguments.memcpy);
  DeclareBenchFlags(
      command("bench", "Load the daemon, and check its answers", Bench, kBenchExamples), arguments);
}

absl::Status Execute(Command command, const Arguments& arguments) {
  PRIMD_ASSIGN_OR_RETURN(const Client client, Client::Connect(arguments.server, arguments.client));
  absl::Status status = command(client, arguments);
  if (absl::IsUnauthenticated(status) && arguments.client.token.empty() &&
      absl::StrContains(status.message(), "token"))
    return absl::UnauthenticatedError(absl::StrCat(status.message(), "; set PRIMD_TOKEN"));
  if (!absl::IsUnavailable(status) || !ReasonOf(status).empty() || arguments.client.tls)
    return status;
  return absl::UnavailableError(absl::StrCat(status.message(), "; if it uses TLS, give --tls-ca"));
}

// A refusal's advice, with flags in place of the protocol's fields.
std::string InFlags(const absl::Status& status) {
  const std::string reason = ReasonOf(status);
  if (reason == "ARRAY_BEHIND") {
    return absl::StrReplaceAll(status.message(),
                               {{"that checkpoint", "that checkpoint (primctl accept)"}});
  }
  if (!reason.starts_with("INVALID_") && reason != "INSECURE") return std::string(status.message());
  const std::string axis = absl::StrContains(status.message(), "y_bins") ? "--y-" : "--";
  return absl::StrReplaceAll(status.message(),
                             {{"a range, or set skip_nan", axis + "range or " + axis + "skip-nan"},
                              {"a range or a min_count", axis + "range or " + axis + "min-bins"},
                              {"set skip_nan", "give --skip-nan"},
                              {"f64_edges", axis + "f64-edges"},
                              {"result_type", "--result-type"},
                              {"offsets_type", "--offsets-type"},
                              {"total_to", "--total"},
                              {"set insecure", "give --insecure"}});
}

int Main(int argc, char** argv) {
  Arguments arguments;
  Command command = nullptr;
  CLI::App app("Calls a primd daemon.", "primctl");
  app.fallthrough()->require_subcommand(0, 1)->footer(kExamples);
  KeepFootersAsWritten(*app.get_formatter());
  DeclareCommon(app, arguments);
  DeclareCommands(app, arguments, command);
  try {
    app.parse(argc, argv);
    if (command == nullptr) throw CLI::RequiredError("a command");
  } catch (const CLI::ParseError& error) {
    if (error.get_exit_code() == 0) return app.exit(error);  // It is --help or --version.
    std::string message(absl::StripPrefix(error.what(), "primctl: "));
    // The value of a misspelt flag may be a token.
    if (dynamic_cast<const CLI::ExtrasError*>(&error) != nullptr) {
      const std::vector<std::string> extras = app.remaining(/*recurse=*/true);
      const auto flag =
          std::ranges::find_if(extras, [](auto& word) { return word.starts_with("--"); });
      if (flag != extras.end()) message = flag->substr(0, flag->find('=')) + " was not expected";
    }
    Tell(message + " (see --help)");
    return kUsageError;
  }

  // A bar would be torn up by elements that are printed to the same terminal as they arrive.
  const bool streams_to_terminal = command != Put && command != Histogram &&
                                   isatty(STDOUT_FILENO) != 0 &&
                                   arguments.Output().ToStandardOutput();
  const bool shows_progress = isatty(STDERR_FILENO) != 0 && !streams_to_terminal;
  if (shows_progress) {
    arguments.call.progress = [](uint64_t done, uint64_t total) {
      std::cerr << ProgressBar(done, total);
    };
  }
  arguments.call.stop = StopOnSignals();
  const absl::Status status = Execute(command, arguments);
  if (shows_progress && !status.ok()) std::cerr << ProgressBar(0, 0);
  DieIfSignalled();
  const std::string id = RequestIdOf(status);
  if (!status.ok()) Tell(InFlags(status) + (id.empty() ? "" : " (request " + id + ")"));
  return status.ok() ? EXIT_SUCCESS : EXIT_FAILURE;
}

}  // namespace
}  // namespace primd::cli

int main(int argc, char** argv) {
  try {
    return primd::cli::Main(argc, argv);
  } catch (const std::exception& error) {  // Such as an input that does not fit in memory.
    primd::cli::Tell(error.what());
    return EXIT_FAILURE;
  }
}
