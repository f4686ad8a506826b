// Each separator is tried on the first rows, and the one that makes the best table of them wins.
// Every row is later held to the layout, and whatever is skipped that might have been data gets a
// note. Where two readings are as likely, the user is asked.

#include "client/cli/formats/text/layout.h"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "base/status_macros.h"
#include "client/cli/formats/text/cells.h"
#include "client/cli/print/elements.h"

namespace primd::cli {
namespace {

constexpr size_t kSampleRecords = 300;

bool StartsAsProse(std::string_view cell) {
  return cell.starts_with("# ") || cell.find_first_not_of('#') == std::string::npos;
}
bool HasValue(const Record& record) {
  return !record.marked && std::ranges::any_of(record.cells, IsValue);
}

// The first records of a text, as one separator cuts them.
class Sample {
 public:
  Sample(const InputFile& file, const ReadOptions& options, char separator) : options_(options) {
    layout_.separator = separator;
    RecordReader reader(file, options, separator);
    // An error is left for the reading of the whole table to report.
    for (Record record; records_.size() < kSampleRecords && reader.Read(record);) {
      record.marked &= !IsLikeRowAbove(record);
      has_values_ |= HasValue(record);
      if (record.Blank()) continue;
      const bool follows_gap = !records_.empty() && record.line > records_.back().line + 1;
      if (follows_gap && !has_values_) block_ = records_.size();
      records_.push_back(std::exchange(record, {}));
    }
    FindWidth();
    FindHeader();
  }

  const Layout& layout() const { return layout_; }
  size_t rows() const { return has_values_ ? rows_ : 0; }
  bool HeaderFits() const { return header_ && NamesIn(*header_).size() >= layout_.width; }
  size_t FirstValueLine() const { return std::ranges::find_if(records_, HasValue)->line; }
  bool AllRows(const auto& test) const {
    return std::ranges::all_of(records_,
                               [&](const Record& row) { return !HasValue(row) || test(row); });
  }
  // Such as "Wind, m/s".
  bool HeaderReadsAsProse() const {
    return header_ && NamesIn(*header_).front().find(", ") != std::string::npos;
  }

  // The better table has the greater rank.
  auto Rank() const {
    const bool fits = HeaderFits() || LacksFirstName();
    const bool rare_in_cells =
        std::string_view("\t;|").find(layout_.separator) != std::string::npos;
    const auto numeric = static_cast<double>(std::ranges::count(numeric_, true));
    return std::tuple(is_named_ && fits, has_values_, is_named_, rows_, fits, rare_in_cells,
                      numeric / static_cast<double>(layout_.width));
  }

  absl::StatusOr<Layout> Finish() &&;

 private:
  // Such as "#1001,paid".
  bool IsLikeRowAbove(const Record& record) const {
    return layout_.separator != kBlanks && record.cells.size() > 1 && !records_.empty() &&
           !records_.back().marked && records_.back().cells.size() == record.cells.size() &&
           !StartsAsProse(record.cells[0]);
  }

  // The commonest among the records that have values, if any has.
  void FindWidth() {
    std::map<size_t, size_t> rows_by_width;
    for (const Record& record : records_) {
      if (record.marked || (has_values_ && !HasValue(record))) continue;
      const size_t rows = ++rows_by_width[record.cells.size()];
      if (rows >= rows_) std::tie(rows_, layout_.width) = std::pair(rows, record.cells.size());
    }
    const auto body =
        std::span(records_).subspan(std::ranges::find_if(records_, HasValue) - records_.begin());
    for (size_t column = 0; column < layout_.width; ++column)
      numeric_.push_back(Count(body, column, IsValue) >=
                         std::max<size_t>(Count(body, column, IsWord), 1));
  }

  static size_t Count(std::span<const Record> rows, size_t column, const auto& is) {
    return std::ranges::count_if(rows, [&](const Record& row) {
      return !row.marked && column < row.cells.size() && is(row.cells[column]);
    });
  }
  size_t CountOverNumbers(const auto& cells, const auto& is) const {
    size_t count = 0;
    for (size_t i = 0; i < std::min(layout_.width, cells.size()); ++i)
      count += numeric_[i] && is(cells[i]) ? 1 : 0;
    return count;
  }

  std::vector<std::string> NamesIn(size_t index) const {
    const Record& record = records_[index];
    std::vector<std::string> names;
    names.reserve(record.cells.size());
    for (const std::string_view cell : record.cells) names.emplace_back(Unescaped(cell));
    if (!record.marked || (names[0] == "#" && layout_.separator != kBlanks)) return names;
    names[0].erase(0, names[0].find_first_not_of("# "));
    if (names[0].empty() && names.size() > 1) names.erase(names.begin());
    return names;
  }

