#include "client/python/native/values.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>

#include <array>
#include <chrono>
#include <optional>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "client/python/native/gil.h"
#include "primd/client.h"

namespace primd::python {
namespace {

using nb::literals::operator""_a;

// It is never released, so that a static may keep it.
nb::handle Imported(const char* module, const char* name) {
  return nb::object(nb::module_::import_(module).attr(name)).release();
}

std::optional<double> InSeconds(std::optional<std::chrono::duration<double>> duration) {
  return duration ? std::optional(duration->count()) : std::nullopt;
}

std::optional<std::string> UnlessEmpty(const std::string& text) {
  return text.empty() ? std::nullopt : std::optional(text);
}

[[noreturn]] void Throw(nb::handle error) {
  PyErr_SetObject(error.type().ptr(), error.ptr());
  throw nb::python_error();
}

// Not statics of the functions that use them: an import can free the GIL, and a second thread would
// then wait for the static while it held the GIL.
struct {
  nb::handle error_of, closed_error, element_type_of, dtype_of, info;
} imports;

// These two are filled as they are needed, under the GIL.
std::array<nb::handle, kElementTypes.size() + 1> dtypes;
absl::flat_hash_map<const char*, nb::handle>& Names() {
  static auto& names = *new absl::flat_hash_map<const char*, nb::handle>();
  return names;
}

}  // namespace

void ImportValues() {
  imports = {.error_of = Imported("primd._errors", "error_of"),
             .closed_error = Imported("primd._errors", "ClosedError"),
             .element_type_of = Imported("primd._dtypes", "element_type_of"),
             .dtype_of = Imported("primd._dtypes", "dtype_of"),
             .info = nb::module_::import_("primd._info").release()};
}

nb::object Attribute(nb::handle object, const char* name) {
  nb::handle& interned = Names()[name];
  if (!interned) interned = PyUnicode_InternFromString(name);
  return nb::getattr(object, interned);
}

void Raise(const absl::Status& status) {
  Throw(CallPython(imports.error_of, absl::StatusCodeToString(status.code()),
                   nb::bytes(status.message().data(), status.message().size()), ReasonOf(status),
                   InSeconds(RetryHintOf(status)), UnlessEmpty(RequestIdOf(status))));
}

void RaiseClosed() { Throw(CallPython(imports.closed_error, "the client is closed")); }

ElementType ToElementType(nb::handle dtype) {
  for (const ElementType type : kElementTypes) {
    if (dtype.is(dtypes[static_cast<size_t>(type)])) return type;
  }
  return static_cast<ElementType>(nb::cast<int>(CallPython(imports.element_type_of, dtype)));
}

nb::object ToDtype(ElementType type) {
  nb::handle& dtype = dtypes[static_cast<size_t>(type)];
  if (!dtype) dtype = CallPython(imports.dtype_of, static_cast<int>(type)).release();
  return nb::borrow(dtype);
}

nb::tuple ToTuple(const Shape& shape) {
  nb::list extents;
  for (const uint64_t extent : shape) extents.append(extent);
  return nb::tuple(extents);
}

nb::object ToPython(const Execution& execution) {
  return CallPython(imports.info.attr("Execution"), "device"_a = execution.device,
                    "batch_size"_a = execution.batch_size,
                    "queue_seconds"_a = execution.queue_time.count(),
                    "run_seconds"_a = execution.run_time.count(),
                    "transfer_in_seconds"_a = execution.transfer_in_time.count(),
                    "kernel_seconds"_a = execution.kernel_time.count(),
                    "transfer_out_seconds"_a = execution.transfer_out_time.count(),
                    "transport"_a = execution.transport, "request_id"_a = execution.request_id,
                    "replica"_a = execution.replica);
}

nb::object ToPython(const ArrayInfo& info) {
  std::optional<double> checkpoint_time;
  if (info.checkpoint)
    checkpoint_time = std::chrono::duration<double>(info.checkpoint->time_since_epoch()).count();
  nb::list sample_dtypes;
  for (const ElementType type : info.sample_types) sample_dtypes.append(ToDtype(type));
  return CallPython(imports.info.attr("ArrayInfo"), "name"_a = UnlessEmpty(info.name),
                    "dtype"_a = ToDtype(info.type), "shape"_a = ToTuple(info.shape),
                    "version"_a = info.version, "lease"_a = InSeconds(info.lease),
                    "device"_a = info.device, "accumulator"_a = info.accumulator,
                    "address"_a = info.handle.address, "sample_dtypes"_a = nb::tuple(sample_dtypes),
                    "columns"_a = info.columns, "save_state"_a = NameOf(info.save_state),
                    "save_detail"_a = UnlessEmpty(info.save_detail),
                    "checkpoint_time"_a = checkpoint_time);
}

nb::object ToPython(const ServerInfo::Device& device) {
  return CallPython(imports.info.attr("Device"), "id"_a = device.id, "name"_a = device.name,
                    "memory_bytes"_a = device.memory_bytes, "lanes"_a = device.lanes,
                    "max_array_bytes"_a = device.max_array_bytes,
                    "array_bytes"_a = device.array_bytes, "free_bytes"_a = device.free_bytes,
                    "uuid"_a = device.uuid, "replica"_a = device.replica);
}

nb::object ToPython(const ServerInfo& info) {
  nb::list devices;
  for (const ServerInfo::Device& device : info.devices) devices.append(ToPython(device));
  const nb::dict limits;
  for (const auto& [name, member] : kLimitFields) limits[name] = info.limits.*member;
  return CallPython(imports.info.attr("ServerInfo"), "version"_a = info.version,
                    "commit"_a = info.commit, "instance_id"_a = info.instance_id,
                    "devices"_a = nb::tuple(devices),
                    "limits"_a = CallPython(imports.info.attr("Limits"), **limits),
                    "shm_socket"_a = UnlessEmpty(info.shm_socket),
                    "tenant"_a = UnlessEmpty(info.tenant).value_or("default"),
                    "address"_a = info.address, "saves"_a = info.saves);
}

}  // namespace primd::python
