"""A histogram's results, and the forms in which other libraries take them."""

import importlib
import importlib.util
import io
import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Generic, NamedTuple, TypeVar

import numpy as np

from primd._errors import InvalidTypeError, InvalidValueError
from primd._flow import all_cells, flow_of
from primd._inputs import Host

T = TypeVar("T")

_SUMS = ("counts", "flow", "squares", "flow_squares", "flow_bins", "flow_bin_squares")
_MOST_DRAWN_HISTOGRAMS = 16
_MOST_DRAWN_LABELS = 50


class Traits(NamedTuple):
    underflow: bool
    overflow: bool
    circular: bool = False
    discrete: bool = False


@dataclass(frozen=True, eq=False)
class PlottableAxis:
    """An axis of the Unified Histogram Interface: a sequence of each bin's two edges."""

    edges: Host
    traits: Traits
    label: str = ""

    def __len__(self) -> int:
        return len(self.edges) - 1

    def __getitem__(self, index: int) -> tuple[float, float]:
        return float(self.edges[:-1][index].astype(float)), float(
            self.edges[1:][index].astype(float)
        )

    def __iter__(self) -> Iterator[tuple[float, float]]:
        return (self[index] for index in range(len(self)))


@dataclass(frozen=True, eq=False, kw_only=True)
class Histogram(Generic[T]):
    """All results of a histogram: NumPy arrays, resident ones or, in a chain, pending results.

    `counts` is int64 or, with weights, float64. Its shape is (segments, channels, bins, y bins,
    ...), without the axes that were not asked for. `flow` holds the same for the samples below the
    bins, above them, and NaN: its shape ends in (3,) or, with several axes, in (axes, 3). With
    weights, `squares` and `flow_squares` hold the sums of their squares.

    One of NumPy arrays adds to another with the same bins, and `hist.Hist` and `mplhep` take it.
    """

    counts: T
    flow: T
    edges: T
    open_end: bool
    y_edges: T | None = None
    y_open_end: bool | None = None
    squares: T | None = None
    flow_squares: T | None = None
    more_edges: tuple[T, ...] = ()
    more_open_ends: tuple[bool, ...] = ()
    # On several axes, the flow by where it lies along the others, as histogram.proto lays it out.
    flow_bins: T | None = field(default=None, repr=False)
    flow_bin_squares: T | None = field(default=None, repr=False)
    # For each axis, the AxisBins that it was counted in, if those came from boost-histogram.
    _sources: tuple[Any, ...] = field(default=(), repr=False)

    kind: ClassVar[str] = "COUNT"

    @property
    def all_edges(self) -> tuple[T, ...]:
        """Those of each axis."""
        return (
            (self.edges,) if self.y_edges is None else (self.edges, self.y_edges, *self.more_edges)
        )

    @property
    def categories(self) -> Host | None:
        """The label of each bin of the first axis, if it is of a table's labels."""
        return _labels_of(self._each_source()[0])

    @property
    def axes(self) -> tuple[PlottableAxis, ...]:
        """One for each axis of `values`, those of segments and channels too."""
        counts, edges = self._on_host(self.counts), self.all_edges
        outer = counts.shape[: counts.ndim - len(edges)]
        traits = Traits(self._has_flow_bins(), self._has_flow_bins())
        labels = (getattr(source and source.axis, "label", "") for source in self._each_source())
        return (
            *(PlottableAxis(np.arange(size + 1), Traits(False, False)) for size in outer),
            *(
                PlottableAxis(self._on_host(e), traits, label)
                for e, label in zip(edges, labels, strict=True)
            ),
        )

    def values(self, flow: bool = False) -> Host:
        """The counts. `flow` adds a bin at both ends of each axis; the last takes NaN too."""
        return self._cells(self.counts, self.flow, self.flow_bins, flow)

    def variances(self, flow: bool = False) -> Host:
        """Likewise the sums of the squared weights, which without weights are the counts."""
        if self.squares is None:
            return self.values(flow)
        return self._cells(self.squares, self.flow_squares, self.flow_bin_squares, flow)

    def plot(self, ax: Any = None, **style: Any) -> Any:
        """Draws steps or, for two axes, a heat map, with matplotlib. Returns the axes drawn on."""
        counts, axes = self.values(), self.axes[-len(self.all_edges) :]
        if len(axes) > 1 and counts.ndim > 2:
            raise InvalidValueError(
                f"counts has {counts.ndim} axes, and plot draws one or two; project hist.Hist(it)"
            )
        if ax is None:
            ax = importlib.import_module("matplotlib.pyplot").gca()
        edges = [_drawable(axis.edges) for axis in axes]
        if len(axes) == 2:
            ax.figure.colorbar(ax.pcolormesh(*edges, counts.T, **style), ax=ax)
        else:
            for row in counts.reshape(-1, counts.shape[-1]):
                ax.stairs(row, edges[0], **style)
        for name, axis, own, source in zip("xy", axes, edges, self._each_source(), strict=False):
            if (labels := _labels_of(source)) is not None and labels.size <= _MOST_DRAWN_LABELS:
                getattr(ax, f"set_{name}ticks")(
                    own[:-1] + 0.5, [*map(str, labels)], parse_math=False
                )
            if _is_logarithmic(own):
                ax.set(**{f"{name}scale": "log"})
            if axis.label:
                getattr(ax, f"set_{name}label")(axis.label, parse_math=False)
        return ax

    def __add__(self, other: "Histogram[Host]") -> "Histogram[Host]":
        if not isinstance(other, Histogram):
            return NotImplemented
        self._check_alike(other)
        pairs = {name: (getattr(self, name), getattr(other, name)) for name in _SUMS}
        sums: Any = {
            name: None if a is None or b is None else a + b for name, (a, b) in pairs.items()
        }
        added: Any = replace(self, **sums)
        return added  # type: ignore[no-any-return]

    def __radd__(self, other: object) -> Any:
        return self if type(other) is int and other == 0 else NotImplemented  # For sum().

    def _repr_png_(self) -> bytes | None:
        counts, axes = self.counts, len(self.all_edges)
        if not isinstance(counts, np.ndarray) or not importlib.util.find_spec("matplotlib"):
            return None
        histograms = math.prod(counts.shape[:-axes])
        if (
            counts.size == 0
            or (axes > 1 and counts.ndim > 2)
            or histograms > _MOST_DRAWN_HISTOGRAMS
        ):
            return None
        figure = importlib.import_module("matplotlib.figure").Figure((5, 3), layout="tight")
        self.plot(figure.subplots())
        figure.savefig(image := io.BytesIO(), format="png")
        return image.getvalue()

    def _to_boost_histogram_(self) -> Any:
        boost = importlib.import_module("boost_histogram")
        own, sources = self.axes, self._each_source()
        sources = (None,) * (len(own) - len(sources)) + sources
        axes = [_to_boost_axis(boost, a, s) for a, s in zip(own, sources, strict=True)]
        weighted = self.squares is not None
        made = boost.Histogram(
            *axes, storage=boost.storage.Weight() if weighted else boost.storage.Double()
        )
        # Either side may lack a flow bin that the other has.
        ours, theirs = (
            tuple(_shared_bins(a.traits, b.traits) for a, b in zip(*sides, strict=True))
            for sides in ((own, axes), (axes, own))
        )
        view = made.view(flow=True)
        (view.value if weighted else view)[theirs] = self.values(flow=True)[ours]
        if weighted:
            view.variance[theirs] = self.variances(flow=True)[ours]
        return made

    def _each_source(self) -> tuple[Any, ...]:
        return self._sources or (None,) * len(self.all_edges)

    def _has_flow_bins(self) -> bool:
        return self.y_edges is None or self.flow_bins is not None

    def _cells(self, inner: T, flow: T | None, flow_bins: T | None, with_flow: bool) -> Host:
        if not with_flow or not self._has_flow_bins():
            return self._on_host(inner)
        outside = self._on_host(flow if flow_bins is None else flow_bins)
        return all_cells(self._on_host(inner), outside, len(self.all_edges))

    def _check_alike(self, other: "Histogram[Any]") -> None:
        def layout(histogram: Histogram[Any]) -> tuple[Any, ...]:
            counts = self._on_host(histogram.counts)
            return counts.shape, counts.dtype.name, len(histogram.all_edges)

        def cuts(histogram: Histogram[Any]) -> Iterator[Any]:
            pairs = zip(histogram._each_source(), histogram.all_edges, strict=True)
            for source, edges in pairs:
                yield source.edges if source else edges
                yield source.shown_edges() if source else edges
            yield histogram.open_end, bool(histogram.y_open_end), *histogram.more_open_ends

        if (ours := layout(self)) != (theirs := layout(other)):
            raise InvalidValueError(
                f"counts of {theirs[1]} in the shape {theirs[0]} cannot be added to those of "
                f"{ours[1]} in {ours[0]}; both need the same bins, and weights or none",
                reason="INVALID_SHAPE",
            )
        if not all(map(np.array_equal, cuts(self), cuts(other))):
            raise InvalidValueError(
                "the histograms have other edges, or another rule for a last bin; give both the "
                "same bins with a range, and samples of one type",
                reason="INVALID_EDGES",
            )

    @staticmethod
    def _on_host(result: object) -> Host:
        if not isinstance(result, np.ndarray):
            raise InvalidTypeError(
                "this histogram's results are resident or pending; count it without resident"
            )
        return result


