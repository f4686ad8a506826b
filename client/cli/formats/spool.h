#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "client/cli/formats/files.h"
#include "primd/table.h"

namespace primd::cli {

// Bytes that go to a temporary file as they grow. Any number may share that file.
class SpooledBytes {
 public:
  explicit SpooledBytes(std::shared_ptr<InputFile> file) : file_(std::move(file)) {}

  absl::Status Append(std::string_view bytes) {
    tail_ += bytes;
    return tail_.size() < kBlockBytes ? absl::OkStatus() : Spill();
  }
  uint64_t size() const { return blocks_.size() * kBlockBytes + tail_.size(); }
  // Thread-safe, once nothing more is appended.
  absl::Status Read(uint64_t offset, std::span<std::byte> bytes) const;

 private:
  static constexpr size_t kBlockBytes = 16 << 10;

  absl::Status Spill();

  std::shared_ptr<InputFile> file_;
  std::vector<uint64_t> blocks_;  // Where each lies in the file.
  std::string tail_;
};

}  // namespace primd::cli
