// Files that are read and written a piece at a time. "-" is standard input or standard output.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "primd/operand.h"

namespace primd::cli {

struct CloseFile {
  void operator()(std::FILE* file) const;  // Leaves the standard streams open.
};
using File = std::unique_ptr<std::FILE, CloseFile>;

// A pipe is first copied to a temporary file, so that it has a size and can be read twice. Each
// opening of standard input gives the same.
class InputFile {
 public:
  // An empty temporary file.
  InputFile() = default;
  static absl::StatusOr<std::shared_ptr<const InputFile>> Open(const std::string& path);

  uint64_t size() const { return size_; }
  // Thread-safe.
  absl::Status Read(uint64_t offset, std::span<std::byte> bytes) const;
  // Fewer bytes than `most` if the file ends first.
  absl::StatusOr<std::string> ReadText(uint64_t offset, uint64_t most) const;
  // By which a library can open this very file.
  std::string OwnPath() const;
  // To a temporary file, which is made only now.
  absl::Status Append(std::string_view bytes);

 private:
  static absl::StatusOr<std::shared_ptr<const InputFile>> OpenAnew(const std::string& path);
  absl::Status Spool(File pipe);

  std::string name_ = "a temporary file";
  File file_;
  uint64_t size_ = 0;
};

// As u8.
Reader BytesOf(const std::shared_ptr<const InputFile>& file);

// A regular file is replaced whole by Commit, or else left as it was.
class OutputFile {
 public:
  explicit OutputFile(std::string path) : path_(std::move(path)) {}
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  absl::Status Open();
  absl::Status Append(std::string_view bytes);
  // Once this has succeeded, Commit has only a name to change.
  absl::Status Flush();
  absl::Status Commit();

 private:
  absl::Status Failure() const;

  const std::string path_;
  std::string target_;
  std::string draft_;  // Empty unless there is one on disk.
  File file_;
};

// For a process that ends without destroying its OutputFiles. Thread-safe.
void RemoveDrafts();

absl::Status Print(std::string_view text);
// Writes one line to standard error, whatever the `message` holds.
void Tell(std::string_view message);

// In any letter case.
bool HasSuffix(const std::string& path, const std::string& suffix);
// For messages about an input.
std::string NameOfFile(const std::string& path);
// Starts an error's message with the file that it is about.
absl::Status InFile(const std::string& path, const absl::Status& error);

}  // namespace primd::cli
