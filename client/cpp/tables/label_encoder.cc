#include "client/cpp/tables/label_encoder.h"

#include <limits>
#include <utility>

namespace primd::internal {
namespace {

constexpr uint64_t kSentBytes = 4 << 20;
constexpr uint64_t kMostKnownBytes = 64 << 20;
constexpr uint64_t kBytesPerKnownLabel = 64;  // Besides its own.

// Dictionaries that differ may have more labels together than their indices could count.
std::string IndexFormatFor(const std::string& given, uint64_t labels) {
  const std::optional<ElementType> type = ElementTypeOf(given);
  if (!type || SizeOf(*type) == 8) return given;
  const size_t bits = 8 * SizeOf(*type) - (*type <= ElementType::kI64 ? 1 : 0);
  if (labels <= uint64_t{1} << bits) return given;
  return labels <= uint64_t{1} << 31 ? "i" : "l";
}

}  // namespace

LabelEncoder::LabelEncoder(const Job& job, const NewArray& where, std::string format,
                           LogicalType::Labels labels, uint64_t expected_rows)
    : format_(std::move(format)),
      labels_(std::move(labels)),
      codes_(job, where, expected_rows),
      offsets_(job, where),
      bytes_(job, where) {
  labels_.count = 1;
}

uint32_t LabelEncoder::CodeOf(std::string_view label) {
  const absl::string_view key(label.data(), label.size());
  if (const auto found = known_.find(key); found != known_.end()) return found->second;
  known_bytes_ += label.size() + kBytesPerKnownLabel;
  if (known_bytes_ > kMostKnownBytes && labels_.index_format.empty()) {
    known_ = {};
    known_bytes_ = 0;
    labels_.repeated = true;
  }
  text_ += label;
  ends_.push_back(static_cast<int64_t>(labels_.bytes += label.size()));
  return known_[key] = static_cast<uint32_t>(labels_.count++);
}

absl::Status LabelEncoder::SendIfFull() {
  return rows_.size() * sizeof(uint32_t) + text_.size() < kSentBytes ? absl::OkStatus() : Send();
}

absl::Status LabelEncoder::Send() {
  if (labels_.count > std::numeric_limits<uint32_t>::max()) {
    return Refusal(absl::StatusCode::kResourceExhausted, "LIMIT_EXCEEDED",
                   "it has more than 2^32 different strings");
  }
  PRIMD_RETURN_IF_ERROR(codes_.Append(rows_));
  PRIMD_RETURN_IF_ERROR(offsets_.Append(ends_));
  PRIMD_RETURN_IF_ERROR(bytes_.Append(text_));
  rows_.clear();
  ends_.clear();
  text_.clear();
  return absl::OkStatus();
}

absl::StatusOr<Encoded> LabelEncoder::Finish() {
  PRIMD_RETURN_IF_ERROR(Send());
  known_ = {};
  labels_.index_format = IndexFormatFor(labels_.index_format, labels_.count - 1);
  PRIMD_ASSIGN_OR_RETURN(Array codes, codes_.Finish(ElementType::kU32));
  PRIMD_ASSIGN_OR_RETURN(Array offsets, offsets_.Finish(ElementType::kI64));
  PRIMD_ASSIGN_OR_RETURN(Array bytes, bytes_.Finish(ElementType::kU8));
  return Encoded{std::move(codes), LogicalType{format_, kNullCode, labels_}, std::move(offsets),
                 std::move(bytes)};
}

}  // namespace primd::internal
