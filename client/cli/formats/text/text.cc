#include "client/cli/formats/text/text.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "base/status_macros.h"
#include "client/cli/formats/cell_column.h"
#include "client/cli/formats/text/cells.h"
#include "client/cli/formats/text/layout.h"
#include "client/cli/print/elements.h"

namespace primd::cli {
namespace {

using Wants = ReadOptions::Wants;

// Something that happens on some lines, and is worth one note.
struct Tally {
  void Add(size_t line) { first_line = count++ == 0 ? line : first_line; }
  void Note(const char* one, const char* many, std::vector<std::string>& notes) const {
    if (count != 0)
      notes.push_back(absl::StrCat(count, " ", count == 1 ? one : many,
                                   count == 1 ? ", on line " : ", the first on line ", first_line));
  }

  size_t count = 0;
  size_t first_line = 0;
};

absl::Status LooksLikeTotals(size_t line) {
  return ErrorOnLine(line, "it looks like a row of totals; give --lines :", line - 1,
                     " to stop before it, or --lines with a later end to read it");
}

bool IsLabelledTotal(const Record& row) {
  const auto first = std::ranges::find_if_not(row.cells, &std::string_view::empty);
  if (first == row.cells.end() || !absl::ascii_isalpha(first->front())) return false;
  return IsOneOf(first->substr(0, first->size() - (first->ends_with(':') ? 1 : 0)),
                 {"total", "totals", "subtotal", "grand total", "sum"});
}

// Takes the cells of one column, or of all of a matrix.
class ColumnReader {
 public:
  ColumnReader(const Layout& layout, const ReadOptions& options, size_t index, bool is_text,
               const std::shared_ptr<InputFile>& spool)
      : layout_(layout),
        cells_(spool, options.type),
        decimal_(options.decimal ? options.decimal : layout.decimals[index]),
        is_text_(is_text),
        keeps_zeros_(options.wants == Wants::kTable) {}

  absl::Status Add(std::string_view text, size_t line, Tally& missing,
                   std::vector<std::string>& notes) {
    Cell cell;
    if (is_text_) {
      if (!text.empty() && text != "\\N") cell = Unescaped(text);
    } else if (keeps_zeros_ && HasLeadingZero(text)) {
      return ErrorOnLine(line, Quoted(text),
                         " would lose its zeros as a number; name its column in --as-text");
    } else if (const auto date = ParseDate(text)) {
      cell = *date;
    } else {
      if (!decimal_ && text.find_first_of(".,") != std::string::npos)
        PRIMD_RETURN_IF_ERROR(SettleMark(text, line, notes));
      if (const std::optional<Number> number = ParseCell(text, decimal_.value_or('.'))) {
        cell = *number;
      } else if (const std::optional<bool> truth = ParseTruth(text)) {
        cell = *truth;
      } else if (!IsMissing(text)) {
        const char* const mark =
            decimal_ == ',' ? " with a decimal comma" : " with a decimal point";
        return ErrorOnLine(line, Quoted(text), " is not a number",
                           DecimalMarkOf(text) ? mark
                                               : ", or a date such as 2024-12-31; mend it, or give "
                                                 "--lines, or name its column in --as-text");
      }
    }
    if (std::holds_alternative<std::monostate>(cell)) missing.Add(line);
    const auto* const number = std::get_if<Number>(&cell);
    sum_ += std::isnan(last_) ? 0 : last_;
    last_ = number == nullptr
                ? NAN
                : std::visit([](auto value) { return static_cast<double>(value); }, *number);
    return cells_.Add(cell, text, "line ", line);
  }

  bool EndsInItsSum() const {
    return cells_.size() > 2 && std::abs(last_ - sum_) < 1e-6 * std::abs(sum_);
  }
  const CellColumn& cells() const { return cells_; }

