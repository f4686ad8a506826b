// Files that hold other files. What they hold is unpacked into a temporary file.
#pragma once

#include <memory>

#include "client/cli/formats/contents.h"
#include "client/cli/formats/files.h"
#include "client/cli/formats/options.h"

namespace primd::cli {

absl::StatusOr<std::shared_ptr<const InputFile>> Gunzip(const InputFile& file);
// Its arrays are the columns.
absl::StatusOr<Contents> ReadNpz(const InputFile& file, const ReadOptions& options);

}  // namespace primd::cli
