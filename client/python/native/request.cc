#include "client/python/native/request.h"

#include <nanobind/stl/string.h>

#include <string>
#include <utility>

#include "client/python/native/capsules.h"
#include "client/python/native/tensors.h"
#include "client/python/native/values.h"

namespace primd::python {

Request::Request(nb::handle connection, nb::handle chain)
    : kept_{nb::borrow(connection), nb::borrow(chain)},
      connection_(nb::cast<const Connection&>(connection)),
      chain_(chain) {}

void Request::Start(const Client& /*client*/, const Callback<Answer>& done,
                    const CallOptions& /*call*/) const {
  done(absl::UnimplementedError("this call can only be waited for"));
}

nb::object Request::Result(Answer answer) const {
  if (auto* host = std::get_if<HostArray>(&answer)) return ToPython(Output(std::move(*host)));
  if (auto* array = std::get_if<Array>(&answer)) return nb::cast(std::move(*array));
  if (auto* region = std::get_if<SharedArray>(&answer)) return ToPython(*region, connection_.id());
  if (auto* filter = std::get_if<Filter>(&answer)) return nb::cast(std::move(*filter));
  if (auto* arrow = std::get_if<Owned<ArrowArray>>(&answer)) return ToCapsule(std::move(*arrow));
  if (auto* server = std::get_if<ServerInfo>(&answer)) return ToPython(*server);
  if (auto* info = std::get_if<ArrayInfo>(&answer)) return ToPython(*info);
  const auto to_list = [](const auto& items) -> nb::object {
    nb::list list;
    for (const auto& item : items) list.append(ToPython(item));
    return list;
  };
  if (auto* infos = std::get_if<std::vector<ArrayInfo>>(&answer)) return to_list(*infos);
  if (auto* devices = std::get_if<std::vector<ServerInfo::Device>>(&answer))
    return to_list(*devices);
  if (auto* found = std::get_if<QuantileResult>(&answer)) return ToPython(std::move(found->output));
  if (auto* staged = std::get_if<StagedTensor>(&answer)) return nb::cast(std::move(*staged));
  if (auto* tensor = std::get_if<Tensor>(&answer)) return ToPython(std::move(*tensor));
  return nb::none();
}

Operand Request::ToOperand(nb::handle value) {
  if (nb::isinstance<Array>(value)) return nb::cast<const Array&>(value);
  if (PyObject_CheckBuffer(value.ptr()) == 0) {
    if (!chain_.is(value.attr("chain")))
      throw nb::value_error("a pending result can be used only in the chain that made it");
    return StepResult{nb::cast<uint32_t>(value.attr("index")),
                      nb::cast<std::string>(value.attr("field"))};
  }
  const HostElements elements(value);
  if (auto shared = elements.AsShared(connection_.id())) return *std::move(shared);
  kept_.push_back(nb::borrow(value));
  StridedView view = elements.view();
  // It owns nothing, since it may be dropped without the GIL, but spares the client a copy.
  view.owner = std::shared_ptr<const void>(std::shared_ptr<void>(), this);
  return view;
}

std::optional<Operand> Request::ToOptionalOperand(nb::handle value) {
  return value.is_none() ? std::nullopt : std::optional(ToOperand(value));
}

Placement Request::ToPlacement(nb::handle place) {
  if (nb::isinstance<Array>(place)) return nb::cast<const Array&>(place);
  if (PyObject_CheckBuffer(place.ptr()) == 0) {
    const To to = nb::cast<To>(place);
    if (to == To::kNowhere) return {};
    return to == To::kHost ? Placement(ToHost()) : NewArray();
  }
  const HostElements elements(place);
  if (auto shared = elements.AsShared(connection_.id())) return *std::move(shared);
  const std::optional<HostBuffer> buffer = elements.AsBuffer();
  if (!buffer) throw nb::value_error("a result can go straight only into a C-contiguous array");
  kept_.push_back(nb::borrow(place));
  return *buffer;
}

}  // namespace primd::python
