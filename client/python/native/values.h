// The client's small types as Python's: errors, element types, shapes and descriptions. The classes
// are those of _errors.py, _dtypes.py and _info.py.
#pragma once

#include <nanobind/nanobind.h>

#include "absl/status/status.h"
#include "primd/operations.h"

namespace primd::python {

namespace nb = nanobind;

// Once, before any of the rest.
void ImportValues();

// `object.name`, for a literal name. Python finds an interned one several times sooner.
nb::object Attribute(nb::handle object, const char* name);

[[noreturn]] void Raise(const absl::Status& status);
[[noreturn]] void RaiseClosed();
inline void RaiseIfError(const absl::Status& status) {
  if (!status.ok()) Raise(status);
}

ElementType ToElementType(nb::handle dtype);
nb::object ToDtype(ElementType type);
nb::tuple ToTuple(const Shape& shape);

nb::object ToPython(const Execution& execution);
nb::object ToPython(const ArrayInfo& info);
nb::object ToPython(const ServerInfo::Device& device);
nb::object ToPython(const ServerInfo& info);

}  // namespace primd::python
