"""Sums of weights, which the daemon makes in float64, kept from wrapping and rounding."""

from dataclasses import replace

import numpy as np

from primd._dtypes import DType, is_integer
from primd._errors import InvalidValueError
from primd._exchange import Places, Results, perform
from primd._histogram import Count
from primd._inputs import EXACT_IN_F64, Host
from primd._native import Connection, To, View
from primd._operands import Operand
from primd._routines import Routine


def sum_exactly(connection: Connection, step: Count, places: Places) -> Routine[Results]:
    """Performs the step. Its "counts" are Python's integers where float64 might have rounded."""
    weights = step.samples.weights
    if isinstance(weights, (np.ndarray, View)) and _may_round(weights):
        return _sum_integers(connection, step, places, weights)
    step.skip_squares = True
    return perform(connection, step, places)


def _sum_integers(
    connection: Connection, step: Count, places: Places, weights: View | Host
) -> Routine[Results]:
    results = yield from perform(connection, step, {**places, "squares": To.HOST})
    # No partial sum exceeds the root of this, and the factor allows for the squares' own rounding.
    if 2 * weights.size * results["squares"].max(initial=0) < EXACT_IN_F64**2:
        return results

    whole: Host = (
        (yield connection.read(weights, To.HOST)) if isinstance(weights, View) else weights
    )
    if isinstance(weights, View) and weights.null_bits is not None:
        whole[whole.view(f"u{whole.itemsize}") == weights.null_bits] = 0
    whole = whole.astype(np.int64 if weights.dtype.kind == "i" else np.uint64)
    bits = (EXACT_IN_F64 // weights.size).bit_length() - 1
    total = np.zeros(results["counts"].shape, object)
    for shift in range(0, 64, bits):  # So many bits of each weight add up exactly.
        part = whole >> shift if shift + bits >= 64 else (whole >> shift) & (2**bits - 1)
        again = replace(step, samples=replace(step.samples, weights=part), skip_squares=True)
        sums = (yield from perform(connection, again, {"counts": To.HOST}))["counts"]
        total += sums.astype(np.int64).astype(object) << shift
    return results | {"counts": total}


def in_floats(sums: Host) -> Host:
    floats = sums.astype(float, copy=False)
    if sums.dtype == object and (floats.astype(object) != sums).any():
        raise _would_round()
    return floats


def check_floats_can_add(weights: Operand | None) -> None:
    """For sums that stay on the daemon, or come with their squares, and so are float64."""
    if not isinstance(weights, np.ndarray) or not _may_round(weights):
        return
    most = max(-int(weights.min()), int(weights.max()))
    if most * weights.size > EXACT_IN_F64 and np.abs(weights, dtype=float).sum() >= EXACT_IN_F64:
        raise _would_round()


def in_type(sums: Host, dtype: DType) -> Host:
    """Or in one of 64 bits, if a sum would wrap or overflow, or a whole one would be rounded."""
    if sums.dtype == dtype:
        return sums
    if not is_integer(dtype):
        with np.errstate(over="ignore"):
            narrow = sums.astype(dtype, copy=False)
        harmed = (narrow != sums) & (np.isinf(narrow) | (np.rint(sums) == sums))
        return sums if harmed.any() else narrow
    least, most = int(sums.min(initial=0)), int(sums.max(initial=0))
    for fitting in (dtype, np.dtype(np.uint64 if dtype.kind == "u" else np.int64)):
        lo, hi = (0, 1) if fitting.kind == "b" else (np.iinfo(fitting).min, np.iinfo(fitting).max)
        if lo <= least and most <= hi:
            return sums.astype(fitting)
    raise InvalidValueError(
        f"the weights in a bin add up to {max(least, most, key=abs)}, which 64 bits cannot hold; "
        "convert them with astype(float)"
    )


def _may_round(weights: View | Host) -> bool:
    """Whether integers of that type and number could add up to more than float64 holds."""
    return is_integer(weights.dtype) and weights.size << 8 * weights.dtype.itemsize > EXACT_IN_F64


def _would_round() -> InvalidValueError:
    return InvalidValueError(
        "the integer weights add up to 2^53 or more, which this result's float64 would round; call "
        "histogram, which is exact, or to have them rounded, pass np.asarray(weights, float)"
    )
