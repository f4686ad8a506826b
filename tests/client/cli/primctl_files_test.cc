// The kinds of file that primctl reads and writes.

#include <gmock/gmock.h>

#include <csignal>
#include <string>

#include "tests/client/cli/primctl_fixture.h"

namespace primd::test {
namespace {

using testing::HasSubstr;

class PrimctlFiles : public Primctl {
 protected:
  // With a table in `t.csv`.
  Exit Try(const std::string& script) const {
    return Run(R"(printf 'Day;Wind;Rain\r\nMon;0,5;2\r\nTue;1,5;\r\nWed;1;4\r\n' >t.csv && )" +
               script);
  }
};

TEST_F(PrimctlFiles, ReadsAColumnAndReportsItsEmptyCells) {
  EXPECT_EQ(Try("primctl scan t.csv --column wind").output, "0.5\n2\n3\n");
  EXPECT_EQ(Try("primctl scan t.csv --column rain --skip-nan 2>notes && cat notes").output,
            "2\n2\n6\nprimctl: t.csv, column rain: 1 cell has no value, on line 3\n");
  EXPECT_THAT(Try("primctl scan t.csv"), ExitsWith(1, "'Day', 'Wind', 'Rain'"));
}

TEST_F(PrimctlFiles, OtherColumnsComeFromTheInputOrFromOtherFiles) {
  EXPECT_THAT(
      Try("cat t.csv | primctl histogram - --column wind --edges 0,1,2 --weights :wind --json"),
      ExitsWith(0, R"("counts": [0.5, 2.5])"));
  EXPECT_THAT(Try("echo 0 1 2 >edges; echo 1 1 1 | "
                  "primctl histogram - --edges edges --where 't.csv:wind[1,]' --json"),
              ExitsWith(0, R"("counts": [0, 2])"));
  EXPECT_THAT(Try("primctl histogram t.csv --column wind --bins 2 --weights rain"),
              ExitsWith(1, "for a column of INPUT, write :rain"));
}

TEST_F(PrimctlFiles, APipeNeedsItsTemporaryFolder) {
  EXPECT_THAT(Try("echo 1 | TMPDIR=/missing primctl scan -"),
              ExitsWith(1, "a temporary file in /missing"));
}

TEST_F(PrimctlFiles, TextIsNeverTakenForRawBytesUnasked) {
  EXPECT_THAT(Try("printf '1\\n2\\n' | primctl scan - --dtype f32"), ExitsWith(1, "give --format"));
  EXPECT_EQ(Try("printf '1\\n2\\n' | primctl scan - --dtype f32 --format text").output, "1\n3\n");
  EXPECT_EQ(Try("printf 12 | primctl scan - --dtype u8 --format raw").output, "49\n99\n");
  EXPECT_THAT(Try("primctl scan t.csv --column wind -o a.npy && primctl scan a.npy --column 1"),
              ExitsWith(1, "has no columns"));
}

TEST_F(PrimctlFiles, WritesArraysAsTheNameOrTheFlagSays) {
  const std::string scan = "printf '1 2 3\\n4 5 6' | primctl scan - --axis 1 ";
  EXPECT_EQ(Try(scan + "-o a.CSV && cat a.CSV").output, "1,3,6\n4,9,15\n");
  EXPECT_EQ(Try(scan + "--output-format tsv").output, "1\t3\t6\n4\t9\t15\n");
  EXPECT_THAT(Try(scan + "-o a.json && cat a.json").output,
              HasSubstr(R"({"dtype": "i64", "shape": [2, 3], "values": [1, 3, 6, 4, 9, 15], )"));
  EXPECT_EQ(Try(scan + "--output-format npy | primctl scan - --axis 0 --output-format csv").output,
            "1,3,6\n5,12,21\n");
  EXPECT_THAT(Try("echo 0 2 5 >offsets; echo 1 0 >rows; "
                  "primctl memcpy bytes --dtype u8 --offsets offsets --indices rows --json"),
              ExitsWith(0, R"("values": [4, 1, 5, 3, 1], "offsets": [0, 3, 5])"));
}

TEST_F(PrimctlFiles, WritesAHistogramWithItsEdges) {
  const std::string histogram = "primctl histogram t.csv --column wind --bins 2 --range 0 2 ";
  EXPECT_EQ(Try(histogram + "-o h.csv && cat h.csv").output, "lo,hi,count\n0,1,1\n1,2,2\n");
  EXPECT_EQ(
      Try(histogram + "--y :wind --y-edges 0,1.25,2 --weights :wind --output-format csv").output,
      "lo,hi,y_lo,y_hi,count,squares\n0,1,0,1.25,0.5,0.25\n0,1,1.25,2,0,0\n"
      "1,2,0,1.25,1,1\n1,2,1.25,2,1.5,2.25\n");
  EXPECT_EQ(
      Try("echo 0 1 1 9 | primctl histogram - --edges 0,2 --segments 2 --output-format csv").output,
      "histogram,lo,hi,count\n0,0,2,2\n1,0,2,1\n"
      "primctl: some samples are in no bin; JSON has their counts\n");
  EXPECT_THAT(Try(histogram + "-o h.json && cat h.json"),
              ExitsWith(0, R"({"counts": [1, 2], "edges": [0.0, 1.0, 2.0])"));
  EXPECT_THAT(Try("echo old >h.csv; " + histogram + "--mask bytes -o h.csv; cat h.csv; ls"),
              ExitsWith(0, "old\nbytes\nh.csv\n"));
}

TEST_F(PrimctlFiles, BarsFitATerminal) {
  if (Shell("command -v script").status != 0) GTEST_SKIP() << "script is not installed";
  EXPECT_THAT(Try("LC_ALL=C.UTF-8 script -qec 'stty cols 22; echo 0 1 1 1 | "
                  "primctl histogram - --edges 0,1,2' /dev/null </dev/null"),
              ExitsWith(0, "[0, 1) 1 ████\r\n[1, 2] 3 ████████████\r\n"));
}

TEST_F(PrimctlFiles, AnInterruptedRunLeavesNeitherOfItsDrafts) {
  daemon_.Signal(SIGSTOP);
  const Exit exit =
      Try("{ primctl scan t.csv --column wind -o a --total b & } ; until ls a.*.partial; do sleep "
          "0.01; "
          "done >/dev/null 2>&1; kill $!; wait $! 2>/dev/null; ls");
  daemon_.Signal(SIGCONT);
  EXPECT_THAT(exit.output, testing::EndsWith("t.csv\n"));
  EXPECT_THAT(exit.output, testing::Not(HasSubstr("partial")));
}

TEST_F(PrimctlFiles, EachCommandsHelpHasAnExample) {
  for (const std::string command :
       {"info", "put", "get", "ls", "rm", "scan", "histogram", "memcpy"})
    EXPECT_THAT(Run("primctl " + command + " --help | grep -A9 Example"),
                ExitsWith(0, "primctl " + command + " "));
}

TEST_F(Primctl, NoOutputIsReplacedUnlessAllCanBeWritten) {
  for (const char* other : {"--total /dev/full", "--json >/dev/full"}) {
    EXPECT_THAT(Run(std::string("echo kept >o.csv; primctl scan bytes --dtype u8 -o o.csv ") +
                    other + "; echo $? $(cat o.csv)"),
                ExitsWith(0, "1 kept"));
  }
}

TEST_F(Primctl, NumbersWrittenOutAreNotTakenForRawBytes) {
  for (const char* input : {R"('v\n3\n1\n' | primctl scan - --dtype u8)",
                            "'1 2 nan 4 5 6 7 ' | primctl scan - --dtype f32"}) {
    EXPECT_THAT(Run(std::string("printf ") + input), ExitsWith(1, "give --format text"));
  }
}

TEST_F(Primctl, ExamplesInTheHelpAreNotRewrapped) {
  EXPECT_THAT(Run("primctl histogram --help"),
              ExitsWith(0, "--weights :precipitation -o wind.csv"));
}

}  // namespace
}  // namespace primd::test
