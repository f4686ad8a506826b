"""Inputs for comparing primd with NumPy, and the comparison."""

import warnings

import numpy as np
import pytest
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp

import primd

INTEGERS = [np.dtype(f"{kind}{size}") for kind in "iu" for size in (1, 2, 4, 8)]
FLOATS = [np.dtype(f"f{size}") for size in (2, 4, 8)]
DTYPES = [*FLOATS[::-1], *INTEGERS, np.dtype(bool)]

dtypes = st.sampled_from(DTYPES)
shapes = hnp.array_shapes(min_dims=0, max_dims=3, min_side=0, max_side=6)

# The same values, laid out in each way that an array can be.
layouts = st.sampled_from(
    [
        lambda a: a,
        lambda a: a.copy(order="F"),
        lambda a: a.astype(a.dtype.newbyteorder()),
        lambda a: np.flip(np.flip(a).copy()) if a.ndim else a,
        lambda a: np.stack([a, a], axis=-1)[..., 0],
    ]
)


def exact_elements(dtype):
    """Sums of these are the same in any order."""
    if dtype.kind == "f":
        return st.sampled_from([-3.0, -1.0, -0.5, -0.0, 0.0, 0.5, 1.0, 2.0])
    return hnp.from_dtype(dtype)


def sample_elements(dtype):
    """Mostly on and beside the edges that `ranges` give; sometimes anything."""
    if dtype.kind == "f":
        return st.integers(-30, 130).map(lambda n: float(dtype.type(n / 10)))
    if dtype.kind == "b":
        return st.booleans()
    return st.integers(0 if dtype.kind == "u" else -5, 20)


@st.composite
def arrays(draw, dtype=dtypes, shape=shapes, elements=exact_elements):
    dtype = draw(dtype)
    values = draw(hnp.arrays(dtype, shape, elements=elements(dtype), fill=st.nothing()))
    return draw(layouts)(values)


def assert_same(actual, expected):
    """In values, dtype and shape, down to the sign of zero."""
    if isinstance(expected, tuple):
        assert type(actual) is tuple
        for pair in zip(actual, expected, strict=True):
            assert_same(*pair)
        return
    assert type(actual) is type(expected)
    np.testing.assert_array_equal(actual, expected, strict=True)
    if expected.dtype.kind == "f":
        zeros = expected == 0
        np.testing.assert_array_equal(np.signbit(actual[zeros]), np.signbit(expected[zeros]))


def assert_like_numpy(ours, numpys):
    """Calls both. They must return the same, or raise the same kind of exception."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            expected = numpys()
        except (ValueError, TypeError, IndexError) as error:
            kinds = (np.exceptions.AxisError, ValueError, TypeError, IndexError)
            with pytest.raises(next(kind for kind in kinds if isinstance(error, kind))) as raised:
                ours()
            assert isinstance(raised.value, primd.Error)
        else:
            assert_same(ours(), expected)


def resident(gpu, a):
    a = np.asarray(a)
    return gpu.put(a.reshape(-1)).reshape(a.shape)


def native(a):
    return a.astype(a.dtype.newbyteorder("="))
