"""What NumPy's functions do with resident arrays, whose class is `kind`."""

import operator
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np

from primd._analysis import Analysis
from primd._errors import ResourceExhaustedError
from primd._like.reductions import REDUCTIONS, reduce

_RUN_ON_THE_DAEMON = (np.bincount, np.cumsum, np.histogram, np.histogram2d, np.histogramdd)
_NEED_ONLY_THE_SHAPE = (np.ndim, np.shape, np.size)
# Each with the operator that has its sides swapped.
_COMPARISONS: dict[np.ufunc, tuple[Callable[[Any, Any], Any], Callable[[Any, Any], Any]]] = {
    np.equal: (operator.eq, operator.eq),
    np.not_equal: (operator.ne, operator.ne),
    np.less: (operator.lt, operator.gt),
    np.less_equal: (operator.le, operator.ge),
    np.greater: (operator.gt, operator.lt),
    np.greater_equal: (operator.ge, operator.le),
}


def call_ufunc(kind: Any, ufunc: np.ufunc, method: str, inputs: Any, options: Any) -> Any:
    """Runs on the host. A null is NaN in arithmetic, but never counts as a value in a test."""
    if any(isinstance(each, kind) for each in options.get("out", ())):
        return NotImplemented
    columns = [each for each in inputs if isinstance(each, kind)]
    has_nulls = any(each._operand.null_bits is not None for each in columns)
    if has_nulls and ufunc in _COMPARISONS and method == "__call__" and not options:
        forward, backward = _COMPARISONS[ufunc]
        first, second = inputs
        return np.asarray(
            forward(first, second) if first is columns[0] else backward(second, first)
        )
    tests = has_nulls and (ufunc in _COMPARISONS or ufunc.__name__.startswith("logical_"))
    fetch = kind._fetch_read_only if tests or method == "at" else kind.to_numpy
    if isinstance(options.get("where"), kind):
        options["where"] = options["where"].to_numpy()
    on_host = (fetch(each) if isinstance(each, kind) else each for each in inputs)
    return getattr(ufunc, method)(*on_host, **options)


def call_function(
    kind: Any, client: Analysis[Any], function: Callable[..., Any], args: Any, kwargs: Any
) -> Any:
    if function in _RUN_ON_THE_DAEMON:
        return getattr(client, function.__name__)(*args, **kwargs)
    if function in REDUCTIONS:
        with suppress(ResourceExhaustedError):  # NumPy has no such limits.
            found = reduce(client, function, args, kwargs)
            if found is not NotImplemented:
                return found
    fetch = kind._stand_in if function in _NEED_ONLY_THE_SHAPE else kind._fetch_read_only

    def on_host(value: Any) -> Any:
        if isinstance(value, list | tuple):
            return (list if isinstance(value, list) else tuple)(map(on_host, value))
        return fetch(value) if isinstance(value, kind) else value

    # This form does not dispatch again, should an Array hide in some other container.
    plain = getattr(function, "__wrapped__", function)
    return plain(*on_host(args), **{name: on_host(value) for name, value in kwargs.items()})
