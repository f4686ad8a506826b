#include "client/cli/formats/npy.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <limits>
#include <memory>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "base/status_macros.h"

namespace primd::cli {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";
constexpr size_t kLengthAt = kMagic.size() + 2;  // After the two bytes of the version.
constexpr size_t kDataAlignment = 64;
constexpr uint64_t kMaxHeaderBytes = 1 << 20;

constexpr auto kTimes = std::to_array<std::pair<const char*, const char*>>({{"M8[D]", "tdD"},
                                                                            {"M8[s]", "tss:"},
                                                                            {"M8[ms]", "tsm:"},
                                                                            {"M8[us]", "tsu:"},
                                                                            {"M8[ns]", "tsn:"},
                                                                            {"m8[s]", "tDs"},
                                                                            {"m8[ms]", "tDm"},
                                                                            {"m8[us]", "tDu"},
                                                                            {"m8[ns]", "tDn"}});

struct Header {
  ElementType type = ElementType::kU8;
  std::string format;  // Arrow's, for dates and durations.
  bool big_endian = false;
  bool column_major = false;
  Shape shape;
  uint64_t data_at = 0;
};

absl::Status Malformed(const std::string& cause) {
  return absl::InvalidArgumentError("not a valid .npy file: " + cause);
}

// NumPy's code without the byte order, such as "i4". It saves bf16 as two bytes of no type.
std::string CodeOf(ElementType type) {
  if (type == ElementType::kBF16) return "V2";
  return absl::StrCat(NameOf(type).substr(0, 1), SizeOf(type));
}

// The header is a Python dict. Returns its text from the value of `key` on.
absl::StatusOr<absl::string_view> ValueOf(absl::string_view header, const char* key) {
  for (const char* quote : {"'", "\""}) {
    const std::string quoted = absl::StrCat(quote, key, quote);
    if (const size_t at = header.find(quoted); at != absl::string_view::npos) {
      absl::string_view rest = absl::StripLeadingAsciiWhitespace(header.substr(at + quoted.size()));
      if (absl::ConsumePrefix(&rest, ":")) return absl::StripLeadingAsciiWhitespace(rest);
    }
  }
  return Malformed(absl::StrCat("its header has no ", key));
}

absl::Status ParseType(absl::string_view value, Header& header) {
  if (!absl::StartsWith(value, "'") && !absl::StartsWith(value, "\"")) {
    return absl::InvalidArgumentError("it holds records; save a single column instead");
  }
  const absl::string_view descr = value.substr(1, value.find(value.front(), 1) - 1);
  const size_t code_at = std::min(descr.find_first_not_of("<>|="), descr.size());
  header.big_endian = absl::StartsWith(descr, ">");
  for (const ElementType type : kElementTypes) {
    if (descr.substr(code_at) != CodeOf(type)) continue;
    header.type = type;
    return absl::OkStatus();
  }
  for (const auto& [code, format] : kTimes) {
    if (descr.substr(code_at) != code) continue;
    std::tie(header.type, header.format) = std::pair(ElementType::kI64, format);
    return absl::OkStatus();
  }
  return absl::InvalidArgumentError(absl::StrCat(
      "its dtype is '", absl::CHexEscape(descr),
      "'; it must be bool, an integer, a float of up to 64 bits, or a time in s, ms, us or ns"));
}

absl::StatusOr<Shape> ParseShape(absl::string_view value) {
  const size_t close = value.find(')');
  if (!absl::StartsWith(value, "(") || close == absl::string_view::npos) {
    return Malformed("its shape is no tuple");
  }
  Shape shape;
  for (const absl::string_view extent :
       absl::StrSplit(value.substr(1, close - 1), ',', absl::SkipWhitespace())) {
    // Python 2 wrote an L after long integers.
    if (!absl::SimpleAtoi(absl::StripSuffix(extent, "L"), &shape.emplace_back())) {
      return Malformed(absl::StrCat("its shape holds '", absl::CHexEscape(extent), "'"));
    }
  }
  return shape;
}

// `contents` is the start of the file.
absl::StatusOr<Header> ParseHeader(const std::string& contents) {
  if (!LooksLikeNpy(contents)) return Malformed("it does not start with NumPy's magic bytes");
  if (contents.size() < kLengthAt + sizeof(uint32_t)) return Malformed("it ends in its header");
  const int version = static_cast<uint8_t>(contents[kMagic.size()]);
  if (version < 1 || version > 3) return Malformed(absl::StrCat("its version is ", version));
  const size_t length_bytes = version == 1 ? 2 : 4;
  uint32_t length = 0;
  std::memcpy(&length, &contents[kLengthAt], length_bytes);
  const size_t text_at = kLengthAt + length_bytes;
  if (length > contents.size() - text_at) return Malformed("it ends in its header");

  const absl::string_view text = absl::string_view(contents).substr(text_at, length);
  PRIMD_ASSIGN_OR_RETURN(const absl::string_view descr, ValueOf(text, "descr"));
  PRIMD_ASSIGN_OR_RETURN(const absl::string_view order, ValueOf(text, "fortran_order"));
  PRIMD_ASSIGN_OR_RETURN(const absl::string_view shape, ValueOf(text, "shape"));
  Header header;
  PRIMD_RETURN_IF_ERROR(ParseType(descr, header));
  PRIMD_ASSIGN_OR_RETURN(header.shape, ParseShape(shape));
  header.column_major = absl::StartsWith(order, "True");
  if (!header.column_major && !absl::StartsWith(order, "False")) {
    return Malformed("its fortran_order is neither True nor False");
  }
  header.data_at = text_at + length;
  return header;
}

std::string ToRowMajor(const std::string& data, const Shape& shape, size_t element) {
  std::string rows(data.size(), '\0');
  for (size_t from = 0; from < data.size() / element; ++from) {
    size_t to = 0;
    size_t rest = from;
    for (const uint64_t extent : shape) {
      to = to * extent + rest % extent;
      rest /= extent;
    }
    std::memcpy(&rows[to * element], &data[from * element], element);
  }
  return rows;
}

// Of `change(element)`, for elements of i64.
template <typename T>
Reader Mapped(const Reader& from, auto change) {
  return {ElementTypeOf<T>(), from.shape, [=](uint64_t offset, std::span<std::byte> bytes) {
            std::vector<int64_t> own(bytes.size() / sizeof(T));
            PRIMD_RETURN_IF_ERROR(from.read(offset / sizeof(T) * sizeof(int64_t),
                                            std::as_writable_bytes(std::span(own))));
            std::ranges::transform(own, reinterpret_cast<T*>(bytes.data()), change);
            return absl::OkStatus();
          }};
}

}  // namespace

