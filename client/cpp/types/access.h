// The library's own view of the public types.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "client/cpp/types/description.h"
#include "primd/run.h"
#include "primd/v1/operand.pb.h"

namespace primd::internal {

struct Access {
  using ScanArguments = Run::ScanArguments;
  using HistogramArguments = Run::HistogramArguments;
  using MemcpyArguments = Run::MemcpyArguments;
  using SelectArguments = Run::SelectArguments;
  using QuantileArguments = Run::QuantileArguments;
  using FillArguments = Run::FillArguments;
  static const auto& StepsOf(const Run& run) { return run.steps_; }
  static auto& StepsOf(Run& run) { return run.steps_; }

  static Array MakeArray(std::shared_ptr<Lease> lease, ElementType type, Shape shape,
                         uint64_t offset = 0) {
    return {std::move(lease), type, std::move(shape), offset};
  }
  static absl::StatusOr<Array> MakeArray(std::shared_ptr<Lease> lease, const v1::ArrayInfo& info);
  // The same positions of what the handle refers to, such as those of a table's column.
  static Array Retyped(Array array, ElementType type,
                       std::shared_ptr<const Description> description) {
    array.type_ = type;
    array.description_ = std::move(description);
    return array;
  }
  // All of the labels' offsets or bytes.
  static Array PartOf(const Array& column, v1::Part part, ElementType type, uint64_t count);
  static const Description* DescriptionOf(const Array& array) { return array.description_.get(); }
  static const std::shared_ptr<Lease>& LeaseOf(const Array& array) { return array.lease_; }
  static uint64_t OffsetOf(const Array& array) { return array.offset_; }
  // All that an allocation has room for. Calls on it fail unless the array is still in that.
  static Array InSharing(const Array& array, uint64_t sharing, uint64_t bytes) {
    Array whole(array.lease_, array.type_, Shape(1, bytes / SizeOf(array.type_)), 0);
    whole.sharing_ = sharing;
    return whole;
  }
  static absl::Status SetSlice(const Array& array, v1::ArraySlice& message);

  static SharedArray MakeShared(std::shared_ptr<SharedRegion> region, ElementType type,
                                Shape shape);
  static void SetSlice(const SharedArray& array, v1::SharedSlice& message);
  // As it advertises itself.
  static const std::string& ReplicaOf(const SharedArray& array);
  static SharedRegion& RegionOf(const SharedArray& array) { return *array.region_; }

  template <typename Kind>
  static const Kind* As(const Operand& operand) {
    return std::get_if<Kind>(&operand.source_);
  }
  // Whether it is on the host, in memory that only the caller keeps alive.
  static bool Borrows(const Operand& operand);
  // Nothing, unless the operand is on the host. The reader is valid for as long as the operand is.
  static absl::StatusOr<std::optional<Reader>> ReaderOf(const Operand& operand);
};

void SetHandle(const ArrayHandle& handle, v1::ArrayHandle& message);
ArrayHandle ToHandle(const v1::ArrayHandle& message);

inline uint64_t BytesOf(const Reader& reader) {
  return CountOf(reader.shape) * SizeOf(reader.type);
}
// Some of the elements, along one axis.
Reader PartOf(const Reader& whole, uint64_t first, uint64_t count);

}  // namespace primd::internal
