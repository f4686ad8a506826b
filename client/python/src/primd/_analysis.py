"""Selections, quantiles and statistics, for a client and for a chain."""

import math
from dataclasses import dataclass
from enum import IntEnum
from typing import Any, Literal, TypeAlias, TypeVar, get_args

import numpy as np
from numpy.lib.array_utils import normalize_axis_index
from numpy.typing import ArrayLike

from primd._errors import InvalidValueError, checking_arguments, choose
from primd._exchange import Places, Results, Step
from primd._filters import Filter, Tree, Where, to_selection
from primd._histogram import Count, Statistic
from primd._inputs import to_host
from primd._like import statistics
from primd._native import Connection, Request, To, View
from primd._operands import (
    Elements,
    Operand,
    Shape,
    check_aligned,
    to_integer,
    to_operand,
    typed_like,
)
from primd._operations import Operations, Output
from primd._routines import Routine, blocking, routine_of
from primd._samples import Samples

T = TypeVar("T")

Method: TypeAlias = Literal[  # In the order of the wire.
    "linear",
    "lower",
    "higher",
    "nearest",
    "midpoint",
    "inverted_cdf",
    "averaged_inverted_cdf",
    "closest_observation",
    "interpolated_inverted_cdf",
    "hazen",
    "weibull",
    "median_unbiased",
    "normal_unbiased",
    "mean_of_neighbours",
]
METHODS = {name: number for number, name in enumerate(get_args(Method))}


class Selected(IntEnum):
    INDICES = 1
    MASK = 2


@dataclass(slots=True, eq=False)
class Select(Step):
    source: Operand | Selected
    mask: Operand | None
    where: Tree | None
    limit: int | None = None

    def first_column(self) -> Operand:
        if self.where is not None:
            return self.where.column
        if self.mask is None:
            raise InvalidValueError("give a mask or a filter")
        return self.mask

    def like(self) -> View | None:
        return typed_like(self.source)

    def request(self, connection: Connection, places: Places, chain: object) -> Request[Results]:
        return connection.select(self, places, chain)


@dataclass(slots=True, eq=False)
class Quantile(Step):
    samples: Operand
    q: list[float]
    method: int
    skip_nan: bool
    keep_type: bool
    mask: Operand | None = None
    where: Tree | None = None
    rows: int | None = None

    def like(self) -> View | None:
        return typed_like(self.samples)

    def request(self, connection: Connection, places: Places, chain: object) -> Request[Results]:
        return connection.quantile(self, places, chain)


