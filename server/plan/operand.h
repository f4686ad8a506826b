#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <variant>

#include "absl/status/statusor.h"
#include "kernels/core/element_type.h"
#include "server/arrays/array.h"
#include "server/arrays/shared_region.h"
#include "server/plan/buffer.h"

namespace primd::plan {

using arrays::Shape;
using kernels::ElementType;

// How elements travel: packed, or as a list of numbers.
enum class Form : uint8_t { kBytes, kList };

// Elements that a request reads or makes. A result and the operands that refer to it share one.
struct Value {
  ElementType type{};
  std::optional<Shape> shape{};  // Unknown while it depends on data.
  // A result's is allocated when its operation runs, but `on_device` is settled before.
  Buffer buffer{};
  std::shared_ptr<arrays::Array> array{};  // If the buffer lies in one.
  uint64_t offset = 0;                     // Of its first element there.
  std::optional<uint64_t> demanded_version{};
  std::shared_ptr<void> memory{};                        // If the buffer is the value's own.
  std::shared_ptr<const arrays::SharedRegion> shared{};  // If it was given in shared memory.
  // Where it lies if that is so, or its array is shared. `buffer` is then this, or a snapshot.
  Buffer shared_bytes{};
  std::shared_ptr<const arrays::LogicalType> logical{};  // Null for plain numbers.
  bool read_only = false;

  Meaning meaning() const { return logical != nullptr ? logical->meaning() : Meaning::kNumber; }
  std::optional<uint64_t> null_bits() const {
    return logical != nullptr ? logical->null_bits : std::nullopt;
  }
  // Those of integers. A float's null is a NaN, which kernels know.
  std::optional<uint64_t> integer_null_bits() const {
    return IsFloat(type) ? std::nullopt : null_bits();
  }
  // Whether an operation that knows nothing of logical types treats it rightly.
  bool IsPlain() const { return meaning() == Meaning::kNumber && !integer_null_bits(); }

  // Both are 0 while the shape is unknown.
  uint64_t count() const;
  uint64_t bytes() const { return count() * SizeOf(type); }

  Buffer Items(uint64_t first, uint64_t count) const {
    return buffer.Sub(first * SizeOf(type), count * SizeOf(type));
  }
  bool ClientCanChange() const { return shared != nullptr || shared_bytes.data != nullptr; }
  bool IsSnapshot() const { return ClientCanChange() && buffer.data != shared_bytes.data; }
  bool InSlot() const { return shared != nullptr && shared->is_slot; }
  // Whether both are known to be the same elements, for as long as one operation runs.
  bool IsSameAs(const Value& other) const {
    return this == &other || (array != nullptr && array == other.array && offset == other.offset &&
                              buffer.data == other.buffer.data && type == other.type &&
                              count() == other.count() && logical == other.logical);
  }
  bool Overlaps(const Value& other) const;
};

struct Operand {
  const char* field = "";  // Its path in the request, for messages.
  std::shared_ptr<Value> value;
  Form form = Form::kBytes;

  Value* operator->() const { return value.get(); }
};

// The error for an operand whose logical type does not suit its use.
absl::Status Unsuitable(const Operand& operand, const char* rule);

// The number of elements, if their bytes can be counted in 63 bits.
absl::StatusOr<uint64_t> CountOf(const char* field, ElementType type,
                                 std::span<const uint64_t> shape);

// What a request says of an operand besides its elements. An empty shape means one axis.
struct Declaration {
  const char* field;
  std::optional<ElementType> type{};
  std::span<const uint64_t> shape{};
};

// `bytes` must be aligned to the type, and outlive the operand.
absl::StatusOr<Operand> OperandFromBytes(const Declaration& declared,
                                         std::span<const std::byte> bytes);

// Number is int64_t, uint64_t or double, and is also the default type.
template <typename Number>
absl::StatusOr<Operand> OperandFromList(const Declaration& declared,
                                        std::span<const Number> numbers);

using AnyNumber = std::variant<int64_t, uint64_t, double>;

// One number as an element of `type`, packed, under the rules of a list.
absl::StatusOr<uint64_t> ElementFromNumber(const char* field, AnyNumber number, ElementType type);

struct Slice {
  std::shared_ptr<arrays::Array> array;
  uint64_t offset = 0;
  std::optional<uint64_t> count{};
  std::optional<uint64_t> version{};
  std::shared_ptr<const arrays::LogicalType> logical{};
  bool read_only = false;
  uint64_t sharing = 0;  // If not 0, the one that the array must have.
};

// By default a whole array keeps its shape.
absl::StatusOr<Operand> OperandFromSlice(const Declaration& declared, const Slice& slice);

struct SharedSlice {
  std::shared_ptr<const arrays::SharedRegion> region;
  ElementType type;
  uint64_t offset_bytes = 0;
  std::optional<uint64_t> count{};
};

absl::StatusOr<Operand> OperandFromShared(const Declaration& declared, const SharedSlice& slice);

}  // namespace primd::plan
