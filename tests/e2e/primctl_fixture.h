#pragma once

#include <gmock/gmock.h>

#include <cstdlib>
#include <filesystem>
#include <string>

#include "tests/support/matchers.h"
#include "tests/support/process.h"

namespace primd::test {

class Primctl : public testing::Test {
 protected:
  void SetUp() override { ASSERT_NE(mkdtemp(folder_.data()), nullptr); }
  void TearDown() override { std::filesystem::remove_all(folder_); }

  // In a folder of its own, where `bytes` holds 3, 1, 4, 1, 5.
  Exit Run(const std::string& script) const {
    return Shell("cd " + folder_ + R"( && printf '\3\1\4\1\5' >bytes && export PRIMD_SERVER=)" +
                 daemon_.address() + " && " + script);
  }

  Daemon daemon_;

 private:
  std::string folder_ = testing::TempDir() + "primctl.XXXXXX";
};

}  // namespace primd::test
