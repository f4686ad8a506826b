"""The one door through which an object of the caller's becomes a NumPy array.

`numpy.asarray` drops masks and units, rounds large integers that meet a float or a null, and reads
any object with items as a list of them. Here an input comes through whole, or is refused by name.
"""

import datetime
import inspect
import re
from collections.abc import Sequence, Sized
from contextlib import suppress
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from primd._dtypes import DType, element_type_of, is_integer
from primd._errors import InvalidTypeError, InvalidValueError, OnGpuError

Host: TypeAlias = NDArray[Any]

EXACT_IN_F64 = 2**53
_PLAIN = frozenset((bool, int, float, np.ndarray, *np.sctypeDict.values()))
_INTEGER_TYPE = re.compile(r"\bu?int\d", re.IGNORECASE)
_ARRAY_PROTOCOLS = ("__array__", "__array_interface__", "__array_struct__")
_CUDA_DEVICES = (2, 13)  # As DLPack numbers plain and managed memory.


def to_host(name: str, value: Any, *, nulls_as_nan: bool = False) -> Host:
    """Copies no array. With `nulls_as_nan`, integers that have nulls may become float64."""
    if isinstance(value, bytes):
        return np.frombuffer(value, np.uint8)
    if type(value) is float or (type(value) is list and {*map(type, value)} == {float}):
        return np.array(value)
    if _is_list(value):
        _check_items(name, value, nulls_as_nan)
        array = _with_whole_integers(name, value, np.asarray(value))
    else:
        array = _from_array(name, value, nulls_as_nan)
    _check_type(name, value, array)
    return array


def is_on_gpu(value: Any) -> bool:
    """Whether it is another library's CUDA tensor."""
    if not hasattr(type(value), "__dlpack_device__") or hasattr(type(value), "_writeable"):
        return False
    with suppress(TypeError):  # Arrow's, for what DLPack cannot hold.
        return value.__dlpack_device__()[0] in _CUDA_DEVICES
    return False


def check_not_on_gpu(name: str, value: object) -> None:
    if is_on_gpu(value):
        raise OnGpuError(f"{name} is a CUDA tensor, which cannot be used here; pass gpu.put(it)")


def is_arrow_buffer(value: object) -> bool:
    return type(value).__module__.startswith("pyarrow") and hasattr(value, "to_pybytes")


def untyped(name: str) -> InvalidTypeError:
    return InvalidTypeError(
        f"{name} is a buffer of bytes, which does not say what they stand for; pass "
        "np.frombuffer(it, dtype), where Arrow's offsets are int32, or int64 in its large types"
    )


def check_no_nulls_become(name: str, value: object, array: Host, dtype: DType) -> None:
    """For an `array` of `to_host` that is about to be converted."""
    nulls_are_nan = array.dtype.kind == "f" and not isinstance(value, (np.ndarray, np.generic))
    if nulls_are_nan and is_integer(dtype) and np.isnan(array).any():
        raise InvalidValueError(
            f"{name} has missing values, which {dtype} cannot hold; drop or fill them first"
        )


def _is_list(value: object) -> bool:
    return isinstance(value, Sequence) and not isinstance(value, str) and not _is_array(value)


def _is_array(value: Any) -> bool:
    if any(hasattr(value, protocol) for protocol in _ARRAY_PROTOCOLS):
        return True
    try:
        memoryview(value)
    except TypeError:
        return False
    return True


def _check_items(name: str, items: Sequence[Any], nulls_as_nan: bool) -> None:
    if _PLAIN.issuperset(map(type, items)):
        return
    for item in items:
        if isinstance(item, list | tuple) or _is_list(item):
            _check_items(name, item, nulls_as_nan)
        elif np.ma.is_masked(item):
            raise InvalidValueError(
                f"{name} holds masked arrays or values; pass their filled(value), or first join "
                "them into one masked array with np.ma.hstack"
            )
        elif type(item) not in _PLAIN and item is not None:
            _from_array(f"an item of {name}", item, nulls_as_nan)


def _from_array(name: str, value: Any, nulls_as_nan: bool) -> Host:
    if is_arrow_buffer(value):
        raise untyped(name)
    check_not_on_gpu(name, value)
    if hasattr(value, "__dlpack__") and not _is_array(value):
        value = np.from_dlpack(value)
    if isinstance(value, Sized) and not isinstance(value, Sequence) and not _is_array(value):
        raise InvalidTypeError(
            f"{name} is a {type(value).__name__}, not an array or a list; if its items are the "
            "numbers that you mean, pass list(it)"
        )
    _check_no_unit(name, value)
    if isinstance(getattr(value, "_meta", None), np.ma.MaskedArray):  # Dask's, which hides masks.
        name, value = f"{name}, once computed,", value.compute()
    array = np.asanyarray(value)
    if np.ma.is_masked(array):
        raise InvalidValueError(
            f"{name} has masked elements; with x = np.asanyarray(it), pass x.filled(value), or "
            "give a histogram np.ma.getdata(x) and mask=~np.ma.getmaskarray(x)"
        )
    array = np.asarray(array)
    if isinstance(value, np.ndarray | np.generic):
        return array
    if (columns := _columns_of(value)) is None:
        return _with_its_nulls(name, value, array, nulls_as_nan)
    for column in columns:
        own = _from_array(f"a column of {name}", column, nulls_as_nan)
        if is_integer(own.dtype) and array.dtype.kind == "f" and _is_beyond_exact(own):
            raise InvalidValueError(
                f"{name} has 64-bit integers that its other columns would round; pass one column "
                "at a time or, to have them rounded, np.asarray(it, float)"
            )
    return array


