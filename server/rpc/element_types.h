#pragma once

#include "kernels/element_type.h"
#include "primd/v1/operand.pb.h"

namespace primd::rpc {

constexpr v1::ElementType ToProto(kernels::ElementType type) {
  using enum kernels::ElementType;
  switch (type) {
      // clang-format off
    case kI8:  return v1::ELEMENT_TYPE_I8;
    case kI16: return v1::ELEMENT_TYPE_I16;
    case kI32: return v1::ELEMENT_TYPE_I32;
    case kI64: return v1::ELEMENT_TYPE_I64;
    case kU8:  return v1::ELEMENT_TYPE_U8;
    case kU16: return v1::ELEMENT_TYPE_U16;
    case kU32: return v1::ELEMENT_TYPE_U32;
    case kU64: return v1::ELEMENT_TYPE_U64;
    case kF32: return v1::ELEMENT_TYPE_F32;
    case kF64: return v1::ELEMENT_TYPE_F64;
      // clang-format on
  }
  __builtin_unreachable();
}

}  // namespace primd::rpc
