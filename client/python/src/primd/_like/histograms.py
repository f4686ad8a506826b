"""NumPy's histograms and `bincount`, with its arguments, results and exceptions.

The daemon makes even edges from Python numbers, or from its samples. For any other way to give
bins, NumPy's own functions make the edges, from a stand-in for the samples.
"""

import math
import warnings
from collections.abc import Sequence, Sized
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from primd._bins import Axis, Bins, EdgeBins, EvenBins, to_axis
from primd._dtypes import DType, is_integer
from primd._errors import InvalidTypeError, InvalidValueError, checking_arguments
from primd._exchange import perform
from primd._filters import Tree, Where, also
from primd._histogram import EDGES, Count
from primd._inputs import EXACT_IN_F64, to_host
from primd._like.coordinates import (
    Coordinates,
    checked_bins,
    is_private,
    known,
    stacked,
    wrong_shape,
)
from primd._native import Connection, To, View
from primd._operands import Host, to_integer, to_number, typed_like
from primd._routines import Routine
from primd._samples import Samples, to_samples
from primd._tables.bins import ColumnBins, suited
from primd._tables.values import has_own_terms
from primd._weighted import in_floats, in_type, sum_exactly


class Selection(NamedTuple):
    weights: object
    mask: object
    where: Where
    is_part: bool = False  # Its sums stay as wide as they came, to be added to others.


def histogram(
    connection: Connection, a: object, bins: Any, span: Any, density: object, selection: Selection
) -> Routine[tuple[Host, Host]]:
    with checking_arguments:
        values = known("a", a, nulls_as_nan=True)
        if values.dtype.kind == "b":
            warnings.warn("Converting input from bool to uint8.", RuntimeWarning, stacklevel=4)
            values = values.astype(np.uint8) if is_private(values) else values
        samples = _samples(selection, values)
        if typed_like(values):
            bins, span = yield from suited(connection, values, bins, span, samples)
        if type(bins) is not int:
            bins = yield from checked_bins(connection, bins)
        axis = _axis(values, bins, _checked_range(span), samples)
        if span is not None and _is_number(bins):
            samples = _within_exactly(samples, values, span)

    counts, (edges,) = yield from _count(connection, samples, (axis,))
    if density:
        return densities(counts, [edges], [axis]), edges
    if samples.weights is not None and not selection.is_part:
        dtype = known("weights", samples.weights).dtype
        # NumPy keeps the weights' byte order only for even bins.
        counts = in_type(counts, dtype if _is_number(bins) else dtype.newbyteorder("="))
    return counts, edges


def histogram2d(
    connection: Connection,
    x: object,
    y: object,
    bins: Any,
    span: Any,
    density: object,
    selection: Selection,
) -> Routine[tuple[Host, Host, Host]]:
    with checking_arguments:
        columns = known("x", x, nulls_as_nan=True), known("y", y, nulls_as_nan=True)
        if columns[0].shape == () or columns[1].shape == ():
            raise InvalidTypeError("x and y must be sequences, not single numbers")
        if len(columns[0].shape) != 1 or columns[0].shape != columns[1].shape:
            raise wrong_shape("x and y must have one axis, and the same length", *columns)
        pair = yield from _bins_of_two(connection, bins)
    coordinates = Coordinates(columns, columns[0].size)
    counts, edges = yield from _count_many(connection, coordinates, pair, span, density, selection)
    return counts, edges[0], edges[1]


def histogramdd(
    connection: Connection,
    sample: object,
    bins: Any,
    span: Any,
    density: object,
    selection: Selection,
) -> Routine[tuple[Host, list[Host]]]:
    with checking_arguments:
        coordinates = Coordinates.of("sample", sample)
    return _count_many(connection, coordinates, bins, span, density, selection)


def _count_many(
    connection: Connection,
    coordinates: Coordinates,
    bins: Any,
    span: Any,
    density: object,
    selection: Selection,
) -> Routine[tuple[Host, list[Host]]]:
    with checking_arguments:
        weights = None if selection.weights is None else known("weights", selection.weights)
        if weights is not None:
            coordinates.check_one_each("weights", weights)
        samples = coordinates.samples(weights=weights, mask=selection.mask, where=selection.where)
        common, axes = coordinates.common_dtype(), []
        for column, its_bins, its_span in coordinates.with_each(bins, span):
            if typed_like(column):
                its_bins, its_span = yield from suited(
                    connection, column, its_bins, its_span, samples
                )
            _checked_range(its_span)
            given = (
                its_bins
                if type(its_bins) is int
                else (yield from checked_bins(connection, its_bins))
            )
            axes.append(
                _axis_of_many(known("sample", column), common, given, its_span, samples.filtered)
            )
    samples.axes = yield from stacked(connection, samples.axes, common, axes)

    counts, edges = yield from _count(connection, samples, axes)
    return densities(counts, edges, axes) if density else in_floats(counts), edges