def _columns_of(value: Any) -> list[Any] | None:
    """Those of a table of pandas, polars or Arrow."""
    if hasattr(type(value), "iloc") and value.ndim == 2:
        return [column for _, column in value.items()]
    for method in ("iter_columns", "itercolumns"):
        if hasattr(type(value), method):
            return list(getattr(value, method)())
    return None


def _with_its_nulls(name: str, column: Any, array: Host, nulls_as_nan: bool) -> Host:
    """On their way to NumPy, integers with nulls become floats, and a dictionary may lose them."""
    nulls, has_floats = getattr(column, "null_count", 0), array.dtype.kind == "f"
    counted = isinstance(nulls, int) and nulls > 0 and array.dtype.kind in "biuf"
    if counted and np.count_nonzero(np.isnan(array)) < nulls:
        raise InvalidValueError(f"{name} has missing values; drop or fill them")
    declared = getattr(column, "dtype", getattr(column, "type", None))
    if not has_floats or not _INTEGER_TYPE.search(repr(getattr(declared, "value_type", declared))):
        return array
    if nulls_as_nan and not _is_beyond_exact(array):
        return array.astype(float, copy=False)
    raise InvalidValueError(
        f"{name} has integers with missing values, which only floats could hold; drop or fill "
        "those or, to have floats with NaN, pass np.asarray(it).astype(float)"
    )


def _check_no_unit(name: str, value: object) -> None:
    """A unit that is a string is only a label, on which no conversion depends."""
    wrapped = getattr(value, "data", None) if hasattr(type(value), "dims") else None  # xarray's.
    for holder in (value, getattr(value, "dtype", None), wrapped):
        for attribute in ("unit", "units"):
            if inspect.getattr_static(holder, attribute, None) is None:
                continue
            unit = getattr(holder, attribute)
            if not isinstance(unit, str | None) and str(unit) not in ("", "dimensionless"):
                raise InvalidTypeError(
                    f"{name} has the unit {unit}, which primd would drop; convert all inputs "
                    "to one unit, and pass np.asarray of each"
                )


def _is_beyond_exact(array: Host) -> bool:
    return array.itemsize == 8 and bool(((array >= EXACT_IN_F64) | (array <= -EXACT_IN_F64)).any())


def _with_whole_integers(name: str, items: Sequence[Any], array: Host) -> Host:
    if array.dtype.kind != "f" or not _is_beyond_exact(array):
        return array
    exact = np.array(items, object)
    numbers = (item[()] if isinstance(item, np.ndarray) else item for item in exact.flat)
    integers = [int(number) for number in numbers if isinstance(number, int | np.integer)]
    if len(integers) == exact.size and min(integers) >= 0:
        return np.array(integers, np.uint64).reshape(exact.shape)
    if len(integers) == exact.size and max(integers) < 2**63:
        return np.array(integers, np.int64).reshape(exact.shape)
    for integer in integers:
        if int(float(integer)) != integer:
            raise InvalidValueError(
                f"{name} has {integer}, and no type holds that exactly beside its other numbers; "
                "to have it rounded, pass np.array(it, float)"
            )
    return array


def _check_type(name: str, value: object, array: Host) -> None:
    if array.dtype.kind != "O":
        element_type_of(array.dtype, name)
        return
    odd = next(
        (item for item in array.flat if not isinstance(item, float | np.number | None)), None
    )
    if isinstance(odd, datetime.date):
        advice = "make them numbers, such as pandas.to_datetime(it, utc=True) - start, divided by "
        advice += "np.timedelta64(1, 's')"
    elif isinstance(odd, datetime.timedelta):
        advice = "make them numbers, such as pandas.to_timedelta(it) / np.timedelta64(1, 's')"
    elif array.ndim == 0 and odd is value:
        advice = "pass an array or a list"
    elif any(item is None or type(item).__name__ == "NAType" for item in array.flat):
        advice = "drop or fill its missing values"
    else:
        advice = "make them such numbers first"
    raise InvalidTypeError(
        f"{name} holds objects, such as a {type(odd).__name__}, and primd takes bool, integers and "
        f"floats of up to 64 bits; {advice}"
    )
