// A file of the state directory holds contents, which may be none, and then a sealed record:
//
//   contents | record | the record's size | its checksum
//
// The last two are little-endian, and have 8 bytes each.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "base/descriptor.h"

namespace google::protobuf {
class MessageLite;
}

namespace primd::state {

inline absl::Status Damaged() { return absl::DataLossError("its file is damaged"); }

// An error for the system call that has just failed. It has no path, since clients may see it.
absl::Status SystemFailure(const char* action);

uint64_t ChecksumOf(std::span<const std::byte> bytes);

// Several threads may use it at once.
class File {
 public:
  explicit File(Descriptor descriptor) : descriptor_(std::move(descriptor)) {}

  // Takes room on the disk for so many bytes, if the file system can do that ahead of time.
  absl::Status Reserve(uint64_t bytes) const;
  absl::Status Write(uint64_t offset, std::span<const std::byte> bytes) const;
  // Ends the file with the record, and waits until all of it is on the disk. Returns its size.
  absl::StatusOr<uint64_t> Seal(uint64_t offset, const google::protobuf::MessageLite& record) const;

  absl::Status Read(uint64_t offset, std::span<std::byte> bytes) const;
  // Returns the size of the contents.
  absl::StatusOr<uint64_t> ReadRecord(google::protobuf::MessageLite& record) const;

  // These three keep a long transfer from filling the page cache, or waiting for it.
  void StartReading(uint64_t offset, uint64_t bytes) const;
  void StartWriting(uint64_t offset, uint64_t bytes) const;
  absl::Status FinishWriting(uint64_t offset, uint64_t bytes) const;

 private:
  Descriptor descriptor_;
};

}  // namespace primd::state
