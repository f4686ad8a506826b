#include <algorithm>
#include <array>
#include <functional>
#include <map>
#include <utility>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "absl/time/time.h"
#include "base/times.h"
#include "flags.h"

namespace primd::cli {
namespace {

// As opposed to the name of an input.
bool IsEdge(const std::string& text) {
  double number = 0;
  absl::Duration duration;
  return absl::SimpleAtod(text, &number) || IsoTime::Parse(text) ||
         absl::ParseDuration(text, &duration);
}

Texts Edges(const std::string& flag, Texts texts) {
  if (const auto bad = std::ranges::find_if_not(texts, IsEdge); bad != texts.end())
    throw CLI::ValidationError(flag + " has " + *bad + ", which is not a number or a time");
  return texts;
}

HistogramArguments::Axis ParseMoreBins(const std::string& given) {
  if (given == "integers") return {.bins = {.integers = IntegerBins()}};
  if (given == "labels") return {};
  if (absl::StrContains(given, ',')) return {.listed = Edges("--axis", absl::StrSplit(given, ','))};
  const Texts parts = absl::StrSplit(absl::StripPrefix(given, "log:"), ':');
  if (parts.size() != 1 && parts.size() != 3)
    throw CLI::ValidationError(
        "--axis has the bins " + given +
        "; they must be like 10, 10:0:1, log:10:1:1e3, 0,1,5, integers or labels");
  return {.bins = {.count = ParseNumber<uint64_t>("--axis's number of bins", parts[0]),
                   .logarithmic = given.starts_with("log:")},
          .listed = Edges("--axis", {parts.begin() + 1, parts.end()}),
          .is_range = parts.size() == 3};
}

void DeclareAxis(CLI::App& command, const char* title, const std::string& prefix,
                 HistogramArguments::Axis& axis) {
  Bins& bins = axis.bins;
  CLI::Option* count = AddText(command, prefix + "bins", "N", "So many even bins",
                               [&bins, prefix](const std::string& text) {
                                 bins.count = ParseNumber<uint64_t>(prefix + "bins", text);
                               });
  CLI::Option* edges =
      AddText(command, prefix + "edges", "EDGES", "A list such as 0,1,2.5,inf, or a COLUMN",
              [&axis, prefix](const std::string& text) {
                if (IsEdge(text.substr(0, text.find(',')))) {
                  axis.listed = Edges(prefix + "edges", absl::StrSplit(text, ','));
                } else {
                  axis.edges = text;
                }
              });
  CLI::Option* integers = command.add_flag_callback(
      prefix + "integers", [&bins] { bins.integers = bins.integers.value_or(IntegerBins()); },
      "One bin for each integer");
  CLI::Option* least = AddText(command, prefix + "min-bins", "N", "The fewest integer bins",
                               [&bins, prefix](const std::string& text) {
                                 bins.integers = {ParseNumber<uint64_t>(prefix + "min-bins", text)};
                               });
  using Ends = std::pair<std::string, std::string>;
  const auto set_range = [&axis, prefix](const Ends& ends) {
    axis.listed = Edges(prefix + "range", {ends.first, ends.second});
    axis.is_range = true;
  };
  count->excludes(edges, integers);
  edges->excludes(integers);
  for (CLI::Option* option :
       {count, edges, integers, least->needs(integers),
        command
            .add_option_function<Ends>(prefix + "range", set_range, "By default, the samples' own")
            ->type_name("LO HI")
            ->excludes(edges),
        command.add_flag(prefix + "skip-nan", bins.skip_nan,
                         "Leave NaN and infinities out of the default range"),
        command.add_flag(prefix + "log", bins.logarithmic, "Bins that are even in the logarithm"),
        command.add_flag(prefix + "open-end", bins.open_end,
                         "Leave the last edge out of the last bin"),
        command.add_flag(prefix + "f64-edges", bins.f64_edges,
                         "Even edges in f64, whatever the samples")}) {
    const bool is_kind = option == count || option == edges || option == integers;
    option->group(title)->each([&axis, is_kind](const std::string&) {
      axis.given = true;
      axis.has_kind |= is_kind;
    });
  }
}

void DeclareSamples(CLI::App& command, HistogramArguments& arguments) {
  command.option_defaults()->group("Samples");
  command.add_option("--y", arguments.y_samples, "A second coordinate")->type_name("COLUMN");
  command.add_option("--weights", arguments.weights, "Add these up instead of counting")
      ->type_name("COLUMN");
  const auto add_axes = [&arguments](const std::vector<std::pair<std::string, std::string>>& axes) {
    for (const auto& [samples, bins] : axes)
      arguments.more.push_back({samples, ParseMoreBins(bins)});
  };
  command
      .add_option_function<std::vector<std::pair<std::string, std::string>>>(
          "--axis", add_axes,
          "A further coordinate; BINS is like 10, 10:0:1, log:10:1:1e3, 0,1,5, integers or labels")
      ->type_name("COLUMN BINS")
      ->allow_extra_args(false)
      ->needs("--y");

  CLI::Option* channels =
      AddText(command, "--channels", "N", "Count so many interleaved channels apart",
              [&arguments](const std::string& text) {
                arguments.channels = {ParseNumber<uint32_t>("--channels", text)};
              });
  AddText(command, "--select", "LIST", "Only these channels, such as 0,1,2",
          [&arguments](const std::string& list) {
            for (const std::string& text : Texts(absl::StrSplit(list, ','))) {
              if (arguments.channels)
                arguments.channels->selected.push_back(ParseNumber<uint32_t>("--select", text));
            }
          })
      ->needs(channels);
  const auto set_region = [&arguments](const std::array<std::string, 4>& texts) {
    std::ranges::transform(texts, arguments.region.emplace().begin(),
                           std::bind_front(ParseNumber<uint64_t>, "--region"));
  };
  command
      .add_option_function<std::array<std::string, 4>>("--region", set_region,
                                                       "Only this rectangle of each image")
      ->type_name("LEFT TOP WIDTH HEIGHT");

  CLI::Option* rows =
      command.add_flag("--rows", arguments.rows, "A histogram for each index of the first axis");
  CLI::Option* segments =
      AddText(command, "--segments", "N", "A histogram for each of N equal parts",
              [&arguments](const std::string& text) {
                arguments.segments = ParseNumber<uint64_t>("--segments", text);
              })
          ->excludes(rows);
  command
      .add_option("--offsets", arguments.offsets, "A histogram for each part between two offsets")
      ->type_name("COLUMN")
      ->excludes(rows, segments);
}

void DeclareAccumulators(CLI::App& command, HistogramArguments& arguments) {
  command.option_defaults()->group("Accumulators; to read one, give it as INPUT, without bins");
  CLI::Option* start =
      command.add_option("--new", arguments.new_accumulator, "Start one with these samples")
          ->type_name("NAME");
  CLI::Option* into =
      command
          .add_option("--into", arguments.into, "Add the samples, or another accumulator, to one")
          ->type_name("NAME")
          ->excludes(start);
  for (const char* flag : {"--output", "--output-format"})
    command.get_option(flag)->excludes(start, into);
  AddText(command, "--fill-id", "WRITER:NUMBER", "Add only once, however often this runs",
          [&arguments](const std::string& text) {
            const size_t colon = text.rfind(':');
            if (colon == std::string::npos)
              throw CLI::ValidationError("--fill-id is " + text + "; it must be like worker-3:17");
            arguments.fill.id = {
                text.substr(0, colon),
                ParseNumber<uint64_t>("--fill-id's number", text.substr(colon + 1))};
          })
      ->needs(into);
}

void DeclareStatistic(CLI::App& command, HistogramArguments& arguments) {
  using enum Statistic;
  command.option_defaults()->group("Statistics");
  AddChoice(command, "--statistic", "Of --values in each bin or, without bins, of all of INPUT",
            arguments.statistic,
            std::map<std::string, Statistic>{{"count", kCount},
                                             {"sum", kSum},
                                             {"integer-sum", kIntegerSum},
                                             {"mean", kMean},
                                             {"std", kStd},
                                             {"min", kMin},
                                             {"max", kMax}});
  command.get_option("--statistic")->excludes("--weights", "--new", "--into");
  command.add_option("--values", arguments.values, "One for each sample")
      ->type_name("COLUMN")
      ->needs("--statistic");
}

}  // namespace

void DeclareHistogramFlags(CLI::App& command, HistogramArguments& arguments) {
  DeclareAxis(command, "Bins", "--", arguments.x);
  DeclareSamples(command, arguments);
  DeclareAxis(command, "Bins of --y", "--y-", arguments.y);
  DeclareAccumulators(command, arguments);
  DeclareStatistic(command, arguments);
}

}  // namespace primd::cli
