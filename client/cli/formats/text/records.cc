#include "client/cli/formats/text/records.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "client/cli/formats/text/cells.h"

namespace primd::cli {
namespace {

constexpr size_t kMostQuotedBytes = 16 << 20;

}  // namespace

size_t Record::Filled() const {
  size_t filled = cells.size();
  while (filled != 0 && cells[filled - 1].empty()) --filled;
  return filled;
}

bool RecordReader::NextLine() {
  while (lines_.number() != options_.last_line && lines_.Next(rest_)) {
    if (lines_.number() >= options_.first_line) return true;
  }
  return false;
}

void RecordReader::SkipBlanks() {
  while (rest_.starts_with(' ') || (rest_.starts_with('\t') && separator_ != '\t'))
    rest_.remove_prefix(1);
}

size_t RecordReader::CellEnd() const {
  const char other = separator_ == kBlanks ? '\t' : separator_;
  return std::ranges::find_if(rest_, [&](char c) { return c == separator_ || c == other; }) -
         rest_.begin();
}

bool RecordReader::ReadQuoted(Record& record) {
  const size_t line = lines_.number();
  ++record.quoted;
  while (rest_.starts_with('"')) {  // Two in a row stand for one.
    rest_.remove_prefix(1);
    size_t close = 0;
    while ((close = rest_.find('"')) == std::string_view::npos) {
      record.text.insert(record.text.end(), rest_.begin(), rest_.end());
      record.text.push_back('\n');
      if (record.text.size() < kMostQuotedBytes && NextLine()) continue;
      if (lines_.status().ok()) status_ = ErrorOnLine(line, "a quote is never closed");
      return false;
    }
    record.text.insert(record.text.end(), rest_.begin(), rest_.begin() + close + 1);
    rest_.remove_prefix(close + 1);
  }
  if (separator_ != kBlanks) SkipBlanks();
  if (CellEnd() == 0) record.text.pop_back();
  // It would swallow the rows in between.
  if (CellEnd() != 0 && lines_.number() != line)
    status_ = ErrorOnLine(line, "a quote is not closed at the end of its cell");
  return status_.ok();
}

bool RecordReader::Read(Record& record) {
  if (!status_.ok() || !NextLine()) return false;
  SkipBlanks();
  const std::string_view first = rest_.substr(0, rest_.starts_with('#') ? CellEnd() : 0);
  record.line = lines_.number();
  record.marked = !IsMissing(first) && !IsError(first);
  record.quoted = 0;
  record.cells.clear();
  record.text.clear();
  for (bool more = true; more;) {
    const size_t start = record.text.size();
    const bool is_quoted =
        rest_.starts_with('"') && (!record.marked || rest_.find('"', 1) != std::string_view::npos);
    if (is_quoted && !ReadQuoted(record)) return false;
    const size_t end = CellEnd();
    record.text.insert(record.text.end(), rest_.begin(), rest_.begin() + end);
    record.cells.emplace_back(record.text.data(),
                              record.text.size() - start);  // Only its size counts yet.
    more = end != rest_.size();
    rest_.remove_prefix(more ? end + 1 : end);
    SkipBlanks();
    if (separator_ == kBlanks) more = !rest_.empty() && rest_ != "#" && !rest_.starts_with("# ");
  }
  for (const char* at = record.text.data(); std::string_view& cell : record.cells) {
    const absl::string_view bare = absl::StripAsciiWhitespace({at, cell.size()});
    at += cell.size();
    cell = {bare.data(), bare.size()};
  }
  return true;
}

}  // namespace primd::cli
