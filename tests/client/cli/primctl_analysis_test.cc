#include <string>

#include "tests/client/cli/primctl_fixture.h"

namespace primd::test {
namespace {

class PrimctlAnalysis : public Primctl {
 protected:
  // With @b of 3, 1, 4, 1, 5.
  Exit RunOnB(const std::string& arguments) const {
    return Run("primctl put bytes --dtype u8 --name b && primctl " + arguments);
  }
};

TEST_F(PrimctlAnalysis, FindsQuantiles) {
  EXPECT_EQ(
      RunOnB("quantile @b --q 0,0.5 --method lower --where 'not @b{1}' -o - --output-format csv")
          .output,
      "3\n4\n");
}

TEST_F(PrimctlAnalysis, SelectsTheFirstIndices) {
  EXPECT_EQ(
      RunOnB("select @b --where '@b[4,] or @b{3}' --indices --limit 2 -o - --output-format csv")
          .output,
      "0\n2\n");
}

TEST_F(PrimctlAnalysis, GivesAStatisticOfEachBin) {
  EXPECT_THAT(RunOnB("histogram @b --edges 0,2,9 --statistic mean --values @b --json"),
              ExitsWith(0, "[1.0, 4.0]"));
}

TEST_F(PrimctlAnalysis, TellsAnEmptyBinFromAZero) {
  EXPECT_THAT(RunOnB("histogram @b --edges 0,1,9 --statistic max --values @b"),
              ExitsWith(0, "[0, 1) empty"));
}

TEST_F(PrimctlAnalysis, CountsAlongAThirdAxis) {
  EXPECT_THAT(RunOnB("histogram @b --bins 1 --y @b --y-bins 1 --axis @b 0,2,9 --json"),
              ExitsWith(0, "[[[2, 3]]]"));
}

}  // namespace
}  // namespace primd::test
