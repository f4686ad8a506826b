#include "client/cli/array_files.h"

#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "base/status_macros.h"
#include "client/cli/files.h"
#include "client/cli/npy.h"

namespace primd::cli {
namespace {

bool NamedNpy(const std::string& path) { return absl::EndsWithIgnoreCase(path, ".npy"); }

absl::StatusOr<HostArray> Decode(std::string contents, bool named_npy,
                                 std::optional<ElementType> type) {
  if (named_npy || LooksLikeNpy(contents)) {
    PRIMD_ASSIGN_OR_RETURN(HostArray array, DecodeNpy(std::move(contents)));
    if (!type || *type == array.type()) return array;
    return absl::InvalidArgumentError(absl::StrCat("it holds ", NameOf(array.type()), ", not ",
                                                   NameOf(*type), "; --dtype is for raw bytes"));
  }
  if (!type) {
    return absl::InvalidArgumentError("not a .npy file; to read it as raw bytes, give --dtype");
  }
  if (contents.size() % SizeOf(*type) != 0) {
    return absl::InvalidArgumentError(absl::StrCat("it has ", contents.size(),
                                                   " bytes; it must have a multiple of ",
                                                   SizeOf(*type), ", the size of ", NameOf(*type)));
  }
  const Shape shape = {contents.size() / SizeOf(*type)};
  return HostArray(*type, shape, std::move(contents));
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

absl::StatusOr<HostArray> ReadArray(const std::string& path, std::optional<ElementType> type) {
  if (path.starts_with('@')) {
    return InFile(path, absl::InvalidArgumentError("a leading @ is reserved; write ./" + path));
  }
  PRIMD_ASSIGN_OR_RETURN(std::string contents, ReadFile(path));
  absl::StatusOr<HostArray> array = Decode(std::move(contents), NamedNpy(path), type);
  if (!array.ok()) return InFile(path, array.status());
  return array;
}

absl::Status WriteArray(const std::string& path, const HostArray& array) {
  if (NamedNpy(path)) return WriteFile(path, EncodeNpy(array));
  for (const char* suffix : {".csv", ".tsv", ".txt", ".json", ".npz"}) {
    if (!absl::EndsWithIgnoreCase(path, suffix)) continue;
    return InFile(path, absl::InvalidArgumentError(
                            "-o writes .npy or raw bytes; for text, leave it out and redirect"));
  }
  return WriteFile(path,
                   {reinterpret_cast<const char*>(array.bytes().data()), array.bytes().size()});
}

absl::Status InFile(const std::string& path, const absl::Status& error) {
  return {error.code(), absl::StrCat(path == "-" ? "standard input" : path, ": ", error.message())};
}

}  // namespace primd::cli
