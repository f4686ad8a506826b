#include "client/cli/formats/text/text.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <random>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "client/cli/formats/text/records.h"
#include "client/cli/print/elements.h"
#include "tests/support/matchers.h"

namespace primd::test {
namespace {

using testing::HasSubstr;
using namespace std::string_literals;

struct Flags {
  std::string column{};
  std::optional<char> separator{};
  std::optional<char> decimal{};
  size_t first_line = 1;
  std::optional<size_t> last_line{};
  bool matrix = false;
  std::string encoding{};
};

absl::StatusOr<cli::Contents> ContentsOf(const std::string& text, const Flags& flags = {},
                                         std::optional<ElementType> type = std::nullopt) {
  cli::InputFile file;
  ExpectOk(file.Append(text));
  using enum cli::ReadOptions::Wants;
  return cli::ReadText(
      file, {.type = type,
             .wants = flags.matrix ? kMatrix : kArray,
             .columns = std::vector<std::string>(flags.column.empty() ? 0 : 1, flags.column),
             .encoding = flags.encoding,
             .separator = flags.separator,
             .decimal = flags.decimal,
             .first_line = flags.first_line,
             .last_line = flags.last_line});
}

const HostColumn& ColumnIn(const cli::Contents& contents) {
  return std::get<HostColumn>(std::get<0>(contents.data).at(0).source);
}

HostArray Whole(const Operand& operand) {
  const Reader& reader = *operand.reader();
  std::string bytes(CountOf(reader.shape) * SizeOf(reader.type), '\0');
  ExpectOk(reader.read(0, std::as_writable_bytes(std::span(bytes))));
  return {reader.type, reader.shape, std::move(bytes)};
}

// The type, the elements and any notes, or else the error. Labels are run together.
std::string Read(const std::string& text, const Flags& flags = {},
                 std::optional<ElementType> type = std::nullopt) {
  const absl::StatusOr<cli::Contents> read = ContentsOf(text, flags, type);
  if (!read.ok()) return absl::StrCat("error: ", read.status().message());
  const HostColumn& column = ColumnIn(*read);
  const HostArray values = Whole(column.values);
  std::string shown = column.format.empty() ? NameOf(values.type()) : column.format;
  if (column.text) {
    const HostArray labels = Whole(*column.text);
    shown =
        "text " + std::string(reinterpret_cast<const char*>(labels.bytes().data()), labels.size());
  } else {
    shown += " " + cli::Elements(values, cli::Style::kCsv).Joined(" ");
  }
  for (const std::string& note : read->notes) shown += "; " + note;
  return shown;
}

TEST(Text, EveryWayToSaveATableGivesItsColumn) {
  for (const std::string& text : {
           "day,wind speed,sky\nMon,4.5,rain\nTue,-12,sun\n"s,
           "\xEF\xBB\xBFwind speed,sky\r\n4.5,rain\r\n-12,sun"s,
           "day,wind speed\rMon,4.5\rTue,-12\r"s,
           "day;Wind Speed;sky\nMon;4,5;rain, then sun\nTue;-12;sun\n"s,
           "day\tWIND_SPEED \nMon, early\t 4.5\n\nTue\t-12\n \n"s,
           "day | wind speed\nMon | +45e-1\nTue | \u221212\n"s,
           "\"day\",\"wind speed\"\n\"a \"\"wet\"\",\nday\",\"4,5\"\n\"Tue\", \"-12\"\n"s,
           "Wind speed\nThe \"north\" pier, all year\n\nday,wind speed\nMon,4.5\nTue,-12\n"s,
           "Variable;wind speed;\n;;\nday;wind speed;sky\nMon;4.5;\nTue;-12;\n"s,
           "sep=:\nday:wind speed:\nMon:4.5:\nTue:-12:\n"s,
           "# from the pier\n#  day  wind_speed\n  1   4.5\n  2  -12  # gusty\n"s,
           "wind speed\n4,5\n-12,0\n"s,
           "\xFF\xFEw\0i\0n\0d\0s\0p\0e\0e\0d\0\n\0"s + "4\0.\0"s + "5\0\n\0-\0"s + "1\0"s + "2\0"s,
       }) {
    EXPECT_EQ(Read(text, {"wind speed"}), "f64 4.5 -12") << text;
  }
}

TEST(Text, ARandomTableReadsBackInAnyDialect) {
  std::mt19937_64 random(1);
  const auto pick = [&](const std::vector<std::string>& from) {
    return from[random() % from.size()];
  };
  for (int round = 0; round < 3000; ++round) {
    const std::string separator = pick({",", ", ", ";", "\t", "|"});
    const std::string end = pick({"\n", "\r\n", "\n\n"});
    const bool decimal_comma = random() % 2 == 0;
    const bool quote_all = random() % 4 == 0;
    const auto cell = [&](const std::string& text) {
      if (!quote_all && text.find_first_of(separator.substr(0, 1) + "\"\n") == std::string::npos)
        return text;
      return "\"" + absl::StrReplaceAll(text, {{"\"", "\"\""}}) + "\"";
    };
    const size_t columns = 2 + random() % 4;
    const size_t wanted = random() % columns;
    std::vector<std::string> row(columns);
    for (size_t i = 0; i < columns; ++i)
      row[i] = cell(i == wanted ? "Value" : absl::StrCat("c", i));
    std::string text = pick({"", "A title, for some" + end});
    absl::StrAppend(&text, absl::StrJoin(row, separator), end);
    std::string expected = "f64";
    for (size_t rows = 1 + random() % 6; rows > 0; --rows) {
      const std::string value = absl::StrCat(random() % 2000, pick({".5", ".25"}));
      expected += " " + value;
      for (std::string& other : row)
        other = cell(pick({"", "x", "a;b", "a, \"b\"\nc", "7", "Rue 9"}));
      row[wanted] = cell(absl::StrReplaceAll(value, {{".", decimal_comma ? "," : "."}}));
      text += absl::StrJoin(row, separator) + end;
    }
    ASSERT_EQ(Read(text, {"value"}), expected) << text;
  }
}

TEST(Text, WithoutNamesItIsAListOrAMatrix) {
  EXPECT_EQ(Read("3 1 4"), "i64 3 1 4");
  EXPECT_EQ(Read("size\n3\n1\n"), "i64 3 1");
  EXPECT_EQ(Whole(ColumnIn(ValueOf(ContentsOf("# a b c\n1,2,3,\n4,5,6,\n"))).values).shape(),
            (Shape{2, 3}));
  EXPECT_EQ(Read("1,2,3\n4,5,6\n", {"2"}), "i64 2 5");
  EXPECT_EQ(Read(""), "i64 ; it has no rows");
}

TEST(Text, AColumnIsFoundByNameOrNumber) {
  EXPECT_EQ(Read("a,A\n1,2\n", {"A"}), "i64 2");
  EXPECT_EQ(Read("x,ÄPFEL\n1,2\n", {"äpfel"}), "i64 2");
  EXPECT_EQ(Read("land,2019,2020\nPeru,1,2\n", {"2020"}), "i64 2");
  EXPECT_EQ(Read("a,b\n1,2\n", {"2"}), "i64 2");
  EXPECT_EQ(Read("a,b\n", {"b"}), "i64 ; it has no rows");
  EXPECT_THAT(Read("a,A\n1,2\n", {"a_"}), HasSubstr("columns 1 and 2 are both called"));
  EXPECT_THAT(Read("n,sky\n1,sun\n2,rain\n", {"rain"}),
              HasSubstr("it has no column 'rain'; it has 'n', 'sky'"));
  EXPECT_THAT(Read("a,b\n1,2\n"), HasSubstr("one must be chosen"));
}

TEST(Text, NoIntegerPassesThroughADouble) {
  EXPECT_EQ(Read("9007199254740993\n-1"), "i64 9007199254740993 -1");
  EXPECT_EQ(Read("18446744073709551615\n1"), "u64 18446744073709551615 1");
  EXPECT_THAT(Read("9007199254740993\n0.5"), HasSubstr("line 1: '9007199254740993' does not fit"));
  EXPECT_EQ(Read("9007199254740993\n0.5", {}, ElementType::kF64), "f64 9007199254740992 0.5");
  EXPECT_EQ(Read("TRUE\nfalse"), "bool 1 0");
  EXPECT_EQ(Read("-0\n-inf\nNaN"), "f64 -0 -inf nan");
  EXPECT_EQ(Read("3.0\n255", {}, ElementType::kU8), "u8 3 255");
  for (const char* text : {"256", "-1", "0.5", "NA\n1"})
    EXPECT_THAT(Read(text, {}, ElementType::kU8), HasSubstr("does not fit in u8"));
}

TEST(Text, TheDecimalMarkIsNeverGuessed) {
  EXPECT_EQ(Read("a;b\n1.234;x\n1.000,5;y", {"a"}), "f64 1234 1000.5");
  EXPECT_EQ(Read("a;b\n1,234;0,5", {"a"}), "f64 1.234");
  EXPECT_EQ(Read("a,b\n\"1,234\",0.5", {"a"}), "i64 1234; '1,234' on line 2 is read as thousands");
  EXPECT_THAT(Read("part;a\n1.1;1,250", {"a"}), HasSubstr("'1,250' may be a fraction, or"));
  EXPECT_THAT(Read("b\ta\n0,5\t1.250", {"a"}), HasSubstr("'1.250' may be a fraction, or"));
  EXPECT_EQ(Read("rooms,a\n\"1,2\",1.234", {"a"}), "f64 1.234");
  EXPECT_EQ(Read("a;b\n1 234,5;x", {"a"}), "f64 1234.5");
  EXPECT_EQ(Read("1.234"), "f64 1.234");
  EXPECT_THAT(Read("a;b\n7;x\n1.234;y", {"a"}), HasSubstr("line 3: '1.234' may be a fraction, or"));
  EXPECT_THAT(Read("1,234\n567"), HasSubstr("line 1: '1,234' may be a fraction, or"));
  EXPECT_EQ(Read("1,234\n567", {.decimal = '.'}), "i64 1234 567");
  EXPECT_THAT(Read("a;b\n1,5;x\n2.5;y", {"a"}), HasSubstr("line 3: '2.5' is not a number with a"));
  for (const std::string& read :
       {Read("1,5\n2,5"), Read("4,7\n4,5", {"1"}), Read("Wind, m/s\n4,7\n4,5", {"wind"}),
        Read("1,234.50\n2,345.75", {.decimal = '.'})}) {
    EXPECT_THAT(read, HasSubstr("a comma may part columns, or belong to a number"));
  }
  EXPECT_EQ(Read("Wind, m/s\n4,7", {.column = "1", .decimal = ','}), "f64 4.7");
  EXPECT_EQ(Read("1,234.50", {.separator = cli::kNoSeparator}), "f64 1234.5");
  EXPECT_THAT(Read("1 234,5\n2 345,5", {.decimal = ','}), HasSubstr("blanks part its columns"));
  EXPECT_EQ(Read("1,5\n2,5", {.decimal = ','}), "f64 1.5 2.5");
  EXPECT_EQ(Read("1,5\n2,5", {.separator = ','}), "i64 1 5 2 5");
}

TEST(Text, WhatIsMissingOrSkippedIsReported) {
  EXPECT_EQ(Read("a,b\n,x\n2,y\nn/a,z", {"a"}),
            "f64 nan 2 nan; 2 cells have no value, the first on line 2");
  EXPECT_EQ(
      Read("1\n\"\"\n\n2\n\n"),
      "f64 1 nan 2; 1 cell has no value, on line 2; 1 line without values is skipped, on line 3");
  EXPECT_EQ(Read("a,b\nmm,m/s\n1,2", {"b"}), "i64 2; line 2 is skipped as units");
  EXPECT_EQ(Read("rows,2\nday,b\nMon,1\nTue,2", {"b"}),
            "i64 1 2; line 2 is read as the header, and the lines above it are skipped");
  EXPECT_EQ(Read("sun\nrain"), "text rain; line 1 is read as the header");
  EXPECT_EQ(Read("PM2.5\n4"), "i64 4");
  EXPECT_EQ(Read("a,b\n,\n3,4\n,\n", {"b"}),
            "i64 4; 2 lines without values are skipped, the first on line 2");
  EXPECT_EQ(Read("rank,b\n# 1,5\nx,7", {"b"}), "i64 5 7");
  EXPECT_EQ(Read("0,1,2\n5,6,7", {"2"}), "i64 1 6; line 1 is read as a row, not as a header");
  EXPECT_THAT(Read("size,offset\n5,0", {.matrix = true}), HasSubstr("by their order"));
  EXPECT_EQ(Read("land,2019\nPeru,1", {"2"}),
            "i64 2019 1; line 1 is read as a row, not as a header");
}

TEST(Text, WhatCouldBeMisreadIsRefusedByLine) {
  for (const auto& [text, cause] : {
           std::pair{"a,b\n1,2\n3,4,5\n6,7", "line 3: it has 3 cells"},
           {"a,b\n1,5,2,5\n", "line 2: it has 4 cells, from '1', and the header has 2"},
           {"a,b,c\nx,2,3\nx,2,3\n4,5", "line 4: it has 2 cells"},
           {"a,b\n1,2\n3,4\nSource: the pier", "line 4: it has 1 cell, 'Source: the pier'"},
           {"a,b\n1,ca. 2\n3,4", "line 2: 'ca. 2' is not a number"},
           {"a,b\n1,2\n3,#DIV/0!", "line 3: '#DIV/0!' is not a number"},
           {"a,b\n1,01/02/2012\n3,02/02/2012", "line 2: '01/02/2012' is not a number, or a date"},
           {"a,b\n1,5 min\n3,6 min", "line 2: '5 min' is not a number"},
           {"a,b\n1,2\n3,0x10", "line 3: '0x10' is not a number"},
           {"a,b\n1,2\n3,1e999", "line 3: '1e999' is not a number"},
           {"a,b\n1,2\n3,\"4\"5", "line 3: '4\"5' is not a number"},
           {"a,b\nx,1\n\"y,2\nz,3", "line 3: a quote is never closed"},
           {"a,b\nx,1\n\"y,2\n\"z,3", "line 3: a quote is not closed at the end of its cell"},
           {"a,b\nx,1\nTotal:,1\ny,2", "line 3: it looks like a row of totals"},
           {"a,b\nx,1\ny,2\nTotal sales,3", "line 4: it looks like a row of totals"},
           {"b,a\n1,x\n2,y\n3,Gesamt", "line 4: it looks like a row of totals"},
           {"a,b,c\nx,-,-\ny,1,2\nz,3,4", "line 2: '-' is not a number"},
           {"a,b\nx,18446744073709551617", "line 2: '18446744073709551617' does not fit in 64"},
           {"a,b\n1 May,1.5\n2 May,2\nGesamt,3.5", "line 4: it looks like a row of totals"},
       }) {
    EXPECT_THAT(Read(text, {"b"}), HasSubstr("error: "s + cause)) << text;
  }
}

TEST(Text, AHashStartsACommentOnlyWhereItCannotStartARow) {
  EXPECT_EQ(Read("1 2\n#3 999\n5 6", {"2"}),
            "i64 2 6; 1 line without values is skipped, on line 2");
  EXPECT_EQ(Read("item,v\n# of cars,2\nfeet,6", {"v"}), "i64 2 6");
  EXPECT_EQ(Read("order,v\n#1001,2\n#1002,6", {"v"}), "i64 2 6");
  EXPECT_EQ(Read("color,name\n#ff0000,red\n#00ff00,green", {"name"}), "text redgreen");
  EXPECT_THAT(Read("1,2\n#3,999\n5,6", {"2"}), HasSubstr("line 2: '#3' may start a comment or a"));
  EXPECT_EQ(Read("#x y\n1 2\n3 4", {"x"}), "i64 1 3");
  EXPECT_THAT(Read("v\n#DIV!\n2\n3"), HasSubstr("error: line 2: '#DIV!' is not a number"));
}

TEST(Text, HeadersAreReadAsProgramsWriteThem) {
  EXPECT_EQ(Read(",2021,2022\nnorth,10,20\nsouth,5,6", {"3"}),
            "i64 20 6; line 1 is read as the header");
  EXPECT_EQ(Read("\"a\",\"b\"\n\"r1\",1,2\n\"r2\",3,4", {"b"}),
            "i64 2 4; line 1 names all columns but the first");
  EXPECT_EQ(Read("a,\"wind\nspeed\"\n1,2", {"wind speed"}), "i64 2");
  EXPECT_EQ(Read("a,Cafe\u0301\n1,2", {"caf\u00e9"}), "i64 2");
}

TEST(Text, CellsAreReadAsProgramsWriteThem) {
  EXPECT_EQ(Read("a,b,c\n1,2,3\n4,5,6\n7,8", {"b"}), "i64 2 5 8; 1 row ends early, on line 4");
  EXPECT_EQ(Read("a;b\nx;1\ny;#NV", {"b"}), "f64 1 nan; 1 cell has no value, on line 3");
  EXPECT_EQ(Read("a;b\nx;1\u2019234.50", {"b"}), "f64 1234.5");
  EXPECT_EQ(Read("a,b\n1,sun\n2,rain", {"b"}), "text sunrain");
  EXPECT_EQ(Read("a,b\n1970-01-03,1\n1969-12-31,2", {"a"}), "tdD 2 -1");
  EXPECT_EQ(Read("a,b\n1970-01-01T01:00:01+01:00,1", {"a"}), "tsu:UTC 1000000");
  EXPECT_THAT(Read("a,b\n1970-01-01T00:00Z,1\n1970-01-01T00:00,2", {"a"}),
              HasSubstr("error: line 3"));
}

TEST(Text, AnotherEncodingIsReadOnceItIsNamed) {
  const std::string text = "Stadt,Gr\xF6\xDF\x65\nK\xF6ln,2\n";
  EXPECT_THAT(Read(text, {"größe"}), HasSubstr("--encoding, such as windows-1252"));
  EXPECT_EQ(Read(text, {.column = "größe", .encoding = "windows-1252"}), "i64 2");
  EXPECT_EQ(Read(text, {.column = "stadt", .encoding = "windows-1252"}), "text Köln");
}

TEST(Text, ASpoiltNumberIsNoHeader) {
  for (const char* text : {"v\n<0.1\n<0.1\n0.3", "v\n12 kg\n13", "$5\n6", "0 5x\n20 3", "1.2.3\n4"})
    EXPECT_THAT(Read(text, {.matrix = true}), HasSubstr("is not a number")) << text;
}

TEST(Text, ALastRowThatIsTheSumByChanceIsData) {
  EXPECT_EQ(Read("a,b\n1,2\n,3\n4,5", {"b"}), "i64 2 3 5");
  EXPECT_EQ(Read("film,b\nUp,2\nJaws,3\nTotal Recall,4", {"b"}), "i64 2 3 4");
}

TEST(Text, LinesMayBeChosen) {
  const std::string text = "9,9\na,b\nx,1\nTotal,1\n";
  EXPECT_EQ(Read(text, {.column = "b", .first_line = 2, .last_line = 3}), "i64 1");
  EXPECT_EQ(Read(text, {.column = "b", .first_line = 2, .last_line = 9}), "i64 1 1");
  EXPECT_THAT(Read(text, {.column = "b", .first_line = 2}), HasSubstr("line 4"));
}

}  // namespace
}  // namespace primd::test
