"""NumPy's functions of sharded arrays. Only counts, extremes and carries leave a replica."""

import copy
import inspect
import math
import operator
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from primd._analysis import to_quantile
from primd._array import Array
from primd._bins import EdgeBins, EvenBins, IntegerBins, LogBins, as_bins
from primd._dtypes import is_integer
from primd._errors import InvalidTypeError, InvalidValueError, checking_arguments
from primd._filters import to_selection
from primd._histogram import Count, Statistic
from primd._like import histograms
from primd._like.coordinates import Coordinates
from primd._native import QuantileSearch, To
from primd._operands import Host
from primd._routines import Routine, ask, blocking
from primd._samples import Samples
from primd._scan import Carry
from primd._weighted import in_floats, in_type
from primd.dask._columns import Column, ShardedArray, check_together, joined
from primd.dask._shards import Parts, patiently

_SCAN_PIECES = 8  # Of a shard, so that sums eight times as wide take no more room than it does.


def extent(a: ShardedArray, *, axis: int | None = None) -> Host | None:
    """The least and the greatest element of each column, or of all. None if there are none."""
    column = a._column

    def add(one: Host | None, other: Host | None) -> Host | None:
        if one is None or other is None:
            return other if one is None else one
        return np.stack([np.minimum(one[0], other[0]), np.maximum(one[1], other[1])])

    def work(parts: Parts) -> Host | None:
        whole = column.whole(parts)
        return _extremes(whole, column.where(parts)) if axis is None else _of_columns(whole)

    return a._shards.reduce(work, add)


@blocking
def _extremes(a: Array, where: object) -> Routine[Host | None]:
    samples, found = Samples((a._operand,), where=to_selection(None, where)[1]), []
    for statistic in (Statistic.MIN, Statistic.MAX):
        step = Count(samples, (), statistic=statistic)
        results = yield from a._client._perform(step, {"statistic": To.HOST, "counts": To.HOST})
        if not results["counts"].any():
            return None
        found.append(results["statistic"][0])
    return np.array(found, bool if a.dtype == bool else None)


def _of_columns(matrix: Array) -> Host | None:
    scan = partial(matrix._client.scan, matrix, axis=0, return_totals=True)
    return np.stack([scan("min")[1].numpy(), scan("max")[1].numpy()]) if matrix.size else None


def _extreme(end: int, a: ShardedArray, axis: int | None = None, *, skip_nan: bool = False) -> Any:
    _check_axis(a, axis)
    if (ends := extent(a[~a.isnull()] if skip_nan and a.dtype.kind == "f" else a)) is not None:
        return ends[end]
    if len(a) == 0:
        raise InvalidValueError("the array has no elements, and so no least or greatest")
    return np.array(None, a.dtype if a.dtype.kind in "fmM" else float)[()]  # NaN or NaT.


def needs_extent(bins: Any, span: Any) -> bool:
    if isinstance(bins, EvenBins | LogBins | IntegerBins):
        return bins.range is None and bins.range_of is None
    return span is None and not as_bins("bins", bins) and np.ndim(bins) == 0


def fixed(bins: Any, ends: Host | None) -> tuple[Any, Any]:
    """Bins that need an extent, as bins and a range that every shard cuts alike."""
    if ends is None or not isinstance(bins, EvenBins | LogBins | IntegerBins):
        return bins, None if ends is None else tuple(ends)
    if ends.dtype.kind in "mM":
        return replace(bins, range=tuple(ends)), None
    if ends.dtype == bool:  # Which a shard keeps as bytes, if it has nulls.
        return replace(bins, range=tuple(ends.astype(int).tolist())), None
    return replace(bins, range_of=ends), None


def _spanned(a: ShardedArray, bins: Any, span: Any) -> tuple[Any, Any]:
    if a.dtype.kind == "O":
        raise InvalidTypeError("the column holds labels, which its table's crossfilter counts")
    if not needs_extent(bins, span):
        return bins, span
    return fixed(bins, extent(finite(a) if getattr(bins, "skip_nan", False) else a))


def finite(a: ShardedArray) -> ShardedArray:
    return a[a.between(-np.inf, np.inf, "neither")] if a.dtype.kind == "f" else a


def _columns(first: Any, *others: Any) -> list[Column]:
    for each in (first, *others):
        if not isinstance(each, ShardedArray):
            raise InvalidTypeError(f"a {type(each).__name__} must be persisted with the others")
        check_together(first._shards, first._column.keep, each._shards, each._column.keep)
    return [each._column for each in (first, *others)]


