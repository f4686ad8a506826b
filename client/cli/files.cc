#include "client/cli/files.h"

#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <system_error>

#include "absl/strings/str_cat.h"

namespace primd::cli {
namespace {

namespace fs = std::filesystem;

struct Close {
  void operator()(std::FILE* file) const { std::fclose(file); }
};
using File = std::unique_ptr<std::FILE, Close>;

absl::Status SystemError(const char* verb, const std::string& path) {
  return absl::FailedPreconditionError(
      absl::StrCat("cannot ", verb, " ", path, ": ", std::generic_category().message(errno)));
}

bool Put(std::FILE* file, std::string_view contents) {
  return file != nullptr &&
         std::fwrite(contents.data(), 1, contents.size(), file) == contents.size() &&
         std::fflush(file) == 0;
}

}  // namespace

absl::StatusOr<std::string> ReadFile(const std::string& path) {
  const File owned(path == "-" ? nullptr : std::fopen(path.c_str(), "rb"));
  std::FILE* file = path == "-" ? stdin : owned.get();
  if (file == nullptr) return SystemError("read", path);

  std::string contents;
  std::array<char, 1 << 16> chunk;
  while (std::feof(file) == 0) {
    const size_t bytes = std::fread(chunk.data(), 1, chunk.size(), file);
    if (std::ferror(file) != 0) return SystemError("read", path);
    contents.append(chunk.data(), bytes);
  }
  return contents;
}

absl::Status WriteFile(const std::string& path, std::string_view contents) {
  if (path == "-") {
    return Put(stdout, contents) ? absl::OkStatus() : SystemError("write", "standard output");
  }
  std::error_code ignored;
  const fs::file_status old = fs::status(path, ignored);
  if (fs::exists(old) && !fs::is_regular_file(old)) {  // A pipe or a device.
    const File file(std::fopen(path.c_str(), "wb"));
    return Put(file.get(), contents) ? absl::OkStatus() : SystemError("write", path);
  }

  const std::string target = fs::exists(old) ? fs::canonical(path, ignored).string() : path;
  const std::string draft = absl::StrCat(target, ".", getpid(), ".partial");
  const File file(std::fopen(draft.c_str(), "wbx"));
  if (file == nullptr) return SystemError("write", path);
  if (fs::exists(old)) fs::permissions(draft, old.permissions(), ignored);
  if (Put(file.get(), contents) && fsync(fileno(file.get())) == 0 &&
      std::rename(draft.c_str(), target.c_str()) == 0) {
    return absl::OkStatus();
  }
  absl::Status failure = SystemError("write", path);
  fs::remove(draft, ignored);
  return failure;
}

}  // namespace primd::cli
