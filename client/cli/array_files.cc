#include "client/cli/array_files.h"

#include <functional>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "base/status_macros.h"
#include "client/cli/npy.h"
#include "client/cli/print.h"

namespace primd::cli {
namespace {

bool NamedNpy(const std::string& path) { return absl::EndsWithIgnoreCase(path, ".npy"); }

absl::StatusOr<Reader> Decode(const std::shared_ptr<const InputFile>& file, bool named_npy,
                              std::optional<ElementType> type) {
  Reader raw{ElementType::kU8, {file->size()}, [file](uint64_t offset, std::span<std::byte> bytes) {
               return file->Read(offset, bytes);
             }};
  PRIMD_ASSIGN_OR_RETURN(const std::string start, file->ReadText(0, sizeof(uint64_t)));
  if (named_npy || LooksLikeNpy(start)) {
    PRIMD_ASSIGN_OR_RETURN(Reader array, OpenNpy(raw));
    if (!type || *type == array.type) return array;
    return absl::InvalidArgumentError(absl::StrCat("it holds ", NameOf(array.type), ", not ",
                                                   NameOf(*type), "; --dtype is for raw bytes"));
  }
  if (!type) {
    return absl::InvalidArgumentError("not a .npy file; to read it as raw bytes, give --dtype");
  }
  if (file->size() % SizeOf(*type) != 0) {
    return absl::InvalidArgumentError(absl::StrCat("it has ", file->size(),
                                                   " bytes; it must have a multiple of ",
                                                   SizeOf(*type), ", the size of ", NameOf(*type)));
  }
  return Reader{*type, {file->size() / SizeOf(*type)}, std::move(raw.read)};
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

absl::StatusOr<Reader> OpenArray(const std::string& path, std::optional<ElementType> type) {
  PRIMD_ASSIGN_OR_RETURN(const auto file, InputFile::Open(path));
  absl::StatusOr<Reader> array = Decode(file, NamedNpy(path), type);
  if (!array.ok()) return InFile(path, array.status());
  return array;
}

ArraySink::ArraySink(std::string path, bool json)
    : path_(std::move(path)), json_(json), file_(path_.empty() ? "-" : path_) {}

absl::Status ArraySink::Open() {
  if (json_ && path_ == "-")
    return absl::InvalidArgumentError("--json and -o - both want standard output");
  for (const char* suffix : {".csv", ".tsv", ".txt", ".json", ".npz"}) {
    if (!absl::EndsWithIgnoreCase(path_, suffix)) continue;
    return InFile(path_, absl::InvalidArgumentError(
                             "-o writes .npy or raw bytes; for text, leave it out and redirect"));
  }
  return file_.Open();
}

Writer ArraySink::writer() {
  return {std::bind_front(&ArraySink::Begin, this), std::bind_front(&ArraySink::Append, this)};
}

absl::Status ArraySink::Begin(ElementType type, const Shape& shape) {
  if (type == ElementType::kBF16 && NamedNpy(path_)) {
    return InFile(path_, absl::InvalidArgumentError(".npy has no bf16; write raw bytes instead"));
  }
  type_ = type;
  json_head_ =
      absl::StrCat(R"({"dtype": ")", NameOf(type), R"(", "shape": [)", absl::StrJoin(shape, ", "),
                   "]", path_.empty() ? R"(, "values": [)" : "");
  return NamedNpy(path_) ? file_.Append(NpyHeader(type, shape)) : absl::OkStatus();
}

absl::Status ArraySink::Append(std::span<const std::byte> bytes) {
  const std::string_view raw(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  if (!path_.empty() || raw.empty()) return file_.Append(raw);
  const HostArray chunk(type_, {raw.size() / SizeOf(type_)}, std::string(raw));
  if (!json_) return file_.Append(ElementLines(chunk));
  return file_.Append(std::exchange(json_head_, "") + (std::exchange(appended_, true) ? ", " : "") +
                      JsonElements(chunk));
}

absl::Status ArraySink::Finish(const std::optional<Execution>& execution) {
  PRIMD_RETURN_IF_ERROR(file_.Commit());
  if (!json_) return absl::OkStatus();
  return Print(absl::StrCat(json_head_, path_.empty() ? "]" : "",
                            execution ? R"(, "execution": )" + JsonExecution(*execution) : "",
                            "}\n"));
}

absl::Status InFile(const std::string& path, const absl::Status& error) {
  return {error.code(), absl::StrCat(path == "-" ? "standard input" : path, ": ", error.message())};
}

}  // namespace primd::cli
