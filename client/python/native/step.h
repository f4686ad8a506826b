// The request of an operation reads a Step of _exchange.py, whose values have been checked there,
// and the places of its results by name. It gives a dict of those results.
#pragma once

#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/unique_ptr.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include <optional>
#include <string_view>
#include <utility>

#include "absl/strings/str_cat.h"
#include "client/python/native/request.h"
#include "client/python/native/values.h"

namespace primd::python {

template <typename T>
T Field(nb::handle object, const char* name) {
  T value{};
  if (nb::try_cast(Attribute(object, name), value)) return value;
  throw nb::value_error(absl::StrCat(name, " is not a value that the daemon takes").c_str());
}

// One of an operation's results.
template <typename Options, typename Results>
struct Named {
  const char* name;
  Placement Options::* place;
  Output Results::* output;
};

// Whether a result there is a new array, here or on the device.
inline bool IsNew(const Placement& place) {
  return std::holds_alternative<ToHost>(place) || std::holds_alternative<NewArray>(place);
}

nb::dict NewResults(const auto& names, const auto& options, auto& results) {
  const nb::dict made;
  for (const auto& [name, place, output] : names) {
    if (IsNew(options.*place)) made[name] = ToPython(std::move(results.*output));
  }
  return made;
}

class Step : public Request {
 public:
  using Request::Request;

  virtual void AddTo(Run& /*run*/) const { throw nb::type_error("a chain cannot have this step"); }

 protected:
  void SetPlaces(const auto& names, const nb::dict& places, auto& options) {
    for (const auto [key, value] : places) {
      const std::string_view field = nb::borrow<nb::str>(key).c_str();
      for (const auto& named : names) {
        if (field == named.name) options.*named.place = ToPlacement(value);
      }
    }
  }

  // A Filter of _filters.py, once it is checked, or None.
  std::optional<Filter> ToFilter(nb::handle given);
  // An Axis of _bins.py.
  Bins ToBins(nb::handle axis);
};

template <typename Kind>
void BindStep(nb::class_<Connection>& connection, const char* name) {
  connection.def(name, &Make<Kind, nb::handle, nb::dict, nb::handle>, nb::arg("step"),
                 nb::arg("places"), nb::arg("chain").none());
}

}  // namespace primd::python
