#include "server/protocol/fields.h"

#include <chrono>
#include <string>
#include <type_traits>
#include <utility>

#include "base/status_macros.h"
#include "server/protocol/tables.h"

namespace primd::protocol {
namespace {

using errors::Error;
using errors::Reason;

constexpr double kLongestLeaseSeconds = 1e9;

void SetHandle(const Backend& backend, const arrays::Array& array, v1::ArrayHandle& message) {
  const arrays::Handle handle = backend.store.HandleOf(array);
  message.set_address(handle.address);
  message.set_instance_id(handle.instance_id);
  message.set_id(handle.id);
}

void SetStanding(const state::Keeper::Standing& standing, v1::ArrayInfo& info) {
  info.set_save_state(
      static_cast<v1::SaveState>(v1::SAVE_STATE_OFF + static_cast<int>(standing.state)));
  info.set_save_detail(standing.detail);
  if (standing.checkpoint)
    info.set_checkpoint_time(absl::ToDoubleSeconds(*standing.checkpoint - absl::UnixEpoch()));
}

void SetList(kernels::ElementType type, const std::string& bytes, v1::Operand& message) {
  Visit(type, [&]<typename T>(T) {
    const auto fill = [&](auto& list) {
      const std::span elements(reinterpret_cast<const T*>(bytes.data()), bytes.size() / sizeof(T));
      list.Reserve(static_cast<int>(elements.size()));
      for (const T element : elements) list.AddAlreadyReserved(kernels::Widen(element));
    };
    if constexpr (IsFloat(kernels::TypeOf<T>())) {
      fill(*message.mutable_doubles());
    } else if constexpr (std::is_signed_v<T>) {
      fill(*message.mutable_ints());
    } else {
      fill(*message.mutable_uints());
    }
  });
}

}  // namespace

v1::ElementType ToProto(kernels::ElementType type) {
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
    case kBool: return v1::ELEMENT_TYPE_BOOL;
    case kF16: return v1::ELEMENT_TYPE_F16;
    case kBF16: return v1::ELEMENT_TYPE_BF16;
      // clang-format on
  }
  __builtin_unreachable();
}

absl::Status Missing(const char* field, const char* member) {
  return Error(Reason::kMissingField, field, member, " is missing; it must be given");
}

absl::Status UnknownEnum(const char* field, int value, const char* type) {
  return Error(Reason::kInvalidValue, field, " is ", value, "; it must be a value of ", type);
}

absl::StatusOr<std::optional<kernels::ElementType>> ToType(v1::ElementType type, const char* field,
                                                           const char* member) {
  if (type == v1::ELEMENT_TYPE_UNSPECIFIED) return std::nullopt;
  for (const kernels::ElementType known : kernels::kElementTypes) {
    if (ToProto(known) == type) return known;
  }
  return Error(Reason::kInvalidType, field, member, " is ", static_cast<int>(type),
               "; it must be a value of ElementType");
}

absl::StatusOr<plan::Form> ToForm(v1::Form form, plan::Form by_default) {
  if (!v1::Form_IsValid(form)) return UnknownEnum("form", form, "Form");
  if (form == v1::FORM_UNSPECIFIED) return by_default;
  return form == v1::FORM_LIST ? plan::Form::kList : plan::Form::kBytes;
}

absl::StatusOr<plan::AnyNumber> ToNumber(const v1::Number& number, const char* field,
                                         const char* member) {
  PRIMD_RETURN_IF_ERROR(CheckKnown(number, field));
  switch (number.value_case()) {
    case v1::Number::kIntValue:
      return number.int_value();
    case v1::Number::kUintValue:
      return number.uint_value();
    case v1::Number::kDoubleValue:
      return number.double_value();
    case v1::Number::VALUE_NOT_SET:
      break;
  }
  return Missing(field, member);
}