 private:
  // A cell that can have only one mark decides. Failing that, other columns may confirm the custom,
  // which is a comma between semicolons and else a point. They are no proof against it: "1.2" may
  // be the number of a section.
  absl::Status SettleMark(std::string_view text, size_t line, std::vector<std::string>& notes) {
    decimal_ = DecimalMarkOf(text);
    if (decimal_ || !IsValue(text)) return absl::OkStatus();
    const auto shown = [&](char mark) { return std::ranges::count(layout_.decimals, mark) != 0; };
    const char custom = layout_.separator == ';' ? ',' : '.';
    const bool has_custom = text.find(custom) != std::string::npos;
    const bool doubts_points =
        custom == ',' || (shown(',') && !shown('.') && layout_.separator != ',');
    const bool confirmed = shown(custom) && !shown(custom == ',' ? '.' : ',');
    if (!confirmed && (doubts_points || !has_custom))
      return ErrorOnLine(line, Quoted(text),
                         " may be a fraction, or thousands; give --decimal . or --decimal ,");
    if (!has_custom)
      notes.push_back(absl::StrCat(Quoted(text), " on line ", line, " is read as thousands"));
    decimal_ = custom;
    return absl::OkStatus();
  }

  const Layout& layout_;
  CellColumn cells_;
  std::optional<char> decimal_;
  const bool is_text_;
  const bool keeps_zeros_;
  double sum_ = 0;  // Of all but the last.
  double last_ = 0;
};

class TableReader {
 public:
  TableReader(const InputFile& file, const ReadOptions& options, Layout layout)
      : file_(file), options_(options), layout_(std::move(layout)), notes_(layout_.notes) {}

  absl::StatusOr<Contents> Read() {
    const bool is_plain = !layout_.has_header && std::ranges::count(layout_.holds_words, true) == 0;
    is_matrix_ = options_.wants == Wants::kMatrix ||
                 (options_.wants == Wants::kArray && options_.columns.empty() && is_plain);
    PRIMD_ASSIGN_OR_RETURN(chosen_,
                           ChooseColumns({.wants = is_matrix_ ? Wants::kMatrix : options_.wants,
                                          .columns = options_.columns},
                                         layout_.names));
    std::vector<bool> is_text =
        options_.type || is_matrix_ ? std::vector<bool>(layout_.width) : layout_.holds_labels;
    for (const std::string& name : options_.as_text) {
      PRIMD_ASSIGN_OR_RETURN(const size_t index, FindColumn(name, layout_.names));
      is_text[index] = true;
    }
    starts_with_label_ = layout_.holds_words[0] || is_text[0];
    const auto spool = std::make_shared<InputFile>();
    for (const size_t index : std::span(chosen_).first(is_matrix_ ? 1 : chosen_.size()))
      columns_.emplace_back(layout_, options_, index, is_text[index], spool);
    PRIMD_RETURN_IF_ERROR(ReadRows());

    std::vector<NewColumn> columns;
    for (size_t i = 0; i < columns_.size(); ++i) {
      PRIMD_ASSIGN_OR_RETURN(HostColumn column,
                             columns_[i].cells().Finish(options_.wants == Wants::kTable));
      // As in numpy.loadtxt, a lone row or column has one axis.
      const Shape matrix = {columns_[i].cells().size() / chosen_.size(), chosen_.size()};
      if (options_.wants == Wants::kMatrix || (is_matrix_ && matrix[0] != 1 && matrix[1] != 1))
        column.values = Reshaped(column.values, matrix);
      const std::string& name = layout_.names[chosen_[i]];
      columns.push_back(
          {name.empty() ? absl::StrCat("column ", chosen_[i] + 1) : name, std::move(column)});
    }
    return Contents{std::move(columns), std::move(notes_)};
  }

