#pragma once

#include <cstdint>

#include "absl/container/inlined_vector.h"

namespace primd::arrays {

using Shape = absl::InlinedVector<uint64_t, 2>;

}  // namespace primd::arrays
