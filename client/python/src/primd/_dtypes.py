"""NumPy's dtypes as the daemon's element types, and back."""

import importlib
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike

from primd._errors import InvalidTypeError
from primd.v1 import operand_pb2 as wire

DType: TypeAlias = np.dtype[Any]

_ELEMENT_TYPES: dict[DType, wire.ElementType] = {
    np.dtype("?"): wire.ELEMENT_TYPE_BOOL,
    np.dtype("<i1"): wire.ELEMENT_TYPE_I8,
    np.dtype("<i2"): wire.ELEMENT_TYPE_I16,
    np.dtype("<i4"): wire.ELEMENT_TYPE_I32,
    np.dtype("<i8"): wire.ELEMENT_TYPE_I64,
    np.dtype("<u1"): wire.ELEMENT_TYPE_U8,
    np.dtype("<u2"): wire.ELEMENT_TYPE_U16,
    np.dtype("<u4"): wire.ELEMENT_TYPE_U32,
    np.dtype("<u8"): wire.ELEMENT_TYPE_U64,
    np.dtype("<f2"): wire.ELEMENT_TYPE_F16,
    np.dtype("<f4"): wire.ELEMENT_TYPE_F32,
    np.dtype("<f8"): wire.ELEMENT_TYPE_F64,
}
_DTYPES = {element_type: dtype for dtype, element_type in _ELEMENT_TYPES.items()}

_ADVICE = {
    "c": ", so pass its real and imaginary parts separately",
    "f": ", so convert it with astype(float)",
    "m": ", so pass its view('int64')",
    "M": ", so pass its view('int64')",
    "O": ", without None or other missing values",
}


def element_type_of(dtype: DType, name: str = "dtype") -> wire.ElementType:
    """Takes either byte order."""
    if found := _ELEMENT_TYPES.get(dtype):
        return found
    if dtype.name == "bfloat16":
        return wire.ELEMENT_TYPE_BF16
    if not dtype.isnative and (found := _ELEMENT_TYPES.get(dtype.newbyteorder())):
        return found
    raise InvalidTypeError(
        f"{name} has the type {dtype}; primd takes bool, integers and floats of up to 64 bits"
        + _ADVICE.get(dtype.kind, "")
    )


def dtype_of(element_type: wire.ElementType) -> DType:
    if element_type in _DTYPES:
        return _DTYPES[element_type]
    if element_type != wire.ELEMENT_TYPE_BF16:
        raise InvalidTypeError(
            f"the daemon sent element type {element_type}, which is unknown here"
        )
    try:
        bfloat16: DType = np.dtype(importlib.import_module("ml_dtypes").bfloat16)
    except ImportError:
        raise InvalidTypeError("the array holds bf16, for which NumPy needs ml_dtypes") from None
    return bfloat16


def wire_dtype(dtype: DTypeLike, name: str = "dtype") -> DType:
    """The dtype in which such elements travel and come back."""
    return dtype_of(element_type_of(np.dtype(dtype), name))


def is_integer(dtype: DType) -> bool:
    return dtype.kind in "biu"
