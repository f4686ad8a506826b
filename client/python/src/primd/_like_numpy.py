"""`histogram`, `histogram2d` and `bincount` with NumPy's arguments, results and exceptions.

The daemon makes even edges from Python numbers, or from its samples. For any other way to give
bins, NumPy's own functions make the edges, from a stand-in for the samples.
"""

import math
import warnings
from collections.abc import Sequence, Sized
from dataclasses import replace
from typing import Any, NamedTuple, TypeGuard

import numpy as np

from primd._bins import Axis, Bins, EdgeBins, EvenBins, as_bins, to_axis
from primd._dtypes import DType, is_integer
from primd._errors import InvalidTypeError, InvalidValueError, checking_arguments
from primd._exchange import perform
from primd._histogram import Count
from primd._inputs import EXACT_IN_F64, to_host
from primd._native import Connection, To, View, is_shared
from primd._operands import Host, Operand, Remote, StepResult, to_integer, to_number, to_operand
from primd._routines import Routine
from primd._samples import Bounds, Samples, Where, to_samples
from primd._scan import OPERATORS, Scan
from primd._weighted import in_floats, in_type, sum_exactly

_EDGES = ("edges", "y_edges")


class Selection(NamedTuple):
    weights: object
    mask: object
    where: Where


def histogram(
    connection: Connection, a: object, bins: Any, span: Any, density: object, selection: Selection
) -> Routine[tuple[Host, Host]]:
    with checking_arguments:
        values = _known("a", a, nulls_as_nan=True)
        if values.dtype.kind == "b":
            warnings.warn("Converting input from bool to uint8.", RuntimeWarning, stacklevel=4)
            values = values.astype(np.uint8) if _is_private(values) else values
        samples = _samples(selection, values)
        if type(bins) is not int:
            bins = yield from _checked(connection, bins)
        axis = _axis(values, bins, _checked_range(span), samples)
        if span is not None and _is_number(bins):
            samples = _within_exactly(samples, values, span)

    counts, (edges,) = yield from _count(connection, samples, (axis,))
    if density:
        counts = counts.astype(float, copy=False)
        return counts / _widths(edges) / counts.sum(), edges
    if samples.weights is not None:
        dtype = _known("weights", samples.weights).dtype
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
        columns = _known("x", x, nulls_as_nan=True), _known("y", y, nulls_as_nan=True)
        if columns[0].shape == () or columns[1].shape == ():
            raise InvalidTypeError("x and y must be sequences, not single numbers")
        if len(columns[0].shape) != 1 or columns[0].shape != columns[1].shape:
            raise _wrong_shape("x and y must have one axis, and the same length", *columns)
        samples = _samples(selection, *columns)
        # NumPy stacks the columns, which gives them one type.
        common = np.result_type(columns[0].dtype, columns[1].dtype)
        spans = (None, None) if span is None else _checked_range(span)
        if len(spans) != 2:
            raise InvalidValueError(
                f"range has {len(spans)} entries; it must have one for each axis"
            )
        pair = yield from _bins_of_two(connection, bins)
        axes = tuple(
            _axis_of_two(column, common, its_bins, its_span, samples.filtered)
            for column, its_bins, its_span in zip(columns, pair, spans, strict=True)
        )
    samples.x = yield from _stacked(connection, columns[0], common, axes[0])
    samples.y = yield from _stacked(connection, columns[1], common, axes[1])

    counts, (x_edges, y_edges) = yield from _count(connection, samples, axes)
    if not density:
        return in_floats(counts), x_edges, y_edges
    counts = counts.astype(float, copy=False)
    return counts / _widths(x_edges)[:, None] / _widths(y_edges) / counts.sum(), x_edges, y_edges


def bincount(
    connection: Connection, x: object, minlength: object, selection: Selection
) -> Routine[Host]:
    with checking_arguments:
        values = _known("x", np.empty(0, int) if isinstance(x, Sequence) and not x else x)
        if len(values.shape) != 1:
            raise _wrong_shape("x must have one axis", values)
        if not is_integer(values.dtype):
            raise InvalidTypeError(f"x holds {values.dtype}; bincount needs integers or bool")
        samples = _samples(selection, values)
        bins = Axis(min_integers=to_integer("minlength", minlength))
    if values.size == 0:
        samples = replace(samples, weights=None)  # NumPy then gives integers.

    if _is_private(values) and not samples.filtered:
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


def _widths(edges: Host) -> Host:
    """NumPy's, except where the edges' own type cannot hold them."""
    if edges.dtype.kind == "i":
        return np.diff(edges.astype(np.uint64)).astype(float)
    with np.errstate(over="ignore"):
        narrow = np.diff(edges).astype(float)
    return np.where(np.isinf(narrow), np.diff(edges.astype(float)), narrow)


def _known(name: str, value: object, *, nulls_as_nan: bool = False) -> View | Host:
    operand = to_operand(name, value, nulls_as_nan=nulls_as_nan)
    if isinstance(operand, StepResult):
        raise InvalidValueError(f"{name} is pending; in a chain, use count()")
    return operand


def _is_private(operand: View | Host) -> TypeGuard[Host]:
    """Whether it must be sent anyway, so that a pass over it here costs little more."""
    return isinstance(operand, np.ndarray) and not is_shared(operand)


