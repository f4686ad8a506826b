// Strings and categories on their way to the device, where each row is the number of its label.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "client/cpp/tables/pieces.h"

namespace primd::internal {

class LabelEncoder {
 public:
  static constexpr uint32_t kNullCode = 0;

  // Of `labels`, it takes the index format and the order.
  LabelEncoder(const Job& job, const NewArray& where, std::string format,
               LogicalType::Labels labels, uint64_t expected_rows);

  // A new label gets the next code. So that memory stays flat, old strings are forgotten once they
  // are many, and then count as new. Categories are all kept, as their dictionaries are.
  uint32_t CodeOf(std::string_view label);
  void AddRow(uint32_t code) { rows_.push_back(code); }
  // To be called every few thousand rows.
  absl::Status SendIfFull();
  absl::StatusOr<Encoded> Finish();

 private:
  absl::Status Send();

  const std::string format_;
  LogicalType::Labels labels_;
  absl::flat_hash_map<std::string, uint32_t> known_;
  uint64_t known_bytes_ = 0;
  // Each of these three has yet to be sent to the one after it.
  std::vector<uint32_t> rows_;
  GrowingArray codes_;
  std::vector<int64_t> ends_ = {0, 0};
  GrowingArray offsets_;
  std::string text_;
  GrowingArray bytes_;
};

}  // namespace primd::internal
