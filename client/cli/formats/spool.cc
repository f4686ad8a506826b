#include "client/cli/formats/spool.h"

#include <algorithm>

#include "base/status_macros.h"

namespace primd::cli {

absl::Status SpooledBytes::Spill() {
  const size_t whole = tail_.size() / kBlockBytes * kBlockBytes;
  for (size_t at = 0; at < whole; at += kBlockBytes) blocks_.push_back(file_->size() + at);
  absl::Status written = file_->Append(std::string_view(tail_).substr(0, whole));
  tail_.erase(0, whole);
  return written;
}

absl::Status SpooledBytes::Read(uint64_t offset, std::span<std::byte> bytes) const {
  while (!bytes.empty()) {
    const auto part = bytes.first(std::min(bytes.size(), kBlockBytes - offset % kBlockBytes));
    if (const uint64_t block = offset / kBlockBytes; block < blocks_.size()) {
      PRIMD_RETURN_IF_ERROR(file_->Read(blocks_[block] + offset % kBlockBytes, part));
    } else {
      tail_.copy(reinterpret_cast<char*>(part.data()), part.size(), offset % kBlockBytes);
    }
    offset += part.size();
    bytes = bytes.subspan(part.size());
  }
  return absl::OkStatus();
}

}  // namespace primd::cli
