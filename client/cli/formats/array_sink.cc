#include "client/cli/formats/array_sink.h"

#include <algorithm>
#include <filesystem>
#include <functional>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "base/status_macros.h"
#include "client/cli/formats/npy.h"

namespace primd::cli {

using enum OutputFormat;

const std::map<std::string, OutputFormat>& OutputFormats() {
  static const std::map<std::string, OutputFormat> kFormats = {
      {"raw", kRaw}, {"npy", kNpy}, {"csv", kCsv}, {"tsv", kTsv}, {"json", kJson}};
  return kFormats;
}

absl::StatusOr<OutputFormat> OutputOptions::Format() const {
  if (json && ToStandardOutput()) {
    if (format ? format == kJson : path.empty()) return kJson;
    return absl::InvalidArgumentError(absl::StrCat(
        "--json and ", format ? "--output-format" : "-o -", " both want standard output"));
  }
  if (format) return *format;
  if (path.empty()) return kLines;
  for (const auto& [name, named] : OutputFormats()) {
    if (HasSuffix(path, "." + name)) return named;
  }
  const bool is_raw = !std::filesystem::path(path).has_extension() || path.starts_with('@') ||
                      HasSuffix(path, ".bin") || HasSuffix(path, ".dat");
  if (is_raw) return kRaw;
  return InFile(path, absl::InvalidArgumentError(
                          "its name says no format that primctl writes; end it in .npy, .csv, "
                          ".tsv, .json or .raw, or give --output-format"));
}

Style StyleOf(OutputFormat format) {
  if (format == kCsv || format == kTsv) return format == kCsv ? Style::kCsv : Style::kTsv;
  return format == kJson ? Style::kJson : Style::kTerminal;
}

ArraySink::ArraySink(OutputOptions options, Decoder decoder)
    : options_(std::move(options)),
      decoder_(std::move(decoder)),
      file_(options_.path.empty() ? "-" : options_.path) {}

absl::Status ArraySink::Open() {
  PRIMD_ASSIGN_OR_RETURN(format_, options_.Format());
  return file_.Open();
}

Writer ArraySink::writer() {
  return {std::bind_front(&ArraySink::Begin, this), std::bind_front(&ArraySink::Append, this)};
}

absl::Status ArraySink::Begin(ElementType type, const Shape& shape) {
  if (type == ElementType::kBF16 && format_ == kNpy)
    return absl::InvalidArgumentError(".npy has no bf16; write raw bytes or text instead");
  if (decoder_ && (format_ == kNpy || format_ == kRaw))
    return absl::InvalidArgumentError(
        "it has dates, labels or nulls, which only .csv, .tsv and .json can hold");
  type_ = type;
  json_head_ = absl::StrCat(R"({"dtype": ")", decoder_ ? "column" : NameOf(type),
                            R"(", "shape": [)", absl::StrJoin(shape, ", "), "]");
  if (format_ != kLines && shape.size() > 1) row_length_ = shape.back();
  if (format_ == kJson) return file_.Append(json_head_ + R"(, "values": [)");
  return format_ == kNpy ? file_.Append(NpyHeader(type, shape)) : absl::OkStatus();
}

absl::Status ArraySink::Append(std::span<const std::byte> bytes) {
  const std::string_view raw(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  if (format_ == kRaw || format_ == kNpy || raw.empty()) return file_.Append(raw);
  constexpr size_t kPieceBytes = 256 << 10;
  const char separator = format_ == kTsv ? '\t' : ',';
  for (size_t at = 0; at < raw.size(); at += kPieceBytes) {
    const std::string_view own = raw.substr(at, kPieceBytes);
    const HostArray piece(type_, {own.size() / SizeOf(type_)}, std::string(own));
    PRIMD_ASSIGN_OR_RETURN(const Elements elements, decoder_ ? decoder_(piece, StyleOf(format_))
                                                             : Elements(piece, StyleOf(format_)));
    std::string text;
    for (size_t i = 0; i < elements.size(); ++i) {
      if (format_ == kJson && appended_ != 0) text += ", ";
      const size_t start = text.size();
      elements.AppendTo(text, i);
      ++appended_;
      if (format_ == kJson) continue;
      // An empty line would be no row.
      if (text.size() == start && format_ != kLines) text += "\"\"";
      text += appended_ % row_length_ == 0 ? '\n' : separator;
    }
    PRIMD_RETURN_IF_ERROR(file_.Append(text));
  }
  return absl::OkStatus();
}

absl::Status ArraySink::Finish(const std::string& members) {
  if (format_ == kJson) PRIMD_RETURN_IF_ERROR(file_.Append("]" + members + "}\n"));
  PRIMD_RETURN_IF_ERROR(file_.Flush());
  if (!options_.json || options_.ToStandardOutput()) return absl::OkStatus();
  return Print(json_head_ + members + "}\n");
}

}  // namespace primd::cli