def densities(counts: Host, edges: Sequence[Host], axes: Sequence[Bins | None]) -> Host:
    found = counts = counts.astype(float, copy=False)
    for axis, own in enumerate(edges):
        found = found / _widths(own, axes[axis]).reshape(-1, *[1] * (len(edges) - axis - 1))
    return np.asarray(found / counts.sum())


def bincount(
    connection: Connection, x: object, minlength: object, selection: Selection
) -> Routine[Host]:
    with checking_arguments:
        values = known("x", np.empty(0, int) if isinstance(x, Sequence) and not x else x)
        if len(values.shape) != 1:
            raise wrong_shape("x must have one axis", values)
        if has_own_terms(values):
            raise InvalidTypeError("x holds times or labels; histogram counts those")
        if not is_integer(values.dtype):
            raise InvalidTypeError(f"x holds {values.dtype}; bincount needs integers or bool")
        samples = _samples(selection, values)
        bins = Axis(min_integers=to_integer("minlength", minlength))
    if values.size == 0:
        samples = replace(samples, weights=None)  # NumPy then gives integers.

    if is_private(values) and not samples.filtered:
        _check_no_negatives(values.min(initial=0) < 0)
    elif samples.weights is not None and values.dtype.kind == "i":
        # Weights of 0 would hide them from the count below the bins.
        plain = Count(replace(samples, weights=None), (Axis(min_integers=0, range=(0, 0)),))
        unweighted = yield from perform(connection, plain, {"flow": To.HOST})
        _check_no_negatives(unweighted["flow"][0])
    places = {"counts": To.HOST, "flow": To.HOST}
    results = yield from sum_exactly(connection, Count(samples, (bins,)), places)
    _check_no_negatives(results["flow"][0])
    counts: Host = results["counts"]
    return counts if samples.weights is None else in_floats(counts)


def _widths(edges: Host, bins: Bins | None) -> Host:
    """NumPy's, except where the edges' own type cannot hold them."""
    if isinstance(bins, ColumnBins):
        edges = np.asarray(bins.edges)[: bins.count + 1]
    if edges.dtype.kind in "imM":
        return np.diff(edges.astype(np.uint64)).astype(float)
    with np.errstate(over="ignore"):
        narrow = np.diff(edges).astype(float)
    return np.where(np.isinf(narrow), np.diff(edges.astype(float)), narrow)


def _checked_range(span: Any) -> Any:
    """It stays as it is, since the types of its ends decide how NumPy rounds the edges."""
    if isinstance(span, (list, tuple)):
        for end in span:
            if type(end) not in (int, float):
                _checked_range(end)
    elif span is not None and type(span) not in (int, float):
        to_host("range", span)
    return span


def _check_no_negatives(found: object) -> None:
    if found:
        raise InvalidValueError("x has negative elements, which bincount cannot count")


def _samples(selection: Selection, values: View | Host) -> Samples:
    weights = None if selection.weights is None else known("weights", selection.weights)
    if weights is not None and weights.shape != values.shape:
        raise wrong_shape("weights should have the same shape as the samples", weights, values)
    return to_samples(values, weights=weights, mask=selection.mask, where=selection.where)


def _is_number(bins: Any) -> bool:
    return type(bins) is int or np.ndim(bins) == 0


def _is_plain(span: object) -> bool:
    """NumPy's scalars do not count: their types would decide how the edges are rounded."""
    return isinstance(span, (tuple, list)) and len(span) == 2 and all(map(_is_plain_end, span))


def _is_plain_end(end: object) -> bool:
    return type(end) is float or (type(end) is int and abs(end) < EXACT_IN_F64)


def _has_room_for(bins: object, span: Any) -> bool:
    """Whether the edges of so many even bins are surely finite, and distinct in float64."""
    if type(bins) is not int or bins < 1 or not _is_plain(span):
        return False
    lo, hi = span
    return bool(4 * math.ulp(max(abs(lo), abs(hi))) * bins < hi - lo < math.inf)