def _count(
    count: Callable[..., Routine[Any]], samples: Sequence[Any], weights: Any, *bins: Any
) -> tuple[Host, Any]:
    """`count` takes a list of the samples, and is otherwise like those of `histograms`."""
    columns = _columns(*samples, *([] if weights is None else [weights]))
    weighted = weights is not None
    in_integers = weighted and is_integer(weights.dtype)

    def work(parts: Parts) -> tuple[Host, Any]:
        arrays = [column.whole(parts) for column in columns]
        own = arrays.pop() if weighted else None
        selection = histograms.Selection(own, None, columns[0].where(parts), is_part=True)
        counts, edges = _finish(count(arrays[0]._connection, arrays, *bins, False, selection))
        return np.vectorize(int, [object])(counts) if in_integers else counts, edges

    found: tuple[Host, Any] = samples[0]._shards.reduce(work, lambda a, b: (a[0] + b[0], a[1]))
    return found


@blocking
def _finish(routine: Routine[Any]) -> Routine[Any]:
    return routine


def _of_one(count: Callable[..., Any]) -> Callable[..., Any]:
    return lambda connection, arrays, *rest: count(connection, arrays[0], *rest)


def histogram(
    a: Any, bins: Any = 10, range: Any = None, density: Any = None, weights: Any = None
) -> tuple[Host, Host]:
    _columns(a)
    counts, edges = _count(_of_one(histograms.histogram), [a], weights, *_spanned(a, bins, range))
    if density:
        return histograms.densities(counts, [edges], [None]), edges
    return counts if weights is None else in_type(counts, weights.dtype), edges


def histogramdd(
    sample: Any, bins: Any = 10, range: Any = None, density: Any = None, weights: Any = None
) -> tuple[Host, list[Host]]:
    is_matrix = isinstance(sample, ShardedArray) and sample.ndim > 1
    samples = [sample] if isinstance(sample, ShardedArray) else [*sample]
    _columns(*samples)
    # Only their number matters.
    stand_ins = Coordinates((np.empty(0),) * (sample.shape[1] if is_matrix else len(samples)), 0)
    with checking_arguments:
        pairs = [(its_bins, span) for _, its_bins, span in stand_ins.with_each(bins, range)]
    if is_matrix and any(needs_extent(*pair) for pair in pairs):
        ends = extent(sample, axis=0)
        for axis, pair in enumerate(pairs):
            if needs_extent(*pair):
                pairs[axis] = fixed(pair[0], None if ends is None else ends[:, axis])
    elif not is_matrix:
        pairs = [_spanned(each, *pair) for each, pair in zip(samples, pairs, strict=True)]
        # NumPy stacks the columns, and so finds their ranges in one type.
        if all(each.dtype.kind not in "mM" for each in samples):
            common = np.result_type(*(each.dtype for each in samples))
            spans = [None] * len(pairs) if range is None else range
            pairs = [
                (its_bins, tuple(np.array(span, common)) if span and given is None else span)
                for (its_bins, span), given in zip(pairs, spans, strict=True)
            ]
    count = _of_one(histograms.histogramdd) if is_matrix else histograms.histogramdd
    counts, edges = _count(count, samples, weights, *map(list, zip(*pairs, strict=True)))
    if density:
        return histograms.densities(counts, edges, [None] * len(edges)), edges
    return in_floats(counts), edges


def histogram2d(
    x: Any, y: Any, bins: Any = 10, range: Any = None, density: Any = None, weights: Any = None
) -> tuple[Host, ...]:
    is_edges = not as_bins("bins", bins) and hasattr(bins, "__len__") and len(bins) != 2
    counts, edges = histogramdd([x, y], [bins, bins] if is_edges else bins, range, density, weights)
    return counts, *edges


