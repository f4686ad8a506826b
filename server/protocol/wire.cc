#include "server/protocol/wire.h"

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/io/zero_copy_stream.h>
#include <google/protobuf/wire_format_lite.h>

#include <utility>

#include "base/status_macros.h"
#include "server/errors/error.h"

namespace primd::protocol {
namespace {

using errors::Error;
using errors::Reason;
using google::protobuf::internal::WireFormatLite;
using google::protobuf::io::CodedInputStream;

class SpanReader final : public google::protobuf::io::ZeroCopyInputStream {
 public:
  explicit SpanReader(MessageBytes bytes) : later_(bytes) {}

  bool Next(const void** data, int* size) override {
    for (; offset_ == current_.size(); later_ = later_.subspan(1)) {
      if (later_.empty()) return false;
      passed_ += std::exchange(offset_, 0);
      current_ = later_.front();
    }
    *data = &current_[offset_];
    *size = static_cast<int>(current_.size() - std::exchange(offset_, current_.size()));
    return true;
  }

  void BackUp(int count) override { offset_ -= count; }

  bool Skip(int count) override {
    const void* data = nullptr;
    for (int size = 0; count > 0; count -= size) {
      if (!Next(&data, &size)) return false;
    }
    BackUp(-count);
    return true;
  }

  int64_t ByteCount() const override { return static_cast<int64_t>(passed_ + offset_); }

 private:
  MessageBytes later_;
  std::span<const std::byte> current_;
  size_t offset_ = 0;
  size_t passed_ = 0;
};

// Takes the message's parts from `budget`, until that is spent or the message ends. False if it
// cannot be followed that far.
// NOLINTNEXTLINE(misc-no-recursion): no deeper than protobuf's own limit.
bool CountParts(CodedInputStream& input, const google::protobuf::Descriptor& type,
                int64_t& budget) {
  for (uint32_t tag = 0; budget >= 0 && (tag = input.ReadTag()) != 0;) {
    const auto* field = type.FindFieldByNumber(WireFormatLite::GetTagFieldNumber(tag));
    const auto wire_type = WireFormatLite::GetTagWireType(tag);
    if (wire_type == WireFormatLite::WIRETYPE_START_GROUP) return false;  // proto3 has none.
    const bool delimited = wire_type == WireFormatLite::WIRETYPE_LENGTH_DELIMITED;
    // A known field in another encoding is kept as an unknown one.
    const bool is_number = !delimited && field != nullptr &&
                           wire_type == WireFormatLite::WireTypeForFieldType(
                                            static_cast<WireFormatLite::FieldType>(field->type()));
    budget -= is_number ? 0 : 1;
    if (delimited && field != nullptr && field->message_type() != nullptr) {
      const CodedInputStream::Limit outer = input.ReadLengthAndPushLimit();
      if (!input.IncrementRecursionDepth() || !CountParts(input, *field->message_type(), budget))
        return false;
      input.DecrementRecursionDepth();
      input.PopLimit(outer);
    } else if (!WireFormatLite::SkipField(&input, tag)) {
      return false;
    }
  }
  return true;
}

absl::Status CheckParts(MessageBytes bytes, const google::protobuf::Message& message) {
  if (std::cmp_less_equal(LengthOf(bytes), 2 * kMaxMessageParts)) return absl::OkStatus();
  SpanReader reader(bytes);
  CodedInputStream input(&reader);
  int64_t budget = kMaxMessageParts;
  if (!CountParts(input, *message.GetDescriptor(), budget)) return Malformed(message);
  if (budget >= 0) return absl::OkStatus();
  return Error(Reason::kLimitExceeded, "the message has more than ", kMaxMessageParts,
               " submessages, strings and unknown fields, and a retry will not help");
}

}  // namespace

uint64_t LengthOf(MessageBytes bytes) {
  uint64_t length = 0;
  for (const std::span<const std::byte> span : bytes) length += span.size();
  return length;
}

absl::Status Parse(MessageBytes bytes, google::protobuf::Message& message) {
  PRIMD_RETURN_IF_ERROR(CheckParts(bytes, message));
  return errors::UnlessOutOfMemory([&] {
    SpanReader reader(bytes);
    return message.ParseFromZeroCopyStream(&reader) ? absl::OkStatus() : Malformed(message);
  });
}

absl::Status Malformed(const google::protobuf::Message& message) {
  return Error(Reason::kMalformedMessage, "the message is not a ",
               message.GetDescriptor()->full_name(), ", or has a string that is not UTF-8");
}

}  // namespace primd::protocol
