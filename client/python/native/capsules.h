// Arrow's structures in the capsules by which Python's libraries exchange them.
#pragma once

#include <nanobind/nanobind.h>

#include <memory>
#include <type_traits>
#include <utility>

#include "primd/arrow.h"

namespace primd::python {

namespace nb = nanobind;

template <typename Struct>
inline constexpr const char* kCapsuleName = "arrow_array_stream";
template <>
inline constexpr const char* kCapsuleName<ArrowSchema> = "arrow_schema";
template <>
inline constexpr const char* kCapsuleName<ArrowArray> = "arrow_array";

// It stays the capsule's.
template <typename Struct>
Struct* InCapsule(nb::handle capsule) {
  auto* const held =
      static_cast<Struct*>(PyCapsule_GetPointer(capsule.ptr(), kCapsuleName<Struct>));
  if (held == nullptr) throw nb::python_error();
  if (held->release == nullptr) throw nb::value_error("the Arrow data has been used up");
  return held;
}

template <typename Struct>
nb::capsule ToCapsule(Owned<Struct> owned) {
  return {new Struct(owned.Release()), kCapsuleName<Struct>, [](void* pointer) noexcept {
            const std::unique_ptr<Struct> held(static_cast<Struct*>(pointer));
            const Owned<Struct> released(*held);
          }};
}

}  // namespace primd::python
