// JSON: an array, an object of columns, or records in an array or one after another.
#pragma once

#include "client/cli/formats/contents.h"
#include "client/cli/formats/files.h"
#include "client/cli/formats/options.h"

namespace primd::cli {

absl::StatusOr<Contents> ReadJson(const InputFile& file, const ReadOptions& options);

}  // namespace primd::cli
