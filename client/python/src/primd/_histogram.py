"""The forms of a histogram request."""

from dataclasses import dataclass
from enum import IntEnum
from typing import Any, TypeAlias

from primd._bins import Axis
from primd._errors import InvalidTypeError
from primd._exchange import Places, Results, Step
from primd._native import Connection, Request, View
from primd._operands import to_integer, typed_like
from primd._result import Histogram, to_histogram
from primd._samples import MAX_AXES, Samples
from primd._tables.values import dtype_of, has_own_terms, holds_times

FillId: TypeAlias = tuple[str, int]


# The names of each axis's edges among the results.
EDGES = ("edges", "y_edges", *(f"more_axes[{index}].edges" for index in range(MAX_AXES - 2)))


class Statistic(IntEnum):
    COUNT = 1
    SUM = 2
    INTEGER_SUM = 3
    MEAN = 4
    STD = 5
    MIN = 6
    MAX = 7


@dataclass(slots=True, eq=False)
class Count(Step):
    samples: Samples
    axes: tuple[Axis, ...]
    statistic: Statistic | None = None
    skip_squares: bool = False
    flow_bins: bool = False

    def fields(self) -> tuple[str, ...]:
        squares = () if self.samples.weights is None else ("squares", "flow_squares")
        return ("counts", "flow", *squares, *EDGES[: len(self.axes)])

    def like(self) -> View | None:
        values = self.samples.axes[0] if self.samples.values is None else self.samples.values
        column = None if self.statistic in (None, Statistic.COUNT) else typed_like(values)
        if column and self.statistic is Statistic.STD and dtype_of(column).kind == "M":
            raise InvalidTypeError("dates have no deviation; subtract a start from them first")
        return column if column and holds_times(column) else None

    def histogram(self, results: Results) -> Histogram[Any]:
        edges = [results[field] for field in EDGES[: len(self.axes)]]
        sources = tuple(axis.source for axis in self.axes)
        open_ends = [axis.has_open_end for axis in self.axes]
        return to_histogram(results, edges, open_ends, self.flow_bins, sources)

    def request(self, connection: Connection, places: Places, chain: object) -> Request[Results]:
        return connection.count(self, places, chain)


@dataclass(slots=True, eq=False)
class Fill(Step):
    """Adds samples, or another accumulator."""

    accumulator: View
    addition: Samples | View
    fill_id: FillId | None = None

    def __post_init__(self) -> None:
        self.fill_id = to_fill_id(self.fill_id)
        axes = self.addition.axes if isinstance(self.addition, Samples) else ()
        if any(has_own_terms(typed_like(column)) for column in axes):
            raise InvalidTypeError(
                "an accumulator counts numbers, not times or labels; add up the results of count"
            )

    def request(self, connection: Connection, places: Places, chain: object) -> Request[Results]:
        return connection.fill(self, places, chain)


def to_fill_id(given: object) -> FillId | None:
    match given:
        case None:
            return None
        case (str() as writer, sequence):
            return writer, to_integer("the sequence number of fill_id", sequence)
    raise InvalidTypeError(f"fill_id is {given!r}; it must be (writer, number)")
