// Text as rows of cells, quoted as in RFC 4180.
#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

#include "absl/strings/str_cat.h"
#include "client/cli/formats/lines.h"
#include "client/cli/formats/options.h"

namespace primd::cli {

// Besides single characters, cells may be parted by runs of blanks, or by nothing.
inline constexpr char kBlanks = ' ';
inline constexpr char kNoSeparator = '\n';

struct Record {
  // How many cells there are up to the last that is not empty.
  size_t Filled() const;
  // One with a single "" is not: that is how a table shows a row of empty cells.
  bool Blank() const { return Filled() == 0 && quoted != 1; }

  size_t line = 0;                      // On which it starts, from 1.
  std::vector<std::string_view> cells;  // Without their quotes, and the blanks around them.
  bool marked = false;                  // It starts with #, as a comment would.
  size_t quoted = 0;                    // How many of its cells are.
  std::vector<char> text;               // Which they lie in.
};

// Reads the lines that the options ask for.
class RecordReader {
 public:
  RecordReader(const InputFile& file, const ReadOptions& options, char separator)
      : lines_(file, options.encoding), options_(options), separator_(separator) {}

  // Returns false after the last, or if there is an error.
  bool Read(Record& record);
  absl::Status status() const { return status_.ok() ? lines_.status() : status_; }

 private:
  bool NextLine();
  void SkipBlanks();
  size_t CellEnd() const;
  bool ReadQuoted(Record& record);

  LineReader lines_;
  const ReadOptions& options_;
  const char separator_;
  std::string_view rest_;  // Of the line.
  absl::Status status_;
};

// Such as "line 7: " and the `parts`.
template <typename... Parts>
absl::Status ErrorOnLine(size_t line, const Parts&... parts) {
  return absl::InvalidArgumentError(absl::StrCat("line ", line, ": ", parts...));
}

}  // namespace primd::cli
