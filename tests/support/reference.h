// What each operation must give, worked out the slow and obvious way. It shares no code and no
// formula with the kernels.
#pragma once

#include <gtest/gtest.h>

#include <cstdint>
#include <string>
#include <vector>

#include "kernels/scan.h"
#include "tests/support/numbers.h"

namespace primd::test {

// Exact, down to the sign of zero, but for float sums, which must be within their promised bounds.
testing::AssertionResult IsScanOf(const Numbers& input, const kernels::ScanSpec& spec,
                                  const Numbers& output);

struct Copy {
  uint64_t from;
  uint64_t size;
  uint64_t to;
};

std::string ReferenceMemcpy(const std::string& source, const std::vector<Copy>& copies,
                            std::string destination);

// One member of every copy.
Numbers Column(const std::vector<Copy>& copies, uint64_t Copy::* member);

// Says where two long strings first differ, rather than printing them.
testing::AssertionResult SameBytes(const std::string& actual, const std::string& expected);

}  // namespace primd::test
