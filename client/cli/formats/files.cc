#include "client/cli/formats/files.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <mutex>
#include <system_error>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "base/text.h"

namespace primd::cli {
namespace {

namespace fs = std::filesystem;

absl::Status SystemError(const char* verb, const std::string& path) {
  return absl::FailedPreconditionError(
      absl::StrCat("cannot ", verb, " ", path, ": ", std::generic_category().message(errno)));
}

std::mutex drafts_mutex;
std::vector<std::string> drafts;

}  // namespace

void CloseFile::operator()(std::FILE* file) const {
  if (file != stdin && file != stdout) std::fclose(file);
}

absl::StatusOr<std::shared_ptr<const InputFile>> InputFile::Open(const std::string& path) {
  if (path != "-") return OpenAnew(path);
  static const auto kStandardInput = OpenAnew(path);
  return kStandardInput;
}

absl::StatusOr<std::shared_ptr<const InputFile>> InputFile::OpenAnew(const std::string& path) {
  auto input = std::make_shared<InputFile>();
  input->name_ = NameOfFile(path);
  input->file_.reset(path == "-" ? stdin : std::fopen(path.c_str(), "rb"));
  struct stat status{};
  if (input->file_ == nullptr || fstat(fileno(input->file_.get()), &status) != 0) {
    return SystemError("read", input->name_);
  }
  // Files such as those in /proc claim to be empty, and standard input may be partly read.
  if (S_ISREG(status.st_mode) && status.st_size != 0 && std::ftell(input->file_.get()) == 0) {
    input->size_ = status.st_size;
  } else {
    PRIMD_RETURN_IF_ERROR(input->Spool(std::move(input->file_)));
  }
  return input;
}

absl::Status InputFile::Spool(File pipe) {
  std::array<char, 1 << 16> chunk;
  while (std::feof(pipe.get()) == 0) {
    const size_t bytes = std::fread(chunk.data(), 1, chunk.size(), pipe.get());
    if (std::ferror(pipe.get()) != 0) return SystemError("read", name_);
    PRIMD_RETURN_IF_ERROR(Append({chunk.data(), bytes}));
  }
  return absl::OkStatus();
}

absl::Status InputFile::Append(std::string_view bytes) {
  const char* const given = std::getenv("TMPDIR");
  const std::string folder = given == nullptr || *given == 0 ? "/tmp" : given;
  if (file_ == nullptr) {
    std::string path = folder + "/primctl.XXXXXX";
    const int descriptor = mkstemp(path.data());
    file_.reset(descriptor < 0 ? nullptr : fdopen(descriptor, "w+b"));
    if (file_ != nullptr) unlink(path.c_str());
  }
  if (file_ == nullptr || std::fwrite(bytes.data(), 1, bytes.size(), file_.get()) != bytes.size() ||
      std::fflush(file_.get()) != 0)
    return SystemError("write", "a temporary file in " + folder);
  size_ += bytes.size();
  return absl::OkStatus();
}

std::string InputFile::OwnPath() const {
  return absl::StrCat("/proc/self/fd/", fileno(file_.get()));
}

Reader BytesOf(const std::shared_ptr<const InputFile>& file) {
  return {ElementType::kU8, {file->size()}, [file](uint64_t offset, std::span<std::byte> part) {
            return file->Read(offset, part);
          }};
}

absl::Status InputFile::Read(uint64_t offset, std::span<std::byte> bytes) const {
  while (!bytes.empty()) {
    const ssize_t got =
        pread(fileno(file_.get()), bytes.data(), bytes.size(), static_cast<off_t>(offset));
    if (got < 0) return SystemError("read", name_);
    if (got == 0) return absl::FailedPreconditionError(name_ + " shrank while it was being read");
    bytes = bytes.subspan(got);
    offset += got;
  }
  return absl::OkStatus();
}

absl::StatusOr<std::string> InputFile::ReadText(uint64_t offset, uint64_t most) const {
  std::string text(std::min(most, size_ - std::min(offset, size_)), '\0');
  PRIMD_RETURN_IF_ERROR(Read(offset, std::as_writable_bytes(std::span(text))));
  return text;
}

OutputFile::~OutputFile() {
  if (!draft_.empty()) unlink(draft_.c_str());
}

absl::Status OutputFile::Open() {
  std::error_code ignored;
  const fs::file_status old = fs::status(path_, ignored);
  if (path_ == "-" || (fs::exists(old) && !fs::is_regular_file(old))) {  // A pipe or a device.
    file_.reset(path_ == "-" ? stdout : std::fopen(path_.c_str(), "wb"));
    return file_ == nullptr ? Failure() : absl::OkStatus();
  }
  target_ = fs::exists(old) ? fs::canonical(path_, ignored).string() : path_;
  const std::string draft = absl::StrCat(target_, ".", getpid(), ".partial");
  const std::scoped_lock lock(drafts_mutex);
  drafts.push_back(draft);
  file_.reset(std::fopen(draft.c_str(), "wbx"));
  if (file_ == nullptr) return Failure();
  draft_ = draft;
  if (fs::exists(old)) fs::permissions(draft_, old.permissions(), ignored);
  return absl::OkStatus();
}

absl::Status OutputFile::Append(std::string_view bytes) {
  return std::fwrite(bytes.data(), 1, bytes.size(), file_.get()) == bytes.size() ? absl::OkStatus()
                                                                                 : Failure();
}

absl::Status OutputFile::Flush() {
  const bool flushed =
      std::fflush(file_.get()) == 0 && (draft_.empty() || fsync(fileno(file_.get())) == 0);
  return flushed ? absl::OkStatus() : Failure();
}

absl::Status OutputFile::Commit() {
  PRIMD_RETURN_IF_ERROR(Flush());
  if (!draft_.empty() && std::rename(draft_.c_str(), target_.c_str()) != 0) return Failure();
  draft_.clear();
  return absl::OkStatus();
}

absl::Status OutputFile::Failure() const {
  return SystemError("write", path_ == "-" ? "standard output" : path_);
}

void RemoveDrafts() {
  const std::scoped_lock lock(drafts_mutex);
  for (const std::string& draft : drafts) unlink(draft.c_str());
}

absl::Status Print(std::string_view text) {
  OutputFile output("-");
  PRIMD_RETURN_IF_ERROR(output.Open());
  PRIMD_RETURN_IF_ERROR(output.Append(text));
  return output.Commit();
}

void Tell(std::string_view message) {
  std::fputs(("primctl: " + Printable(message) + "\n").c_str(), stderr);
}

bool HasSuffix(const std::string& path, const std::string& suffix) {
  return absl::EndsWithIgnoreCase(path, suffix);
}

std::string NameOfFile(const std::string& path) { return path == "-" ? "standard input" : path; }

absl::Status InFile(const std::string& path, const absl::Status& error) {
  return {error.code(), absl::StrCat(NameOfFile(path), ": ", error.message())};
}

}  // namespace primd::cli
