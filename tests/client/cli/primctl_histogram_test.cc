#include <string>

#include "absl/strings/escaping.h"
#include "client/cli/formats/npy.h"
#include "tests/client/cli/primctl_fixture.h"

namespace primd::test {
namespace {

// A command that makes @b of 3, 1, 4, 1, 5.
std::string PutB() { return "primctl put bytes --dtype u8 --name b && "; }

// A command that writes a .npy file of bytes.
std::string WriteNpy(const std::string& name, const Shape& shape, const std::string& bytes) {
  return "base64 -d <<<" + absl::Base64Escape(cli::NpyHeader(ElementType::kU8, shape) + bytes) +
         " >" + name + " && ";
}

TEST_F(Primctl, DrawsAHistogramOrGivesItAsJson) {
  EXPECT_EQ(Run("primctl histogram bytes --dtype u8 --bins 3 --range -2 4").output,
            "[-2,  0) 0\n"
            "[ 0,  2) 2 " +
                std::string(50, '#') +
                "\n"
                "[ 2,  4] 2 " +
                std::string(50, '#') +
                "\n"
                "in no bin: 0 below, 1 above, 0 NaN\n");
  EXPECT_THAT(Run("primctl histogram bytes --dtype u8 --bins 2 --json"),
              ExitsWith(0, R"({"counts": [2, 3], "edges": [1.0, 3.0, 5.0], "below": 0, )"));
}

TEST_F(Primctl, TakesEveryKindOfBins) {
  EXPECT_THAT(
      Run("primctl histogram bytes --dtype u8 --edges=-inf,1.5,5 --open-end --json"),
      ExitsWith(0,
                R"({"counts": [2, 2], "edges": ["-Infinity", 1.5, 5.0], "below": 0, "above": 1,)"));
  EXPECT_THAT(Run("primctl histogram bytes --dtype u8 --integers --min-bins 7 --json"),
              ExitsWith(0, "[0, 2, 0, 1, 1, 1, 0]"));
  EXPECT_THAT(Run("primctl histogram bytes --dtype u8 --integers --range 4 5"),
              ExitsWith(0, "[5, 6) 1 #"));
  EXPECT_THAT(Run("primctl histogram bytes --dtype bool --integers --json"),
              ExitsWith(0, R"("counts": [0, 5])"));
  EXPECT_THAT(
      Run(R"(printf '\0\74\0\100\0\176' | primctl histogram - --dtype float16 --bins 2 --skip-nan --json)"),
      ExitsWith(
          0, R"({"counts": [1, 1], "edges": [1.0, 1.5, 2.0], "below": 0, "above": 0, "nan": 1,)"));
}

TEST_F(Primctl, WeighsAndFiltersSamples) {
  EXPECT_THAT(
      Run(PutB() +
          "primctl histogram @b --bins 2 --range 0 6 --weights @b --where '@b(1,]' --where "
          "'@b[,5)' --mask @b --json"),
      ExitsWith(
          0,
          R"("counts": [0.0, 7.0], "edges": [0.0, 3.0, 6.0], "below": 0.0, "above": 0.0, "nan": 0.0, "squares": [0.0, 25.0],)"));
}

TEST_F(Primctl, PrintsTwoAxesAsATable) {
  EXPECT_EQ(
      Run(PutB() + "primctl histogram @b --edges 0,2,9 --y @b --y-edges 0,4,5 --y-open-end").output,
      " x \\ y [0, 4) [4, 5)\n"
      "[0, 2)      2      0\n"
      "[2, 9]      1      1\n"
      "in no y bin: 0 below, 1 above, 0 NaN\n");
}

TEST_F(Primctl, CountsARegionOfEachFrameByChannel) {
  const std::string stack =
      WriteNpy("stack.npy", {2, 2, 2, 2}, std::string("......\0\1......\2\1", 16));
  EXPECT_THAT(
      Run(stack + "primctl histogram stack.npy --integers --channels 2 --select 1,0 --region 1 1 1 "
                  "1 --rows --json"),
      ExitsWith(
          0,
          R"({"counts": [[[0, 1, 0], [1, 0, 0]], [[0, 1, 0], [0, 0, 1]]], "edges": [0, 1, 2, 3], "below": [[0, 0], [0, 0]],)"));
  EXPECT_THAT(Run("primctl histogram stack.npy --bins 1 --channels 2 --region 1 0 2 1"),
              ExitsWith(1, "which is 2 wide and 2 high"));
  EXPECT_THAT(Run(WriteNpy("cuts.npy", {3}, std::string("\0\1\5", 3)) +
                  "primctl histogram bytes --dtype u8 --bins 1 --offsets cuts.npy -o counts.npy && "
                  "primctl scan counts.npy"),
              ExitsWith(0, "1\n5\n"));
}

TEST_F(Primctl, StartsFillsMergesAndReadsAccumulators) {
  const std::string fill = "primctl histogram bytes --dtype u8 --into sum --fill-id job:1 && ";
  EXPECT_THAT(
      Run(PutB() +
          "primctl histogram @b --bins 2 --new sum && primctl histogram @b --bins 2 --new more "
          "&& " +
          fill + fill + "primctl histogram @more --into @sum && primctl histogram @sum --json"),
      ExitsWith(
          0, "this fill had been added before\n{\"counts\": [6, 9], \"edges\": [1.0, 3.0, 5.0]"));
}

TEST_F(Primctl, SaysWhatIsWrongWithAHistogramsFlags) {
  const std::string histogram = "primctl histogram bytes --dtype u8 ";
  EXPECT_THAT(Run(histogram), ExitsWith(1, "give --bins, --edges or --integers"));
  EXPECT_THAT(Run(histogram + "--range 0 1"), ExitsWith(1, "give --bins, --edges or --integers"));
  EXPECT_THAT(Run(histogram + "--bins 2 --integers"), ExitsWith(2, "excludes"));
  EXPECT_THAT(Run(histogram + "--edges 0,x"), ExitsWith(2, "--edges has x, which is not a number"));
  EXPECT_THAT(Run(histogram + "--bins 2 --where hour"),
              ExitsWith(2, "it must be like 'hour.npy[6,9)'"));
  EXPECT_THAT(Run(histogram + "--bins 2 --y-bins 2"), ExitsWith(1, "--y goes with"));
  EXPECT_THAT(Run(histogram + "--bins 2 --weights bytes"), ExitsWith(1, "none that primctl knows"));
  EXPECT_THAT(Run(histogram + "--bins 2 --rows"), ExitsWith(1, "two axes or more"));
  EXPECT_THAT(Run(histogram + "--bins 2 --into sum"), ExitsWith(1, "--into takes no bins"));
}

}  // namespace
}  // namespace primd::test
