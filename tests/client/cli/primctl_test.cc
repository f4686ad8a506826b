#include <gmock/gmock.h>

#include <csignal>
#include <string>

#include "tests/client/cli/primctl_fixture.h"
#include "tests/support/outputs.h"

namespace primd::test {
namespace {

TEST_F(Primctl, DescribesTheDaemon) {
  EXPECT_THAT(Run("primctl info"), ExitsWith(0, "max_bins             67108864\n"));
  EXPECT_THAT(Run("primctl info --json"), ExitsWith(0, R"("max_bins": 67108864)"));
}

TEST_F(Primctl, ScansRawBytesStandardInputAndNpy) {
  EXPECT_EQ(Run("primctl scan bytes --dtype u8").output, "3\n4\n8\n9\n14\n");
  EXPECT_THAT(Run("primctl --json scan - --dtype int8 --op max --exclusive <bytes"),
              ExitsWith(0, R"({"dtype": "i8", "shape": [5], "values": [-128, 3, 3, 4, 4], )"));
  EXPECT_EQ(Run("primctl scan bytes --dtype u8 --result-type f32 -o sums.npy && "
                "primctl scan sums.npy")
                .output,
            "3\n7\n15\n24\n38\n");
}

TEST_F(Primctl, CopiesRanges) {
  EXPECT_EQ(Run("printf 'hello, world' >text; printf '7 5\\n5 2\\n0 5' >ranges; "
                "primctl memcpy text --dtype u32 --ranges ranges -o out; cat out")
                .output,
            "world, hello");
  EXPECT_EQ(Run("echo 2,2,1 | primctl memcpy bytes --dtype u8 --ranges -").output, "0\n4\n1\n");
}

TEST_F(Primctl, KeepsArraysByName) {
  EXPECT_EQ(Run("primctl put bytes --dtype u8 --name g/a && primctl scan @g/a -o @g/sums && "
                "primctl get g/sums")
                .output,
            "3\n4\n8\n9\n14\n");
  EXPECT_THAT(Run("primctl histogram @g/a --bins 2 --json"), ExitsWith(0, R"("counts": [2, 3])"));
  EXPECT_EQ(Run("echo 1 2 | primctl memcpy @g/a --ranges -").output, "1\n4\n");
  EXPECT_THAT(Run("primctl get @g/a -o a.npy && primctl put a.npy --name g/a"),
              ExitsWith(1, "give --replace"));
  EXPECT_THAT(Run("primctl put - --name g/a --replace --json <a.npy"),
              ExitsWith(0, R"({"name": "g/a", )"));
  EXPECT_EQ(Run("primctl rm g/sums && primctl ls g/ | awk '{ print $1, $2, $3 }'").output,
            "NAME TYPE SHAPE\ng/a u8 5\n");
  EXPECT_THAT(Run("primctl get g/sums -o out; ls").output,
              testing::MatchesRegex(
                  "primctl: no array is called 'g/sums' \\(request [0-9a-f]+\\)\na.npy\nbytes\n"));
}

TEST_F(Primctl, ShowsProgressOnlyOnATerminal) {
  if (Shell("command -v script").status != 0) GTEST_SKIP() << "script is not installed";
  EXPECT_EQ(Run("head -c 9M /dev/zero >big; primctl put big --dtype u8 --name a").output, "");
  EXPECT_THAT(Run("script -qec 'primctl get a -o copy' /dev/null </dev/null && cmp big copy"),
              ExitsWith(0, "MiB of 9.0 MiB"));
}

TEST_F(Primctl, AFailedRunLeavesTheOutputAsItWas) {
  EXPECT_EQ(Run("echo old >out; echo 4 2 | primctl memcpy bytes --dtype u8 --ranges - -o out "
                "2>/dev/null; echo $?; cat out")
                .output,
            "1\nold\n");
  EXPECT_EQ(
      Run("(trap '' XFSZ; ulimit -f 0; primctl scan bytes --dtype u8 -o out); cat out; ls").output,
      "primctl: cannot write out: File too large\nold\nbytes\nout\n");
}

TEST_F(Primctl, ErrorsAreOneLineThatNamesTheCause) {
  for (const auto& [command, status, cause] : {
           std::tuple{"scan absent.npy", 1, "cannot read absent.npy: No such file"},
           {"scan .", 1, "cannot read .: Is a directory"},
           {"scan bytes", 1,
            "bytes: its format is none that primctl knows; for raw bytes give --dtype"},
           {"scan bytes --dtype i32", 1, "bytes: it has 5 bytes; it must have a multiple of 4"},
           {"scan bytes --dtype c64", 1, "--dtype is c64; it must be one of i8"},
           {"scan bytes --dtype u8 -o /dev/full", 1, "No space left"},
           {"scan bytes --dtype u8 -o sums.txt", 1, "or give --output-format"},
           {"scan bytes --dtype u8 --op mean", 2, "mean"},
           {"histogram bytes --dtype u8 --bins 0", 1, "bins.count is 0"},
           {"histogram bytes --dtype u8 --bins -1", 2, "--bins is -1"},
           {"histogram bytes --dtype u8 --bins 2 --range 0 x", 2, "--range has x"},
           {"scan 'two\nlines'", 1, R"(cannot read two\x0alines)"},
           {"scan bytes --lines 3:2", 2, "--lines is 3:2"},
           {"", 2, "a command is required"},
       }) {
    const Exit exit = Run(std::string("primctl ") + command);
    EXPECT_THAT(exit, ExitsWith(status, cause));
    EXPECT_EQ(std::ranges::count(exit.output, '\n'), 1) << exit.output;
  }
}

TEST_F(Primctl, SaysWhenNoDaemonAnswers) {
  daemon_.Signal(SIGINT);
  ASSERT_EQ(daemon_.Wait().status, 0);
  for (const char* command : {"primctl info", "primctl ls", "primctl bench"}) {
    EXPECT_THAT(Run(command),
                ExitsWith(1, "primctl: no daemon answers at " + daemon_.address() + ": failed"));
  }
}

TEST_F(Primctl, TheDemoChecksAllThreeOperationsOnAnyFile) {
  for (const char* text : {R"(one\ntwo\n\nno newline)", ""}) {
    EXPECT_EQ(Run(std::string("printf '") + text +
                  "' >text; primd_demo $PRIMD_SERVER text | grep -c checked")
                  .output,
              "3\n");
  }
}

TEST_F(Primctl, BenchPrintsARowForEachSizeAndConcurrency) {
  const Exit table = Run("primctl bench --sizes 1KiB,200MiB --concurrency 2,3 --seconds 0.02");
  EXPECT_THAT(table, ExitsWith(0, "skipping 3 calls of 200.0 MiB"));
  EXPECT_THAT(table.output, testing::ContainsRegex("KiB +2 +[1-9].*KiB +3 +[1-9]"));
  EXPECT_THAT(Run("primctl bench --op memcpy --data shared --unary --sizes 999 --concurrency 4 "
                  "--seconds 0.02 --json"),
              ExitsWith(0, R"({"rows": [{"bytes": 999, "in_flight": 4, "calls": )"));
  EXPECT_THAT(Run("primctl bench --sizes 4KB"), ExitsWith(2, "--sizes has '4KB'"));
  EXPECT_THAT(Run("primctl bench --concurrency 1,0"), ExitsWith(2, "between 1 and 65536"));
}

TEST_F(Primctl, AResultTakesATakenNameOnlyIfToldTo) {
  EXPECT_THAT(Run("echo 1 2 >in && primctl put in --name taken && primctl scan @taken -o @taken"),
              ExitsWith(1, "give --replace"));
  EXPECT_THAT(Run("primctl get taken"), ExitsWith(0, "1\n2"));
  EXPECT_THAT(Run("primctl scan @taken -o @taken --replace && primctl get taken"),
              ExitsWith(0, "1\n3"));
}

TEST_F(Primctl, ACommandThatASignalEndsLeavesNoArray) {
  const Client client = ValueOf(Client::Connect(daemon_.address()));
  EXPECT_THAT(Run("head -c 80000000 /dev/zero >big && primctl put big --dtype u8 --name big && "
                  "primctl memcpy @big --indices @big | head -1; primctl rm big"),
              ExitsWith(0, "0"));
  EXPECT_THAT(ValueOf(client.List()), testing::IsEmpty());

  // Once it writes, since it cannot delete an array whose id is still on its way.
  EXPECT_THAT(Run("truncate -s 2G huge; set -m; primctl put huge --dtype u8 --name huge & "
                  R"(until primctl ls --json | grep -Eq '"version": [0-9]{2}'; do :; done; )"
                  "kill -INT $!; wait $!"),
              ExitsWith(128 + SIGINT, ""));
  EXPECT_THAT(ValueOf(client.List()), testing::IsEmpty());
}

TEST_F(Primctl, ItsAdviceIsInFlagsAndWorks) {
  EXPECT_THAT(Run("echo 1 nan 2 | primctl histogram - --bins 2"),
              ExitsWith(1, "give --range or --skip-nan"));
  EXPECT_THAT(Run("echo 1 nan 2 | primctl histogram - --bins 2 --skip-nan"), ExitsWith(0, "1.5"));
}

}  // namespace
}  // namespace primd::test
