#include "client/cli/formats/lines.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "base/text.h"

namespace primd::cli {
namespace {

constexpr uint64_t kDecodedBytes = 64 << 10;
constexpr uint64_t kMostGrowth = 4;  // Of any encoding's bytes, as UTF-8.

}  // namespace

LineReader::LineReader(const InputFile& file, const std::string& encoding) : file_(file) {
  UErrorCode error = U_ZERO_ERROR;
  const std::string start = file.ReadText(0, sizeof(uint32_t)).value_or("");
  const char* const declared = ucnv_detectUnicodeSignature(
      start.data(), static_cast<int32_t>(start.size()), nullptr, &error);
  std::string name = encoding;
  if (name.empty()) name = declared != nullptr ? declared : "UTF-8";
  from_.adoptInstead(ucnv_open(name.c_str(), &error));
  to_.adoptInstead(ucnv_open("UTF-8", &error));
  ucnv_setToUCallBack(from_.getAlias(), UCNV_TO_U_CALLBACK_STOP, nullptr, nullptr, nullptr, &error);
  if (U_FAILURE(error) != 0) {
    status_ = absl::InvalidArgumentError("--encoding is " + Quoted(name) +
                                         "; it must be one such as windows-1252 or utf-16le");
  }
}

// Appends the next piece to the text, if there is one.
bool LineReader::Decode() {
  if (!status_.ok() || is_spoilt_ || offset_ == file_.size()) return false;
  const absl::StatusOr<std::string> piece = file_.ReadText(offset_, kDecodedBytes);
  status_ = piece.status();
  if (!piece.ok()) return false;
  offset_ += piece->size();
  const size_t kept = text_.size();
  text_.resize(kept + kMostGrowth * (piece->size() + pivot_.size()));
  const char* source = piece->data();
  char* target = text_.data() + kept;
  UErrorCode error = U_ZERO_ERROR;
  ucnv_convertEx(to_.getAlias(), from_.getAlias(), &target, text_.data() + text_.size(), &source,
                 source + piece->size(), pivot_.data(), &pivot_source_, &pivot_target_,
                 pivot_.data() + pivot_.size(), /*reset=*/0,
                 /*flush=*/offset_ == file_.size() ? 1 : 0, &error);
  text_.resize(target - text_.data());
  is_spoilt_ = U_FAILURE(error) != 0;
  return true;
}

bool LineReader::Next(std::string_view& line) {
  const auto is_end = [](char byte) { return byte == '\n' || byte == '\r'; };
  size_t end = at_;
  // The byte after a line's end is needed too, as it may be the \n of \r\n.
  while ((end = std::find_if(text_.begin() + static_cast<ptrdiff_t>(end), text_.end(), is_end) -
                text_.begin()) +
             1 >=
         text_.size()) {
    text_.erase(0, at_);
    end -= std::exchange(at_, 0);
    if (!Decode()) break;
  }
  if (end == text_.size() && is_spoilt_) {
    UErrorCode ignored = U_ZERO_ERROR;
    status_ = absl::InvalidArgumentError(
        absl::StrCat("line ", number_ + 1, ": it is not ", ucnv_getName(from_.getAlias(), &ignored),
                     "; give the file's --encoding, such as windows-1252"));
  }
  if (!status_.ok() || at_ == text_.size()) return false;
  line = std::string_view(text_).substr(at_, end - at_);
  if (++number_ == 1 && line.starts_with("\uFEFF")) line.remove_prefix(3);
  at_ = std::min(end + (text_[end] == '\r' && text_[end + 1] == '\n' ? 2 : 1), text_.size());
  return true;
}

}  // namespace primd::cli
