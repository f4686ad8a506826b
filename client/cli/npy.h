// NumPy's .npy format, versions 1 to 3.
#pragma once

#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "primd/array.h"

namespace primd::cli {

bool LooksLikeNpy(std::string_view contents);

// The array comes out little-endian and row-major, however it was stored.
absl::StatusOr<HostArray> DecodeNpy(std::string contents);

std::string EncodeNpy(const HostArray& array);

}  // namespace primd::cli