absl::StatusOr<arrays::Lease> ToLease(double seconds) {
  if (seconds == 0) return std::nullopt;
  if (seconds > 0 && seconds <= kLongestLeaseSeconds) {
    return std::chrono::ceil<arrays::Clock::duration>(std::chrono::duration<double>(seconds));
  }
  return Error(Reason::kInvalidValue, "lease_seconds is ", errors::Exactly(seconds),
               "; it must be between 0 and ", kLongestLeaseSeconds);
}

absl::StatusOr<arrays::Handle> ToHandle(const v1::ArrayHandle& handle, const char* field) {
  PRIMD_RETURN_IF_ERROR(CheckKnown(handle, field));
  if (handle.instance_id().empty()) return Missing(field, "'s handle.instance_id");
  return arrays::Handle{handle.address(), handle.instance_id(), handle.id()};
}

absl::StatusOr<arrays::Reference> ToReference(const v1::ArrayRef& reference, const char* field) {
  PRIMD_RETURN_IF_ERROR(CheckKnown(reference, field));
  if (reference.key_case() == v1::ArrayRef::kName) return reference.name();
  if (!reference.has_handle()) return Missing(field, "'s handle or name");
  PRIMD_ASSIGN_OR_RETURN(arrays::Handle handle, ToHandle(reference.handle(), field));
  return handle;
}

void SetFailure(const absl::Status& status, v1::Failure& message) {
  message.set_code(static_cast<uint32_t>(status.code()));
  message.set_message(std::string(status.message()));
  message.set_reason(errors::ReasonOf(status));
  if (const errors::RetryHint hint = errors::RetryHintOf(status))
    message.set_retry_after_ms(hint->count());
}

void Describe(const Backend& backend, const arrays::Entry& entry, v1::ArrayInfo& info,
              bool with_columns) {
  const arrays::Array& array = *entry.array;
  SetHandle(backend, array, *info.mutable_handle());
  info.set_name(entry.name);
  info.set_type(ToProto(array.type));
  info.mutable_shape()->Add(array.shape.begin(), array.shape.end());
  info.set_version(array.version);
  if (entry.lease) info.set_lease_seconds(std::chrono::duration<double>(*entry.lease).count());
  info.set_device(backend.fleet.engines()[array.device]->id());
  if (!entry.name.empty()) SetStanding(backend.keeper.StandingOf(entry.array), info);
  if (array.logical != nullptr) Describe(*array.logical, *info.mutable_logical());
  if (array.table != nullptr) Describe(*array.table, with_columns, *info.mutable_table());
  if (array.accumulator == nullptr) return;
  info.set_accumulator(true);
  const kernels::Grid& grid = array.accumulator->binning.grid;
  for (uint32_t axis = 0; axis < grid.axis_count; ++axis)
    info.add_sample_types(ToProto(grid.axes[axis].sample_type));
}

void SetResult(const Backend& backend, plan::Result& result, v1::Operand& message) {
  const plan::Value& value = *result.value;
  message.set_type(ToProto(value.type));
  if (value.shape) message.mutable_shape()->Add(value.shape->begin(), value.shape->end());
  if (value.logical != nullptr) Describe(*value.logical, *message.mutable_logical());
  const auto* response = result.goes<plan::ToResponse>();
  if (value.shared != nullptr) {
    v1::SharedSlice& slice = *message.mutable_shared();
    slice.set_region(value.shared->id);
    slice.set_offset_bytes(value.shared_bytes.data - value.shared->bytes.data());
    slice.set_type(message.type());
    slice.set_count(value.count());
  } else if (response == nullptr) {
    v1::ArraySlice& slice = *message.mutable_resident();
    SetHandle(backend, *value.array, *slice.mutable_array()->mutable_handle());
    slice.set_offset(value.offset);
    slice.set_count(value.count());
  } else if (response->form == plan::Form::kBytes) {
    message.set_data(result.TakeBytes());
  } else {
    SetList(value.type, result.TakeBytes(), message);
  }
}

}  // namespace primd::protocol
