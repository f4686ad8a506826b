// What filters must keep, worked out an item at a time.
#pragma once

#include <cstdint>
#include <vector>

#include "server/ops/filter/selection.h"

namespace primd::test {

// Whether each item passes the mask and the filters, whose operands must be on the host.
std::vector<bool> ReferenceKept(const plan::Selection::Arguments& selection, uint64_t items);

}  // namespace primd::test
