// primd._native: the C++ client, for the Python package. _native.pyi describes it.

#include <nanobind/nanobind.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>

#include "client/python/native/arrays.h"
#include "client/python/native/calls.h"
#include "client/python/native/connection.h"
#include "client/python/native/request.h"
#include "client/python/native/values.h"

NB_MODULE(_native, module) {      // NOLINT: the macro's own code.
  using namespace primd::python;  // NOLINT(google-build-using-namespace)
  // Daemon threads may hold anything at exit.
  nb::set_leak_warnings(false);
  ImportValues();

  nb::enum_<To>(module, "To")
      .value("HOST", To::kHost)
      .value("NEW_ARRAY", To::kNewArray)
      .value("NOWHERE", To::kNowhere);
  BindArrays(module);
  nb::class_<primd::NewArray>(module, "Home")
      .def(nb::init<std::optional<primd::Array>, std::string, std::string, std::string>(),
           nb::arg("near") = nb::none(), nb::arg("for_name") = "", nb::arg("replica") = "",
           nb::arg("device") = "");
  BindCalls(module);
  nb::class_<Connection> connection = BindConnection(module);
  BindSteps(connection);
  BindCatalog(connection);
  BindTables(module, connection);
  BindTensors(module, connection);
  BindQuantileSearch(module, connection);
}
