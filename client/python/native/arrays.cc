#include "client/python/native/arrays.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <array>
#include <bit>
#include <iterator>
#include <map>
#include <span>
#include <utility>

#include "client/python/native/values.h"
#include "primd/table.h"

namespace primd::python {
namespace {

// The base of a NumPy array whose elements the client has allocated.
class Memory {
 public:
  explicit Memory(Output output) : output_(std::move(output)) {}
  Memory(SharedArray region, ConnectionId connection)
      : output_(std::move(region)), connection_(connection) {
    Regions()[bytes().data()] = this;
  }
  ~Memory() {
    if (output_.shared()) Regions().erase(bytes().data());
  }
  Memory(const Memory&) = delete;
  Memory& operator=(const Memory&) = delete;

  // The region that holds all of `part`, if there is one.
  static const Memory* SharedAround(std::span<const std::byte> part) {
    const auto after = Regions().upper_bound(part.data());
    if (after == Regions().begin()) return nullptr;
    const Memory* region = std::prev(after)->second;
    return std::to_address(part.end()) <= std::to_address(region->bytes().end()) ? region : nullptr;
  }

  std::span<const std::byte> bytes() const {
    return output_.shared() ? output_.shared_array().bytes() : output_.host().bytes();
  }
  const SharedArray& region() const { return output_.shared_array(); }
  ConnectionId connection() const { return connection_; }

  static int GetBuffer(PyObject* self, Py_buffer* buffer, int flags) {
    const std::span<const std::byte> bytes = nb::inst_ptr<Memory>(self)->bytes();
    // Nothing else refers to a result's memory, so the caller may write to it.
    return PyBuffer_FillInfo(buffer, self, const_cast<std::byte*>(bytes.data()), std::ssize(bytes),
                             /*readonly=*/0, flags);
  }

 private:
  // By address, under the GIL.
  static std::map<const std::byte*, const Memory*>& Regions() {
    static auto& regions = *new std::map<const std::byte*, const Memory*>();
    return regions;
  }

  Output output_;
  ConnectionId connection_ = 0;
};

nb::handle ndarray;

LogicalType::Labels LabelsOf(const Array& array) {
  const LogicalType* logical = array.logical();
  return logical != nullptr && logical->labels ? *logical->labels : LogicalType::Labels();
}

nb::object OverMemory(std::unique_ptr<Memory> memory, const nb::tuple& shape, ElementType type) {
  const nb::object base = nb::cast(memory.release(), nb::rv_policy::take_ownership);
  return ndarray(shape, ToDtype(type), base);
}

}  // namespace

HostElements::HostElements(nb::handle array) {
  const nb::object dtype = Attribute(array, "dtype");
  view_.type = ToElementType(dtype);
  view_.byte_swapped = !nb::cast<bool>(Attribute(dtype, "isnative"));
  Py_buffer buffer;  // Without its format, since there is none for bfloat16.
  if (PyObject_GetBuffer(array.ptr(), &buffer, PyBUF_STRIDES) != 0) throw nb::python_error();
  view_.first = static_cast<const std::byte*>(buffer.buf);
  view_.shape.assign(buffer.shape, buffer.shape + buffer.ndim);
  view_.strides.assign(buffer.strides, buffer.strides + buffer.ndim);
  bytes_ = buffer.len;
  packed_ = PyBuffer_IsContiguous(&buffer, 'C') != 0;
  PyBuffer_Release(&buffer);
}

std::optional<HostBuffer> HostElements::AsBuffer() const {
  if (!packed_ || view_.byte_swapped) return std::nullopt;
  return HostBuffer{view_.type, {const_cast<std::byte*>(view_.first), bytes_}};
}

std::optional<SharedArray> HostElements::AsShared(std::optional<ConnectionId> connection) const {
  const bool aligned = std::bit_cast<uintptr_t>(view_.first) % SizeOf(view_.type) == 0;
  if (bytes_ == 0 || !aligned || !AsBuffer()) return std::nullopt;
  const Memory* memory = Memory::SharedAround({view_.first, bytes_});
  if (memory == nullptr || (connection && *connection != memory->connection())) return std::nullopt;
  const uint64_t offset = view_.first - memory->bytes().data();
  return memory->region().Slice(offset, bytes_).As(view_.type).Reshape(view_.shape);
}

nb::object ToPython(Output output) {
  if (output.resident()) return nb::cast(output.array(), nb::rv_policy::copy);
  const nb::tuple shape = ToTuple(output.host().shape());
  const ElementType type = output.host().type();
  return OverMemory(std::make_unique<Memory>(std::move(output)), shape, type);
}

nb::object ToPython(SharedArray region, ConnectionId connection) {
  const nb::tuple shape = ToTuple(region.shape());
  return OverMemory(std::make_unique<Memory>(std::move(region), connection), shape,
                    ElementType::kU8);
}

void BindArrays(nb::module_& module) {
  ndarray = nb::object(nb::module_::import_("numpy").attr("ndarray")).release();

  const auto slots = std::to_array<PyType_Slot>(
      {{Py_bf_getbuffer, reinterpret_cast<void*>(&Memory::GetBuffer)}, {0, nullptr}});
  const nb::class_<Memory> memory(module, "Memory", nb::type_slots(slots.data()));

  nb::class_<Array>(module, "View")
      .def_prop_ro("dtype", [](const Array& array) { return ToDtype(array.type()); })
      .def_prop_ro("shape", [](const Array& array) { return ToTuple(array.shape()); })
      .def_prop_ro("size", &Array::size)
      .def_prop_ro("nbytes", [](const Array& array) { return array.size() * SizeOf(array.type()); })
      .def_prop_ro("handle",
                   [](const Array& array) {
                     const auto& [address, instance_id, id] = array.handle();
                     return nb::make_tuple(address, instance_id, id);
                   })
      .def_prop_ro("is_table", &Array::is_table)
      .def_prop_ro("is_typed", [](const Array& array) { return array.logical() != nullptr; })
      .def_prop_ro("format", [](const Array& array) { return FormatOf(array); })
      .def_prop_ro("null_bits",
                   [](const Array& array) {
                     return array.logical() != nullptr ? array.logical()->null_bits : std::nullopt;
                   })
      .def_prop_ro("has_labels", [](const Array& array) { return LabelsOf(array).count != 0; })
      .def_prop_ro("is_category",
                   [](const Array& array) { return !LabelsOf(array).index_format.empty(); })
      .def_prop_ro("repeats_labels", [](const Array& array) { return LabelsOf(array).repeated; })
      .def("raw", &Array::Raw)
      .def("slice", &Array::Slice)
      .def("reshape", &Array::Reshape)
      .def("at_version", &Array::AtVersion);

  module.def("is_shared", [](nb::handle array) {
    return HostElements(array).AsShared(std::nullopt).has_value();
  });
}

}  // namespace primd::python
