// Arrays in files: .npy, or raw little-endian elements.
#pragma once

#include <optional>
#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "primd/array.h"

namespace primd::cli {

// Takes primd's names, such as i32, and NumPy's, such as int32. An empty name gives nothing.
absl::StatusOr<std::optional<ElementType>> ParseElementType(const char* flag,
                                                            const std::string& name);

// Raw bytes need `type`. A .npy file states its own.
absl::StatusOr<HostArray> ReadArray(const std::string& path, std::optional<ElementType> type);

// Writes .npy if the name ends so, and else raw bytes.
absl::Status WriteArray(const std::string& path, const HostArray& array);

// Starts an error's message with the file that it is about.
absl::Status InFile(const std::string& path, const absl::Status& error);

}  // namespace primd::cli