class Analysis(Operations[T]):
    @blocking
    def select(
        self,
        a: Elements,
        *,
        mask: Elements | Filter | None = None,
        where: Where = None,
        limit: int | None = None,
        resident: bool | None = None,
    ) -> Routine[Output]:
        """`a[mask]`: the items that pass `mask` and the filters in `where`, in order.

        Those have the shape of `a`, or of its first axes. `limit` gives only the first so many.
        """
        with checking_arguments:
            source = to_operand("a", a)
            step = Select(source, *to_selection(mask, where), _to_limit(limit))
            item = _item_shape(source.shape, step.first_column().shape)
            if not item:
                _check_columns(step.mask, step.where, source.shape)
        if not item:
            return (yield from self._select(step, source, resident))
        step.source = Selected.INDICES
        indices = yield from self._select(step, source, None)
        whole: Any = source if isinstance(source, np.ndarray) else a
        if source.shape is not None and len(source.shape) > len(item) + 1:
            whole = whole.reshape(math.prod(source.shape[: -len(item)]), *item)
        if isinstance(indices, np.ndarray) and not resident:
            return whole[indices]
        return (yield from routine_of(self.take, whole, indices, resident=resident))

    @blocking
    def flatnonzero(
        self, where: Elements | Filter, *, limit: int | None = None, resident: bool | None = None
    ) -> Routine[Output]:
        """The indices at which a filter passes, or an array is not 0, counted flat."""
        with checking_arguments:
            tree = where._tree if isinstance(where, Filter) else (~Filter(where, 0, 0))._tree
            step = Select(Selected.INDICES, None, tree, _to_limit(limit))
            _check_columns(step.mask, step.where, tree.column.shape)
        return self._select(step, tree.column, resident)

    @blocking
    def mask(self, where: Where, *, resident: bool | None = None) -> Routine[Output]:
        """A bool for each sample: whether it passes the filters."""
        with checking_arguments:
            step = Select(Selected.MASK, *to_selection(None, where))
            column = step.first_column()
            _check_columns(step.mask, step.where, column.shape)
        bools = yield from self._select(step, column, resident)
        return bools.reshape(column.shape) if hasattr(bools, "reshape") else bools

    @blocking
    def quantile(
        self,
        a: Elements,
        q: ArrayLike,
        axis: int | None = None,
        *,
        method: Method = "linear",
        skip_nan: bool = False,
        mask: Elements | Filter | None = None,
        where: Where = None,
    ) -> Routine[Output]:
        """As `numpy.quantile`, of the samples that pass `mask` and the filters in `where`.

        `axis` may be the last, for quantiles of each row. `skip_nan` makes it `nanquantile`. The
        method "mean_of_neighbours" rounds as `numpy.median` does. A quantile of no samples is NaN
        or, where it would be an integer, an error.
        """
        with checking_arguments:
            samples = to_operand("a", a, nulls_as_nan=True)
            rows = rows_of(samples.shape, axis)
            step, shape = to_quantile(samples, q, method, skip_nan)
            step.mask, step.where = to_selection(mask, where)
            step.rows = math.prod(rows) if rows else None
            _check_columns(step.mask, step.where, samples.shape)
        found = (yield from self._perform(step, {"output": To.HOST}))["output"]
        return found.reshape(shape + rows)[()] if isinstance(found, np.ndarray) else found

    @blocking
    def binned_statistic(
        self,
        x: Any,
        values: Elements | None,
        statistic: statistics.Name = "mean",
        bins: Any = 10,
        range: Any = None,
        *,
        mask: Elements | Filter | None = None,
        where: Where = None,
    ) -> Routine[tuple[Output, Any]]:
        """The statistic of the values in each bin, and the edges, as `scipy.stats` gives them.

        For several axes, `x`, `bins` and `range` are as for `histogramdd`, and the edges are a
        list. A sample that is NaN lies in no bin.
        """
        return statistics.binned_statistic(self, x, values, statistic, bins, range, mask, where)

    @blocking
    def _count_passing(self, where: Tree) -> Routine[Any]:
        with checking_arguments:
            _check_columns(None, where, where.column.shape)
        # Only its length matters, and a statistic would skip its nulls.
        column = where.column.raw() if isinstance(where.column, View) else where.column
        step = Count(Samples((column,), where=where), (), statistic=Statistic.COUNT)
        return (yield from self._perform(step, {"counts": To.HOST}))["counts"][0]

    def _selected(self, column: Operand, samples: Samples) -> Routine[Operand]:
        if (region := samples.region) is not None:  # A column of a matrix.
            rows = np.arange(region.rows) * region.row_stride
            column = to_operand("x", (yield from routine_of(self.take, column, rows)))  # type: ignore[arg-type]
        if not samples.filtered:
            return column
        step = Select(column, samples.mask, samples.where)
        return to_operand("x", (yield from self._select(step, column, None)))

    def _select(self, step: Select, beside: Operand, resident: bool | None) -> Routine[Output]:
        return (yield from self._perform(step, {"output": self._place(beside, resident)}))["output"]


def to_quantile(samples: Operand, q: object, method: str, skip_nan: bool) -> tuple[Quantile, Shape]:
    """With the shape of `q`."""
    wanted = to_host("q", q)
    shares = wanted.astype(float, copy=False).ravel().tolist()
    if not all(0 <= share <= 1 for share in shares):
        raise InvalidValueError("Quantiles must be in the range [0, 1]")
    number = choose("method", method, METHODS)
    if method == "linear" and wanted.dtype.kind in "biu":
        number = METHODS["lower"]
    return Quantile(samples, shares, number, bool(skip_nan), type(q) in (int, float)), wanted.shape


def rows_of(shape: Shape | None, axis: int | None) -> Shape:
    """The shape of a reduction's result."""
    if axis is None:
        return ()
    if shape is None or normalize_axis_index(axis, len(shape)) != len(shape) - 1:
        raise InvalidValueError(
            f"axis is {axis}; it must be None, or the last of samples whose shape is known"
        )
    return shape[:-1]


def _to_limit(limit: object) -> int | None:
    return None if limit is None else to_integer("limit", limit)


def _item_shape(shape: Shape | None, selected: Shape | None) -> Shape:
    """What lies beyond the axes that a mask covers."""
    if shape is None or not selected or shape[: len(selected)] != selected:
        return ()
    return shape[len(selected) :]


def _check_columns(mask: Operand | None, where: Tree | None, shape: Shape | None) -> None:
    if mask is not None:
        check_aligned("mask", mask, shape)
    for column in () if where is None else where.columns():
        check_aligned("a filter's column", column, shape)
