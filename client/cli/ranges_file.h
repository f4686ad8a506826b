#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"

namespace primd::cli {

struct RangeTable {
  std::vector<uint64_t> source_offsets;
  std::vector<uint64_t> sizes;
  std::vector<uint64_t> destination_offsets;  // Empty if the rows have two columns.
};

// Decodes rows of "source offset, size[, destination offset]": either a .npy table of integers, or
// lines of text whose columns are parted by commas, semicolons or blanks. # starts a comment.
absl::StatusOr<RangeTable> DecodeRanges(std::string contents);

}  // namespace primd::cli
