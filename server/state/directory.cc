#include "server/state/directory.h"

#include <fcntl.h>
#include <openssl/sha.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <string_view>

#include "absl/strings/escaping.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "base/status_macros.h"

namespace primd::state {
namespace {

namespace fs = std::filesystem;

constexpr const char* kDraft = "draft";
constexpr const char* kFormatPrefix = "format-";
// The reserve is this part of the disk, or so many bytes if that is less.
constexpr uint64_t kReservedPart = 20;
constexpr uint64_t kMostReservedBytes = uint64_t{2} << 30;

Descriptor Create(int folder, const char* name, int flags) {
  return Descriptor(openat(folder, name, flags | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600));
}

// Only the last folder is the owner's alone.
absl::StatusOr<Descriptor> MakeFolder(const fs::path& path) {
  std::error_code unchecked;  // The next call fails then too.
  fs::create_directories(path.parent_path(), unchecked);
  if (mkdir(path.c_str(), 0700) != 0 && errno != EEXIST) return SystemFailure("make it");
  Descriptor folder(open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (!folder.valid()) return SystemFailure("open it");
  return folder;
}

// 0 if it has none.
int VersionIn(const fs::path& path) {
  int newest = 0;
  std::error_code unchecked;
  for (const fs::directory_entry& entry : fs::directory_iterator(path, unchecked)) {
    const std::string file = entry.path().filename();
    absl::string_view name = file;
    int version = 0;
    if (absl::ConsumePrefix(&name, kFormatPrefix) && absl::SimpleAtoi(name, &version))
      newest = std::max(newest, version);
  }
  return newest;
}

// Takes it for this daemon, and gives it a version if it has none.
absl::StatusOr<Descriptor> Claim(const fs::path& path) {
  PRIMD_ASSIGN_OR_RETURN(const Descriptor top, MakeFolder(path));
  Descriptor lock = Create(top.get(), "lock", O_RDWR);
  if (!lock.valid()) return SystemFailure("write there");
  if (flock(lock.get(), LOCK_EX | LOCK_NB) != 0) {
    if (errno != EWOULDBLOCK) return SystemFailure("lock it");
    return absl::AbortedError(
        "another daemon is using it; stop that one, or give this one another --listen and "
        "--state-dir");
  }
  const int version = VersionIn(path);
  if (version > kFormatVersion) {
    return absl::AbortedError(absl::StrCat("it has format ", version, ", and this release reads ",
                                           kFormatVersion,
                                           "; run a newer one, or give another --state-dir"));
  }
  if (version != 0) return lock;
  for (const char* own : {"names", "arrays"}) {
    std::error_code missing;
    if (fs::is_empty(path / own, missing) || missing) continue;
    return absl::AbortedError(absl::StrCat("it has files in ", own, "/, but no file ",
                                           kFormatPrefix, kFormatVersion,
                                           "; give a --state-dir that is empty, or is primd's"));
  }
  const std::string format = absl::StrCat(kFormatPrefix, kFormatVersion);
  if (!Create(top.get(), format.c_str(), O_WRONLY).valid() || fsync(top.get()) != 0)
    return SystemFailure("write there");
  return lock;
}

}  // namespace

std::string NameFile(const std::string& tenant, const std::string& name) {
  const std::string both = absl::StrCat(tenant, "\n", name);
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  SHA256(reinterpret_cast<const unsigned char*>(both.data()), both.size(), digest.data());
  return absl::BytesToHexString({reinterpret_cast<const char*>(digest.data()), digest.size()});
}

std::string ArrayFile(uint64_t id) { return absl::StrCat(id); }
std::string MarkFile(uint64_t id, uint64_t version) { return absl::StrCat(id, ".", version); }
std::string WrittenFile(uint64_t id) { return absl::StrCat(id, ".written"); }

absl::StatusOr<Folder> Folder::Open(const fs::path& path) {
  PRIMD_ASSIGN_OR_RETURN(Descriptor descriptor, MakeFolder(path));
  // This also fails for a folder of another user's, or one that cannot be changed.
  if (fchmod(descriptor.get(), 0700) != 0) return SystemFailure("make its folders private");
  Folder folder(path, std::move(descriptor));
  PRIMD_RETURN_IF_ERROR(folder.Remove(kDraft));
  return folder;
}

absl::StatusOr<std::vector<std::pair<std::string, uint64_t>>> Folder::List() const {
  std::vector<std::pair<std::string, uint64_t>> files;
  try {
    for (const fs::directory_entry& entry : fs::directory_iterator(path_)) {
      if (entry.is_regular_file()) files.emplace_back(entry.path().filename(), entry.file_size());
    }
  } catch (const fs::filesystem_error& error) {
    return absl::UnavailableError("cannot list its files: " + error.code().message());
  }
  return files;
}

absl::StatusOr<File> Folder::Read(const std::string& name) const {
  Descriptor file(openat(descriptor_.get(), name.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file.valid()) return SystemFailure("open its file");
  return File(std::move(file));
}

absl::Status Folder::Replace(const std::string& name,
                             absl::FunctionRef<absl::Status(const File&)> write) const {
  const int folder = descriptor_.get();
  Descriptor draft = Create(folder, kDraft, O_WRONLY | O_TRUNC);
  if (!draft.valid()) return SystemFailure("make a file");
  absl::Status status = write(File(std::move(draft)));
  if (status.ok() && renameat(folder, kDraft, folder, name.c_str()) != 0)
    status = SystemFailure("rename a file");
  if (!status.ok()) Remove(kDraft).IgnoreError();
  return status;
}

absl::Status Folder::MakeEmpty(const std::string& name) const {
  const Descriptor file = Create(descriptor_.get(), name.c_str(), O_WRONLY);
  if (!file.valid()) return SystemFailure("make a file");
  if (lseek(file.get(), 0, SEEK_END) == 0) return absl::OkStatus();
  const bool emptied = ftruncate(file.get(), 0) == 0 && fsync(file.get()) == 0;
  return emptied ? absl::OkStatus() : SystemFailure("empty a file");
}

absl::Status Folder::Remove(const std::string& name) const {
  const bool gone = unlinkat(descriptor_.get(), name.c_str(), 0) == 0 || errno == ENOENT;
  return gone ? absl::OkStatus() : SystemFailure("remove a file");
}

absl::Status Folder::Sync() const {
  return fsync(descriptor_.get()) == 0 ? absl::OkStatus() : SystemFailure("write");
}

absl::StatusOr<Directory> Directory::Open(const fs::path& path) {
  absl::StatusOr<Descriptor> lock = Claim(path);
  if (!lock.ok()) {
    std::error_code unknown;
    const bool has_state = absl::IsAborted(lock.status()) || fs::exists(path / "names", unknown);
    return absl::Status(
        has_state ? absl::StatusCode::kFailedPrecondition : absl::StatusCode::kNotFound,
        lock.status().message());
  }
  PRIMD_ASSIGN_OR_RETURN(Folder names, Folder::Open(path / "names"));
  PRIMD_ASSIGN_OR_RETURN(Folder arrays, Folder::Open(path / "arrays"));
  PRIMD_ASSIGN_OR_RETURN(const Descriptor top, MakeFolder(path));
  if (fsync(top.get()) != 0) return SystemFailure("write there");
  return Directory(path, *std::move(lock), std::move(names), std::move(arrays));
}

uint64_t Directory::FreeBeyond(uint64_t quarters_of_reserve) const {
  struct statvfs disk{};
  if (fstatvfs(lock_.get(), &disk) != 0) return 0;
  const uint64_t free = disk.f_bavail * disk.f_frsize;
  const uint64_t reserve =
      std::min<uint64_t>(disk.f_blocks * disk.f_frsize / kReservedPart, kMostReservedBytes);
  return free - std::min(free, reserve / 4 * quarters_of_reserve);
}

}  // namespace primd::state