  // It is the record with the name that was asked for. Else, above the first row that is mostly
  // values, it is the first of the fullest, after any blank line, that has names over the numbers.
  void FindHeader() {
    const size_t numeric = std::ranges::count(numeric_, true);
    const size_t first_row =
        std::ranges::find_if(records_,
                             [&](const Record& record) {
                               return !record.marked && record.cells.size() == layout_.width &&
                                      2 * CountOverNumbers(record.cells, IsValue) > numeric;
                             }) -
        records_.begin();
    const std::string wanted = options_.columns.empty() ? "" : options_.columns.front();
    size_t number = 0;
    const bool by_name =
        !wanted.empty() && (!absl::SimpleAtoi(wanted, &number) || number - 1 >= layout_.width);
    std::tuple<bool, size_t, bool, bool> best;
    for (size_t i = 0; i < records_.size() && (by_name || i <= first_row); ++i) {
      const Record& record = records_[i];
      const std::vector<std::string> names = NamesIn(i);
      const std::vector<size_t> found = by_name ? NamesLike(wanted, names) : std::vector<size_t>();
      const bool named =
          !found.empty() && (i < first_row || (found[0] < numeric_.size() && numeric_[found[0]] &&
                                               (i == first_row || !HasValue(record))));
      const bool has_names = numeric == 0
                                 ? !record.marked
                                 : CountOverNumbers(names, IsName) != 0 || HeadsRowLabels(i) ||
                                       (names.size() + 1 == layout_.width && IsName(names[0]));
      const bool may_head = (i < first_row || (i == first_row && HeadsRowLabels(i))) && has_names &&
                            (!record.marked || names.size() == layout_.width);
      const std::tuple rank(named,
                            record.marked || HeadsRowLabels(i) ? names.size() : record.Filled(),
                            !record.marked, has_values_ && i >= block_);
      if ((named || may_head) && (!header_ || rank > best || (rank == best && record.marked)))
        std::tie(header_, best, is_named_) = std::tuple(i, rank, named);
    }
  }

  // Whether it has an empty corner, over a column that labels or numbers the rows.
  bool HeadsRowLabels(size_t index) const {
    const auto rows = std::span(records_).subspan(index + 1);
    const auto counts = [](size_t next) {
      return [next](std::string_view cell) mutable { return cell == std::to_string(next++); };
    };
    const auto all = [&](auto is) {
      return std::ranges::all_of(rows, [&](const Record& row) { return is(row.cells[0]); });
    };
    const Record& record = records_[index];
    return record.cells[0].empty() && record.cells.size() == layout_.width && !rows.empty() &&
           std::ranges::count(record.cells, "") == 1 &&
           (all(IsWord) || all(counts(0)) || all(counts(1)));
  }

  // As R writes it, over rows that start with names of their own.
  bool LacksFirstName() const {
    if (!header_ || records_[*header_].marked ||
        records_[*header_].cells.size() + 1 != layout_.width)
      return false;
    std::set<std::string_view> labels;
    return (layout_.width > 2 || records_[*header_].quoted != 0) && AllRows([&](const Record& row) {
             return row.cells.size() == layout_.width && labels.insert(row.cells[0]).second;
           }) &&
           !AllRows([](const Record& row) { return row.cells.back().empty(); });
  }

  absl::StatusOr<size_t> TakeHeader(size_t index);

