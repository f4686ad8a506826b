// Flags whose values take parsing. A value that is wrong is thrown as a CLI::ValidationError.
#pragma once

#include <CLI/CLI.hpp>
#include <chrono>
#include <functional>
#include <map>
#include <string>
#include <type_traits>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "client/cli/commands/commands.h"
#include "client/cli/commands/histogram_arguments.h"

namespace primd::cli {

// CLI11's own conversions read 010 as octal, and round a double twice.
template <typename T>
T ParseNumber(const std::string& flag, const std::string& text) {
  T value{};
  if constexpr (std::is_integral_v<T>) {
    if (absl::SimpleAtoi(text, &value)) return value;
    throw CLI::ValidationError(
        absl::StrCat(flag, " is ", text, "; it must be ",
                     std::is_signed_v<T> ? "an integer" : "a positive integer"));
  } else {
    if (absl::SimpleAtod(text, &value)) return value;
    throw CLI::ValidationError(absl::StrCat(flag, " has ", text, ", which is not a number"));
  }
}

using Texts = std::vector<std::string>;

std::chrono::nanoseconds ParseSeconds(const std::string& flag, const std::string& text);

CLI::Option* AddText(CLI::App& group, const std::string& flag, const char* type, const char* help,
                     const std::function<void(const std::string&)>& take);

template <typename Target, typename Value>
void AddChoice(CLI::App& command, const std::string& flag, const char* help, Target& target,
               const std::map<std::string, Value>& choices) {
  AddText(command, flag, "NAME", help, [&target, choices](const std::string& name) {
    target = choices.at(name);
  })->check(CLI::IsMember(choices));
}

void DeclareInputFlags(CLI::App& command, Arguments& arguments);
void DeclareOutputFlags(CLI::App& command, Arguments& arguments, const char* help);
void DeclareScanFlags(CLI::App& command, ScanArguments& arguments);
void DeclareHistogramFlags(CLI::App& command, HistogramArguments& arguments);
void DeclareFilterFlags(CLI::App& command, FilterArguments& arguments);
void DeclareSelectFlags(CLI::App& command, SelectArguments& arguments);
void DeclareQuantileFlags(CLI::App& command, QuantileArguments& arguments);
void DeclareMemcpyFlags(CLI::App& command, MemcpyArguments& arguments);
void DeclareBenchFlags(CLI::App& command, Arguments& arguments);

}  // namespace primd::cli
