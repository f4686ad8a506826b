// Tensors to and from DLPack.
#pragma once

#include <nanobind/nanobind.h>

#include "primd/tensor.h"

namespace primd::python {

// An object with __dlpack__, whose capsules keep the tensor's owner.
nanobind::object ToPython(Tensor tensor);

}  // namespace primd::python
