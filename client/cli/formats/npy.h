// NumPy's .npy format, versions 1 to 3.
#pragma once

#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "primd/table.h"

namespace primd::cli {

bool LooksLikeNpy(std::string_view contents);

// The array is read as little-endian and row-major, however it was stored. One that is stored by
// columns is held in memory for that. `file` reads the bytes of the whole file.
absl::StatusOr<HostColumn> OpenNpy(const Reader& file);

// What comes before the elements.
std::string NpyHeader(ElementType type, const Shape& shape);

// Reads from a copy of the text.
Reader ReaderOfBytes(std::string bytes);

}  // namespace primd::cli
