"""Columns with ties, constants, NaN, infinities, -0.0 and the ends of their types, and filters."""

import operator

import numpy as np
from hypothesis import strategies as st

from parity import DTYPES

seeds = st.integers(0, 2**32).map(np.random.default_rng)
_COMPARISONS = [operator.lt, operator.le, operator.gt, operator.ge, operator.eq, operator.ne]


def pick(rng, choices):
    return choices[rng.integers(len(choices))]


def column(rng, size, dtype=None, *, finite=False):
    dtype = np.dtype(dtype or pick(rng, DTYPES))
    style = pick(rng, ["ties", "ties", "constant", "spread", "special"])
    if dtype.kind == "b":
        return rng.random(size) < pick(rng, [0, 0.5, 0.5, 1])
    if dtype.kind in "iu":
        lo, hi = np.iinfo(dtype).min, np.iinfo(dtype).max
        if style == "spread":
            return rng.integers(lo, hi, size, dtype, endpoint=True)
        pool = [lo, lo + 1, hi - 1, hi, 0, 1] if style == "special" else range(max(lo, -3), 12)
    else:
        if style == "spread":
            return (rng.normal(size=size) * 10.0 ** rng.integers(-3, 3)).astype(dtype)
        pool = [n / 10 for n in range(-10, 30)]
        if style == "special":
            pool = [-0.0, 0.0, np.finfo(dtype).smallest_subnormal, 1, -1]
            pool += [] if finite else [np.inf, -np.inf, pick(rng, [np.nan, 2])]
    pool = np.array(pool, dtype)
    return rng.choice(pool[2:3] if style == "constant" else pool, size)


def number_near(rng, values):
    """As one of Python's numbers, or as one of NumPy's."""
    if values.size == 0 or rng.random() < 0.3:
        return pick(rng, [0, -0.0, 0.1, np.float64(0.1), np.float32(0.7), -1, 300, np.nan, np.inf])
    value = rng.choice(values.ravel())
    return pick(rng, [value, value.item(), float(value), np.float64(value)])


def random_filter(rng, columns, depth=2):
    """From pairs of a host column and its resident twin: the bools that NumPy gives, and ours."""
    if depth > 0 and rng.random() < 0.6:
        sides = [random_filter(rng, columns, depth - 1) for _ in range(2)]
        join = pick(rng, [operator.and_, operator.or_])
        both = tuple(map(join, *sides))
    else:
        host, resident = pick(rng, columns)
        if (kind := rng.random()) < 0.2:
            values = np.array([number_near(rng, host) for _ in range(rng.integers(6))])
            own = rng.choice(host.ravel(), 5) if host.size else values
            values = pick(rng, [values.astype(float), own])
            both = np.isin(host, values), resident.isin(values)
        elif kind < 0.3:
            both = np.isnan(host), resident.isnull()
        else:
            compare, number = pick(rng, _COMPARISONS), number_near(rng, host)
            with np.errstate(over="ignore"):
                both = compare(host, number), compare(resident, number)
    return tuple(map(operator.invert, both)) if rng.random() < 0.3 else both


def maybe_filter(rng, gpu, shape):
    if rng.random() < 0.4:
        return np.ones(shape, bool), None
    hosts = [column(rng, shape) for _ in range(2)]
    return random_filter(rng, [(host, gpu.put(host)) for host in hosts])


def anywhere(rng, gpu, host):
    return gpu.put(host) if rng.random() < 0.5 else host


def random_size(rng):
    return int(pick(rng, [rng.integers(1, 9), rng.integers(1, 700), rng.integers(700, 40_000)]))
