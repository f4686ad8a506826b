#pragma once

#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "client/cpp/tables/job.h"

namespace primd::internal {

// Builds an array whose length shows only at its end. Pieces go into blocks that grow with it, so
// the device holds it twice only while it is joined, and not at all if it had the expected length.
class Pieces {
 public:
  Pieces(const Job& job, NewArray where, uint64_t expected = 0)
      : job_(job), where_(std::move(where)), expected_(expected) {}

  // Uploads a piece, and returns where it lies.
  absl::StatusOr<Array> Put(const Reader& values);
  // Of some that were put, which have this type.
  absl::StatusOr<Array> Join(ElementType type, const std::vector<Array>& pieces);

 private:
  const Job& job_;
  const NewArray where_;
  const uint64_t expected_;
  std::optional<Array> block_;
  uint64_t used_ = 0;  // Of that.
  uint64_t total_ = 0;
};

// The same, for pieces that are all kept.
class GrowingArray {
 public:
  GrowingArray(const Job& job, NewArray where, uint64_t expected = 0)
      : pieces_(job, std::move(where), expected) {}

  absl::Status Append(const Operand& values);
  absl::StatusOr<Array> Finish(ElementType type) {
    return pieces_.Join(type, std::exchange(all_, {}));
  }

 private:
  Pieces pieces_;
  std::vector<Array> all_;
};

// A column on the device, and what CreateTable is to be told of it.
struct Encoded {
  Array values;
  std::optional<LogicalType> logical{};
  std::optional<Array> label_offsets{};
  std::optional<Array> label_bytes{};
};

// An error unless it is on the host.
absl::StatusOr<Reader> HostReaderOf(const Operand& operand);

}  // namespace primd::internal
