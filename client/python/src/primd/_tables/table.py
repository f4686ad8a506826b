"""Resident tables, as users see them."""

from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any, NoReturn, Self

import numpy as np

from primd._analysis import Analysis, Select, Selected
from primd._array import Array, Window
from primd._bins import Axis, BinsLike, to_axis
from primd._catalog import IfTaken, Kind, Naming
from primd._copy import Indices
from primd._errors import (
    Error,
    InvalidTypeError,
    InvalidValueError,
    NoColumnError,
    checking_arguments,
)
from primd._filters import Filter, Where, to_selection
from primd._info import ArrayInfo
from primd._inputs import is_on_gpu
from primd._native import Home, View, arrow_schema, columns_of
from primd._operands import Elements, Host, to_indices, to_integer
from primd._result import Histogram, to_histogram
from primd._routines import Routine, ask, blocking
from primd._tables import display
from primd._tables.bins import suited
from primd._tables.values import type_name, zone_of


class Schema(Mapping[str, str]):
    """The name of each column's type, by the column's own. `pyarrow.schema` takes it."""

    def __init__(self, table: View) -> None:
        self._table = table
        self._types = {name: type_name(column) for name, column in columns_of(table).items()}

    @property
    def names(self) -> list[str]:
        return list(self)

    def __getitem__(self, name: str) -> str:
        return self._types[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._types)

    def __len__(self) -> int:
        return len(self._types)

    def __repr__(self) -> str:
        return f"primd.Schema({self._types})"

    def __arrow_c_schema__(self) -> object:
        return arrow_schema(self._table)


