// What a memcpy must give, worked out the slow and obvious way. It shares no code and no
// formula with the kernels.
#pragma once

#include <gtest/gtest.h>

#include <cstdint>
#include <string>
#include <vector>

#include "tests/support/numbers.h"

namespace primd::test {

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
