// Numbers, bools and times on their way to the device.
//
// A null is stored as an element that no row has, so it takes no memory and no time to read, and
// every copy carries it. That is a NaN, or the integer furthest from 0. If a row has that integer
// too, the column is stored in a wider type or, at 64 bits, a random integer stands in.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "client/cpp/tables/pieces.h"

namespace primd::internal {

class NumberEncoder {
 public:
  // `format` may be empty for plain numbers.
  NumberEncoder(const Job& job, NewArray where, ElementType type, std::string format,
                uint64_t expected_rows);

  // `values` has the column's type, and `nulls` a bool for each.
  absl::Status Add(const Reader& values, const std::optional<Reader>& nulls);
  absl::StatusOr<Encoded> Finish();

  struct Encoding {
    bool operator==(const Encoding&) const = default;

    ElementType type;
    uint64_t null_bits;
  };

 private:
  struct Piece {
    Array array;
    Encoding encoding;
    bool has_nulls;
  };

  // Whether a row that is not null would be taken for one under the present encoding.
  absl::StatusOr<bool> Clashes(const Piece& piece) const;
  // Puts it again, under the present encoding.
  absl::Status Recode(const Piece& piece, std::vector<Array>& into);

  const Job& job_;
  const std::string format_;
  const uint64_t expected_rows_;
  Encoding encoding_;
  Pieces room_;
  std::vector<Piece> pieces_;
};

// Converts integers to another type, which holds all that matter.
void ConvertIntegers(ElementType from, std::span<const std::byte> values, ElementType to,
                     std::span<std::byte> converted);
// For each element, a byte that is 1 if it has these bits.
std::vector<uint8_t> Matches(const HostArray& elements, uint64_t bits);

}  // namespace primd::internal
