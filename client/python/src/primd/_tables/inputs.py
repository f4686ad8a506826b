"""Tables and columns of the caller's, in the forms that the client uploads."""

import datetime
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from primd._catalog import to_name
from primd._errors import InvalidTypeError, InvalidValueError
from primd._inputs import Host, to_host
from primd._native import Connection, Home, Request, View
from primd._operands import Remote
from primd._tables.values import UNITS

_MOST_DAYS = 2**63 // (86_400 * 10**6)  # In microseconds.
_LETTERS = {unit: letter for letter, unit in UNITS.items()}


@dataclass(slots=True)
class HostColumn:
    """As the binding reads it. table.h describes the fields."""

    values: Host
    format: str = ""
    nulls: Host | None = None
    text: Host | None = None


def to_upload(connection: Connection, data: Any) -> Callable[[Home], Request[View]]:
    """A stream is asked for only once the upload starts."""
    if hasattr(data, "__arrow_c_stream__"):
        data = _with_index_as_values(data)
        return lambda home: connection.put_stream(data.__arrow_c_stream__(), _rows_of(data), home)
    if not isinstance(data, Mapping):
        raise InvalidTypeError(
            f"the table is a {type(data).__name__}; it must be a dict of columns, or have "
            "__arrow_c_stream__, as do pyarrow.parquet.read_table(path) and duckdb.read_csv(path)"
        )
    columns = {to_name(name): _to_column(f"the column {name!r}", data[name]) for name in data}
    return partial(connection.put_columns, columns)


def is_in_memory(data: Any) -> bool:
    """Whether it can be read again. The streams of a dict's columns cannot."""
    if not isinstance(data, Mapping):
        return _rows_of(data) is not None
    return all(isinstance(column, np.ndarray | list) for column in data.values())


def _with_index_as_values(data: Any) -> Any:
    """Arrow would keep only the ends of a range, which a selection of rows makes untrue."""
    index = getattr(data, "index", None) if hasattr(type(data), "iloc") else None
    if index is None or type(index).__name__ != "RangeIndex":
        return data
    if (index.name, index.start, index.step) == (None, 0, 1):
        return data
    return data.set_axis(sys.modules["pandas"].Index(index.to_numpy(), name=index.name))


def _rows_of(data: Any) -> int | None:
    """Of a table of pyarrow, polars or pandas. To ask others might run a query."""
    in_memory = any(hasattr(type(data), name) for name in ("num_rows", "height", "iloc"))
    return len(data) if in_memory and hasattr(type(data), "__len__") else None


def _to_column(name: str, column: Any) -> object:
    if isinstance(column, Remote):
        if not isinstance(column._operand, View):
            raise InvalidValueError(f"{name} is pending; run its chain first")
        return column._operand
    if type(column).__module__.startswith("pandas"):
        column = sys.modules["pandas"].Series(column)
    if hasattr(column, "__arrow_c_stream__"):
        return column.__arrow_c_stream__()
    if hasattr(column, "__arrow_c_array__"):
        return column.__arrow_c_array__()
    nulls = None
    if isinstance(column, np.ma.MaskedArray):
        column, nulls = column.data, np.ma.getmaskarray(column) if np.ma.is_masked(column) else None
    kind = column.dtype.kind if isinstance(column, np.ndarray) else ""
    if kind in ("m", "M"):
        return _of_times(name, column, nulls)
    if isinstance(column, list | tuple) or (kind in ("O", "U", "T") and column.ndim == 1):
        return _of_objects(name, column.tolist() if kind else column, nulls)
    return HostColumn(to_host(name, column), nulls=nulls)


def _of_times(name: str, times: Host, nulls: Host | None, zone: str = "") -> HostColumn:
    unit, is_date = np.datetime_data(times.dtype)[0], times.dtype.kind == "M"
    missing = np.isnat(times) if nulls is None else nulls | np.isnat(times)
    nulls = missing if missing.any() else None
    if is_date and unit in ("Y", "M", "W", "D"):
        days = np.where(missing, 0, times.astype("M8[D]").astype(np.int64))
        if (days != days.astype(np.int32)).any():
            raise InvalidValueError(f"{name} has dates that are millions of years away")
        return HostColumn(days.astype(np.int32), "tdD", nulls)
    unit = "s" if unit in ("W", "D", "h", "m") else unit
    if unit not in _LETTERS:
        raise InvalidTypeError(f"{name} has the type {times.dtype}; convert it to s, ms, us or ns")
    units = times.astype(f"{times.dtype.kind}8[{unit}]", copy=False).view(np.int64)
    return HostColumn(
        units, f"ts{_LETTERS[unit]}:{zone}" if is_date else f"tD{_LETTERS[unit]}", nulls
    )


def _of_objects(name: str, items: Any, nulls: Host | None) -> HostColumn:
    missing = np.array([_is_missing(item) for item in items], bool) | (
        False if nulls is None else nulls
    )
    present = [item for item, gone in zip(items, missing, strict=True) if not gone]
    nulls = missing if missing.any() else None

    def spread(values: Host) -> Host:
        whole = np.zeros(missing.shape + values.shape[1:], values.dtype)
        whole[~missing] = values
        return whole

    if present and all(isinstance(item, str) for item in present):
        texts = [item.encode() for item in present]
        ends = spread(np.array([*map(len, texts)], np.int64)).cumsum()
        return HostColumn(ends, "u", nulls, np.frombuffer(b"".join(texts), np.uint8))
    time_types = datetime.date | datetime.timedelta | np.datetime64 | np.timedelta64
    if not present or not all(isinstance(item, time_types) for item in present):
        if any(isinstance(item, str | time_types) for item in present):
            raise InvalidTypeError(f"{name} mixes strings, times and numbers; give it one type")
        return HostColumn(spread(to_host(name, present)), nulls=nulls)
    times = [_to_time(item) for item in present]
    kinds = {
        (time.dtype.kind, getattr(item, "tzinfo", None) is not None)
        for time, item in zip(times, present, strict=True)
    }
    if len(kinds) > 1:
        raise InvalidTypeError(f"{name} mixes durations, dates with a zone and dates without")
    alike = np.array(times)
    if any(held.astype(time.dtype) != time for held, time in zip(alike, times, strict=True)):
        raise InvalidValueError(f"{name} has times that its finest unit cannot hold; round them")
    return _of_times(name, spread(alike), nulls, _zone_of(present) if kinds.pop()[1] else "")


def _zone_of(times: list[Any]) -> str:
    """UTC, unless they share one."""
    zones = {getattr(time.tzinfo, "key", None) or f"{time:%z}" for time in times}
    zone = zones.pop() if len(zones) == 1 else "+0000"
    if zone[0] not in "+-":
        return zone
    return "UTC" if zone == "+0000" or len(zone) != 5 else f"{zone[:3]}:{zone[3:]}"


def _is_missing(item: object) -> bool:
    return item is None or item is np.ma.masked or type(item).__name__ in ("NAType", "NaTType")


def _to_time(item: Any) -> Any:
    if hasattr(item, "to_numpy"):  # Those of pandas, which have nanoseconds.
        return item.to_numpy()
    if isinstance(item, datetime.timedelta) and abs(item.days) >= _MOST_DAYS:
        raise InvalidValueError(f"{item!r} is too long; a duration has under {_MOST_DAYS:,} days")
    if isinstance(item, datetime.datetime) and item.tzinfo is not None:
        item = item.astimezone(datetime.UTC).replace(tzinfo=None)
    return (
        np.datetime64(item)
        if isinstance(item, np.datetime64 | datetime.date)
        else np.timedelta64(item)
    )
