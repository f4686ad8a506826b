// Each value belongs to the column that the outermost key above it names. Only at the end does it
// show whether the objects were records, or one that held whole columns.

#include "client/cli/formats/json.h"

#include <algorithm>
#include <cmath>
#include <deque>
#include <istream>
#include <map>
#include <nlohmann/json.hpp>
#include <streambuf>
#include <tuple>
#include <utility>

#include "absl/hash/hash.h"
#include "absl/strings/str_cat.h"
#include "base/contract.h"
#include "base/status_macros.h"
#include "client/cli/formats/cell_column.h"

namespace primd::cli {
namespace {

using Json = nlohmann::json;

constexpr uint64_t kParsedBytes = 64 << 10;
constexpr size_t kMostDepth = 64;

class FileBuffer final : public std::streambuf {
 public:
  explicit FileBuffer(const InputFile& file) : file_(file) {}
  absl::Status status() const { return piece_.status(); }

 private:
  int_type underflow() override {
    piece_ = file_.ReadText(offset_, kParsedBytes);
    if (!piece_.ok() || piece_->empty()) return traits_type::eof();
    offset_ += piece_->size();
    setg(piece_->data(), piece_->data(), piece_->data() + piece_->size());
    return traits_type::to_int_type(piece_->front());
  }

  const InputFile& file_;
  uint64_t offset_ = 0;
  absl::StatusOr<std::string> piece_ = "";
};

struct Field {
  CellColumn cells;
  bool is_text;
  absl::Status status{};                           // It matters only if the column is wanted.
  std::vector<std::optional<uint64_t>> extents{};  // Of the lists that its values lie in.
  std::optional<size_t> depth{};                   // Of those values.
  size_t keys = 0;                                 // A hash of them, if they lie in an object.
};

class Collector final : public nlohmann::json_sax<Json> {
 public:
  explicit Collector(const ReadOptions& options) : options_(options) {}

  bool null() override { return Add({}, "null"); }
  bool boolean(bool value) override { return Add(value, value ? "true" : "false"); }
  bool number_integer(int64_t value) override { return Add(Number(value), std::to_string(value)); }
  bool number_unsigned(uint64_t value) override {
    if (InOwnFile() && names_.back() == "shape") own_shape_.push_back(value);
    return Add(Number(value), std::to_string(value));
  }
  bool number_float(double value, const std::string& text) override {
    return Add(Number(value), text);
  }
  bool string(std::string& text) override {
    if (names_.size() == 1 && names_[0] == "dtype" && lists_.empty())
      std::tie(is_own_, own_type_) =
          std::pair(text == "column" || TypeCalled(text), TypeCalled(text));
    if (text == "NaN") return Add(Number(double{NAN}), text);
    if (text == "Infinity" || text == "-Infinity")
      return Add(Number(text[0] == '-' ? -HUGE_VAL : HUGE_VAL), text);
    const std::optional<IsoTime> time = IsoTime::Parse(text);
    return Add(time ? Cell(*time) : Cell(std::string_view(text)), text);
  }
  bool binary(Json::binary_t& /*bytes*/) override { return false; }

  bool start_object(size_t /*elements*/) override {
    if (in_record_ && !lists_.empty())
      field_->status.Update(
          absl::InvalidArgumentError("it holds objects; put those at the top, as jq .NAME does"));
    if (in_record_) return Open();
    is_list_ |= !lists_.empty();
    if (lists_.size() > 1 || (field_ != nullptr && names_[0].empty() && records_ == 0))
      return Fail("it has objects inside lists of other values");
    lists_.clear();
    return in_record_ = true;
  }
  bool key(std::string& name) override {
    if (lists_.empty()) return Choose(name);
    field_->keys = absl::HashOf(field_->keys, name);
    return true;
  }
  bool end_object() override {
    if (!lists_.empty()) return Close();
    in_record_ = false;
    field_ = nullptr;
    ++records_;
    return true;
  }
  bool start_array(size_t /*elements*/) override { return Open(); }
  bool end_array() override { return lists_.empty() || Close(); }
  bool parse_error(size_t /*position*/, const std::string& /*token*/,
                   const Json::exception& error) override {
    const std::string_view what = error.what();
    return Fail("it is not JSON: " + std::string(what.substr(what.find(']') + 2, 200)));
  }

  const absl::Status& status() const { return status_; }

