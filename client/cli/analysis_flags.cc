#include <cstddef>
#include <iomanip>
#include <map>
#include <optional>
#include <sstream>
#include <string>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "flags.h"

namespace primd::cli {
namespace {

// One in double quotes may hold commas and blanks, or be empty.
Texts SplitValues(const std::string& list) {
  Texts values;
  std::istringstream rest(list);
  for (std::string value; !(rest >> std::ws).eof();) {
    if (rest.peek() == '"') {
      rest >> std::quoted(values.emplace_back());
    } else if (std::getline(rest, value, ',') && !value.empty()) {
      values.emplace_back(absl::StripTrailingAsciiWhitespace(value));
    }
  }
  return values;
}

FilterArguments::Condition ParseCondition(const std::string& given) {
  const std::string text(absl::StripPrefix(given, "not "));
  const bool negated = text != given;
  if (const size_t open = text.rfind('{');
      text.ends_with('}') && open != 0 && open != std::string::npos) {
    return {.column = text.substr(0, open),
            .values = SplitValues(text.substr(open + 1, text.size() - open - 2)),
            .negated = negated};
  }
  const size_t open = text.find_last_of("[(");
  const size_t comma = text.find(',', open);
  if (open == 0 || comma == std::string::npos || (!text.ends_with(']') && !text.ends_with(')'))) {
    throw CLI::ValidationError(
        "--where is " + given +
        "; it must be like 'hour.npy[6,9)', '@delay(0,]' or 'not :month{6,7} or :day[,5]'");
  }
  const auto bound = [&](size_t begin, size_t end) -> std::optional<std::string> {
    if (begin == end) return std::nullopt;
    return std::string(absl::StripAsciiWhitespace(text.substr(begin, end - begin)));
  };
  const std::optional<std::string> lo = bound(open + 1, comma);
  const std::optional<std::string> hi = bound(comma + 1, text.size() - 1);
  return {text.substr(0, open),     std::nullopt, lo, hi, lo && text[open] == '(',
          hi && text.back() == ')', negated};
}

// An "or" that follows no bracket is part of a column's name.
std::vector<FilterArguments::Condition> ParseAlternatives(const std::string& text) {
  std::vector<FilterArguments::Condition> conditions;
  std::string begun;
  for (const std::string& part : Texts(absl::StrSplit(text, " or "))) {
    begun += begun.empty() ? part : " or " + part;
    if (part.ends_with(']') || part.ends_with(')') || part.ends_with('}'))
      conditions.push_back(ParseCondition(std::exchange(begun, "")));
  }
  if (!begun.empty() || conditions.empty()) conditions.push_back(ParseCondition(begun));
  return conditions;
}

}  // namespace

void DeclareFilterFlags(CLI::App& command, FilterArguments& arguments) {
  command.option_defaults()->group("Filters");
  command.add_option("--mask", arguments.mask, "Leave out the samples with a 0")
      ->type_name("COLUMN");
  const auto add_filters = [&arguments](const Texts& texts) {
    for (const std::string& text : texts) arguments.where.push_back(ParseAlternatives(text));
  };
  command
      .add_option_function<Texts>(
          "--where", add_filters,
          "Keep a range of a column, whose ends are [ ] or ( ) and may be empty, or a set such as "
          "COLUMN{1,5}, of numbers, dates or labels. 'not' may precede one, and 'or' may join "
          "several")
      ->type_name("COLUMN[LO,HI)")
      ->allow_extra_args(false);
}

void DeclareSelectFlags(CLI::App& command, SelectArguments& arguments) {
  command.add_flag("--indices", arguments.indices, "Give their indices instead, from 0");
  AddText(command, "--limit", "N", "Only the first so many", [&arguments](const std::string& text) {
    arguments.limit = ParseNumber<uint64_t>("--limit", text);
  });
}

void DeclareQuantileFlags(CLI::App& command, QuantileArguments& arguments) {
  using enum QuantileMethod;
  QuantileOptions& options = arguments.options;
  AddText(command, "--q", "LIST", "Quantiles from 0 to 1, such as 0.25,0.75; by default the median",
          [&options](const std::string& list) {
            options.q.clear();
            for (const std::string& text : Texts(absl::StrSplit(list, ',')))
              options.q.push_back(ParseNumber<double>("--q", text));
          });
  AddChoice(
      command, "--method", "As in numpy.quantile; linear by default", options.method,
      std::map<std::string, QuantileMethod>{{"linear", kLinear},
                                            {"lower", kLower},
                                            {"higher", kHigher},
                                            {"nearest", kNearest},
                                            {"midpoint", kMidpoint},
                                            {"inverted_cdf", kInvertedCdf},
                                            {"averaged_inverted_cdf", kAveragedInvertedCdf},
                                            {"closest_observation", kClosestObservation},
                                            {"interpolated_inverted_cdf", kInterpolatedInvertedCdf},
                                            {"hazen", kHazen},
                                            {"weibull", kWeibull},
                                            {"median_unbiased", kMedianUnbiased},
                                            {"normal_unbiased", kNormalUnbiased}});
  command.add_flag("--rows", arguments.rows, "Quantiles for each index of the first axis");
  command.add_flag("--skip-nan", options.skip_nan, "Pass over NaN");
}

}  // namespace primd::cli
