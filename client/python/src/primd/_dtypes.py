"""NumPy's dtypes as the daemon's element types, and back."""

import importlib
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike

from primd._errors import InvalidTypeError

DType: TypeAlias = np.dtype[Any]

# Numbered as on the wire.
_ELEMENT_TYPES: dict[DType, int] = {
    np.dtype(code): number
    for number, code in enumerate(
        ("i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f4", "f8", "?", "f2"), start=1
    )
}
_BFLOAT16 = 13
_DTYPES = {element_type: dtype for dtype, element_type in _ELEMENT_TYPES.items()}

_ADVICE = {
    "c": ", so pass its real and imaginary parts separately",
    "f": ", so convert it with astype(float)",
    "m": ", so give it to put_table, or pass np.asarray(it) / np.timedelta64(1, 's'), in which "
    "NaT is NaN",
    "M": ", so give it to put_table, or pass (np.asarray(it) - start) / np.timedelta64(1, 's'), "
    "in which NaT is NaN",
}


def element_type_of(dtype: DType, name: str = "dtype") -> int:
    """Takes either byte order."""
    if found := _ELEMENT_TYPES.get(dtype):
        return found
    if dtype.name == "bfloat16":
        return _BFLOAT16
    if not dtype.isnative and (found := _ELEMENT_TYPES.get(dtype.newbyteorder())):
        return found
    raise InvalidTypeError(
        f"{name} has the type {dtype}; primd takes bool, integers and floats of up to 64 bits"
        + _ADVICE.get(dtype.kind, "")
    )


def dtype_of(element_type: int) -> DType:
    if element_type in _DTYPES:
        return _DTYPES[element_type]
    try:
        bfloat16: DType = np.dtype(importlib.import_module("ml_dtypes").bfloat16)
    except ImportError:
        raise InvalidTypeError("the array holds bf16, for which NumPy needs ml_dtypes") from None
    return bfloat16


def wire_dtype(dtype: DTypeLike, name: str = "dtype") -> DType:
    """The dtype in which such elements travel and come back."""
    dtype = np.dtype(dtype)
    return dtype if dtype in _ELEMENT_TYPES else dtype_of(element_type_of(dtype, name))


def is_integer(dtype: DType) -> bool:
    return dtype.kind in "biu"
