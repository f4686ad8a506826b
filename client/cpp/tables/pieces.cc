#include "client/cpp/tables/pieces.h"

#include <algorithm>

#include "client/cpp/chunking/transfers.h"
#include "client/cpp/types/access.h"

namespace primd::internal {
namespace {

constexpr uint64_t kGrowthParts = 16;  // A new block is at least one of so many of all before it.

}  // namespace

absl::StatusOr<Array> Pieces::Put(const Reader& values) {
  const uint64_t count = CountOf(values.shape);
  if (!block_ || block_->type() != values.type || block_->size() - used_ < count) {
    const uint64_t size = std::max(count, total_ == 0 ? expected_ : total_ / kGrowthParts);
    used_ = 0;
    PRIMD_ASSIGN_OR_RETURN(block_, Create(job_.core, values.type, {size}, where_, job_.settings));
  }
  Array piece = block_->Slice(used_, count);
  used_ += count;
  total_ += count;
  PRIMD_RETURN_IF_ERROR(Upload(job_.core, values, piece, job_.settings));
  return piece;
}

absl::StatusOr<Array> Pieces::Join(ElementType type, const std::vector<Array>& pieces) {
  uint64_t count = 0;
  for (const Array& piece : pieces) count += piece.size();
  std::optional<Array> whole = std::exchange(block_, std::nullopt);
  if (whole && whole->size() == count && total_ == count && used_ == count) return *whole;

  PRIMD_ASSIGN_OR_RETURN(whole, Create(job_.core, type, {count}, where_, job_.settings));
  for (uint64_t at = 0; const Array& piece : pieces) {
    PRIMD_RETURN_IF_ERROR(job_.Do(Operand(piece), whole->Slice(at, piece.size())).status());
    at += piece.size();
  }
  return *whole;
}

absl::Status GrowingArray::Append(const Operand& values) {
  PRIMD_ASSIGN_OR_RETURN(const Reader reader, HostReaderOf(values));
  if (CountOf(reader.shape) == 0) return absl::OkStatus();
  PRIMD_ASSIGN_OR_RETURN(Array piece, pieces_.Put(reader));
  all_.push_back(std::move(piece));
  return absl::OkStatus();
}

absl::StatusOr<Reader> HostReaderOf(const Operand& operand) {
  const auto* const shared = Access::As<SharedArray>(operand);
  PRIMD_ASSIGN_OR_RETURN(
      std::optional<Reader> reader,
      Access::ReaderOf(shared != nullptr ? Operand(shared->type(), shared->bytes(), shared->shape())
                                         : operand));
  if (!reader) return absl::InvalidArgumentError("its operands must be on the host");
  return *std::move(reader);
}

}  // namespace primd::internal
