// Opens a file of any format that primctl reads.
#pragma once

#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "client/cli/formats/contents.h"
#include "client/cli/formats/options.h"

namespace primd::cli {

// Takes primd's names, such as i32, and NumPy's, such as int32. An empty name gives nothing.
absl::StatusOr<std::optional<ElementType>> ParseElementType(const char* flag,
                                                            const std::string& name);

// Notes on how it was read go to standard error.
absl::StatusOr<Contents> OpenFile(const std::string& path, const ReadOptions& options);

// Null unless they are one array of plain numbers.
const Reader* PlainArrayIn(const Contents& contents);

}  // namespace primd::cli
