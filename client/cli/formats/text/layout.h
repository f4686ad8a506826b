// How a text is laid out as a table, judged from its first rows.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "client/cli/formats/text/records.h"

namespace primd::cli {

struct Layout {
  // Whether a record that is `marked` is a comment, and not a row whose label starts with #.
  bool IsComment(const Record& record) const;

  char separator = kNoSeparator;
  size_t width = 1;                // The most cells of a row.
  size_t body_line = 0;            // Rows start here.
  bool has_header = false;         // Other than in a comment.
  std::vector<std::string> names;  // Of each column, but for empty ones at the end of every row.
  std::vector<bool> holds_words;   // Likewise: whether those outnumber its values.
  std::vector<bool> holds_labels;  // Likewise, unless all might be numbers or dates in other forms.
  std::vector<std::optional<char>> decimals;  // Likewise, if its cells show their mark.
  std::vector<std::string> notes;
};

absl::StatusOr<Layout> FindLayout(const InputFile& file, const ReadOptions& options);

}  // namespace primd::cli
