#include "server/plan/operand.h"

#include <algorithm>
#include <cmath>
#include <concepts>
#include <functional>
#include <numeric>
#include <type_traits>
#include <utility>
#include <vector>

#include "absl/strings/str_join.h"
#include "base/check.h"
#include "base/status_macros.h"
#include "kernels/core/convert.h"
#include "server/errors/error.h"

namespace primd::plan {
namespace {

using errors::Error;
using errors::Reason;

constexpr size_t kMaxAxes = 64;  // As in NumPy.

// Gives `value`, whose buffer is set, its shape.
absl::StatusOr<Operand> Shaped(const Declaration& declared, Value value, Form form) {
  const uint64_t count = value.buffer.size / SizeOf(value.type);
  value.shape = value.shape.value_or(Shape{count});
  if (!declared.shape.empty()) {
    PRIMD_ASSIGN_OR_RETURN(const uint64_t product,
                           CountOf(declared.field, value.type, declared.shape));
    if (product != count) {
      return Error(Reason::kInvalidShape, declared.field, ".shape is [",
                   absl::StrJoin(declared.shape, ", "),
                   "]; its product must be the number of elements, ", count);
    }
    value.shape.emplace(declared.shape.begin(), declared.shape.end());
  }
  return Operand{declared.field, std::make_shared<Value>(std::move(value)), form};
}

template <typename T, typename Number>
bool Holds(Number number) {
  if constexpr (std::is_integral_v<T>) {
    return std::in_range<T>(number);
  } else if constexpr (std::is_same_v<T, kernels::Bool>) {
    return number == 0 || number == 1;
  } else {
    return std::isfinite(kernels::Widen(kernels::Narrow<T>(number))) || !std::isfinite(number);
  }
}

std::string Text(std::integral auto number) { return absl::StrCat(number); }
std::string Text(double number) { return errors::Exactly(number); }

const char* ListOf(int64_t /*number*/) { return ".ints["; }
const char* ListOf(uint64_t /*number*/) { return ".uints["; }
const char* ListOf(double /*number*/) { return ".doubles["; }

template <typename T, typename Number>
absl::StatusOr<Value> Pack(const char* field, std::span<const Number> numbers) {
  constexpr const char* kType = NameOf(kernels::TypeOf<T>());
  if constexpr (!IsFloat(kernels::TypeOf<T>()) && std::is_floating_point_v<Number>) {
    return Error(Reason::kInvalidType, field, ".type is ", kType,
                 "; a list of doubles must have a float type, and integers go in ints or uints");
  } else {
    const auto packed = std::make_shared<std::vector<T>>(numbers.size());
    for (size_t i = 0; i < numbers.size(); ++i) {
      if (!Holds<T>(numbers[i])) {
        return Error(Reason::kInvalidValue, field, ListOf(numbers[i]), i, "] is ", Text(numbers[i]),
                     "; it must fit in ", kType);
      }
      (*packed)[i] = kernels::Narrow<T>(numbers[i]);
    }
    return Value{.type = kernels::TypeOf<T>(),
                 .buffer = Buffer::OnHost(std::span(*packed)),
                 .memory = packed};
  }
}

}  // namespace

uint64_t Value::count() const {
  return shape ? std::reduce(shape->begin(), shape->end(), uint64_t{1}, std::multiplies()) : 0;
}

bool Value::Overlaps(const Value& other) const {
  if (this == &other) return true;
  const auto meet = [](const Buffer& a, const Buffer& b) {
    return std::max(a.data, b.data) < std::min(a.data + a.size, b.data + b.size);
  };
  if (shared != nullptr) return shared == other.shared && meet(shared_bytes, other.shared_bytes);
  if (array == nullptr || array != other.array) return false;
  return ClientCanChange() ? meet(shared_bytes, other.shared_bytes) : meet(buffer, other.buffer);
}

absl::Status Unsuitable(const Operand& operand, const char* rule) {
  const bool for_nulls = operand->meaning() <= Meaning::kBool;
  return Error(Reason::kInvalidType, operand.field, " holds ", NameOf(operand->meaning()),
               for_nulls ? " with nulls; " : "; ", rule);
}

absl::StatusOr<uint64_t> CountOf(const char* field, ElementType type,
                                 std::span<const uint64_t> shape) {
  if (shape.empty() || shape.size() > kMaxAxes) {
    return Error(Reason::kInvalidShape, field, ".shape has ", shape.size(),
                 " axes; it must have between 1 and ", kMaxAxes);
  }
  // Of the axes that are not empty, so that their order does not matter.
  auto bytes = static_cast<int64_t>(SizeOf(type));
  for (const uint64_t extent : shape) {
    if (__builtin_mul_overflow(bytes, std::max<uint64_t>(extent, 1), &bytes)) {
      return Error(Reason::kInvalidShape, field, ".shape is [", absl::StrJoin(shape, ", "),
                   "]; its size in bytes must fit in 63 bits");
    }
  }
  return std::ranges::count(shape, 0) != 0 ? 0 : bytes / SizeOf(type);
}

absl::StatusOr<Operand> OperandFromBytes(const Declaration& declared,
                                         std::span<const std::byte> bytes) {
  const auto& [field, type, shape] = declared;
  if (!type) return Error(Reason::kMissingField, field, ".type is missing; data needs a type");
  const size_t element = SizeOf(*type);
  PRIMD_CHECK(reinterpret_cast<uintptr_t>(bytes.data()) % element == 0);
  if (bytes.size() % element != 0) {
    return Error(Reason::kInvalidShape, field, ".data has ", bytes.size(),
                 " bytes; it must have a multiple of ", element, ", the size of ", NameOf(*type));
  }
  return Shaped(declared, {.type = *type, .buffer = Buffer::OnHost(bytes)}, Form::kBytes);
}

template <typename Number>
absl::StatusOr<Operand> OperandFromList(const Declaration& declared,
                                        std::span<const Number> numbers) {
  const auto pack = [&]<typename T>(T) { return Pack<T>(declared.field, numbers); };
  PRIMD_ASSIGN_OR_RETURN(Value value,
                         Visit(declared.type.value_or(kernels::TypeOf<Number>()), pack));
  return Shaped(declared, std::move(value), Form::kList);
}

template absl::StatusOr<Operand> OperandFromList(const Declaration&, std::span<const int64_t>);
template absl::StatusOr<Operand> OperandFromList(const Declaration&, std::span<const uint64_t>);
template absl::StatusOr<Operand> OperandFromList(const Declaration&, std::span<const double>);

absl::StatusOr<uint64_t> ElementFromNumber(const char* field, AnyNumber number, ElementType type) {
  const auto pack = [&]<typename Number>(Number value) {
    return Visit(type, [&]<typename T>(T) -> absl::StatusOr<uint64_t> {
      if constexpr (!IsFloat(kernels::TypeOf<T>()) && std::is_floating_point_v<Number>) {
        return Error(Reason::kInvalidType, field, " is the double ", Text(value), "; for ",
                     NameOf(type), " it must be an integer");
      } else {
        if (Holds<T>(value)) return kernels::Pack<uint64_t>(kernels::Narrow<T>(value));
        return Error(Reason::kInvalidValue, field, " is ", Text(value), "; it must fit in ",
                     NameOf(type));
      }
    });
  };
  return std::visit(pack, number);
}

absl::StatusOr<Operand> OperandFromSlice(const Declaration& declared, const Slice& slice) {
  const arrays::Array& array = *slice.array;
  if (declared.type && *declared.type != array.type) {
    return Error(Reason::kInvalidType, declared.field, ".type is ", NameOf(*declared.type),
                 "; the array holds ", NameOf(array.type));
  }
  const size_t element = SizeOf(array.type);
  const uint64_t length = array.bytes / element;
  const uint64_t count = slice.count.value_or(length - std::min(slice.offset, length));
  if (!kernels::Fits(slice.offset, count, length)) {
    return Error(Reason::kOutOfBounds, declared.field, " is ", count, " elements at offset ",
                 slice.offset, "; it must lie within the array's ", length);
  }
  const auto [memory, sharing] = array.Whereabouts();
  if (slice.sharing != 0 && (sharing == nullptr || sharing->id != slice.sharing)) {
    return Error(Reason::kLostArray, declared.field,
                 " is no longer in the memory that was shared, since the server restarted");
  }
  const Buffer buffer{memory + slice.offset * element, count * element, true};
  Value value{.type = array.type,
              .buffer = buffer,
              .array = slice.array,
              .offset = slice.offset,
              .demanded_version = slice.version,
              .shared_bytes = sharing != nullptr ? buffer : Buffer(),
              .logical = slice.logical,
              .read_only = slice.read_only};
  if (count == length) value.shape = array.shape;
  return Shaped(declared, std::move(value), Form::kBytes);
}

absl::StatusOr<Operand> OperandFromShared(const Declaration& declared, const SharedSlice& slice) {
  const auto& [region, type, offset, given_count] = slice;
  if (declared.type && *declared.type != type) {
    return Error(Reason::kInvalidType, declared.field, " holds ", NameOf(type), "; it must hold ",
                 NameOf(*declared.type));
  }
  const size_t element = SizeOf(type);
  if (offset % element != 0) {
    return Error(Reason::kInvalidValue, declared.field, " is at offset_bytes ", offset,
                 "; it must be at a multiple of ", element, ", the size of ", NameOf(type));
  }
  const uint64_t length = region->bytes.size() / element;
  const uint64_t count = given_count.value_or(length - std::min(offset / element, length));
  if (!kernels::Fits(offset / element, count, length)) {
    return Error(Reason::kOutOfBounds, declared.field, " is ", count, " elements of ", NameOf(type),
                 " at offset_bytes ", offset, "; it must lie within the region's ",
                 region->bytes.size(), " bytes");
  }
  const Buffer bytes{
      .data = region->bytes.data() + offset, .size = count * element, .shared = true};
  return Shaped(declared, {.type = type, .buffer = bytes, .shared = region, .shared_bytes = bytes},
                Form::kBytes);
}

}  // namespace primd::plan