class Table:
    """Columns of one length on a daemon's device, which never change. `Client.put_table` makes one.

    It lives as an Array does, and for as long as any of its columns is in use. pyarrow, polars and
    DuckDB take it, and fetch it a batch at a time. A pickle refers to the same table.
    """

    _operand: View
    _window = Window()
    _attach: Callable[[], tuple[Analysis[Host], View]]  # Only if it was unpickled.

    def __init__(self, client: Analysis[Host], view: View) -> None:
        self._client = client
        self._operand = view

    if not TYPE_CHECKING:
        __getattr__ = Array.__getattr__

    @property
    def schema(self) -> Schema:
        return Schema(self._operand)

    @property
    def columns(self) -> list[str]:
        """Their names."""
        return list(self._columns)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self), len(self._columns)

    def __len__(self) -> int:
        return self._operand.size

    def __iter__(self) -> Iterator[str]:
        return iter(self._columns)

    def __getitem__(self, key: Any) -> Any:
        """A name gives that column, and a list of names a table of those.

        A slice gives a view of rows. A filter or bools select rows, and integers take them.
        """
        if isinstance(key, str):
            column = Array(self._client, self._column(key))
            column._window = self._window._replace(
                whole=self._window.whole or (len(self),), column=key
            )
            return column
        if isinstance(key, slice):
            with checking_arguments:
                rows = range(len(self))[key]
            return self._rows(rows) if rows.step == 1 else self.take(np.array(rows, np.int64))
        if isinstance(key, list) and key and all(isinstance(name, str) for name in key):
            return self._with_columns(key)
        if isinstance(key, Filter):
            return self.select(where=key)
        if is_on_gpu(key):
            return self.select(mask=key) if "bool" in str(key.dtype) else self.take(key)
        with checking_arguments:
            given = to_indices("the index", key)
        is_bools = getattr(key if isinstance(key, Array) else given, "dtype", None) == np.bool_
        return self.select(mask=given) if is_bools else self.take(given)  # type: ignore[arg-type]

    def head(self, rows: int = display.MOST_ROWS) -> "Table":
        return self._rows(range(len(self))[: to_integer("rows", rows)])

    @blocking
    def take(self, indices: Elements) -> Routine["Table"]:
        """A resident table of those rows. Only indices on the host may be negative."""
        with checking_arguments:
            chosen = Indices.of("indices", indices, len(self)).from_start(()).values
            if chosen.shape is None or len(chosen.shape) != 1:
                raise InvalidValueError("indices must have one axis", reason="INVALID_SHAPE")
            request = self._client._connection.take_rows(self._operand, chosen)
        return Table(self._client, (yield from ask(request)))

    @blocking
    def select(
        self,
        *,
        mask: Elements | Filter | None = None,
        where: Where = None,
        limit: int | None = None,
    ) -> Routine["Table"]:
        """A resident table of the rows that pass, or of the first `limit` of those."""
        with checking_arguments:
            most = None if limit is None else to_integer("limit", limit)
            step = Select(Selected.INDICES, *to_selection(mask, where), most)
            step.first_column()
            request = self._client._connection.select_rows(self._operand, step)
        return Table(self._client, (yield from ask(request)))

    @blocking
    def crossfilter(
        self, bins: Mapping[str, BinsLike | None], where: Mapping[str, Where] | None = None
    ) -> Routine[dict[str, Histogram[Host]]]:
        """A histogram of each column in `bins`, under all the filters in `where` but its own.

        Bins are any that `count` takes, or None for one for each category, bool or integer. Without
        a range they span the whole column, and so stay still as filters move.
        """
        if not isinstance(bins, Mapping) or not isinstance(where, Mapping | None):
            raise InvalidTypeError("bins and where must be dicts, by the names of columns")
        connection, axes = self._client._connection, {}
        for name, given in bins.items():
            column = self._column(name)
            if given is not None or column.has_labels:
                given, _ = yield from suited(connection, column, given)
            with checking_arguments:
                axes[name] = Axis() if given is None else to_axis(f"the bins of {name!r}", given)
        with checking_arguments:
            trees = {name: to_selection(None, own)[1] for name, own in (where or {}).items()}
            for name in trees:
                self._column(name)
            request = connection.crossfilter(
                self._operand, axes, {n: t for n, t in trees.items() if t}
            )
        found = yield from ask(request)
        return {
            name: to_histogram(
                {"counts": counts, "flow": flow}, [edges], [open_end], False, (axes[name].source,)
            )
            for name, (counts, flow, edges, open_end) in zip(axes, found, strict=True)
        }

    @blocking
    def info(self) -> Routine[ArrayInfo]:
        return (yield from ask(self._client._connection.describe(self._operand)))

    @blocking
    def accept_checkpoint(self) -> Routine[ArrayInfo]:
        """As `Array.accept_checkpoint`, for all columns at once."""
        return (yield from ask(self._client._connection.accept_checkpoint(self._operand)))

    @blocking
    def publish(
        self, name: str, *, if_taken: IfTaken = "fail", lease: float | None = None
    ) -> Routine[Self]:
        """As `Array.publish`, for all columns at once."""
        naming = Naming.of(name, if_taken, lease, Kind.TABLE)
        view = yield from naming.publish(self._client._connection, self._whole("published"))
        return type(self)(self._client, view)

    @blocking
    def delete(self) -> Routine[None]:
        """Frees the table now, even if it has a name, or other clients use it."""
        yield self._client._connection.delete(self._whole("deleted"))

    def __array__(self, *_: object, **__: object) -> NoReturn:
        """Or NumPy and pandas would take it for the list of its columns' names."""
        raise InvalidTypeError("a table is no array; call pyarrow.table(it).to_pandas()")

    def __arrow_c_schema__(self) -> object:
        return arrow_schema(self._operand)

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self._client._connection.arrow_stream(self._operand)

    def __repr__(self) -> str:
        try:
            return self._head().text()
        except Error as error:  # It may be gone, and a traceback or a debugger still shows it.
            return f"primd.Table({type(error).__name__})"

    def _repr_html_(self) -> str:
        return self._head().html()

    @cached_property
    def _columns(self) -> dict[str, View]:
        return columns_of(self._operand)

    def _column(self, name: str) -> View:
        if name not in self._columns:
            raise NoColumnError(f"the table has no column {name!r}; it has {self.columns[:30]}")
        return self._columns[name]

    def _rows(self, rows: range) -> "Table":
        first, old = rows.start if rows else 0, self._window
        table = Table(self._client, self._operand.slice(first, len(rows)))
        table._window = Window(old.whole or (len(self),), old.offset + first)
        return table

    @blocking
    def _with_columns(self, names: list[str]) -> Routine["Table"]:
        columns: dict[str, object] = {name: self._column(name) for name in names}
        return Table(
            self._client, (yield from ask(self._client._connection.put_columns(columns, Home())))
        )

    def _whole(self, verb: str) -> View:
        if self._window.whole not in (None, (len(self),)):
            raise InvalidValueError(f"only a whole table can be {verb}, and this is a view of one")
        return self._operand

    def _head(self) -> display.Head:
        top, columns = self.head(), []
        for name in self.columns[: display.MOST_COLUMNS]:
            view = self._column(name)
            cells = [display.cell(value, zoned=bool(zone_of(view))) for value in top[name].numpy()]
            columns.append([display.cell(name), display.cell(type_name(view)), *cells])
        return display.Head(
            "primd.Table of {:,} rows and {:,} columns".format(*self.shape), columns
        )
