#pragma once

#include <memory>

#include "client/cli/formats/contents.h"
#include "client/cli/formats/files.h"
#include "client/cli/formats/options.h"

namespace primd::cli {

// As a stream, through DuckDB. That is large, and so is loaded only now.
absl::StatusOr<Contents> ReadParquet(std::shared_ptr<const InputFile> file,
                                     const ReadOptions& options);

}  // namespace primd::cli
