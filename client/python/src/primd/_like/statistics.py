"""`binned_statistic` with SciPy's edges and results."""

import functools
from collections.abc import Sized
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

import numpy as np

from primd._bins import Bins, EdgeBins, EvenBins, to_axis
from primd._dtypes import DType, is_integer
from primd._errors import InvalidTypeError, InvalidValueError, checking_arguments, choose
from primd._filters import Tree, Where, also
from primd._floats import least_where
from primd._histogram import EDGES, Count, Statistic
from primd._like.coordinates import Coordinates, checked_bins, stacked
from primd._native import To
from primd._operands import Host, Operand, StepResult, to_integer, to_operand, typed_like
from primd._routines import Routine, routine_of
from primd._scan import OPERATORS, Scan
from primd._tables.bins import ColumnBins, suited
from primd._tables.values import has_own_terms

if TYPE_CHECKING:
    from primd._analysis import Analysis

Name: TypeAlias = Literal["count", "sum", "mean", "std", "min", "max"]

_STATISTICS = {
    name: Statistic[name.upper()] for name in ("count", "sum", "mean", "std", "min", "max")
}
_F64 = np.dtype(float)
_HALF_STEPS = np.arange(-16, 17) / 2  # Below a power of two, floats lie half as far apart.


def binned_statistic(
    operations: "Analysis[Any]",
    x: object,
    values: object,
    name: object,
    bins: Any,
    span: Any,
    mask: object,
    where: Where,
) -> Routine[tuple[Any, Any]]:
    with checking_arguments:
        kind = choose("statistic", name, _STATISTICS)
        coordinates = Coordinates.of("x", x)
        samples = coordinates.samples(mask=mask, where=where)
        if kind is not Statistic.COUNT:
            samples.values = to_operand("values", values, nulls_as_nan=True)
            coordinates.check_one_each("values", samples.values)
        elif (column := getattr(values, "_operand", None)) is not None and typed_like(column):
            samples.where = also(samples.where, Tree(column, not_null=True))
        if coordinates.flat:
            bins = bins if isinstance(bins, list | tuple) and len(bins) == 1 else [bins]
            span = [span] if span is not None and len(span) == 2 else span
        common = coordinates.common_dtype()
        real = common if common.kind == "f" else _F64
        axes, shown = [], []
        for column, its_bins, its_span in coordinates.with_each(bins, span):
            if typed_like(column):
                its_bins, its_span = yield from suited(
                    operations._connection, column, its_bins, its_span, samples
                )
            given = yield from checked_bins(operations._connection, its_bins)
            counted, edges = _axis(column, real, given, its_span)
            axes.append(counted)
            shown.append(edges)
    samples.axes = yield from stacked(operations._connection, samples.axes, common, axes)
    with checking_arguments:
        step = Count(samples, tuple(to_axis("bins", each) for each in axes))
    step.statistic = None if kind is Statistic.COUNT else kind
    if kind is Statistic.MIN:
        yield from _pass_over_nan(operations, step)
    if kind in (Statistic.MIN, Statistic.MAX) and not operations._beside_operand:
        yield from _to_floats(operations, step)

    field, edge_fields = "statistic" if step.statistic else "counts", EDGES[: len(axes)]
    wanted = (field, "counts") if kind in (Statistic.MIN, Statistic.MAX) else (field,)
    results = yield from operations._perform(step, dict.fromkeys((*wanted, *edge_fields), To.HOST))
    statistic, all_edges = results[field], [results[each] for each in edge_fields]
    at_hand = isinstance(statistic, np.ndarray)
    if at_hand:
        holds_times = statistic.dtype.kind in "mM"
        statistic = statistic if holds_times else statistic.astype(float, copy=False)
        if len(wanted) == 2:
            statistic[results["counts"] == 0] = "NaT" if holds_times else np.nan
        statistic = statistic[
            tuple(slice(b.count if isinstance(b, ColumnBins) else None) for b in axes)
        ]
    for index, own in enumerate(shown):
        if own is not None and (at_hand or isinstance(axes[index], ColumnBins)):
            all_edges[index] = own
        elif own is not None:
            all_edges[index] = yield from routine_of(operations.take, own, np.arange(own.size))
    return statistic, all_edges[0] if coordinates.flat else all_edges


