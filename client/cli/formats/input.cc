#include "client/cli/formats/input.h"

#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "base/status_macros.h"
#include "client/cli/formats/archives.h"
#include "client/cli/formats/files.h"
#include "client/cli/formats/json.h"
#include "client/cli/formats/lines.h"
#include "client/cli/formats/npy.h"
#include "client/cli/formats/parquet.h"
#include "client/cli/formats/text/cells.h"
#include "client/cli/formats/text/text.h"

namespace primd::cli {
namespace {

using std::string_view_literals::operator""sv;
using Opened = std::shared_ptr<const InputFile>;

constexpr uint64_t kSniffedBytes = 4 << 10;

// By their first bytes, with what to do about them.
constexpr auto kUnreadContainers = std::to_array<std::pair<std::string_view, const char*>>({
    {"\x28\xB5\x2F\xFD", "compressed by zstd; pipe it through zstdcat"},
    {"\xFD"
     "7zXZ",
     "compressed by xz; pipe it through xzcat"},
    {"\x04\x22\x4D\x18", "compressed by lz4; pipe it through lz4cat"},
    {"BZh91AY&SY", "compressed by bzip2; pipe it through bzcat"},
    {"\x1F\x8B\x08", "compressed twice; pipe it through zcat"},
    {"ARROW1", "an Arrow or Feather file; save it as Parquet"},
    {"\x89HDF\r\n", "an HDF5 file; save its array as .npy"},
    {"\xD0\xCF\x11\xE0", "a spreadsheet; save it as CSV"},
    {"SQLite format 3", "a database; save its table as CSV"},
    {"\x89PNG\r\n", "a PNG image; save its pixels as .npy"},
    {"\xFF\xD8\xFF\xE0\0\x10JFIF"sv, "a JPEG image; save its pixels as .npy"},
});

// Exports leave a stray control character here and there. Random bytes have one in ten.
bool LooksLikeText(std::string_view start) {
  const auto is_control = [](char byte) {
    return absl::ascii_iscntrl(byte) && !absl::ascii_isspace(byte);
  };
  return std::ranges::count_if(start, is_control) * 50 <= std::ssize(start);
}

// Whether bytes that --dtype would take as raw are more likely numbers written out.
bool LooksLikeNumbers(const std::string& start, ElementType type) {
  if (!LooksLikeText(start) || std::ranges::none_of(start, absl::ascii_isdigit)) return false;
  // Any text is fair input as bytes, but hardly as wider elements.
  if (SizeOf(type) > 1 && start.find_first_of("\r\n") != std::string::npos) return true;
  const std::vector<std::string> words =
      absl::StrSplit(start, absl::ByAnyChar(",; \t\r\n"), absl::SkipEmpty());
  return 2 * std::ranges::count_if(words, IsValue) > std::ssize(words);
}

bool LooksLikeJson(std::string start) {
  std::erase_if(start, absl::ascii_isspace);
  const std::string_view second = start.starts_with('{') ? "\"" : "{[\"-0123456789";
  return start.size() > 1 && (start[0] == '{' || start[0] == '[') &&
         second.find(start[1]) != std::string::npos && LooksLikeText(start);
}

absl::StatusOr<InputFormat> GuessFormat(const std::string& name, const InputFile& file,
                                        const std::string& start, const ReadOptions& options) {
  for (const auto& [magic, advice] : kUnreadContainers) {
    if (start.starts_with(magic))
      return absl::InvalidArgumentError(
          absl::StrCat("it is ", advice, " or, for its own bytes, give --format raw"));
  }
  const auto is_named = [&](auto... suffixes) { return (HasSuffix(name, suffixes) || ...); };
  if (is_named(".npy") || LooksLikeNpy(start)) return InputFormat::kNpy;
  if (is_named(".json", ".jsonl", ".ndjson")) return InputFormat::kJson;
  if (is_named(".csv", ".tsv") || options.IsForText() || !options.encoding.empty())
    return InputFormat::kText;
  if (LooksLikeJson(start)) return InputFormat::kJson;
  if (options.type && options.columns.empty()) {
    if (!LooksLikeNumbers(start, *options.type)) return InputFormat::kRaw;
    return absl::InvalidArgumentError(
        "it looks like text, and --dtype suggests raw bytes; give --format text or --format raw");
  }
  // In UTF-16, only the decoded text shows it.
  std::string_view line;
  if (LineReader lines(file, "");
      LooksLikeText(start) || (start[0] < 0 && lines.Next(line) && LooksLikeText(line)))
    return InputFormat::kText;
  return absl::InvalidArgumentError(
      "its format is none that primctl knows; for raw bytes give --dtype, and for text --encoding");
}

absl::StatusOr<HostColumn> OpenRaw(Reader file, std::optional<ElementType> type) {
  if (!type) return absl::InvalidArgumentError("raw bytes need --dtype");
  const uint64_t bytes = CountOf(file.shape);
  if (bytes % SizeOf(*type) == 0)
    return HostColumn{Reader{*type, {bytes / SizeOf(*type)}, std::move(file.read)}};
  return absl::InvalidArgumentError(absl::StrCat("it has ", bytes,
                                                 " bytes; it must have a multiple of ",
                                                 SizeOf(*type), ", the size of ", NameOf(*type)));
}

// A file of a format that states its own types.
absl::StatusOr<Contents> Checked(absl::StatusOr<Contents> contents, const ReadOptions& options) {
  if (options.IsForText() || !options.as_text.empty())
    return absl::InvalidArgumentError(
        "it is not text, so it takes no --separator, --lines or --as-text");
  if (!contents.ok() || !options.type) return contents;
  const Reader* const array = PlainArrayIn(*contents);
  if (array != nullptr && array->type == *options.type) return contents;
  return absl::InvalidArgumentError(absl::StrCat(
      array != nullptr ? "it holds " + NameOf(array->type) + ", not " + NameOf(*options.type)
                       : "it states its own types",
      "; --dtype is for raw bytes and text"));
}

absl::StatusOr<Contents> Decode(std::string name, Opened file, const ReadOptions& options) {
  InputFormat format = options.format;
  PRIMD_ASSIGN_OR_RETURN(std::string start, file->ReadText(0, kSniffedBytes));
  if (format != InputFormat::kRaw && start.starts_with("\x1F\x8B\x08")) {
    PRIMD_ASSIGN_OR_RETURN(file, Gunzip(*file));
    PRIMD_ASSIGN_OR_RETURN(start, file->ReadText(0, kSniffedBytes));
    if (HasSuffix(name, ".gz")) name.resize(name.rfind('.'));
  }
  if (format == InputFormat::kAny) {
    if (start.starts_with("PAR1") && !LooksLikeText(start.substr(0, 64)))
      return Checked(ReadParquet(file, options), options);
    if (start.starts_with("PK\3\4") || start.starts_with("PK\5\6"))
      return Checked(ReadNpz(*file, options), options);
    PRIMD_ASSIGN_OR_RETURN(format, GuessFormat(name, *file, start, options));
  }
  if (format == InputFormat::kText) return ReadText(*file, options);
  if (format == InputFormat::kJson && (options.IsForText() || !options.encoding.empty()))
    return absl::InvalidArgumentError(
        "it is JSON, so it takes no --separator, --lines or --encoding");
  if (format == InputFormat::kJson) return ReadJson(*file, options);
  if (!options.columns.empty() || options.wants == ReadOptions::Wants::kTable)
    return absl::InvalidArgumentError("it is one array, and has no columns");
  PRIMD_ASSIGN_OR_RETURN(HostColumn array, format == InputFormat::kRaw
                                               ? OpenRaw(BytesOf(file), options.type)
                                               : OpenNpy(BytesOf(file)));
  return Checked(Contents{std::vector<NewColumn>{{"", std::move(array)}}}, options);
}

}  // namespace

absl::StatusOr<std::optional<ElementType>> ParseElementType(const char* flag,
                                                            const std::string& name) {
  if (name.empty()) return std::nullopt;
  const std::string own = absl::StrReplaceAll(name, {{"uint", "u"}, {"int", "i"}, {"float", "f"}});
  std::string known;
  for (const ElementType type : kElementTypes) {
    if (NameOf(type) == own) return type;
    absl::StrAppend(&known, " ", NameOf(type));
  }
  return absl::InvalidArgumentError(absl::StrCat(flag, " is ", name, "; it must be one of", known));
}

absl::StatusOr<Contents> OpenFile(const std::string& path, const ReadOptions& options) {
  PRIMD_ASSIGN_OR_RETURN(Opened file, InputFile::Open(path));
  absl::StatusOr<Contents> contents = Decode(path, std::move(file), options);
  if (!contents.ok()) return InFile(path, contents.status());
  const std::string column = options.columns.size() == 1 ? ", column " + options.columns[0] : "";
  for (const std::string& note : contents->notes)
    Tell(absl::StrCat(NameOfFile(path), column, ": ", note));
  return contents;
}

const Reader* PlainArrayIn(const Contents& contents) {
  const auto* const columns = std::get_if<std::vector<NewColumn>>(&contents.data);
  if (columns == nullptr || columns->size() != 1) return nullptr;
  const auto& column = std::get<HostColumn>(columns->front().source);
  return column.format.empty() && !column.nulls ? column.values.reader() : nullptr;
}

}  // namespace primd::cli
