#include "server/plan/operand.h"

#include <algorithm>
#include <cmath>
#include <type_traits>

#include "absl/strings/str_join.h"
#include "base/check.h"
#include "base/status_macros.h"
#include "server/plan/error.h"

namespace primd::plan {
namespace {

constexpr size_t kMaxAxes = 64;  // As in NumPy.

absl::StatusOr<Shape> CheckShape(const char* field, std::span<const uint64_t> shape,
                                 uint64_t count) {
  if (shape.empty()) return Shape{count};
  if (shape.size() > kMaxAxes) {
    return Error(Reason::kInvalidShape, field, ".shape has ", shape.size(),
                 " axes; it may have at most ", kMaxAxes);
  }
  uint64_t product = 1;  // Of the axes that are not empty, so that their order does not matter.
  for (const uint64_t extent : shape) {
    if (__builtin_mul_overflow(product, std::max<uint64_t>(extent, 1), &product)) {
      return Error(Reason::kInvalidShape, field, ".shape is [", absl::StrJoin(shape, ", "),
                   "]; its product must fit in 64 bits");
    }
  }
  if (std::ranges::count(shape, 0) != 0) product = 0;
  if (product != count) {
    return Error(Reason::kInvalidShape, field, ".shape is [", absl::StrJoin(shape, ", "),
                 "]; its product must be the number of elements, ", count);
  }
  return Shape(shape.begin(), shape.end());
}

template <typename T, typename Number>
bool Holds(Number number) {
  if constexpr (std::is_integral_v<T>) {
    return std::in_range<T>(number);
  } else {
    return std::isfinite(static_cast<T>(number)) || !std::isfinite(number);
  }
}

std::string Describe(size_t i, int64_t number) {
  return absl::StrCat(".ints[", i, "] is ", number);
}
std::string Describe(size_t i, uint64_t number) {
  return absl::StrCat(".uints[", i, "] is ", number);
}
std::string Describe(size_t i, double number) {
  return absl::StrCat(".doubles[", i, "] is ", Exactly(number));
}

template <typename T, typename Number>
absl::StatusOr<HostBytes> Pack(const char* field, std::span<const Number> numbers) {
  constexpr const char* kType = NameOf(kernels::TypeOf<T>());
  if constexpr (std::is_integral_v<T> && std::is_floating_point_v<Number>) {
    return Error(Reason::kInvalidType, field, ".type is ", kType,
                 "; a list of doubles must be f32 or f64, and integers go in ints or uints");
  } else {
    std::vector<T> packed(numbers.size());
    for (size_t i = 0; i < numbers.size(); ++i) {
      if (!Holds<T>(numbers[i])) {
        return Error(Reason::kInvalidValue, field, Describe(i, numbers[i]), "; it must fit in ",
                     kType);
      }
      packed[i] = static_cast<T>(numbers[i]);
    }
    return HostBytes(std::move(packed));
  }
}

}  // namespace

absl::StatusOr<Operand> OperandFromBytes(const char* field, std::optional<ElementType> type,
                                         std::span<const uint64_t> shape,
                                         std::span<const std::byte> bytes) {
  if (!type) return Error(Reason::kMissingField, field, ".type is missing; data needs a type");
  const size_t element = SizeOf(*type);
  PRIMD_CHECK(reinterpret_cast<uintptr_t>(bytes.data()) % element == 0);
  if (bytes.size() % element != 0) {
    return Error(Reason::kInvalidShape, field, ".data has ", bytes.size(),
                 " bytes; it must have a multiple of ", element, ", the size of ", NameOf(*type));
  }
  PRIMD_ASSIGN_OR_RETURN(Shape checked, CheckShape(field, shape, bytes.size() / element));
  return Operand{field, *type, std::move(checked), HostBytes(bytes), Form::kBytes};
}

template <typename Number>
absl::StatusOr<Operand> OperandFromList(const char* field, std::optional<ElementType> type,
                                        std::span<const uint64_t> shape,
                                        std::span<const Number> numbers) {
  const ElementType chosen = type.value_or(kernels::TypeOf<Number>());
  PRIMD_ASSIGN_OR_RETURN(Shape checked, CheckShape(field, shape, numbers.size()));
  PRIMD_ASSIGN_OR_RETURN(HostBytes bytes,
                         Visit(chosen, [&]<typename T>(T) { return Pack<T>(field, numbers); }));
  return Operand{field, chosen, std::move(checked), std::move(bytes), Form::kList};
}

template absl::StatusOr<Operand> OperandFromList(const char*, std::optional<ElementType>,
                                                 std::span<const uint64_t>,
                                                 std::span<const int64_t>);
template absl::StatusOr<Operand> OperandFromList(const char*, std::optional<ElementType>,
                                                 std::span<const uint64_t>,
                                                 std::span<const uint64_t>);
template absl::StatusOr<Operand> OperandFromList(const char*, std::optional<ElementType>,
                                                 std::span<const uint64_t>,
                                                 std::span<const double>);

}  // namespace primd::plan
