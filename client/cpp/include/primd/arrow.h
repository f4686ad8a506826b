// The structures of Arrow's C data interface. They are an ABI, which every library declares for
// itself under these guards: https://arrow.apache.org/docs/format/CDataInterface.html
#pragma once

#include <cstdint>

// NOLINTBEGIN: the names and types are the specification's.
extern "C" {

#ifndef ARROW_C_DATA_INTERFACE
#define ARROW_C_DATA_INTERFACE

#define ARROW_FLAG_DICTIONARY_ORDERED 1
#define ARROW_FLAG_NULLABLE 2
#define ARROW_FLAG_MAP_KEYS_SORTED 4

struct ArrowSchema {
  const char* format;
  const char* name;
  const char* metadata;
  int64_t flags;
  int64_t n_children;
  ArrowSchema** children;
  ArrowSchema* dictionary;
  void (*release)(ArrowSchema*);
  void* private_data;
};

struct ArrowArray {
  int64_t length;
  int64_t null_count;
  int64_t offset;
  int64_t n_buffers;
  int64_t n_children;
  const void** buffers;
  ArrowArray** children;
  ArrowArray* dictionary;
  void (*release)(ArrowArray*);
  void* private_data;
};
#endif

#ifndef ARROW_C_STREAM_INTERFACE
#define ARROW_C_STREAM_INTERFACE

struct ArrowArrayStream {
  int (*get_schema)(ArrowArrayStream*, ArrowSchema* out);
  int (*get_next)(ArrowArrayStream*, ArrowArray* out);
  const char* (*get_last_error)(ArrowArrayStream*);
  void (*release)(ArrowArrayStream*);
  void* private_data;
};
#endif
}
// NOLINTEND

namespace primd {

// One of those three, which it releases.
template <typename Struct>
class Owned {
 public:
  Owned() = default;
  // Takes it over, and marks the original as released.
  explicit Owned(Struct& original) : value_(original) { original.release = nullptr; }
  Owned(Owned&& other) noexcept : Owned(other.value_) {}
  Owned& operator=(Owned&& other) noexcept {
    const Owned old(value_);
    value_ = other.Release();
    return *this;
  }
  ~Owned() {
    if (value_.release != nullptr) value_.release(&value_);
  }

  explicit operator bool() const { return value_.release != nullptr; }
  Struct* get() { return &value_; }
  Struct& operator*() { return value_; }
  const Struct& operator*() const { return value_; }
  const Struct* operator->() const { return &value_; }
  // For whoever is to own it next.
  Struct Release() {
    const Struct all = value_;
    value_.release = nullptr;
    return all;
  }

 private:
  Struct value_{};
};

}  // namespace primd
