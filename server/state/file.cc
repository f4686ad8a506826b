#include "server/state/file.h"

#include <fcntl.h>
#include <google/protobuf/message_lite.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"

namespace primd::state {
namespace {

struct Trailer {
  uint64_t record_bytes = 0;
  uint64_t checksum = 0;
};

off_t ToOffset(uint64_t bytes) { return static_cast<off_t>(bytes); }

}  // namespace

absl::Status SystemFailure(const char* action) {
  const int cause = errno;
  return absl::UnavailableError(
      absl::StrCat("cannot ", action, ": ", std::generic_category().message(cause)));
}

uint64_t ChecksumOf(std::span<const std::byte> bytes) {
  return XXH3_64bits(bytes.data(), bytes.size());
}

absl::Status File::Reserve(uint64_t bytes) const {
  const bool refused = bytes != 0 && fallocate(descriptor_.get(), 0, 0, ToOffset(bytes)) != 0;
  return refused && errno != EOPNOTSUPP ? SystemFailure("write") : absl::OkStatus();
}

absl::Status File::Write(uint64_t offset, std::span<const std::byte> bytes) const {
  while (!bytes.empty()) {
    const ssize_t written = pwrite(descriptor_.get(), bytes.data(), bytes.size(), ToOffset(offset));
    if (written < 0) return SystemFailure("write");
    bytes = bytes.subspan(written);
    offset += written;
  }
  return absl::OkStatus();
}

absl::StatusOr<uint64_t> File::Seal(uint64_t offset,
                                    const google::protobuf::MessageLite& record) const {
  std::string text = record.SerializeAsString();
  const Trailer trailer{text.size(), ChecksumOf(std::as_bytes(std::span(text)))};
  text.append(reinterpret_cast<const char*>(&trailer), sizeof trailer);
  PRIMD_RETURN_IF_ERROR(Write(offset, std::as_bytes(std::span(text))));
  if (fsync(descriptor_.get()) != 0) return SystemFailure("write");
  return offset + text.size();
}

absl::Status File::Read(uint64_t offset, std::span<std::byte> bytes) const {
  while (!bytes.empty()) {
    const ssize_t read = pread(descriptor_.get(), bytes.data(), bytes.size(), ToOffset(offset));
    if (read < 0) return SystemFailure("read its file");
    if (read == 0) return Damaged();
    bytes = bytes.subspan(read);
    offset += read;
  }
  return absl::OkStatus();
}

absl::StatusOr<uint64_t> File::ReadRecord(google::protobuf::MessageLite& record) const {
  const off_t end = lseek(descriptor_.get(), 0, SEEK_END);
  Trailer trailer;
  if (std::cmp_less(end, sizeof trailer)) return Damaged();
  const uint64_t before = end - sizeof trailer;
  PRIMD_RETURN_IF_ERROR(Read(before, std::as_writable_bytes(std::span(&trailer, 1))));
  if (trailer.record_bytes > std::min<uint64_t>(before, INT32_MAX)) return Damaged();
  std::string text(trailer.record_bytes, '\0');
  const std::span bytes = std::as_writable_bytes(std::span(text));
  PRIMD_RETURN_IF_ERROR(Read(before - text.size(), bytes));
  if (ChecksumOf(bytes) != trailer.checksum || !record.ParseFromString(text)) return Damaged();
  return before - text.size();
}

void File::StartReading(uint64_t offset, uint64_t bytes) const {
  posix_fadvise(descriptor_.get(), ToOffset(offset), ToOffset(bytes), POSIX_FADV_WILLNEED);
}

void File::StartWriting(uint64_t offset, uint64_t bytes) const {
  sync_file_range(descriptor_.get(), ToOffset(offset), ToOffset(bytes), SYNC_FILE_RANGE_WRITE);
}

absl::Status File::FinishWriting(uint64_t offset, uint64_t bytes) const {
  // An error that this reports, fsync would not report again.
  if (sync_file_range(descriptor_.get(), ToOffset(offset), ToOffset(bytes),
                      SYNC_FILE_RANGE_WAIT_BEFORE) != 0 &&
      errno != ENOSYS) {
    return SystemFailure("write");
  }
  posix_fadvise(descriptor_.get(), ToOffset(offset), ToOffset(bytes), POSIX_FADV_DONTNEED);
  return absl::OkStatus();
}

}  // namespace primd::state