  const ReadOptions& options_;
  std::vector<Record> records_;  // But for blank ones.
  size_t block_ = 0;             // The first of them after the last blank line above the values.
  bool has_values_ = false;
  size_t rows_ = 0;  // That have the layout's width.
  std::vector<bool> numeric_;
  std::optional<size_t> header_;
  bool is_named_ = false;
  Layout layout_;
};

// Returns the index of the first row.
absl::StatusOr<size_t> Sample::TakeHeader(size_t index) {
  const Record& header = records_[index];
  const auto note = [&](size_t line, const char* text) {
    layout_.notes.push_back(absl::StrCat("line ", line, text));
  };
  layout_.names = NamesIn(index);
  layout_.has_header = !header.marked;
  if (LacksFirstName()) {
    const bool may_be_fractions = AllRows([](const Record& row) {
      return std::ranges::adjacent_find(row.cells, [](auto a, auto b) {
               return IsValue(a) && IsDigits(b);
             }) != row.cells.end();
    });
    if (layout_.separator == ',' && !options_.separator && header.quoted == 0 && may_be_fractions)
      return ErrorOnLine(header.line,
                         "it has one cell fewer than the rows; if those start with names of their "
                         "own, and have no decimal commas, give --separator ,");
    layout_.names.insert(layout_.names.begin(), "");
    note(header.line, " names all columns but the first");
  }
  const bool skips_values = std::ranges::any_of(std::span(records_).first(index), HasValue);
  if (skips_values || (!is_named_ && !header.marked &&
                       (index != 0 || HasValue(header) || (!has_values_ && layout_.width == 1))))
    note(header.line, index == 0 ? " is read as the header"
                                 : " is read as the header, and the lines above it are skipped");
  if (options_.wants == ReadOptions::Wants::kMatrix && !header.marked)
    note(header.line, " has names, but columns count by their order");
  // Words under the names of several numeric columns are their units.
  const Record* const next = index + 1 < records_.size() ? &records_[index + 1] : nullptr;
  if (next == nullptr || next->marked || HasValue(*next) ||
      CountOverNumbers(next->cells, IsName) < 2)
    return index + 1;
  note(next->line, " is skipped as units");
  return index + 2;
}

absl::StatusOr<Layout> Sample::Finish() && {
  size_t body =
      std::ranges::find_if(records_,
                           [&](const Record& record) {
                             return HasValue(record) ||
                                    (!record.marked && record.cells.size() == layout_.width);
                           }) -
      records_.begin();
  if (header_) {
    PRIMD_ASSIGN_OR_RETURN(body, TakeHeader(*header_));
  } else if (body < records_.size()) {
    const auto& cells = records_[body].cells;
    const bool counts_up = rows_ > 1 && cells.size() > 1 && cells[0] == "0" &&
                           cells[1] == "1";  // As pandas's names do.
    if (counts_up || std::ranges::any_of(cells, IsWord))
      layout_.notes.push_back(
          absl::StrCat("line ", records_[body].line, " is read as a row, not as a header"));
  }
  layout_.body_line = body == 0 ? 0 : records_[body - 1].line + 1;
  layout_.width = std::max(layout_.width, layout_.names.size());
  const auto rows = std::span(records_).subspan(body);
  while (!layout_.names.empty() && layout_.names.back().empty()) layout_.names.pop_back();
  for (const Record& row : rows) {
    const bool counts =
        !row.marked && row.cells.size() == (header_ ? NamesIn(*header_).size() : layout_.width);
    if (counts && row.Filled() > layout_.names.size()) layout_.names.resize(row.Filled());
  }
  if (layout_.names.empty()) layout_.names.resize(1);
  for (size_t column = 0; column < layout_.names.size(); ++column) {
    const size_t values = Count(rows, column, IsValue);
    // Such as postcodes, in a table that is kept as it is.
    const bool has_codes =
        options_.wants == ReadOptions::Wants::kTable && Count(rows, column, HasLeadingZero) != 0;
    const size_t names = Count(rows, column, IsName);
    layout_.holds_labels.push_back(has_codes || names > values);
    layout_.holds_words.push_back(layout_.holds_labels.back() ||
                                  (values == 0 && Count(rows, column, IsWord) != 0));
    std::optional<char>& mark = layout_.decimals.emplace_back();
    for (const Record& row : rows) {
      if (!mark && !row.marked && column < row.cells.size())
        mark = DecimalMarkOf(row.cells[column]);
    }
  }
  return std::move(layout_);
}

}  // namespace

bool Layout::IsComment(const Record& record) const {
  if (!record.marked) return false;
  return separator == kBlanks || record.cells.size() != width ||
         (!holds_words[0] && StartsAsProse(record.cells[0]));
}

absl::StatusOr<Layout> FindLayout(const InputFile& file, const ReadOptions& options) {
  if (options.separator) return Sample(file, options, *options.separator).Finish();

  Sample single(file, options, kNoSeparator);
  const auto may_cut_numbers = [&](const Sample& sample) {
    return sample.rows() != 0 && sample.rows() == single.rows() &&
           options.wants != ReadOptions::Wants::kMatrix;
  };
  std::optional<Sample> best;
  for (const char separator : {'\t', ';', '|', ',', kBlanks}) {
    Sample sample(file, options, separator);
    const bool cuts_decimals =
        separator == ',' && options.decimal == ',' && may_cut_numbers(sample);
    const bool cuts_words = separator == kBlanks && sample.rows() == 0 && options.columns.empty();
    if (sample.layout().width != 1 && !cuts_decimals && !cuts_words &&
        (!best || sample.Rank() > best->Rank()))
      best.emplace(std::move(sample));
  }
  if (!best || single.Rank() > best->Rank()) return std::move(single).Finish();

  const char separator = best->layout().separator;
  const bool are_thousands =
      single.AllRows([](const Record& row) { return ParseCell(row.cells[0], '.'); });
  const bool settled =
      (best->HeaderFits() && !single.HeaderReadsAsProse()) || (options.decimal && !are_thousands);
  if (separator == ',' && may_cut_numbers(*best) && !settled)
    return ErrorOnLine(
        best->FirstValueLine(),
        "a comma may part columns, or belong to a number; give --separator , or --separator none");
  const bool is_in_doubt = separator == kBlanks && may_cut_numbers(*best) && !best->HeaderFits();
  PRIMD_ASSIGN_OR_RETURN(Layout layout, std::move(*best).Finish());
  if (is_in_doubt)
    layout.notes.emplace_back("blanks part its columns; for thousands, give --separator none");
  return layout;
}

}  // namespace primd::cli
