"""A column's logical type in Python's terms: as NumPy's arrays, and as what it is compared with."""

import datetime
import itertools
from typing import Any, TypeAlias

import numpy as np

from primd._dtypes import DType
from primd._errors import InvalidTypeError, InvalidValueError
from primd._inputs import EXACT_IN_F64, Host
from primd._native import Connection, View
from primd._routines import Routine, ask

Scalar: TypeAlias = int | float | str

UNITS = {"s": "s", "m": "ms", "u": "us", "n": "ns"}  # By their letters in Arrow's formats.
_NUMBERS = dict(zip("csilCSILefgb", map(np.dtype, "bhiqBHIQefd?"), strict=True))
_STRINGS = {"u": "string", "U": "large_string", "vu": "string_view"}


def value_dtype(column: View) -> DType:
    """That of its values, or of its labels."""
    form = column.format
    if form in _STRINGS:
        return np.dtype(object)
    if form.startswith("td"):
        return np.dtype("M8[D]" if form == "tdD" else "M8[ms]")
    if form.startswith(("ts", "tD")) and form[2:3] in UNITS:
        return np.dtype(f"{'M' if form[1] == 's' else 'm'}8[{UNITS[form[2]]}]")
    return _NUMBERS.get(form, column.dtype)


def dtype_of(column: View) -> DType:
    if not column.is_typed:
        return column.dtype
    return np.dtype(object) if column.has_labels else value_dtype(column)


def holds_times(column: View) -> bool:
    return column.is_typed and dtype_of(column).kind in "mM"


def has_own_terms(column: object) -> bool:
    """Whether its elements are not the numbers that it is compared with."""
    return type(column) is View and column.is_typed and dtype_of(column).kind in "mMO"


def zone_of(column: View) -> str:
    return column.format[4:] if column.format.startswith("ts") else ""


def type_name(column: View) -> str:
    """As Arrow would call it."""
    form, dtype = column.format, value_dtype(column)
    name = _STRINGS.get(form) or {"tdD": "date32", "tdm": "date64"}.get(form, dtype.name)
    if form.startswith(("ts", "tD")):
        zone = f", tz={zone_of(column)}" if zone_of(column) else ""
        name = name.replace("datetime64", "timestamp").replace("timedelta64", "duration")
        name = f"{name.removesuffix(']')}{zone}]"
    return f"category[{name}]" if column.is_category else name


def labels_of(connection: Connection, column: View, codes: Host | None = None) -> Routine[Host]:
    """Those of some codes, none of which is the null's, or else all."""
    offsets, text = yield from ask(connection.labels(column, codes))
    dtype = value_dtype(column)
    if dtype.kind != "O":
        stored = (
            dtype if dtype.kind not in "mM" else np.int32 if column.format == "tdD" else np.int64
        )
        return np.frombuffer(text, stored).astype(dtype)
    ends = offsets.tolist()
    labels = np.empty(len(ends) - 1, object)
    labels[:] = [text[a:b].decode(errors="replace") for a, b in itertools.pairwise(ends)]
    return labels


def decoded(connection: Connection, column: View, elements: Host) -> Routine[Host]:
    """Elements of the column, or statistics of them, with its type.

    A null becomes None, NaT or NaN. Integers and bools that have any become a masked array.
    """
    if column.has_labels:
        codes, places = np.unique(elements, return_inverse=True)
        labels = np.full(codes.size, None)
        labels[codes != 0] = list((yield from labels_of(connection, column, codes[codes != 0])))
        return np.asarray(labels[places]).reshape(elements.shape)
    dtype = value_dtype(column)
    if elements.dtype.kind == "f":
        if dtype.kind not in "mM":
            return elements
        nulls = ~np.isfinite(elements)
        elements = np.rint(np.where(nulls, 0, elements)).astype(np.int64)
    elif column.null_bits is None:
        return elements.astype(dtype, copy=False)
    else:
        nulls = elements.view(f"u{elements.itemsize}") == column.null_bits
    values = np.asarray(elements).astype(dtype, copy=False)
    if dtype.kind in "mM":
        values[nulls] = "NaT"
    elif nulls.any():
        return np.ma.MaskedArray(np.where(nulls, dtype.type(), values), nulls)
    return values


def unmasked(values: Host) -> Host:
    """A mask would be dropped in silence, so its nulls become NaN."""
    if not isinstance(values, np.ma.MaskedArray):
        return values
    if max(-int(values.data.min()), int(values.data.max())) > EXACT_IN_F64:
        raise InvalidValueError(
            "the column has nulls, and integers that floats would round; its numpy() gives a "
            "masked array"
        )
    floats: Host = np.ma.filled(values.astype(float), np.nan)
    return floats


def to_scalar(column: View, value: Any) -> Scalar | None:
    """What the client compares a column of times or labels with. None for NaN and NaT."""
    kind = value_dtype(column).kind
    if value is None or type(value).__name__ == "NAType" or np.any(value != value):
        return None
    if isinstance(value, str):
        return str(value)
    if kind == "M" and isinstance(value, np.datetime64 | datetime.date):
        return _instant_text(value, zoned=bool(zone_of(column)))
    if kind == "m" and isinstance(value, np.timedelta64 | datetime.timedelta):
        return _duration_text(value)
    is_number = isinstance(value, int | float | np.number | np.bool_)
    if kind not in "mMO" and is_number and not isinstance(value, np.timedelta64):
        if type(value) is float and kind == "f":  # It takes the labels' type, as in NumPy.
            value = value_dtype(column).type(value)
        return float(value) if isinstance(value, float | np.floating) else int(value)
    wanted = {"M": "a date", "m": "a duration", "O": "a string"}.get(kind, "a number")
    raise InvalidTypeError(
        f"the column holds {type_name(column)}, and {value!r} is a {type(value).__name__}; give "
        f"{wanted}"
    )


def _instant_text(value: np.datetime64 | datetime.date, *, zoned: bool) -> str:
    if isinstance(value, np.datetime64):  # It has no zone, and by custom is in UTC.
        finer = np.result_type(value.dtype, "M8[s]")
        return str(np.datetime_as_string(value.astype(finer), timezone="UTC" if zoned else "naive"))
    if isinstance(value, datetime.datetime) and value.tzinfo is not None:
        value = value.astimezone(datetime.UTC)
    return value.isoformat()


def _duration_text(value: Any) -> str:
    if hasattr(value, "to_timedelta64"):
        value = value.to_timedelta64()
    elif isinstance(value, datetime.timedelta):  # NumPy would wrap the largest.
        microseconds = value // datetime.timedelta(microseconds=1)
        return "{}{}s{}us".format("-" * (microseconds < 0), *divmod(abs(microseconds), 10**6))
    if np.datetime_data(value.dtype)[0] in ("Y", "M", "generic"):
        raise InvalidTypeError(f"{value!r} has no fixed length; give days or a smaller unit")
    seconds, rest = divmod(abs(value), np.timedelta64(1, "s"))
    return (
        f"{'-' if value.astype(np.int64) < 0 else ''}{seconds}s{rest // np.timedelta64(1, 'ns')}ns"
    )
