#pragma once

#include <unicode/ucnv.h>

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "client/cli/formats/files.h"

namespace primd::cli {

// A file's text as UTF-8, a line at a time.
class LineReader {
 public:
  // By default the encoding is the one that a byte order mark declares, or UTF-8.
  LineReader(const InputFile& file, const std::string& encoding);

  // Without its end, which may be \n, \r\n or \r. It is valid until the next call. Returns false
  // after the last, or if there is an error.
  bool Next(std::string_view& line);
  size_t number() const { return number_; }  // Of that line, from 1.
  const absl::Status& status() const { return status_; }

 private:
  bool Decode();

  const InputFile& file_;
  uint64_t offset_ = 0;
  icu::LocalUConverterPointer from_;
  icu::LocalUConverterPointer to_;
  std::array<UChar, 1024> pivot_{};
  UChar* pivot_source_ = pivot_.data();
  UChar* pivot_target_ = pivot_.data();
  std::string text_;
  size_t at_ = 0;  // In that.
  size_t number_ = 0;
  bool is_spoilt_ = false;  // The bytes after `text_` are not of the encoding.
  absl::Status status_;
};

}  // namespace primd::cli
