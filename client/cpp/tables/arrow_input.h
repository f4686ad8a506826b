// Takes a column out of Arrow's layouts, and hands it to its encoder.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "client/cpp/tables/label_encoder.h"
#include "client/cpp/tables/number_encoder.h"

namespace primd::internal {

// Consecutive rows of an Arrow array, which it borrows.
struct Chunk {
  explicit Chunk(const ArrowArray& all) : Chunk(all, 0, all.length) {}
  Chunk(const ArrowArray& all, int64_t from, int64_t count)
      : array(&all), first(all.offset + from), rows(count) {}

  bool MayHaveNulls() const { return array->null_count != 0 && array->buffers[0] != nullptr; }
  bool IsNull(uint64_t row) const { return MayHaveNulls() && !Bit(0, row); }
  bool Bit(int buffer, uint64_t row) const {
    return (Buffer<uint8_t>(buffer)[(first + row) / 8] >> (first + row) % 8 & 1) != 0;
  }
  template <typename T>
  const T* Buffer(int64_t index) const {
    return static_cast<const T*>(array->buffers[index]);
  }

  const ArrowArray* array;
  uint64_t first;  // In its buffers.
  uint64_t rows;
};

class ArrowInput {
 public:
  // An error that names the type, unless primd takes it.
  static absl::StatusOr<std::unique_ptr<ArrowInput>> For(const ArrowSchema& field, const Job& job,
                                                         const NewArray& where,
                                                         uint64_t expected_rows);

  // The chunk must live until the next Send. Returns about how many bytes it holds.
  absl::StatusOr<uint64_t> Add(const Chunk& chunk);
  absl::Status Send();
  absl::StatusOr<Encoded> Finish() { return labels_ ? labels_->Finish() : numbers_->Finish(); }

 private:
  absl::Status AddStrings(const Chunk& chunk, uint64_t& bytes);
  absl::Status AddCategories(const Chunk& chunk, uint64_t& bytes);

  std::string format_;
  ElementType type_ = ElementType::kU8;  // Of numbers, or of the indices of categories.
  bool has_categories_ = false;
  bool is_ordered_ = false;
  std::unique_ptr<NumberEncoder> numbers_;  // It has one of these two.
  std::unique_ptr<LabelEncoder> labels_;
  std::vector<Chunk> waiting_;
  // The last dictionary, while it is known to live, and the code of each of its entries.
  std::optional<Chunk> dictionary_;
  std::vector<uint32_t> codes_;
};

// All its bytes, as that interface encodes it.
std::string MetadataOf(const ArrowSchema& field);

}  // namespace primd::internal