def to_histogram(
    results: dict[str, Any],
    edges: list[Any],
    open_ends: list[bool],
    has_flow_bins: bool,
    sources: tuple[Any, ...] = (),
) -> Histogram[Any]:
    for index, source in enumerate(sources):
        if source is not None and isinstance(edges[index], np.ndarray):
            labels = _labels_of(source)
            edges[index] = source.shown_edges() if labels is None else np.arange(labels.size + 1)
            if labels is not None and labels.size == 0:  # The daemon has no axis without bins.
                results["counts"] = np.delete(results["counts"], 0, index - len(edges))
    sums = {name: results[name] for name in _SUMS[:4] if name in results}
    for flow, kept in (("flow", "flow_bins"), ("flow_squares", "flow_bin_squares")):
        if has_flow_bins and flow in sums:
            sums[kept] = sums[flow]
            sums[flow] = flow_of(sums[kept], sums["counts"].shape[-len(edges) :])
    if len(edges) > 1:
        sums |= {"y_edges": edges[1], "y_open_end": open_ends[1]}
    sums |= {"more_edges": tuple(edges[2:]), "more_open_ends": tuple(open_ends[2:])}
    return Histogram(**sums, edges=edges[0], open_end=open_ends[0], _sources=sources)


def _labels_of(source: Any) -> Host | None:
    return source.shown_edges() if getattr(source, "of_labels", False) else None


