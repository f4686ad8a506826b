"""The bins along one axis of a histogram."""

from dataclasses import KW_ONLY, dataclass
from typing import TypeAlias

import numpy as np

from primd._errors import InvalidTypeError, InvalidValueError
from primd._exchange import Exchange
from primd._operands import Elements, Number, Remote, to_integer, to_operand, write_number
from primd.v1 import histogram_pb2


@dataclass(frozen=True, eq=False)
class EvenBins:
    """So many bins of equal width, whose edges are NumPy's bit for bit.

    They span `range`, or else the elements of `range_of`, or else the selected samples; `skip_nan`
    has the last two pass over NaN and infinities. `open_end` leaves the last edge out of the last
    bin. `f64_edges` makes the edges f64 also for samples of a narrower float type.
    """

    count: int
    range: tuple[Number, Number] | None = None
    _: KW_ONLY
    range_of: Elements | None = None
    skip_nan: bool = False
    open_end: bool = False
    f64_edges: bool = False


@dataclass(frozen=True, eq=False)
class EdgeBins:
    """Bins between given edges, which may repeat and be infinite."""

    edges: Elements
    _: KW_ONLY
    open_end: bool = False


@dataclass(frozen=True, eq=False)
class IntegerBins:
    """A bin for each integer of `range`, both ends included.

    Without one, they run from 0 to the greatest element of `range_of`, or else of the selected
    samples, and number at least `min_count`.
    """

    range: tuple[int, int] | None = None
    _: KW_ONLY
    range_of: Elements | None = None
    min_count: int = 0


Bins: TypeAlias = EvenBins | EdgeBins | IntegerBins
BinsLike: TypeAlias = Bins | int | Elements


def to_bins(name: str, value: BinsLike) -> Bins:
    if isinstance(value, EvenBins | EdgeBins | IntegerBins):
        return value
    if isinstance(value, str):
        raise InvalidTypeError(f"{name} is {value!r}; only histogram() takes an estimator's name")
    if isinstance(value, Remote) or np.ndim(value) > 0:
        return EdgeBins(value)
    return EvenBins(to_integer(name, value, least=1))


def spans_samples(bins: Bins) -> bool:
    return not isinstance(bins, EdgeBins) and bins.range is None and bins.range_of is None


def needs_samples(bins: Bins) -> bool:
    """Whether the bins would be arbitrary, or none, without any."""
    return spans_samples(bins) and not (isinstance(bins, IntegerBins) and bins.min_count)


def has_open_end(bins: Bins) -> bool:
    return isinstance(bins, IntegerBins) or bool(bins.open_end)


def write_bins(bins: Bins, message: histogram_pb2.Bins, exchange: Exchange) -> None:
    if isinstance(bins, EdgeBins):
        edges = to_operand("edges", bins.edges)
        if edges.shape is not None and len(edges.shape) != 1:
            raise InvalidValueError(
                f"the edges have the shape {edges.shape}; they must have one axis",
                reason="INVALID_SHAPE",
            )
        exchange.write(edges, message.edges)
        message.open_end = bool(bins.open_end)
        return
    if isinstance(bins, EvenBins):
        message.count = to_integer("the number of bins", bins.count, least=1)
        message.open_end = bool(bins.open_end)
        message.f64_edges = bool(bins.f64_edges)
        message.skip_nan = bool(bins.skip_nan)
    else:
        message.integers.min_count = to_integer("min_count", bins.min_count)
    if bins.range is not None:
        lo, hi = bins.range
        write_number("range[0]", lo, message.range.lo)
        write_number("range[1]", hi, message.range.hi)
    if bins.range_of is not None:
        exchange.write(to_operand("range_of", bins.range_of), message.range_of)