def _axis(values: View | Host, bins: Any, span: Any, samples: Samples) -> Bins:
    if isinstance(bins, Bins):
        return _alone(bins, span)
    if isinstance(bins, str):
        if not isinstance(values, np.ndarray) or samples.filtered:
            raise InvalidTypeError(
                f"the estimator {bins!r} needs samples on the host, without mask or where; "
                "give a number of bins or their edges"
            )
        weights = None if samples.weights is None else np.broadcast_to(0, values.shape)
        return EdgeBins(np.histogram_bin_edges(values, bins, span, weights))
    if _is_number(bins) and (span is None or (_is_plain(span) and span[0] <= span[1])):
        return EvenBins(to_integer("bins", bins, least=1), span)
    stand_in = np.empty(0, np.uint8 if values.dtype.kind == "b" else values.dtype)
    return EdgeBins(np.histogram_bin_edges(stand_in, bins, span))


def _alone(bins: Bins, span: object) -> Bins:
    if span is not None:
        raise InvalidValueError(f"range is given, and a {type(bins).__name__} has its own")
    return bins


def _within_exactly(samples: Samples, values: View | Host, span: Any) -> Samples:
    """NumPy compares integers with the range before it rounds them to compare with the edges."""
    if values.dtype.kind not in "iu" or values.dtype.itemsize < 8:
        return samples
    lo, hi = (
        to_number("range", end)
        if isinstance(end, int | np.integer) and abs(int(end)) >= EXACT_IN_F64
        else None
        for end in span
    )
    if (lo is None and hi is None) or span[0] == span[1]:
        return samples
    return replace(samples, where=also(samples.where, Tree(values, lo, hi)))


def _bins_of_two(connection: Connection, bins: Any) -> Routine[list[Any]]:
    if type(bins) is int:
        return [bins, bins]
    if bins is None:
        return [bins, bins]
    if not isinstance(bins, (list, tuple)) or len(bins) != 2:
        bins = yield from checked_bins(connection, bins)
    if not isinstance(bins, Sized) or np.isscalar(bins) or getattr(bins, "ndim", 1) == 0:
        return [bins, bins]
    if len(bins) == 1:
        raise InvalidValueError("bins has one entry; it must be a number, edges, or two of those")
    pair: Any = bins
    return list(pair) if len(bins) == 2 else [bins, bins]


def _axis_of_many(column: View | Host, common: DType, bins: Any, span: Any, filtered: bool) -> Bins:
    if isinstance(bins, Bins):
        return _alone(bins, span)
    if _has_room_for(bins, span):
        return EvenBins(bins, span, f64_edges=True)
    stand_in = np.empty(0, common)
    even = _is_number(bins)
    if even and span is None and column.size != 0:
        if filtered or not is_private(column):
            return EvenBins(to_integer("bins", bins, least=1), f64_edges=common == np.float64)
        stand_in = np.array([column.min(), column.max()]).astype(common)
        if not np.isfinite(stand_in).all():  # The daemon's refusal has advice.
            return EvenBins(to_integer("bins", bins, least=1))
    edges = np.histogramdd(stand_in[:, None], [bins], [span])[1][0]
    # Unlike in one dimension, NumPy lets even edges coincide here.
    if even and _is_plain(span) and (edges[:-1] < edges[1:]).all():
        return EvenBins(edges.size - 1, span, f64_edges=True)
    return EdgeBins(edges)


def _count(
    connection: Connection, samples: Samples, axes: Sequence[Bins]
) -> Routine[tuple[Host, list[Host]]]:
    """Edges that were made here are not fetched. NumPy allows too few of them to make a bin."""
    places, given, checked = {"counts": To.HOST}, {}, []
    with checking_arguments:
        for field, bins in zip(EDGES, axes, strict=False):
            if isinstance(bins, EdgeBins) and (shown := bins.shown_edges()) is not None:
                given[field] = shown
            else:
                places[field] = To.HOST
            binless = field in given and given[field].size < 2 and not isinstance(bins, ColumnBins)
            checked.append(to_axis("bins", EdgeBins([0, 0]) if binless else bins))
    results = yield from sum_exactly(connection, Count(samples, tuple(checked)), places)
    edges = [given[field] if field in given else results[field] for field in EDGES[: len(axes)]]
    if not given:
        return results["counts"], edges
    sizes = (
        b.count if isinstance(b, ColumnBins) else max(e.size - 1, 0)
        for b, e in zip(axes, edges, strict=True)
    )
    return results["counts"][tuple(map(slice, sizes))], edges
