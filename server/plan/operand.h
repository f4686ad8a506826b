#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "absl/status/statusor.h"
#include "kernels/element_type.h"

namespace primd::plan {

using kernels::ElementType;
using Shape = absl::InlinedVector<uint64_t, 2>;

// Bytes in host memory. They are either borrowed from the request or shared among the copies.
class HostBytes {
 public:
  HostBytes() = default;
  explicit HostBytes(std::span<const std::byte> borrowed) : view_(borrowed) {}
  template <typename T>
  explicit HostBytes(std::vector<T> values) {
    auto owned = std::make_shared<const std::vector<T>>(std::move(values));
    view_ = std::as_bytes(std::span(*owned));
    owner_ = std::move(owned);
  }

  std::span<const std::byte> view() const { return view_; }

 private:
  std::span<const std::byte> view_;
  std::shared_ptr<const void> owner_;
};

// How elements travel: packed, or as a list of numbers.
enum class Form : uint8_t { kBytes, kList };

// An array whose type, shape and length agree.
struct Operand {
  const char* field = "";  // Its path in the request, for messages.
  ElementType type{};
  Shape shape;
  HostBytes bytes;
  Form form = Form::kBytes;

  uint64_t size() const { return bytes.view().size(); }
  uint64_t count() const { return size() / SizeOf(type); }

  template <typename T>
  std::span<const T> elements() const {
    return {reinterpret_cast<const T*>(bytes.view().data()), count()};
  }
};

// An empty `shape` means one axis. `bytes` must be aligned to the type, and outlive the operand.
absl::StatusOr<Operand> OperandFromBytes(const char* field, std::optional<ElementType> type,
                                         std::span<const uint64_t> shape,
                                         std::span<const std::byte> bytes);

// Number is int64_t, uint64_t or double, and is also the default type.
template <typename Number>
absl::StatusOr<Operand> OperandFromList(const char* field, std::optional<ElementType> type,
                                        std::span<const uint64_t> shape,
                                        std::span<const Number> numbers);

}  // namespace primd::plan
