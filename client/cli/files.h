#pragma once

#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"

namespace primd::cli {

// "-" is standard input.
absl::StatusOr<std::string> ReadFile(const std::string& path);

// "-" is standard output. A regular file is replaced whole, or else left as it was.
absl::Status WriteFile(const std::string& path, std::string_view contents);

}  // namespace primd::cli