def _pass_over_nan(operations: "Analysis[Any]", step: Count) -> Routine[None]:
    """As SciPy's minimum alone does. The items that it leaves out still count for the ranges."""
    samples = step.samples
    assert samples.values is not None
    if not isinstance(samples.values, StepResult) and is_integer(samples.values.dtype):
        return
    for column, axis in zip(samples.axes, step.axes, strict=True):
        if axis.needs_samples:
            axis.range_of = yield from operations._selected(column, samples)
    samples.where = also(samples.where, Tree(samples.values))


def _to_floats(chain: "Analysis[Any]", step: Count) -> Routine[None]:
    """A chain's results cannot be mended afterwards, and integers have no NaN for an empty bin."""
    values = step.samples.values
    if values is None or not (isinstance(values, StepResult) or is_integer(values.dtype)):
        return
    if has_own_terms(typed_like(values)):
        raise InvalidTypeError("in a chain, the bins of times can have no minimum or maximum")
    if typed_like(values):
        step.samples.where = also(step.samples.where, Tree(values, not_null=True))
    # The greatest of a run of equal values is that value, so this only converts them.
    convert = Scan(values, OPERATORS["max"], _F64, keys=values)
    results = yield from chain._perform(convert, {"output": To.HOST})
    step.samples.values = to_operand("values", results["output"])


def _axis(column: Operand, real: DType, bins: Any, span: Any) -> tuple[Bins, Host | None]:
    """The bins to count in, and the edges to show if those are not theirs."""
    if isinstance(bins, Bins):
        return bins, bins.shown_edges() if isinstance(bins, EdgeBins) else None
    even = not isinstance(bins, Sized) or getattr(bins, "ndim", 1) == 0
    if even and span is None:
        count = to_integer("bins", bins, least=1)
        return EvenBins(count, skip_nan=True, f64_edges=real == _F64, _f64_steps=True), None
    if even:
        lo, hi = map(float, span)
        if hi < lo:
            raise InvalidValueError("In range, start must be <= stop")
        lo, hi = (lo - 0.5, hi + 0.5) if lo == hi else (lo, hi)
        edges = np.linspace(lo, hi, to_integer("bins", bins, least=1) + 1, dtype=real)
    else:
        edges = np.asarray(bins, real)
    if edges.ndim != 1 or edges.size < 2 or not (least := (edges[1:] - edges[:-1]).min()) > 0:
        raise InvalidValueError(f"the edges must be two or more numbers that increase in {real}")
    last = _last_sample_on(edges[-1], least, real)
    if even and last == edges[-1] and not isinstance(column, StepResult) and column.dtype == real:
        return EvenBins(edges.size - 1, (lo, hi)), edges
    return EdgeBins(np.append(edges[:-1], last)), edges


@functools.lru_cache(maxsize=256)
def _last_sample_on(edge: Any, least_width: Any, real: DType) -> Any:
    """SciPy's last bin takes what rounds to its edge, at a millionth of the narrowest bin."""
    if not np.isfinite(least_width) or not np.isfinite(edge):
        return edge
    decimals = int(-np.log10(least_width)) + 6
    with np.errstate(all="ignore"):
        rounded = np.around(edge, decimals)
        if np.around(np.nextafter(edge, real.type(np.inf)), decimals) != rounded:
            return edge
        # The first that rounds to more lies a few floats from halfway, unless rounding overflows.
        halfway = rounded + real.type(10) ** -decimals / 2
        near = np.maximum(edge, halfway + np.spacing(abs(halfway)) * _HALF_STEPS).astype(real)
        past = near[np.around(near, decimals) != rounded]
        if not 0 < past.size < near.size:
            start = np.array([edge], real)
            past = least_where(
                lambda x: np.around(x, decimals) != rounded, start, start + least_width
            )
    return np.nextafter(past[0], edge)
