"""The bins along one axis of a histogram."""

from collections.abc import Sized
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, TypeAlias

import numpy as np

from primd._errors import InvalidTypeError, InvalidValueError
from primd._floats import least_where
from primd._operands import (
    Elements,
    Host,
    Number,
    Operand,
    Remote,
    to_integer,
    to_number,
    to_operand,
)

_NEAR = 1 / 16  # Of a bin's width: no cut is further from its edge.
_MOST_RECENT_CUTS = 16
_recent_cuts: dict[object, Host] = {}  # To find them takes about a millisecond.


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
    _f64_steps: bool = field(default=False, repr=False)


@dataclass(frozen=True, eq=False)
class LogBins:
    """As EvenBins, but even in the logarithm, with f64 edges. Their span must lie above 0."""

    count: int
    range: tuple[Number, Number] | None = None
    _: KW_ONLY
    range_of: Elements | None = None
    skip_nan: bool = False
    open_end: bool = False


@dataclass(frozen=True, eq=False)
class EdgeBins:
    """Bins between given edges, which may repeat and be infinite."""

    edges: Elements
    _: KW_ONLY
    open_end: bool = False

    def shown_edges(self) -> Host | None:
        """Those that a result has, if they are on the host."""
        return self.edges if isinstance(self.edges, np.ndarray) else None


@dataclass(frozen=True, eq=False)
class AxisBins(EdgeBins):
    """Those of an axis of boost-histogram's. `edges` are where its own arithmetic cuts."""

    axis: Any = None

    def shown_edges(self) -> Host:
        return np.array(self.axis.edges)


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


Bins: TypeAlias = EvenBins | LogBins | EdgeBins | IntegerBins
BinsLike: TypeAlias = Bins | int | Elements


@dataclass(slots=True, eq=False)
class Axis:
    """Any kind of bins, checked. It has a `count`, `edges`, or `min_integers`."""

    count: int = 0
    edges: Operand | None = None
    min_integers: int | None = None
    range: tuple[int | float, int | float] | None = None
    range_of: Operand | None = None
    open_end: bool = False
    f64_edges: bool = False
    skip_nan: bool = False
    logarithmic: bool = False
    f64_steps: bool = False
    source: AxisBins | None = None

    @property
    def needs_samples(self) -> bool:
        """Whether the bins would be arbitrary, or none, without any."""
        spanned = self.edges is not None or self.range is not None or self.range_of is not None
        return not spanned and not self.min_integers

    @property
    def has_open_end(self) -> bool:
        return self.open_end or self.min_integers is not None


def as_bins(name: str, value: Any) -> Bins | None:
    """What an object that stands for bins means: one of ours, or an axis of boost-histogram's."""
    if isinstance(value, Bins):
        return value
    if not hasattr(type(value), "traits") or not hasattr(value, "edges"):
        return None
    traits = value.traits
    if not traits.ordered or traits.circular or traits.growth:
        raise InvalidTypeError(
            f"{name} is an axis of categories, or one that wraps or grows; give edges that cover "
            "the samples"
        )
    open_end = traits.overflow or traits.discrete
    return AxisBins(value.edges if traits.discrete else _cuts_of(value), value, open_end=open_end)


def _cuts_of(axis: Any) -> Host:
    """A regular axis computes a sample's bin, so one beside an edge may land across it."""
    edges = np.array(axis.edges, float)
    key = repr(axis), axis.traits.overflow, edges.tobytes()
    if (cuts := _recent_cuts.get(key)) is not None:
        return cuts
    with np.errstate(invalid="ignore"):
        widths = np.diff(edges)
    if not np.all(np.isfinite(widths) & (widths > 0)):
        return edges
    near = np.minimum(np.append(widths, np.inf), np.append(np.inf, widths)) * _NEAR
    near = np.minimum(near, np.where(edges[0] > 0, edges * _NEAR, near))  # A logarithm needs it.
    near = np.maximum(near, np.spacing(np.abs(edges)))
    indices = np.arange(edges.size)
    cuts = least_where(lambda x: axis.index(x) >= indices, edges - near, edges + near) + 0.0
    if not axis.traits.overflow:  # The last bin then has its upper edge.
        cuts[-1] = np.nextafter(cuts[-1], -np.inf)
    if len(_recent_cuts) == _MOST_RECENT_CUTS:
        _recent_cuts.clear()
    _recent_cuts[key] = cuts
    return cuts


def to_axis(name: str, bins: BinsLike) -> Axis:
    if type(bins) is not EvenBins:
        bins = as_bins(name, bins) or bins
    if isinstance(bins, (EvenBins, LogBins)):
        axis = Axis(to_integer("the number of bins", bins.count, least=1))
        axis.open_end, axis.skip_nan = bool(bins.open_end), bool(bins.skip_nan)
        if isinstance(bins, EvenBins):
            axis.f64_edges, axis.f64_steps = bool(bins.f64_edges), bins._f64_steps
        else:
            axis.logarithmic = True
    elif isinstance(bins, IntegerBins):
        axis = Axis(min_integers=to_integer("min_count", bins.min_count))
    elif isinstance(bins, EdgeBins):
        source = bins if isinstance(bins, AxisBins) else None
        return Axis(edges=_to_edges(bins.edges), open_end=bool(bins.open_end), source=source)
    elif isinstance(bins, str):
        raise InvalidTypeError(f"{name} is {bins!r}; only histogram() takes an estimator's name")
    elif isinstance(bins, (Remote, Sized)) and to_operand(name, bins).shape != ():
        return Axis(edges=_to_edges(bins))
    else:
        return Axis(to_integer(name, bins, least=1))
    if bins.range is not None:
        lo, hi = bins.range
        axis.range = to_number("range[0]", lo), to_number("range[1]", hi)
    if bins.range_of is not None:
        axis.range_of = to_operand("range_of", bins.range_of, nulls_as_nan=True)
    return axis


def _to_edges(value: object) -> Operand:
    axis = as_bins("edges", value)
    edges = to_operand("edges", axis.shown_edges() if isinstance(axis, AxisBins) else value)
    if edges.shape is not None and len(edges.shape) != 1:
        raise InvalidValueError(
            f"the edges have the shape {edges.shape}; they must have one axis",
            reason="INVALID_SHAPE",
        )
    return edges


def to_axes(bins: BinsLike, *others: BinsLike) -> tuple[Axis, ...]:
    if not others:
        return (to_axis("bins", bins),)
    names = ("bins", "y_bins", *(f"the bins of axis {i + 3}" for i in range(len(others) - 1)))
    return tuple(map(to_axis, names, (bins, *others)))
