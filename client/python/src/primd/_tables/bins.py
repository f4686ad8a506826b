"""Bins for columns of times and of labels, which show their edges in those terms."""

from collections.abc import Sized
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from primd._bins import AxisBins, EdgeBins, EvenBins, IntegerBins, LogBins
from primd._errors import InvalidTypeError, InvalidValueError, checking_arguments
from primd._filters import Tree
from primd._native import Connection, View
from primd._operands import Host, Operand, to_integer, typed_like
from primd._routines import Routine, ask
from primd._samples import Samples
from primd._tables.values import (
    Scalar,
    has_own_terms,
    labels_of,
    to_scalar,
    type_name,
    value_dtype,
)

_DEFAULT_BINS = 10  # NumPy's and SciPy's.


@dataclass(frozen=True, eq=False)
class ColumnBins(AxisBins):
    """`edges` are among the column's elements. `shown` has them as times, or has the labels."""

    shown: Any = None
    of_labels: bool = False

    @classmethod
    def of_times(cls, column: View, edges: Host, open_end: bool) -> "ColumnBins":
        return cls(edges, shown=edges.astype(value_dtype(column)), open_end=open_end)

    @classmethod
    def for_each_label(cls, connection: Connection, column: View) -> Routine["ColumnBins"]:
        if column.repeats_labels:
            raise InvalidTypeError("the column has too many different strings for a bin for each")
        labels = yield from labels_of(connection, column)
        return cls(
            np.arange(1, max(labels.size, 1) + 2), shown=labels, of_labels=True, open_end=True
        )

    def shown_edges(self) -> Host:
        shown: Host = self.shown
        return shown

    @property
    def count(self) -> int:
        return len(self.shown) - (not self.of_labels)


@dataclass(slots=True)
class _TimeBins:
    """As the binding reads them."""

    count: int = 0
    edges: list[Scalar] = field(default_factory=list)
    open_end: bool = False
    mask: Operand | None = None
    where: Tree | None = None


def suited(
    connection: Connection,
    operand: Operand,
    bins: Any,
    span: Any = None,
    among: Samples | None = None,
) -> Routine[tuple[Any, Any]]:
    """The bins and the range to count with. Those of plain numbers stay as they are."""
    column = typed_like(operand)
    if column is None or not has_own_terms(column):
        return bins, span
    if column.has_labels:
        if span is not None or not (bins is None or (type(bins) is int and bins == _DEFAULT_BINS)):
            raise InvalidTypeError(
                "labels have a bin for each, and no others; give None as the bins"
            )
        return (yield from ColumnBins.for_each_label(connection, column)), None
    with checking_arguments:
        asked = _to_time_bins(column, bins, span)
    if column is not operand and not asked.edges:
        raise InvalidValueError("the range of pending times is not known yet; give one, or edges")
    if among is not None and not asked.edges:
        asked.mask, asked.where = among.mask, among.where
    edges, open_end = yield from ask(connection.time_edges(column, asked))
    return ColumnBins.of_times(column, np.frombuffer(edges, np.int64), open_end), None


def _to_time_bins(column: View, bins: Any, span: Any) -> _TimeBins:
    open_end = bool(getattr(bins, "open_end", False))
    if isinstance(bins, EvenBins) and bins.range_of is None and span is None:
        bins, span = bins.count, bins.range
    elif isinstance(bins, EdgeBins):
        bins = bins.edges
    if bins is None or isinstance(bins, str | EvenBins | LogBins | IntegerBins):
        raise InvalidTypeError(
            f"the column holds {type_name(column)}; give a number of bins with or without a range, "
            "or their edges"
        )
    if isinstance(bins, Sized) and getattr(bins, "ndim", 1) != 0:
        if len(bins) < 2:
            raise InvalidValueError("the bins must have at least two edges", reason="INVALID_EDGES")
        return _TimeBins(0, _to_edges(column, bins), open_end)
    return _TimeBins(
        to_integer("bins", bins, least=1), _to_edges(column, () if span is None else span), open_end
    )


def _to_edges(column: View, edges: Any) -> list[Scalar]:
    scalars = [to_scalar(column, edge) for edge in edges]
    if None in scalars:
        raise InvalidValueError("an edge may not be NaT or None", reason="INVALID_EDGES")
    return [scalar for scalar in scalars if scalar is not None]
