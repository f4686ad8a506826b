#include <gmock/gmock.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <string>
#include <vector>

#include "client/cli/formats/npy.h"
#include "client/cli/formats/ranges_file.h"
#include "client/cli/print/elements.h"
#include "tests/support/matchers.h"

namespace primd::test {
namespace {

using enum absl::StatusCode;
using namespace std::string_literals;
using testing::ElementsAre;
using testing::HasSubstr;

std::string Npy(const std::string& descr, const std::string& order, const std::string& shape,
                const std::string& data, char version = 1) {
  const std::string header =
      "{'descr': " + descr + ", 'fortran_order': " + order + ", 'shape': " + shape + ", }\n";
  return "\x93NUMPY"s + version + '\0' + static_cast<char>(header.size()) +
         std::string(version == 1 ? 1 : 3, '\0') + header + data;
}

template <typename T>
HostArray ArrayOf(const std::vector<T>& values, const Shape& shape) {
  return {ElementTypeOf<T>(), shape,
          std::string(reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T))};
}

absl::StatusOr<Reader> Open(const std::string& contents) {
  const absl::StatusOr<HostColumn> column = cli::OpenNpy(cli::ReaderOfBytes(contents));
  if (!column.ok()) return column.status();
  return *column->values.reader();
}

template <typename T>
std::string Encoded(const std::vector<T>& values, const Shape& shape) {
  return cli::NpyHeader(ElementTypeOf<T>(), shape)
      .append(reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T));
}

// An element at a time, as a transfer in chunks might.
template <typename T>
std::vector<T> Decoded(const std::string& contents) {
  const Reader reader = ValueOf(Open(contents));
  EXPECT_EQ(reader.type, ElementTypeOf<T>());
  std::vector<T> values(CountOf(reader.shape));
  for (size_t i = 0; i < values.size(); ++i) {
    ExpectOk(reader.read(i * sizeof(T), std::as_writable_bytes(std::span(&values[i], 1))));
  }
  return values;
}

TEST(Npy, WritesWhatNumPyWrites) {
  std::string header = "{'descr': '<i2', 'fortran_order': False, 'shape': (2,), }";
  header.resize(117, ' ');
  EXPECT_EQ(Encoded<int16_t>({1, -2}, {2}), "\x93NUMPY\1\0v\0"s + header + "\n\1\0\xFE\xFF"s);
}

TEST(Npy, ReadsEveryVersionByteOrderAndLayout) {
  for (const char version : {'\1', '\2', '\3'}) {
    EXPECT_THAT(Decoded<uint16_t>(Npy("'<u2'", "False", "(1,)", "\1\2", version)),
                ElementsAre(513));
  }
  EXPECT_THAT(Decoded<uint16_t>(Npy("'>u2'", "False", "(1L,)", "\1\2")), ElementsAre(258));
  EXPECT_THAT(Decoded<uint8_t>(Npy("'|u1'", "True", "(2, 3)", "\1\4\2\5\3\6")),
              ElementsAre(1, 2, 3, 4, 5, 6));
  EXPECT_THAT(Decoded<uint8_t>(Npy("'|u1'", "False", "()", "\7")), ElementsAre(7));
  EXPECT_THAT(Decoded<float>(Npy("'<f4'", "True", "(0, 3)", "")), ElementsAre());
}

TEST(Npy, SaysWhatItCannotRead) {
  const auto refused = [](const char* cause) { return FailsWith(kInvalidArgument, cause); };
  EXPECT_THAT(Open(Npy("'<c8'", "False", "(0,)", "")), refused("its dtype is '<c8'"));
  EXPECT_THAT(Open(Npy("[('a', '<i4')]", "False", "(0,)", "")), refused("records"));
  EXPECT_THAT(Open(Npy("'<i4'", "False", "(-1,)", "")), refused("'-1'"));
  EXPECT_THAT(Open(Npy("'<i4'", "False", "(4294967296, 1073741824)", "")), refused("overflows"));
  EXPECT_THAT(Open(Npy("'<i4'", "False", "(0,)", "", 4)), refused("version is 4"));
  const std::string whole = Npy("'<i4'", "False", "(2,)", "12345678");
  for (size_t size = 0; size < whole.size(); ++size) {
    EXPECT_THAT(Open(whole.substr(0, size)), refused("not a valid .npy file"));
  }
}

