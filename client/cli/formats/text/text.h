// Text and CSV, as people save it. docs/files.md has the rules.
#pragma once

#include "client/cli/formats/contents.h"
#include "client/cli/formats/files.h"
#include "client/cli/formats/options.h"

namespace primd::cli {

absl::StatusOr<Contents> ReadText(const InputFile& file, ReadOptions options);

}  // namespace primd::cli