def _drawable(edges: Host) -> Host:
    """A bin without an end is drawn as wide as the others are on average."""
    if edges.dtype.kind == "M":
        return edges
    finite = edges[np.isfinite(edges)].astype(float)
    width = np.ptp(finite) / (finite.size - 1) if finite.size > 1 else 1
    lo, hi = (finite[0] - width, finite[-1] + width) if finite.size else (0, 1)
    return np.asarray(np.clip(edges.astype(float), lo, hi))


def _is_logarithmic(edges: Host) -> bool:
    if edges.size < 3 or edges.dtype.kind == "M" or edges[0] <= 0 or edges[-1] < 10 * edges[0]:
        return False
    return np.allclose(edges, np.geomspace(edges[0], edges[-1], edges.size), 1e-3, 0)


def _to_boost_axis(boost: Any, axis: PlottableAxis, source: Any) -> Any:
    if (labels := _labels_of(source)) is not None:
        return boost.axis.StrCategory([*map(str, labels)])
    if source and source.axis is not None:
        return source.axis
    edges, flow = axis.edges.astype(float), axis.traits.underflow
    lo, hi = np.nan_to_num(edges[[0, -1]]) / 2  # Halved, so that their distance is finite.
    if np.array_equal(edges, np.linspace(lo, hi, edges.size) * 2):
        return boost.axis.Regular(len(axis), edges[0], edges[-1], underflow=flow, overflow=flow)
    return boost.axis.Variable(edges, underflow=flow, overflow=flow)


def _shared_bins(own: Any, other: Any) -> slice:
    """Of an axis with the traits `own`, and with its flow bins."""
    return slice(
        1 if own.underflow and not other.underflow else 0,
        -1 if own.overflow and not other.overflow else None,
    )
