// The requests that make, move, name and delete arrays.

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/unique_ptr.h>
#include <nanobind/stl/vector.h>

#include <chrono>
#include <string>
#include <utility>

#include "client/python/native/request.h"
#include "client/python/native/values.h"

namespace primd::python {
namespace {

class Put final : public Request {
 public:
  Put(nb::handle connection, nb::handle values, NewArray where)
      : Request(connection), values_(ToOperand(values)), where_(std::move(where)) {}

  absl::StatusOr<Answer> Wait(const Client& client, const CallOptions& call) const override {
    return client.Put(values_, where_, call);
  }

 private:
  Operand values_;
  NewArray where_;
};

class Write final : public Request {
 public:
  Write(nb::handle connection, Array into, nb::handle values)
      : Request(connection), into_(std::move(into)), values_(ToOperand(values)) {}

  absl::StatusOr<Answer> Wait(const Client& client, const CallOptions& call) const override {
    return NothingUnless(client.Write(into_, values_, call));
  }
  bool can_start() const override { return true; }
  void Start(const Client& client, const Callback<Answer>& done,
             const CallOptions& call) const override {
    client.WriteAsync(into_, values_, done, call);
  }

 private:
  Array into_;
  Operand values_;
};

// To a new NumPy array, or into one that exists.
class Read final : public Request {
 public:
  Read(nb::handle connection, Array array, nb::handle place)
      : Request(connection), array_(std::move(array)), place_(ToPlacement(place)) {}

  absl::StatusOr<Answer> Wait(const Client& client, const CallOptions& call) const override {
    if (const auto* buffer = std::get_if<HostBuffer>(&place_))
      return NothingUnless(client.Read(array_, *buffer, call));
    if (const auto* shared = std::get_if<SharedArray>(&place_))
      return NothingUnless(client.Read(array_, *shared, call));
    return client.Get(array_, call);
  }
  bool can_start() const override { return std::holds_alternative<ToHost>(place_); }
  void Start(const Client& client, const Callback<Answer>& done,
             const CallOptions& call) const override {
    client.GetAsync(array_, done, call);
  }

 private:
  Array array_;
  Placement place_;
};

}  // namespace

void BindCatalog(nb::class_<Connection>& connection) {
  using Text = std::string;
  connection.def("put", &Make<Put, nb::handle, NewArray>)
      .def("write", &Make<Write, Array, nb::handle>)
      .def("read", &Make<Read, Array, nb::handle>)
      .def("info", Asking([](auto& client, auto& call) { return client.GetInfo(call); }))
      .def("devices", Asking([](auto& client, auto& call) { return client.GetDevices(call); }))
      .def("take_over", Asking<Text, Text, uint64_t>([](auto& client, auto& call, auto&... parts) {
             return client.TakeOver(ArrayHandle{parts...}, call);
           }))
      .def("zeros", Asking<int, Shape, NewArray>(
                        [](auto& client, auto& call, int type, auto& shape, auto& where) {
                          return client.Create(static_cast<ElementType>(type), shape, where, call);
                        }))
      .def("share", Asking<uint64_t>([](auto& client, auto& call, uint64_t bytes) {
             return client.CreateShared(ElementType::kU8, {bytes}, call);
           }))
      .def("accumulator_like", Asking<Array>([](auto& client, auto& call, auto& model) {
             return client.CreateAccumulatorLike(model, call);
           }))
      .def("name",
           Asking<Array, Text, int, std::optional<double>>(
               [](auto& client, auto& call, auto& array, auto& name, int if_taken, auto& lease) {
                 NameOptions options{.if_taken = static_cast<IfTaken>(if_taken)};
                 if (lease) options.lease.emplace(*lease);
                 return client.Name(array, name, options, call);
               }),
           nb::arg(), nb::arg(), nb::arg(), nb::arg().none())
      .def("open", Asking<Text>([](auto& client, auto& call, auto& name) {
             return client.Open(name, call);
           }))
      .def("open_handle",
           Asking<Text, Text, uint64_t>([](auto& client, auto& call, auto&... parts) {
             return client.Open(ArrayHandle{parts...}, call);
           }))
      .def("describe", Asking<Array>([](auto& client, auto& call, auto& array) {
             return client.Describe(array, call);
           }))
      .def("accept_checkpoint", Asking<Array>([](auto& client, auto& call, auto& array) {
             return client.AcceptCheckpoint(array, call);
           }))
      .def("arrays", Asking<Text>([](auto& client, auto& call, auto& prefix) {
             return client.List(prefix, call);
           }))
      .def("delete_named", Asking<Text>([](auto& client, auto& call, auto& name) {
             return client.DeleteNamed(name, call);
           }))
      .def("delete", Asking<Array>([](auto& client, auto& call, auto& array) {
             return NothingUnless(client.Delete(array, call));
           }));
}

}  // namespace primd::python
