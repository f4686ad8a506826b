// Where a call's inputs come from, and where its results go.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <ranges>
#include <span>
#include <string>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

#include "absl/status/status.h"
#include "primd/array.h"
#include "primd/host_array.h"
#include "primd/shared_array.h"

namespace primd {

// Typed, so that no integer passes through a double.
using Number = std::variant<int64_t, uint64_t, double>;

// Elements that are fetched a chunk at a time, so that they need not fit in memory.
struct Reader {
  ElementType type;
  Shape shape;
  // Fills `bytes` from `offset`, in whole elements. Threads call it at once, and may ask again.
  std::function<absl::Status(uint64_t offset, std::span<std::byte> bytes)> read;
};

// Elements in this process's memory, in any order, with gaps, or in the other byte order. They are
// packed a chunk at a time, as they are sent.
struct StridedView {
  ElementType type;
  const std::byte* first;  // The element whose indices are all 0. It need not be aligned.
  Shape shape;
  std::vector<int64_t> strides;  // In bytes, for each axis. They may be negative or 0.
  bool byte_swapped = false;
  // Keeps the memory alive. Without one, an asynchronous call copies what it cannot send at once.
  std::shared_ptr<const void> owner{};
};

// The caller's own memory for a result, which must have this type and fill it. Chunks arrive in
// parallel. It may not overlap an operand, and a call that fails may have written a part of it.
struct HostBuffer {
  ElementType type;
  std::span<std::byte> bytes;
};

// Takes a result a chunk at a time: `begin` once, then `append` in order, one call at a time.
struct Writer {
  std::function<absl::Status(ElementType type, const Shape& shape)> begin;
  std::function<absl::Status(std::span<const std::byte> bytes)> append;
};

struct ToHost {};

// By default a result comes to the host or, in a Run, goes only to later steps.
using Placement =
    std::variant<std::monostate, ToHost, NewArray, Array, Writer, SharedArray, HostBuffer>;

// A result: on the host, in an array, or in shared memory. It is an empty HostArray if it went to
// a Writer or a HostBuffer, or nowhere.
class Output {
 public:
  Output() = default;
  explicit Output(HostArray host) : place_(std::move(host)) {}
  explicit Output(Array array) : place_(std::move(array)) {}
  explicit Output(SharedArray shared) : place_(std::move(shared)) {}

  bool resident() const { return std::holds_alternative<Array>(place_); }
  bool shared() const { return std::holds_alternative<SharedArray>(place_); }
  // Each aborts if the result is of another kind.
  const HostArray& host() const;
  const Array& array() const;
  const SharedArray& shared_array() const;

  template <Element T>
  std::span<const T> values() const& {
    return shared() ? shared_array().values<T>() : host().values<T>();
  }
  template <Element T>
  void values() const&& = delete;  // They would be gone by the time they were read.

 private:
  friend class Operand;

  std::variant<HostArray, Array, SharedArray> place_;
};

// A result of an earlier step of a Run.
struct StepResult {
  uint32_t index;
  std::string field;
};

// A call's input. It borrows what it is given by reference, which must then outlive it, and owns
// what it is given as a temporary.
class Operand {
 public:
  // An empty shape means one axis.
  Operand(ElementType type, std::span<const std::byte> bytes, Shape shape = {})
      : source_(Memory{type, bytes, std::move(shape), nullptr}) {}

  // NOLINTBEGIN(google-explicit-constructor): each of these is passed as it is.
  template <std::ranges::contiguous_range Range>
    requires Element<std::ranges::range_value_t<Range>>
  Operand(Range&& elements, Shape shape = {}) {
    constexpr ElementType kType = ElementTypeOf<std::ranges::range_value_t<Range>>();
    if constexpr (std::ranges::borrowed_range<Range>) {
      source_ = Memory{kType, std::as_bytes(std::span(elements)), std::move(shape), nullptr};
    } else {
      auto owned =
          std::make_shared<const std::remove_cvref_t<Range>>(std::forward<Range>(elements));
      source_ = Memory{kType, std::as_bytes(std::span(*owned)), std::move(shape), owned};
    }
  }
  Operand(const HostArray& array) : Operand(array.type(), array.bytes(), array.shape()) {}
  Operand(HostArray&& array);
  Operand(const Output& output);
  Operand(Output&& output);
  Operand(StridedView view) : source_(std::move(view)) {}
  Operand(Reader reader) : source_(std::move(reader)) {}
  Operand(Array array) : source_(std::move(array)) {}
  Operand(SharedArray shared) : source_(std::move(shared)) {}
  Operand(StepResult result) : source_(std::move(result)) {}
  // NOLINTEND(google-explicit-constructor)

  // Its elements, if it was made of a range, of bytes or of a HostArray. Else empty.
  std::span<const std::byte> bytes() const {
    const auto* memory = std::get_if<Memory>(&source_);
    return memory != nullptr ? memory->bytes : std::span<const std::byte>();
  }
  // Null unless it was made of one.
  const Reader* reader() const { return std::get_if<Reader>(&source_); }

 private:
  friend struct internal::Access;
  struct Memory {
    ElementType type = ElementType::kU8;
    std::span<const std::byte> bytes;
    Shape shape;
    std::shared_ptr<const void> owner;
  };

  std::variant<StepResult, Memory, StridedView, Reader, Array, SharedArray> source_;
};

}  // namespace primd