 private:
  absl::Status ReadRows() {
    Tally missing;
    Tally skipped;
    Tally gap;  // Lines since the last row that might have been meant as rows.
    std::array<size_t, 3>
        labels{};  // The rows whose first cell is empty, has no digit, or has one.
    size_t label = 0;
    Record last;
    RecordReader reader(file_, options_, layout_.separator);
    for (Record row; reader.Read(row);) {
      if (row.line < layout_.body_line) continue;
      if (row.Blank() || layout_.IsComment(row)) {
        if (row.cells.size() == layout_.width && (last.line != 0 || layout_.has_header))
          gap.Add(row.line);
        continue;
      }
      PRIMD_RETURN_IF_ERROR(CheckWidth(row));
      if (row.marked && layout_.width > 1 && !starts_with_label_)
        return ErrorOnLine(row.line, Quoted(row.cells[0]),
                           " may start a comment or a row; remove the line, or give --as-text 1");
      if (!options_.last_line && IsLabelledTotal(row)) return LooksLikeTotals(row.line);
      label = (row.cells[0].empty() ? 0 : 1) +
              (std::ranges::any_of(row.cells[0], absl::ascii_isdigit) ? 1 : 0);
      ++labels[label];
      for (; gap.count != 0; --gap.count) skipped.Add(gap.first_line);
      for (size_t i = 0; i < chosen_.size(); ++i) {
        const std::string_view cell = chosen_[i] < row.cells.size() ? row.cells[chosen_[i]] : "";
        PRIMD_RETURN_IF_ERROR(columns_[is_matrix_ ? 0 : i].Add(cell, row.line, missing, notes_));
      }
      std::swap(row, last);
    }
    PRIMD_RETURN_IF_ERROR(reader.status());

    // Either sign is too weak by itself, as in "Total Recall".
    const bool stands_out = (labels[label] == 1 && chosen_.back() != 0) ||
                            std::ranges::any_of(last.cells, [](auto cell) {
                              const std::string text = absl::AsciiStrToLower(std::string(cell));
                              return absl::StrContains(text, "total") ||
                                     absl::StrContains(text, "gesamt") || text.starts_with("sum") ||
                                     text == "all";
                            });
    if (!options_.last_line && (!is_matrix_ || chosen_.size() == 1) && stands_out &&
        std::ranges::any_of(columns_, &ColumnReader::EndsInItsSum))
      return LooksLikeTotals(last.line);
    for (; layout_.width != 1 && gap.count != 0; --gap.count)
      skipped.Add(gap.first_line);  // Many lists end in blank lines.
    short_.Note("row ends early", "rows end early", notes_);
    missing.Note("cell has no value", "cells have no value", notes_);
    skipped.Note("line without values is skipped", "lines without values are skipped", notes_);
    if (last.line == 0) notes_.emplace_back("it has no rows");
    return absl::OkStatus();
  }

  // A separator inside a cell, or a cell left out, would put values under the wrong names. Some
  // programs leave out the empty cells at the end of a row, whose others then suit their columns.
  absl::Status CheckWidth(const Record& row) {
    const size_t cells = row.cells.size();
    const size_t columns = layout_.names.size();
    if (cells >= columns && cells <= layout_.width &&
        (row.Filled() <= columns || !(layout_.has_header || options_.columns.empty())))
      return absl::OkStatus();
    bool ends_early = cells < columns && layout_.has_header && layout_.separator != kBlanks &&
                      std::ranges::any_of(row.cells, IsValue);
    for (size_t i = 0; ends_early && i < cells; ++i)
      ends_early = layout_.holds_words[i] ? !IsValue(row.cells[i]) : !IsWord(row.cells[i]);
    if (ends_early) short_.Add(row.line);
    if (ends_early) return absl::OkStatus();
    return ErrorOnLine(row.line, "it has ", cells, cells == 1 ? " cell, " : " cells, from ",
                       Quoted(row.cells[0]), ", and ",
                       layout_.has_header ? "the header has " : "other rows have ", columns,
                       "; mend it, or give --separator or --lines");
  }

  const InputFile& file_;
  const ReadOptions& options_;
  const Layout layout_;
  std::vector<std::string> notes_;
  bool is_matrix_ = false;
  bool starts_with_label_ = false;
  std::vector<size_t> chosen_;
  std::vector<ColumnReader> columns_;
  Tally short_;
};

}  // namespace

absl::StatusOr<Contents> ReadText(const InputFile& file, ReadOptions options) {
  // A first line such as "sep=;" is Excel's.
  LineReader lines(file, options.encoding);
  std::string_view first;
  if (!lines.Next(first) && (!options.columns.empty() || options.wants == Wants::kTable))
    return lines.status().ok() ? absl::InvalidArgumentError("it is empty") : lines.status();
  if (first.starts_with("sep=") && first.size() == 5) {
    options.separator = options.separator.value_or(first[4]);
    options.first_line = std::max<size_t>(options.first_line, 2);
  }
  PRIMD_ASSIGN_OR_RETURN(Layout layout, FindLayout(file, options));
  return TableReader(file, options, std::move(layout)).Read();
}

}  // namespace primd::cli