absl::StatusOr<cli::RangeTable> DecodeRanges(const std::string& contents) {
  const std::string path = testing::TempDir() + "ranges." + std::to_string(getpid());
  std::ofstream(path) << contents;
  absl::StatusOr<cli::RangeTable> table = cli::ReadRangeTable(path);
  std::filesystem::remove(path);
  return table;
}

TEST(RangesFile, ReadsTextAsPeopleSaveIt) {
  for (const char* text : {"0 5\n20 3", "0,5\r\n\r\n20, 3\r\n", "offset;size\n0;5\n20;3\n",
                           "# offset size\n 0\t5 # first\n020  3\n"}) {
    const cli::RangeTable table = ValueOf(DecodeRanges(text));
    EXPECT_THAT(table.source_offsets, ElementsAre(0, 20));
    EXPECT_THAT(table.sizes, ElementsAre(5, 3));
    EXPECT_THAT(table.destination_offsets, ElementsAre());
  }
  EXPECT_THAT(ValueOf(DecodeRanges("1,234")).sizes, ElementsAre(234));
  EXPECT_THAT(ValueOf(DecodeRanges("")).sizes, ElementsAre());
}

TEST(RangesFile, ReadsATableFromNpy) {
  const auto decode = [](const std::vector<int32_t>& values, const Shape& shape) {
    return DecodeRanges(Encoded(values, shape));
  };
  EXPECT_THAT(ValueOf(decode({1, 2, 3, 4, 5, 6}, {2, 3})).destination_offsets, ElementsAre(3, 6));
  EXPECT_THAT(decode({1, 2}, {2}), FailsWith(kInvalidArgument, "i32 of shape (2)"));
}

TEST(RangesFile, SaysWhatIsWrong) {
  EXPECT_THAT(DecodeRanges("0 1\n\n2 -3"), FailsWith(kInvalidArgument, "range 1 holds -3"));
  EXPECT_THAT(DecodeRanges("1,,2"), FailsWith(kInvalidArgument, "rows of integers"));
  EXPECT_THAT(DecodeRanges("7"), FailsWith(kInvalidArgument, "of shape (1, 1)"));
  EXPECT_THAT(DecodeRanges("0 1\n2 3 4"), FailsWith(kInvalidArgument, "line 1: it has 2 cells"));
}

TEST(Print, JsonNumbersReadBackExactly) {
  constexpr float kInfinity = std::numeric_limits<float>::infinity();
  const HostArray floats =
      ArrayOf<float>({0.1F, -0.0F, -kInfinity, std::numeric_limits<float>::quiet_NaN()}, {4});
  EXPECT_THAT(cli::Elements(floats, cli::Style::kJson).Joined(", "),
              HasSubstr(R"(0.10000000149011612, -0.0, "-Infinity", "NaN")"));
  EXPECT_EQ(cli::Elements(ArrayOf<uint64_t>({~uint64_t{0}}, {1}), cli::Style::kJson)[0],
            "18446744073709551615");
}

TEST(Print, LabelsStayText) {
  using enum cli::Style;
  for (const char* formula : {"=1+1", "+A1", "-A1", "@SUM(A1)"})
    EXPECT_EQ(cli::Escaped(formula, kCsv), "'"s + formula);
  EXPECT_EQ(cli::Escaped("a,\"b\"", kCsv), R"("a,""b""")");
  EXPECT_EQ(cli::Escaped("\"\n", kJson), R"("\u0022\u000a")");
  EXPECT_THAT(cli::Escaped("\x1B[2J\n", kTerminal),
              testing::Not(testing::ContainsRegex("[[:cntrl:]]")));
}

}  // namespace
}  // namespace primd::test