def _checked(connection: Connection, bins: Any) -> Routine[Any]:
    """Edges end up on the host, even resident ones, so that NumPy can check them."""
    if isinstance(bins, (str, int)):
        return bins
    if given := as_bins("bins", bins):
        return given
    edges = _known("bins", bins) if isinstance(bins, (Remote, Sized)) else bins
    return (yield connection.read(edges, To.HOST)) if isinstance(edges, View) else edges


def _checked_range(span: Any) -> Any:
    """It stays as it is, since the types of its ends decide how NumPy rounds the edges."""
    if isinstance(span, (list, tuple)):
        for end in span:
            if type(end) not in (int, float):
                _checked_range(end)
    elif span is not None and type(span) not in (int, float):
        to_host("range", span)
    return span


def _wrong_shape(rule: str, *operands: Operand) -> InvalidValueError:
    shapes = " and ".join(str(operand.shape) for operand in operands)
    return InvalidValueError(f"{rule}, not {shapes}", reason="INVALID_SHAPE")


def _check_no_negatives(found: object) -> None:
    if found:
        raise InvalidValueError("x has negative elements, which bincount cannot count")


def _samples(selection: Selection, *axes: View | Host) -> Samples:
    weights = None if selection.weights is None else _known("weights", selection.weights)
    if weights is not None and weights.shape != axes[0].shape:
        raise _wrong_shape("weights should have the same shape as the samples", weights, axes[0])
    return to_samples(*axes, weights=weights, mask=selection.mask, where=selection.where)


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
    return replace(samples, where=(*samples.where, Bounds(values, lo, hi)))


def _bins_of_two(connection: Connection, bins: Any) -> Routine[list[Any]]:
    if type(bins) is int:
        return [bins, bins]
    if not isinstance(bins, (list, tuple)) or len(bins) != 2:
        bins = yield from _checked(connection, bins)
    if not isinstance(bins, Sized) or np.isscalar(bins) or getattr(bins, "ndim", 1) == 0:
        return [bins, bins]
    if len(bins) == 1:
        raise InvalidValueError("bins has one entry; it must be a number, edges, or two of those")
    pair: Any = bins if len(bins) == 2 else (bins, bins)
    return [(yield from _checked(connection, pair[0])), (yield from _checked(connection, pair[1]))]


def _axis_of_two(column: View | Host, common: DType, bins: Any, span: Any, filtered: bool) -> Bins:
    if isinstance(bins, Bins):
        return _alone(bins, span)
    if _has_room_for(bins, span):
        return EvenBins(bins, span, f64_edges=True)
    stand_in = np.empty(0, common)
    even = _is_number(bins)
    if even and span is None and column.size != 0:
        if filtered or not _is_private(column):
            return EvenBins(to_integer("bins", bins, least=1), f64_edges=common == np.float64)
        stand_in = np.array([column.min(), column.max()]).astype(common)
        if not np.isfinite(stand_in).all():  # The daemon's refusal has advice.
            return EvenBins(to_integer("bins", bins, least=1))
    edges = np.histogramdd(stand_in[:, None], [bins], [span])[1][0]
    # Unlike in one dimension, NumPy lets even edges coincide here.
    if even and _is_plain(span) and (edges[:-1] < edges[1:]).all():
        return EvenBins(edges.size - 1, span, f64_edges=True)
    return EdgeBins(edges)


def _stacked(
    connection: Connection, column: View | Host, common: DType, bins: Bins
) -> Routine[View | Host]:
    """Converts a column to the common type where that changes its edges or its comparisons."""
    if common == column.dtype or is_integer(common) or np.can_cast(common, column.dtype):
        return column
    if isinstance(bins, EvenBins):
        matters = bins.range is None and common != np.float64
    else:
        matters = is_integer(column.dtype) and column.dtype.itemsize == 8
    if not matters:
        return column
    if _is_private(column):
        return column.astype(common)
    each_alone = Scan(column.reshape((column.size, 1)), OPERATORS["max"], common, axis=1)
    converted: View = (yield from perform(connection, each_alone, {"output": To.NEW_ARRAY}))[
        "output"
    ]
    return converted.reshape(column.shape)


def _count(
    connection: Connection, samples: Samples, axes: tuple[Bins, ...]
) -> Routine[tuple[Host, list[Host]]]:
    """Edges that were made here are not fetched. NumPy allows too few of them to make a bin."""
    places, given, checked = {"counts": To.HOST}, {}, []
    with checking_arguments:
        for field, bins in zip(_EDGES, axes, strict=False):
            if isinstance(bins, EdgeBins) and isinstance(bins.edges, np.ndarray):
                given[field] = bins.edges
            else:
                places[field] = To.HOST
            binless = field in given and given[field].size < 2
            checked.append(to_axis("bins", EdgeBins([0, 0]) if binless else bins))
    results = yield from sum_exactly(connection, Count(samples, tuple(checked)), places)
    edges = [given[field] if field in given else results[field] for field in _EDGES[: len(axes)]]
    if not given:
        return results["counts"], edges
    return results["counts"][tuple(slice(0 if e.size < 2 else None) for e in edges)], edges
