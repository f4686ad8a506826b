#include "primd/array.h"

#include <array>
#include <utility>

#include "base/status_macros.h"
#include "client/cpp/types/access.h"
#include "client/cpp/types/lease.h"

namespace primd {

const char* NameOf(SaveState state) {
  constexpr std::array kNames = {"unnamed", "off", "saved", "pending", "failing", "behind", "lost"};
  return kNames.at(static_cast<size_t>(state));
}

Array::Array(std::shared_ptr<internal::Lease> lease, ElementType type, Shape shape, uint64_t offset)
    : lease_(std::move(lease)), type_(type), shape_(std::move(shape)), offset_(offset) {}

const ArrayHandle& Array::handle() const { return lease_->handle(); }

const LogicalType* Array::logical() const {
  return description_ != nullptr && description_->logical ? &*description_->logical : nullptr;
}

bool Array::is_table() const { return description_ != nullptr && !description_->fields.empty(); }

Array Array::Raw() const {
  if (logical() == nullptr) return *this;
  return internal::Access::Retyped(*this, type_, description_->OfPart(v1::PART_RAW));
}

Array Array::Slice(uint64_t offset, uint64_t count) const {
  Array slice = *this;
  slice.shape_.assign(1, count);
  slice.offset_ += offset;
  slice.in_bounds_ = in_bounds_ && offset <= size() && count <= size() - offset;
  return slice;
}

Array Array::Reshape(Shape shape) const {
  Array reshaped = *this;
  reshaped.shape_ = std::move(shape);
  reshaped.in_bounds_ = in_bounds_ && reshaped.size() == size();
  return reshaped;
}

Array Array::AtVersion(uint64_t version) const {
  Array pinned = *this;
  pinned.version_ = version;
  return pinned;
}

namespace internal {

void SetHandle(const ArrayHandle& handle, v1::ArrayHandle& message) {
  message.set_address(handle.address);
  message.set_instance_id(handle.instance_id);
  message.set_id(handle.id);
}

ArrayHandle ToHandle(const v1::ArrayHandle& message) {
  return {message.address(), message.instance_id(), message.id()};
}

absl::StatusOr<Array> Access::MakeArray(std::shared_ptr<Lease> lease, const v1::ArrayInfo& info) {
  PRIMD_ASSIGN_OR_RETURN(const ElementType type, ToType(info.type()));
  Array array(std::move(lease), type, Shape(info.shape().begin(), info.shape().end()), 0);
  PRIMD_ASSIGN_OR_RETURN(array.description_, Description::Of(info));
  return array;
}

Array Access::PartOf(const Array& column, v1::Part part, ElementType type, uint64_t count) {
  return Retyped(Array(column.lease_, type, Shape(1, count), 0), type,
                 column.description_->OfPart(part));
}

absl::Status Access::SetSlice(const Array& array, v1::ArraySlice& message) {
  if (!array.in_bounds_) {
    return absl::OutOfRangeError("a slice of " + std::to_string(array.size()) +
                                 " elements reaches outside the array that it was taken from, or "
                                 "was reshaped from another number");
  }
  SetHandle(array.handle(), *message.mutable_array()->mutable_handle());
  message.set_offset(array.offset_);
  message.set_count(array.size());
  if (array.version_) message.set_version(*array.version_);
  message.set_sharing(array.sharing_);
  if (const Description* description = array.description_.get()) {
    if (description->column) message.set_column(*description->column);
    message.set_part(description->part);
  }
  return absl::OkStatus();
}

}  // namespace internal
}  // namespace primd
