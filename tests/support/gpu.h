#pragma once

#include <gtest/gtest.h>

#include <cstdlib>
#include <string>

namespace primd::test {

// Call it from SetUp. Where PRIMD_REQUIRE_GPU is set, a missing GPU is a failure instead.
inline void SkipWithoutGpu(const std::string& cause) {
  ASSERT_EQ(std::getenv("PRIMD_REQUIRE_GPU"), nullptr) << "no GPU: " << cause;
  GTEST_SKIP() << "no GPU: " << cause;
}

}  // namespace primd::test