  absl::StatusOr<Contents> Finish() {
    if (names_.empty()) Choose("");
    ReadOptions options = options_;
    const bool is_own = InOwnFile() && records_ == 1 && places_.contains("values");
    if (is_own && options.columns.empty()) options.columns = {"values"};
    PRIMD_ASSIGN_OR_RETURN(const std::vector<size_t> chosen, ChooseColumns(options, names_));
    const bool are_records = is_list_ || records_ > 1;
    std::vector<NewColumn> columns;
    for (const size_t index : chosen) {
      Field& field = fields_[index];
      if (are_records && !field.extents.empty())
        field.status.Update(absl::InvalidArgumentError("it holds lists or objects"));
      if (field.keys != fields_[chosen[0]].keys)
        field.status.Update(absl::InvalidArgumentError(
            "it has other keys than the first, or in another order; save a list of rows"));
      if (are_records) Pad(field);
      absl::StatusOr<HostColumn> column =
          field.status.ok() ? field.cells.Finish(options.wants == ReadOptions::Wants::kTable)
                            : field.status;
      if (!column.ok())
        return absl::InvalidArgumentError(
            absl::StrCat(names_[index].empty() ? "" : "the column " + Quoted(names_[index]) + ": ",
                         column.status().message()));
      Shape shape;
      for (const std::optional<uint64_t> extent : field.extents)
        shape.push_back(extent.value_or(0));
      if (is_own && names_[index] == "values") shape = own_shape_;
      if (!shape.empty() && CountOf(shape) != field.cells.size())
        return absl::InvalidArgumentError("its shape does not suit its values");
      if (shape.size() > 1) column->values = Reshaped(column->values, shape);
      columns.push_back({names_[index], *std::move(column)});
    }
    return Contents{std::move(columns)};
  }

 private:
  static std::optional<ElementType> TypeCalled(const std::string& name) {
    const auto* const type =
        std::ranges::find(kElementTypes, name, [](ElementType each) { return NameOf(each); });
    return type == kElementTypes.end() ? std::nullopt : std::optional(*type);
  }
  // As primctl writes an array.
  bool InOwnFile() const {
    return is_own_ && !is_list_ && names_.size() > 1 && names_[1] == "shape";
  }

  bool Fail(const std::string& message) {
    status_.Update(absl::InvalidArgumentError(message));
    return false;
  }

  bool Choose(const std::string& name) {
    const auto [place, is_new] = places_.try_emplace(name, fields_.size());
    if (is_new) {
      if (fields_.size() == kMaxColumns)
        return Fail(absl::StrCat("it has more than ", kMaxColumns, " keys"));
      const bool is_text = std::ranges::any_of(options_.as_text, [&](const std::string& wanted) {
        return !NamesLike(wanted, {&name, 1}).empty();
      });
      fields_.push_back(
          {CellColumn(spool_, InOwnFile() && name == "values" && !options_.type ? own_type_
                                                                                : options_.type),
           is_text});
      names_.push_back(name);
    }
    field_ = &fields_[place->second];
    if (field_->extents.empty() && field_->cells.size() > records_)
      return Fail("an object has two keys " + Quoted(name));
    Pad(*field_);
    return true;
  }

  // For the records that lacked it.
  void Pad(Field& field) const {
    while (field.status.ok() && field.cells.size() < records_)
      field.status = field.cells.Add({}, "", "row ", field.cells.size() + 1);
  }

  bool Add(const Cell& cell, const std::string& text) {
    if (!in_record_ && records_ != 0) return Fail("it has " + Quoted(text) + " among its records");
    if (field_ == nullptr && !Choose("")) return false;
    if (!lists_.empty()) ++lists_.back();
    if (!field_->status.ok()) return true;
    const bool as_text = field_->is_text && !std::holds_alternative<std::monostate>(cell);
    field_->status = field_->cells.Add(as_text ? Cell(std::string_view(text)) : cell, text,
                                       "value ", field_->cells.size() + 1);
    if (field_->depth.value_or(lists_.size()) != lists_.size()) field_->status.Update(Ragged());
    field_->depth = lists_.size();
    return true;
  }

  static absl::Status Ragged() {
    return absl::InvalidArgumentError("its lists differ in length or in depth");
  }

  bool Open() {
    if (!lists_.empty()) ++lists_.back();
    lists_.push_back(0);
    return lists_.size() <= kMostDepth || Fail("it nests too deeply");
  }

  bool Close() {
    if (field_ == nullptr && !Choose("")) return false;
    field_->extents.resize(std::max(field_->extents.size(), lists_.size()));
    std::optional<uint64_t>& extent = field_->extents[lists_.size() - 1];
    if (extent.value_or(lists_.back()) != lists_.back() && records_ == 0)
      field_->status.Update(Ragged());
    extent = lists_.back();
    lists_.pop_back();
    return true;
  }

  const ReadOptions& options_;
  const std::shared_ptr<InputFile> spool_ = std::make_shared<InputFile>();
  std::vector<std::string> names_;
  std::deque<Field> fields_;
  std::map<std::string, size_t> places_;
  Field* field_ = nullptr;
  std::vector<uint64_t> lists_;  // The items so far of each that is open, within the field.
  bool in_record_ = false;
  bool is_list_ = false;  // Of records.
  uint64_t records_ = 0;
  bool is_own_ = false;
  std::optional<ElementType> own_type_;
  Shape own_shape_;
  absl::Status status_;
};

}  // namespace

absl::StatusOr<Contents> ReadJson(const InputFile& file, const ReadOptions& options) {
  FileBuffer buffer(file);
  std::istream stream(&buffer);
  Collector collector(options);
  while (Json::sax_parse(stream, &collector, Json::input_format_t::json, /*strict=*/false) &&
         !(stream >> std::ws).eof()) {
  }
  PRIMD_RETURN_IF_ERROR(buffer.status());
  PRIMD_RETURN_IF_ERROR(collector.status());
  return collector.Finish();
}

}  // namespace primd::cli
