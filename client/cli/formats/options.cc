#include "client/cli/formats/options.h"

#include <unicode/normalizer2.h>
#include <unicode/unistr.h>

#include <algorithm>
#include <numeric>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "base/status_macros.h"
#include "base/text.h"

namespace primd::cli {
namespace {

constexpr size_t kMostListedNames = 30;

std::string Folded(const std::string& name) {
  UErrorCode error = U_ZERO_ERROR;
  const icu::Normalizer2* folding = icu::Normalizer2::getNFKCCasefoldInstance(error);
  std::string folded;
  folding->normalize(icu::UnicodeString::fromUTF8(name), error).toUTF8String(folded);
  std::erase_if(folded, [](char letter) { return absl::ascii_isspace(letter) || letter == '_'; });
  return folded;
}

std::string Listed(std::span<const std::string> names) {
  if (std::ranges::all_of(names, &std::string::empty))
    return absl::StrCat("it has no header, so give a number from 1 to ", names.size());
  const auto quote = [](std::string* out, const std::string& name) { *out += Quoted(name); };
  return absl::StrCat(
      "it has ", absl::StrJoin(names.first(std::min(names.size(), kMostListedNames)), ", ", quote),
      names.size() > kMostListedNames ? " and more" : "");
}

}  // namespace

std::vector<size_t> NamesLike(const std::string& wanted, std::span<const std::string> names) {
  std::vector<size_t> exact;
  std::vector<size_t> near;
  const std::string folded = Folded(wanted);
  for (size_t i = 0; i < names.size(); ++i) {
    if (names[i] == wanted) exact.push_back(i);
    if (Folded(names[i]) == folded) near.push_back(i);
  }
  return exact.empty() ? near : exact;
}

absl::StatusOr<size_t> FindColumn(const std::string& wanted, std::span<const std::string> names) {
  if (size_t number = 0; absl::SimpleAtoi(wanted, &number) && number - 1 < names.size())
    return number - 1;
  const std::vector<size_t> found = NamesLike(wanted, names);
  if (found.size() == 1) return found.front();
  if (found.empty())
    return absl::InvalidArgumentError("it has no column " + Quoted(wanted) + "; " + Listed(names));
  return absl::InvalidArgumentError(absl::StrCat("columns ", found[0] + 1, " and ", found[1] + 1,
                                                 " are both called ", Quoted(wanted),
                                                 "; give its number instead"));
}

absl::StatusOr<std::vector<size_t>> ChooseColumns(const ReadOptions& options,
                                                  std::span<const std::string> names) {
  std::vector<size_t> chosen;
  for (const std::string& wanted : options.columns) {
    PRIMD_ASSIGN_OR_RETURN(chosen.emplace_back(), FindColumn(wanted, names));
  }
  if (!chosen.empty()) return chosen;
  if (options.wants == ReadOptions::Wants::kArray && names.size() > 1) {
    return absl::InvalidArgumentError(absl::StrCat(
        "it has ", names.size(), " columns, so one must be chosen (--column NAME, or FILE:NAME); ",
        Listed(names)));
  }
  chosen.resize(names.size());
  std::iota(chosen.begin(), chosen.end(), 0);
  return chosen;
}

std::string Quoted(std::string_view text) { return primd::Quoted(text, /*most_bytes=*/40); }

}  // namespace primd::cli
