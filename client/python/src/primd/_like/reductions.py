"""NumPy's reductions of a resident array, over all of it or along its last axis."""

import functools
import inspect
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from primd._analysis import METHODS, Analysis, rows_of
from primd._dtypes import is_integer
from primd._errors import InvalidTypeError
from primd._filters import Tree
from primd._histogram import Count, Statistic
from primd._native import To, View
from primd._operands import Shape
from primd._routines import Routine, blocking
from primd._samples import Samples
from primd._tables.values import dtype_of, holds_times

_MAX_QUANTILES = 4096
# The options that the daemon serves, besides these: a, axis and keepdims.
_OPTIONS: dict[str, set[str]] = {
    **{name: set() for name in ("sum", "mean", "min", "max")},
    **{name: {"ddof"} for name in ("std", "var")},
    "median": {"overwrite_input"},
    **{name: {"q", "method", "overwrite_input"} for name in ("quantile", "percentile")},
}
REDUCTIONS = {
    getattr(np, nan + name): (name, bool(nan)) for name in _OPTIONS for nan in ("", "nan")
}
REDUCTIONS |= {np.amin: ("min", False), np.amax: ("max", False)}


@functools.cache
def _parameters(function: Callable[..., Any]) -> dict[str, Any]:
    """With their defaults. NumPy has checked a call against them before it dispatches."""
    return {name: each.default for name, each in inspect.signature(function).parameters.items()}


def reduce(client: Analysis[Any], function: Callable[..., Any], args: Any, kwargs: Any) -> Any:
    """NotImplemented for a call that only NumPy itself can answer."""
    name, skip_nan = REDUCTIONS[function]
    defaults = _parameters(function)
    given = dict(zip(defaults, args, strict=False), **kwargs)
    options = {key: value for key, value in given.items() if value is not defaults[key]}
    a, axis, keepdims = options.pop("a"), options.pop("axis", None), options.pop("keepdims", False)
    view = getattr(a, "_operand", None)
    if not isinstance(view, View) or view.size == 0 or not options.keys() <= _OPTIONS[name]:
        return NotImplemented
    if axis is not None and (
        type(axis) is not int or axis not in (-1, len(view.shape) - 1) or not view.shape
    ):
        return NotImplemented

    if name == "median":
        found = client.quantile(a, 0.5, axis, method="mean_of_neighbours", skip_nan=skip_nan)
    elif name in ("quantile", "percentile"):
        q, method = options["q"], options.get("method", "linear")
        # With more quantiles than a row has samples, those are less to fetch.
        most = _MAX_QUANTILES if axis is None else min(_MAX_QUANTILES, view.shape[-1])
        if np.size(q) > most or method not in METHODS:
            return NotImplemented
        if name == "percentile":
            q = q / 100 if type(q) in (int, float) else np.true_divide(q, 100)
        found = client.quantile(a, q, axis, method=method, skip_nan=skip_nan)
    else:
        found = _statistic(
            client, view, name, rows_of(view.shape, axis), skip_nan, options.get("ddof", 0)
        )
    kept = (len(view.shape) if axis is None else 1) if keepdims else 0
    return np.reshape(found, np.shape(found) + (1,) * kept) if kept else found


@blocking
def _statistic(
    client: Analysis[Any], a: View, name: str, rows: Shape, skip_nan: bool, ddof: Any
) -> Routine[Any]:
    integers = is_integer(a.dtype)
    kind = Statistic["STD" if name == "var" else name.upper()]
    samples = Samples((a,), segments=math.prod(rows) if rows else None)
    if skip_nan and not integers:
        samples.where = Tree(a)
    step = Count(
        samples, (), statistic=Statistic.INTEGER_SUM if integers and name == "sum" else kind
    )
    results = yield from client._perform(step, {"statistic": To.HOST, "counts": To.HOST})
    found, counts = results["statistic"], results["counts"]
    if holds_times(a):
        if ddof or name == "var":
            raise InvalidTypeError("durations have no variance, and their deviation takes no ddof")
        return np.where((counts == 0) & (name != "sum"), found.dtype.type("NaT"), found).reshape(
            rows
        )[()]
    if integers and name in ("min", "max") and a.is_typed:
        found = (
            np.where(counts == 0, np.nan, found) if not counts.all() else found.astype(dtype_of(a))
        )
    with np.errstate(all="ignore"):
        if ddof:
            found = found * np.sqrt(counts / np.maximum(counts - ddof, 0))
            if samples.where is not None:  # As NumPy's nan forms have it.
                found[counts <= ddof] = np.nan
        if name == "var":
            found = found * found
        return (found if integers else found.astype(a.dtype)).reshape(rows)[()]
