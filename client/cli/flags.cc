#include "flags.h"

#include <functional>
#include <map>
#include <utility>
#include <vector>

#include "absl/strings/str_split.h"
#include "base/sizes.h"
#include "client/cli/commands/inputs.h"
#include "client/cli/formats/text/records.h"

namespace primd::cli {
namespace {

constexpr double kLongestSeconds = 1e9;
constexpr uint64_t kMostInFlight = 1 << 16;
constexpr uint64_t kMostConnections = 256;

uint64_t ParseCount(const std::string& flag, const std::string& text, uint64_t least,
                    uint64_t most) {
  const uint64_t value = ParseSize(text).value_or(0);
  if (value >= least && value <= most) return value;
  throw CLI::ValidationError(absl::StrCat(
      flag, " has '", text, "'; it must be a whole number between ", least, " and ", most));
}

char ParseSeparator(const std::string& name) {
  if (name == "tab" || name == "\\t") return '\t';
  if (name == "blanks") return kBlanks;
  if (name == "none") return kNoSeparator;
  if (name.size() == 1 && name != "\"") return name.front();
  throw CLI::ValidationError("--separator is " + name +
                             "; it must be one character, tab, blanks or none");
}

void ParseLines(const std::string& lines, ReadOptions& text) {
  const Texts ends = absl::StrSplit(lines, ':');
  if (ends.size() == 2) {
    if (!ends[0].empty()) text.first_line = ParseNumber<uint32_t>("--lines", ends[0]);
    if (!ends[1].empty()) text.last_line = ParseNumber<uint32_t>("--lines", ends[1]);
    if (text.first_line != 0 && text.first_line <= text.last_line.value_or(text.first_line)) return;
  }
  throw CLI::ValidationError("--lines is " + lines + "; it must be like 3:100, 3: or :100");
}

}  // namespace

CLI::Option* AddText(CLI::App& group, const std::string& flag, const char* type, const char* help,
                     const std::function<void(const std::string&)>& take) {
  return group.add_option_function<std::string>(flag, take, help)->type_name(type);
}

std::chrono::nanoseconds ParseSeconds(const std::string& flag, const std::string& text) {
  const std::chrono::duration<double> seconds(ParseNumber<double>(flag, text));
  const bool sensible = seconds.count() > 0 && seconds.count() <= kLongestSeconds;
  if (!sensible) throw CLI::ValidationError(flag + " is " + text + "; it must be in (0, 1e9]");
  return std::chrono::ceil<std::chrono::nanoseconds>(seconds);
}

void DeclareInputFlags(CLI::App& command, Arguments& arguments) {
  ReadOptions& text = arguments.read;
  command
      .add_option(
          "INPUT", arguments.input,
          "A file of text, CSV, JSON, Parquet, .npy, .npz or raw bytes, -, @NAME or @NAME:COLUMN")
      ->required();
  const std::string usual_group = command.option_defaults()->get_group();
  command.option_defaults()->group("Input");
  AddText(command, "--column", "NAME", "Of a table: its name, or its number from 1",
          [&text](const std::string& name) { text.columns = {name}; });
  command
      .add_option("--dtype", arguments.dtype, "The type of raw bytes or of text, such as u8 or f32")
      ->type_name("TYPE");
  AddChoice(command, "--format", "By default, as its name and contents say", text.format,
            std::map<std::string, InputFormat>{{"npy", InputFormat::kNpy},
                                               {"raw", InputFormat::kRaw},
                                               {"text", InputFormat::kText},
                                               {"json", InputFormat::kJson}});
  AddText(command, "--separator", "CHAR", "Between cells: a character, tab, blanks or none",
          [&text](const std::string& name) { text.separator = ParseSeparator(name); });
  command
      .add_option("--encoding", text.encoding, "Of text that is not UTF-8, such as windows-1252")
      ->type_name("NAME");
  command
      .add_option("--as-text", text.as_text,
                  "A column whose cells are labels, whatever they look like")
      ->type_name("NAME")
      ->allow_extra_args(false);
  AddChoice(command, "--decimal", "The decimal mark of text", text.decimal,
            std::map<std::string, char>{{".", '.'}, {",", ','}});
  AddText(command, "--lines", "FIRST:LAST", "Read only these lines; either end may be empty",
          [&text](const std::string& lines) { ParseLines(lines, text); });
  command.option_defaults()->group(usual_group);
}

void DeclareOutputFlags(CLI::App& command, Arguments& arguments, const char* help) {
  command.add_option("-o,--output", arguments.output, help)->type_name("FILE");
  AddChoice(command, "--output-format", "By default, as the file's name says, or else raw",
            arguments.output_format, OutputFormats());
}

void DeclareScanFlags(CLI::App& command, ScanArguments& arguments) {
  ScanOptions& options = arguments.options;
  AddChoice(command, "--op", "The operator; sum by default", options.op,
            std::map<std::string, ScanOp>{{"sum", ScanOp::kSum},
                                          {"product", ScanOp::kProduct},
                                          {"min", ScanOp::kMin},
                                          {"max", ScanOp::kMax},
                                          {"and", ScanOp::kAnd},
                                          {"or", ScanOp::kOr},
                                          {"xor", ScanOp::kXor}});
  CLI::Option* exclusive = command.add_flag("--exclusive", options.exclusive,
                                            "Leave each element out of its own result");
  command.add_flag("--reverse", options.reverse, "Run from the last element to the first");
  command.add_flag("--skip-nan", options.skip_nan, "Pass over NaN");
  AddText(command, "--initial", "NUMBER", "What each segment starts from",
          [&options](const std::string& text) {
            const absl::StatusOr<Number> number = ToNumber("--initial", text);
            if (!number.ok()) throw CLI::ValidationError(std::string(number.status().message()));
            options.initial = *number;
          });

  CLI::Option* offsets =
      command.add_option("--offsets", arguments.offsets, "Start afresh at each offset")
          ->type_name("COLUMN");
  CLI::Option* keys =
      command.add_option("--keys", arguments.keys, "Start afresh where the key changes")
          ->type_name("COLUMN")
          ->excludes(offsets);
  CLI::Option* axis = AddText(command, "--axis", "N", "Scan along this axis; -1 is the last",
                              [&options](const std::string& text) {
                                options.axis = ParseNumber<int32_t>("--axis", text);
                              })
                          ->excludes(offsets, keys);

  command.add_flag("--include-total", options.include_total, "Add the total as one more element")
      ->needs(exclusive)
      ->excludes(offsets, keys, axis);
  command.add_option("--total", arguments.total, "For each segment's total: a file, or @NAME")
      ->type_name("FILE")
      ->excludes(keys);
}

void DeclareMemcpyFlags(CLI::App& command, MemcpyArguments& arguments) {
  const auto column = [&](const char* flag, std::string& value, const char* help) {
    return command.add_option(flag, value, help)->type_name("COLUMN");
  };
  CLI::Option* indices = column("--indices", arguments.indices, "The items, or rows, to take");
  CLI::Option* to_indices =
      column("--destination-indices", arguments.destination_indices, "The item that each becomes");
  CLI::Option* to_offsets =
      column("--destination-offsets", arguments.destination_offsets, "The byte where each goes")
          ->excludes(to_indices);
  CLI::Option* item_bytes =
      AddText(command, "--item-bytes", "N", "By default, one index of the first axis",
              [&arguments](const std::string& text) {
                arguments.item_bytes = ParseNumber<uint64_t>("--item-bytes", text);
              });
  const CLI::Option* ranges =
      command
          .add_option("--ranges", arguments.ranges_file,
                      "Rows of source offset, size[, destination offset], as text or .npy")
          ->type_name("FILE")
          ->excludes(indices, to_indices, to_offsets, item_bytes);
  column("--destination", arguments.destination, "What to copy into; @NAME is written in place")
      ->excludes("--result-type");

  CLI::Option* offsets = column("--offsets", arguments.offsets, "Cut INPUT into ragged rows")
                             ->needs(indices)
                             ->excludes(to_indices, item_bytes);
  command.add_option("--new-offsets", arguments.new_offsets, "For those of the rows taken")
      ->type_name("FILE")
      ->needs(offsets);
  command.add_option("--offsets-type", arguments.offsets_type, "By default, that of --offsets")
      ->type_name("TYPE")
      ->needs(offsets);
  command.add_flag("--unique", arguments.unique,
                   "Promise that no two overlap in the output; quicker");
  command.parse_complete_callback([=] {
    if (ranges->empty() && indices->empty() && to_indices->empty() && to_offsets->empty())
      throw CLI::RequiredError(
          "--ranges, --indices, --destination-indices or --destination-offsets");
  });
}

void DeclareBenchFlags(CLI::App& command, Arguments& arguments) {
  using enum loadgen::Task::Operation;
  using enum loadgen::Task::Data;
  BenchArguments& bench = arguments.bench;
  const auto list = [&](const char* flag, const char* help, std::vector<uint64_t>& values,
                        uint64_t least, uint64_t most) {
    AddText(command, flag, "N,...", help, [=, &values](const std::string& text) {
      values.clear();
      for (const std::string& each : Texts(absl::StrSplit(text, ',')))
        values.push_back(ParseCount(flag, each, least, most));
    });
  };
  AddChoice(command, "--op", "What to run on i32; by default, scan", bench.operation,
            std::map<std::string, loadgen::Task::Operation>{
                {"scan", kScan}, {"histogram", kHistogram}, {"memcpy", kMemcpy}});
  AddChoice(command, "--data", "Where inputs and outputs are; by default, inline", bench.data,
            std::map<std::string, loadgen::Task::Data>{
                {"inline", kInline}, {"resident", kResident}, {"shared", kShared}});
  list("--sizes", "Bytes of input; by default 4KiB,64KiB,1MiB", bench.sizes, sizeof(int32_t),
       uint64_t{4} << 30);
  list("--concurrency", "Calls in flight; by default 1,16,256", bench.concurrencies, 1,
       kMostInFlight);
  AddText(command, "--seconds", "SECONDS", "For each row; by default 1",
          [&bench](const std::string& text) { bench.duration = ParseSeconds("--seconds", text); });

  ClientOptions& client = arguments.client;
  command.preparse_callback([&client](size_t) { client.connections = 8; });
  AddText(command, "--connections", "N", "By default 8", [&client](const std::string& text) {
    client.connections = static_cast<int>(ParseCount("--connections", text, 1, kMostConnections));
  });
  command.add_flag_callback(
      "--unary", [&client] { client.streams = false; }, "Make an RPC for each call, not streams");
  command.add_option("--shm-socket", client.shm_socket, "If not where the daemon says it is")
      ->type_name("PATH");
}

}  // namespace primd::cli