bool LooksLikeNpy(std::string_view contents) { return contents.starts_with(kMagic); }

Reader ReaderOfBytes(std::string bytes) {
  const auto owned = std::make_shared<const std::string>(std::move(bytes));
  return {ElementType::kU8, {owned->size()}, [owned](uint64_t offset, std::span<std::byte> part) {
            owned->copy(reinterpret_cast<char*>(part.data()), part.size(), offset);
            return absl::OkStatus();
          }};
}

absl::StatusOr<HostColumn> OpenNpy(const Reader& file) {
  const uint64_t file_bytes = CountOf(file.shape);
  std::string start(std::min(file_bytes, kMaxHeaderBytes), '\0');
  PRIMD_RETURN_IF_ERROR(file.read(0, std::as_writable_bytes(std::span(start))));
  PRIMD_ASSIGN_OR_RETURN(const Header header, ParseHeader(start));
  const size_t element = SizeOf(header.type);
  uint64_t bytes = element;
  for (const uint64_t extent : header.shape) {
    if (__builtin_mul_overflow(bytes, extent, &bytes)) return Malformed("its shape overflows");
  }
  if (bytes != file_bytes - header.data_at) {
    return Malformed(absl::StrCat("its shape calls for ", bytes, " bytes of data, and it has ",
                                  file_bytes - header.data_at));
  }

  Reader reader{header.type, header.shape,
                [=, read = file.read](uint64_t offset, std::span<std::byte> part) {
                  PRIMD_RETURN_IF_ERROR(read(header.data_at + offset, part));
                  for (size_t at = 0; header.big_endian && at < part.size(); at += element)
                    std::ranges::reverse(part.subspan(at, element));
                  return absl::OkStatus();
                }};
  if (header.column_major) {
    std::string columns(bytes, '\0');
    PRIMD_RETURN_IF_ERROR(reader.read(0, std::as_writable_bytes(std::span(columns))));
    reader.read = ReaderOfBytes(ToRowMajor(columns, header.shape, element)).read;
  }
  if (header.format.empty()) return HostColumn{std::move(reader)};
  constexpr int64_t kNotATime = std::numeric_limits<int64_t>::min();
  const Reader nulls = Mapped<bool>(reader, [](int64_t time) { return time == kNotATime; });
  if (header.format == "tdD") reader = Mapped<int32_t>(reader, [](int64_t days) { return days; });
  return HostColumn{std::move(reader), header.format, nulls};
}

std::string NpyHeader(ElementType type, const Shape& shape) {
  std::string text = absl::StrCat("{'descr': '", SizeOf(type) == 1 ? "|" : "<", CodeOf(type),
                                  "', 'fortran_order': False, 'shape': (",
                                  absl::StrJoin(shape, ", "), shape.size() == 1 ? "," : "", "), }");
  const size_t unpadded = kLengthAt + sizeof(uint16_t) + text.size() + 1;
  text.append(kDataAlignment - unpadded % kDataAlignment, ' ').push_back('\n');

  std::string contents(kMagic);
  contents += {1, 0, static_cast<char>(text.size()), static_cast<char>(text.size() >> 8)};
  return contents + text;
}

}  // namespace primd::cli