def cumsum(a: ShardedArray, axis: int | None = None, dtype: Any = None) -> Any:
    """A Dask array. Only the carries go from shard to shard, so chunks are fetched at once."""
    _check_flat(a, axis)
    if a._has_nulls():
        raise InvalidValueError("the column has nulls; call fillna before persist, or to_dask()")
    column, shards = a._column, a._shards
    result_type = np.cumsum(np.empty(0, a.dtype), dtype=dtype).dtype

    def scan(parts: Parts, before: Carry, *, fetch: bool) -> Any:
        flat, carry = column.selected(parts).reshape(-1), copy.copy(before)
        piece, sums = -(-flat.size // _SCAN_PIECES), np.empty(flat.size * fetch, result_type)
        for at in range(0, flat.size, max(piece, 1)):
            out = sums[at : at + piece] if fetch else None
            flat._client.scan(flat[at : at + piece], dtype=dtype, carry=carry, out=out)
        return sums if fetch else carry

    def fetched(parts: Parts, carries: list[Carry], index: int) -> Any:
        return scan(parts, carries[index], fetch=True)

    carries = shards.carries(partial(scan, fetch=False), Carry())
    tasks = (shards.task(index, fetched, carries, index) for index in range(len(shards.rows)))
    return joined(tasks, [(rows * math.prod(a._item_shape),) for rows in a._rows()], result_type)


def quantile(
    a: ShardedArray,
    q: Any,
    axis: int | None = None,
    *,
    method: str = "linear",
    skip_nan: bool = False,
) -> Any:
    _check_flat(a, axis)
    column, gpu = a._column, a._shards.gpu
    with checking_arguments:
        step, shape = to_quantile(np.empty(0, a.dtype), q, method, skip_nan)
    quotas = [device.max_array_bytes for device in patiently(gpu.devices)]
    search = QuantileSearch(step, min(quotas, default=0))

    def count(edges: Host, parts: Parts) -> Host:
        samples = column.whole(parts)
        where = column.where(parts)
        if samples._operand.null_bits is not None:
            where = ~samples._nulls() if where is None else where & ~samples._nulls()
        found = samples._client.count(samples, EdgeBins(edges, open_end=True), where=where)
        return np.concatenate([found.flow, found.counts])

    while step.q and not search.done:
        counts = a._shards.reduce(partial(count, search.edges()), operator.add).tolist()
        search.take(counts[3:], counts[:3])
    found = (
        patiently(lambda: _finish(ask(gpu._connection.found(search)))) if step.q else np.empty(0)
    )
    return found.reshape(shape)[()]


def percentile(
    a: ShardedArray,
    q: Any,
    axis: int | None = None,
    *,
    method: str = "linear",
    skip_nan: bool = False,
) -> Any:
    share = q / 100 if type(q) in (int, float) else np.true_divide(q, 100)
    return quantile(a, share, axis, method=method, skip_nan=skip_nan)


def median(a: ShardedArray, axis: int | None = None, *, skip_nan: bool = False) -> Any:
    return quantile(a, 0.5, axis, method="mean_of_neighbours", skip_nan=skip_nan)


def _check_flat(a: ShardedArray, axis: int | None) -> None:
    if a.dtype.kind in "mMO":
        raise InvalidTypeError("the column holds times or labels; call to_dask()")
    _check_axis(a, axis)


def _check_axis(a: ShardedArray, axis: int | None) -> None:
    if axis is not None and (a.ndim > 1 or axis not in (0, -1)):
        raise InvalidValueError(
            f"axis is {axis}; a sharded array counts as flat, so call to_dask()"
        )


_FUNCTIONS: dict[Any, Callable[..., Any]] = {
    np.histogram: histogram,
    np.histogram2d: histogram2d,
    np.histogramdd: histogramdd,
    np.cumsum: cumsum,
    np.quantile: quantile,
    np.percentile: percentile,
    np.median: median,
    np.nanquantile: partial(quantile, skip_nan=True),
    np.nanpercentile: partial(percentile, skip_nan=True),
    np.nanmedian: partial(median, skip_nan=True),
    np.min: partial(_extreme, 0),
    np.max: partial(_extreme, 1),
    np.amin: partial(_extreme, 0),
    np.amax: partial(_extreme, 1),
    np.nanmin: partial(_extreme, 0, skip_nan=True),
    np.nanmax: partial(_extreme, 1, skip_nan=True),
    np.shape: lambda a: a.shape,
    np.ndim: lambda a: a.ndim,
}


def call(function: Any, args: Any, kwargs: Any) -> Any:
    if function not in _FUNCTIONS:
        raise InvalidTypeError(f"{function.__name__} takes no sharded array; call to_dask()")
    ours = _FUNCTIONS[function]
    try:
        inspect.signature(ours).bind(*args, **kwargs)
    except TypeError as error:
        raise InvalidTypeError(
            f"{function.__name__} of a sharded array {error}; call to_dask()"
        ) from None
    return ours(*args, **kwargs)
