// The system calls by which primd_faulty changes its state directory. The linker puts these in
// their place. They go wrong as variables say:
//
//   DISK_SEED      writes are short, at random
//   DISK_CALLS     the power fails at the call that has this number: the process ends, and what has
//                  not been synced is kept or undone, at random
//   DISK_TROUBLE   a file that is read at each call, and may say "full" or "read-only"
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <map>
#include <mutex>
#include <optional>
#include <random>
#include <string>
#include <tuple>

#include "base/descriptor.h"

namespace primd::test {
namespace {

namespace fs = std::filesystem;

std::string Variable(const char* name) {
  const char* const value = std::getenv(name);
  return value == nullptr ? "" : value;
}

fs::path PathOf(int descriptor) {
  return fs::read_symlink("/proc/self/fd/" + std::to_string(descriptor));
}

class Disk {
 public:
  // Runs `call`, unless the power fails, or the trouble stops a call that `takes_room` or not.
  template <typename Call>
  auto Run(bool takes_room, Call call) -> decltype(call()) {
    const std::scoped_lock lock(mutex_);
    if (++calls_ == last_call_) LosePower();
    std::string trouble;
    std::ifstream(Variable("DISK_TROUBLE")) >> trouble;
    if (trouble != "read-only" && (trouble != "full" || !takes_room)) return call();
    errno = trouble == "full" ? ENOSPC : EROFS;
    return -1;
  }

  size_t Shortened(size_t bytes) {
    return seed_.empty() || bytes == 0 || Toss() ? bytes : 1 + random_() % bytes;
  }

  // A hard link keeps what the name stood for when its folder was last synced.
  void NoteChange(int folder, const char* name) {
    const fs::path path = PathOf(folder) / name;
    if (last_call_ == 0 || synced_.contains(path)) return;
    std::optional<fs::path>& kept = synced_[path];
    if (!fs::exists(path)) return;
    kept = path.parent_path().parent_path() /
           ("undo-" + std::to_string(getpid()) + "-" + std::to_string(calls_) + name);
    fs::create_hard_link(path, *kept);
  }

  void NoteWrite(int file) {
    if (last_call_ != 0) unsynced_[InodeOf(file)] = Descriptor(dup(file));
  }

  void NoteSync(int descriptor) {
    unsynced_.erase(InodeOf(descriptor));
    std::erase_if(synced_, [folder = PathOf(descriptor)](const auto& entry) {
      if (entry.first.parent_path() != folder) return false;
      if (entry.second) fs::remove(*entry.second);
      return true;
    });
  }

 private:
  static ino_t InodeOf(int descriptor) {
    struct stat status{};
    fstat(descriptor, &status);
    return status.st_ino;
  }

  bool Toss() { return random_() % 2 == 0; }

  void LosePower() {
    for (const auto& [inode, file] : unsynced_) {
      if (Toss()) std::ignore = ftruncate(file.get(), 0);
    }
    for (const auto& [path, kept] : synced_) {
      if (Toss()) continue;
      fs::remove(path);
      if (kept) fs::rename(*kept, path);
    }
    std::raise(SIGKILL);
  }

  const std::string seed_ = Variable("DISK_SEED");
  const uint64_t last_call_ = std::stoull("0" + Variable("DISK_CALLS"));
  std::mutex mutex_;
  std::mt19937_64 random_{std::stoull("0" + seed_)};
  uint64_t calls_ = 0;
  std::map<fs::path, std::optional<fs::path>> synced_;
  std::map<ino_t, Descriptor> unsynced_;
};

Disk& TheDisk() {
  static Disk& disk = *new Disk;
  return disk;
}

}  // namespace

// NOLINTBEGIN(*-reserved-identifier, readability-identifier-naming, misc-use-internal-linkage): the
// linker names them.
extern "C" {

int __real_openat(int folder, const char* name, int flags, mode_t mode);
ssize_t __real_pwrite(int file, const void* bytes, size_t size, off_t offset);
int __real_fsync(int descriptor);
int __real_renameat(int from_folder, const char* from, int to_folder, const char* to);
int __real_unlinkat(int folder, const char* name, int flags);

int __wrap_openat(int folder, const char* name, int flags, mode_t mode) {
  if ((flags & O_CREAT) == 0) return __real_openat(folder, name, flags, mode);
  return TheDisk().Run(/*takes_room=*/false, [&] {
    TheDisk().NoteChange(folder, name);
    return __real_openat(folder, name, flags, mode);
  });
}

ssize_t __wrap_pwrite(int file, const void* bytes, size_t size, off_t offset) {
  return TheDisk().Run(/*takes_room=*/true, [&] {
    TheDisk().NoteWrite(file);
    return __real_pwrite(file, bytes, TheDisk().Shortened(size), offset);
  });
}

int __wrap_fsync(int descriptor) {
  return TheDisk().Run(/*takes_room=*/false, [&] {
    TheDisk().NoteSync(descriptor);
    return __real_fsync(descriptor);
  });
}

int __wrap_renameat(int from_folder, const char* from, int to_folder, const char* to) {
  return TheDisk().Run(/*takes_room=*/false, [&] {
    TheDisk().NoteChange(to_folder, to);
    return __real_renameat(from_folder, from, to_folder, to);
  });
}

int __wrap_unlinkat(int folder, const char* name, int flags) {
  return TheDisk().Run(/*takes_room=*/false, [&] {
    TheDisk().NoteChange(folder, name);
    return __real_unlinkat(folder, name, flags);
  });
}
}
// NOLINTEND(*-reserved-identifier, readability-identifier-naming, misc-use-internal-linkage)

}  // namespace primd::test
