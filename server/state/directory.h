// The state directory, as folders and files:
//
//   format-1            empty; its name says the version
//   lock                locked by the daemon that uses the directory
//   names/DIGEST        the record of a tenant's name
//   arrays/ID           an array's checkpoint
//   arrays/ID.VERSION   empty; a mark, which says that the array still has that version
//   arrays/ID.written   empty; says that the array has been written since it was first named
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "base/descriptor.h"
#include "server/state/file.h"

namespace primd::state {

inline constexpr int kFormatVersion = 1;

std::string NameFile(const std::string& tenant, const std::string& name);
std::string ArrayFile(uint64_t id);
std::string MarkFile(uint64_t id, uint64_t version);
std::string WrittenFile(uint64_t id);

// One that only its owner can enter. What changes in it outlasts a loss of power after Sync.
// Thread-safe, but only one thread may Replace.
class Folder {
 public:
  static absl::StatusOr<Folder> Open(const std::filesystem::path& path);

  // By name, with their sizes.
  absl::StatusOr<std::vector<std::pair<std::string, uint64_t>>> List() const;
  absl::StatusOr<File> Read(const std::string& name) const;
  // Makes or replaces a file in one step, or leaves all as it was. `write` must Seal it.
  absl::Status Replace(const std::string& name,
                       absl::FunctionRef<absl::Status(const File&)> write) const;
  // These two need no room for contents. Nor does the file have to exist.
  absl::Status MakeEmpty(const std::string& name) const;
  absl::Status Remove(const std::string& name) const;
  absl::Status Sync() const;

 private:
  Folder(std::filesystem::path path, Descriptor descriptor)
      : path_(std::move(path)), descriptor_(std::move(descriptor)) {}

  std::filesystem::path path_;
  Descriptor descriptor_;
};

class Directory {
 public:
  // Makes it if need be. The error is NOT_FOUND if that fails, and it holds no state.
  static absl::StatusOr<Directory> Open(const std::filesystem::path& path);

  const std::filesystem::path& path() const { return path_; }
  const Folder& names() const { return names_; }
  const Folder& arrays() const { return arrays_; }

  // What may still be taken of the disk. Checkpoints leave a reserve, of which urgent ones may use
  // half, and names a quarter more.
  uint64_t RoomForArrays(bool urgent) const { return FreeBeyond(urgent ? 2 : 4); }
  bool HasRoomForName() const { return FreeBeyond(1) != 0; }

 private:
  Directory(std::filesystem::path path, Descriptor lock, Folder names, Folder arrays)
      : path_(std::move(path)),
        lock_(std::move(lock)),
        names_(std::move(names)),
        arrays_(std::move(arrays)) {}

  uint64_t FreeBeyond(uint64_t quarters_of_reserve) const;

  std::filesystem::path path_;
  Descriptor lock_;
  Folder names_;
  Folder arrays_;
};

}  // namespace primd::state
