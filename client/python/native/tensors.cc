#include "client/python/native/tensors.h"

#include <nanobind/ndarray.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/unique_ptr.h>

#include <bit>
#include <memory>
#include <utility>
#include <vector>

#include "client/python/native/request.h"
#include "client/python/native/values.h"

namespace primd::python {
namespace {

nb::dlpack::dtype DlpackTypeOf(ElementType type) {
  using enum nb::dlpack::dtype_code;
  auto code = Float;
  if (type <= ElementType::kU64) code = type <= ElementType::kI64 ? Int : UInt;
  if (type == ElementType::kBool) code = Bool;
  if (type == ElementType::kBF16) code = Bfloat;
  return {static_cast<uint8_t>(code), static_cast<uint8_t>(8 * SizeOf(type)), 1};
}

// Another library's tensor, which it keeps alive.
class Imported {
 public:
  explicit Imported(nb::ndarray<nb::ro> array) : array_(std::move(array)) {
    const auto* const type = std::ranges::find(kElementTypes, array_.dtype(), DlpackTypeOf);
    if (type == kElementTypes.end())
      throw nb::type_error("a tensor must hold bool, integers or floats of 16 to 64 bits");
    tensor_ = {.data = static_cast<std::byte*>(const_cast<void*>(array_.data())),
               .type = *type,
               .shape = {array_.shape_ptr(), array_.shape_ptr() + array_.ndim()}};
    if (array_.device_type() != nb::device::cpu::value) tensor_.gpu = array_.device_id();
  }

  const Tensor& tensor() const { return tensor_; }
  bool is_packed() const {
    int64_t stride = 1;
    for (size_t axis = array_.ndim(); axis-- > 0 && array_.size() != 0;) {
      if (array_.shape(axis) != 1 && array_.stride(axis) != stride) return false;
      stride *= array_.shape_ptr()[axis];
    }
    return true;
  }

 private:
  nb::ndarray<nb::ro> array_;
  Tensor tensor_;
};

}  // namespace

nb::object ToPython(Tensor tensor) {
  using Owner = std::shared_ptr<const void>;
  const nb::capsule owner(new Owner(std::move(tensor.owner)),
                          [](void* held) noexcept { delete static_cast<Owner*>(held); });
  const std::vector<size_t> shape(tensor.shape.begin(), tensor.shape.end());
  return nb::cast(nb::ndarray<nb::array_api>(
      tensor.data, shape.size(), shape.data(), owner, nullptr, DlpackTypeOf(tensor.type),
      tensor.gpu ? nb::device::cuda::value : nb::device::cpu::value, tensor.gpu.value_or(0)));
}

void BindTensors(nb::module_& module, nb::class_<Connection>& connection) {
  nb::class_<Imported>(module, "Tensor")
      .def(nb::init<nb::ndarray<nb::ro>>())
      .def_prop_ro("is_packed", &Imported::is_packed)
      .def_prop_ro("span", [](const Imported& self) {
        const Tensor& tensor = self.tensor();
        const auto start = std::bit_cast<uintptr_t>(tensor.data);
        return nb::make_tuple(start, start + CountOf(tensor.shape) * SizeOf(tensor.type));
      });
  nb::class_<StagedTensor>(module, "Staged").def_prop_ro("view", [](const StagedTensor& self) {
    return self.array;
  });
  module.def("gpu_with_uuid", &OrdinalOf);

  const auto stage = Asking<Tensor, StageOptions>([](auto& client, auto& call, auto&... arguments) {
    return client.Stage(arguments..., call);
  });
  connection
      .def("map", Asking<Array>([](auto& client, auto& call, auto& array) {
             return client.Map(array, call);
           }))
      .def(
          "stage",
          [stage](nb::handle self, const Imported& imported, bool read, bool written,
                  std::optional<Array> near, bool afresh) {
            return stage(self, imported.tensor(), {read, written, std::move(near), afresh});
          },
          nb::arg(), nb::arg(), nb::arg(), nb::arg().none(), nb::arg())
      .def("unstage", Asking<StagedTensor>([](auto& client, auto& /*call*/, auto& staged) {
             return NothingUnless(client.Unstage(staged));
           }));
}

}  // namespace primd::python
