import warnings

import numpy as np
import pytest
from hypothesis import given, settings

import primd

from daemons import Daemon
from hard_data import anywhere, column, maybe_filter, pick, random_size, seeds

METHODS = """inverted_cdf averaged_inverted_cdf closest_observation interpolated_inverted_cdf hazen
weibull linear median_unbiased normal_unbiased lower higher midpoint nearest""".split()  # noqa: SIM905

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def assert_equal(actual, expected):
    assert type(actual) is type(expected)
    np.testing.assert_array_equal(actual, expected, strict=True)


def without_wrapping(a):
    """NumPy subtracts neighbours in their own type. This keeps that from wrapping."""
    return a // 2 if a.dtype.kind == "i" else a.astype(np.uint8) if a.dtype.kind == "b" else a


def random_q(rng, size):
    exact = rng.integers(0, 2 * size + 1, 5) / (2 * size)
    many = rng.random(pick(rng, [1, 3, 40, 300]))
    return pick(rng, [float(rng.random()), 0.5, 1, exact, many, [[0.0, 1.0], [0.5, 0.5]]])


@pytest.mark.parametrize("method", METHODS)
@settings(max_examples=40)
@given(seeds)
def test_quantiles_are_numpys(gpu, method, rng):
    a = without_wrapping(column(rng, random_size(rng)))
    kept, where = maybe_filter(rng, gpu, a.shape)
    if not kept.any():
        kept, where = np.ones_like(kept), None
    q = random_q(rng, kept.sum())
    found = gpu.quantile(anywhere(rng, gpu, a), q, method=method, where=where)
    assert_equal(found, np.quantile(a[kept], q, method=method))


@given(seeds)
def test_each_row_has_its_own(gpu, rng):
    shape = pick(rng, [(3, 20_000), (700, 9), (2, 5, 130), (50, 1), (1, 77)])
    a, method = without_wrapping(column(rng, shape)), pick(rng, METHODS)
    q = random_q(rng, shape[-1])
    found = gpu.quantile(anywhere(rng, gpu, a), q, -1, method=method)
    assert_equal(found, np.quantile(a, q, -1, method=method))


def test_rows_have_their_own_numbers_of_samples(gpu, rng):
    a = rng.normal(size=(300_000, 7))
    a[rng.random(a.shape) < 0.4] = np.nan
    found = gpu.quantile(a, [0.3, 0.9], 1, skip_nan=True)
    some = np.r_[:300, 299_700:300_000]
    assert_equal(found[:, some], np.nanquantile(a[some], [0.3, 0.9], 1))


def test_no_samples_have_no_quantile(gpu):
    there = gpu.put(np.arange(9))
    assert np.isnan(gpu.quantile(there, 0.5, where=there > 9))
    assert np.isnan(gpu.quantile(np.empty(0, "f4"), [0.5], method="lower")).all()
    assert gpu.quantile(there, []).shape == (0,)
    with pytest.raises(primd.InvalidValueError, match=r"no samples.*interpolates gives NaN"):
        gpu.quantile(there, 0.5, method="lower", where=there > 9)


def test_the_distance_of_two_integers_does_not_wrap(gpu):
    assert gpu.quantile(np.array([-100, 100], "i1"), 0.25) == -50
    assert gpu.quantile(np.array([-(2**63), 2**63 - 1]), 0.75) == 2.0**62


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"q": 1.5}, r"in the range \[0, 1\]"),
        ({"q": np.nan}, r"in the range \[0, 1\]"),
        ({"q": np.zeros(4097)}, "4097 quantiles; it may have 4096"),
        ({"q": 0.5, "method": "best"}, "must be one of linear"),
        ({"q": 0.5, "axis": 0}, "must be None, or the last"),
    ],
)
def test_bad_arguments_are_named(gpu, arguments, message):
    with pytest.raises(primd.Error, match=message):
        gpu.quantile(np.zeros((2, 2)), **arguments)


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8", "i2", "i8", "u8"])
def test_host_data_larger_than_the_device_has_exact_quantiles(small, rng, dtype):
    size = 1_100_000 // np.dtype(dtype).itemsize
    a = without_wrapping(np.concatenate([column(rng, size // 4, dtype) for _ in range(4)]))
    method, q, kept = pick(rng, METHODS), [0.0, 0.37, 0.5, 1.0], np.arange(a.size) % 3 != 0
    found = small.quantile(a, q, method=method, mask=kept, skip_nan=True)
    assert_equal(found, np.nanquantile(a[kept], q, method=method))


def test_so_have_its_rows_and_its_nans(small, rng):
    a = rng.normal(size=(9, 20_000))
    assert_equal(small.quantile(a, [0.1, 0.6], 1), np.quantile(a, [0.1, 0.6], 1))
    a[3, 3] = np.nan
    assert np.isnan(small.quantile(a, 0.5))


@settings(max_examples=200)
@given(seeds)
def test_numpys_reductions_run_on_the_daemon(gpu, rng):
    shape = pick(rng, [(random_size(rng),), (6, 50), (2, 3, 20_000)])
    a = column(rng, shape)
    name = pick(
        rng, ["sum", "mean", "std", "var", "min", "max", "median", "quantile", "percentile"]
    )
    function = getattr(np, pick(rng, ["", "nan"]) + name)
    options = {"axis": pick(rng, [None, -1]), "keepdims": pick(rng, [False, True])}
    if name in ("quantile", "percentile"):
        a, options["q"] = without_wrapping(a), pick(rng, [0.3, [0.25, 1.0]])
    if name in ("std", "var") and not name.startswith("nan") and shape[-1] > 1:
        options["ddof"] = pick(rng, [0, 1])
    there = gpu.put(a)
    with warnings.catch_warnings(action="ignore"), primd.executions() as executions:
        found, expected = function(there, **options), function(a, **options)
        wide = function(a.astype(float), **options)
    assert len(executions) == 1
    assert (type(found), found.dtype, found.shape) == (
        type(expected),
        expected.dtype,
        expected.shape,
    )
    if name in ("sum", "mean", "std", "var") and found.dtype.kind == "f":
        scale = np.abs(a[np.isfinite(a)].astype(float)).max(initial=0) ** (
            2 if name == "var" else 1
        )
        error = 1e-13 * scale * (a.size if name == "sum" else 1)
        np.testing.assert_allclose(
            found, wide.astype(found.dtype), 2 * np.finfo(found.dtype).eps, error
        )
    else:
        np.testing.assert_array_equal(found, expected)


def test_they_fetch_nothing_unless_only_numpy_can_answer(gpu, rng, monkeypatch):
    a = rng.integers(0, 9, (5, 4))
    there = gpu.put(a)
    assert_equal(np.sum(there, axis=0), a.sum(0))
    assert_equal(np.max(there, initial=20), np.int64(20))
    monkeypatch.delattr(primd.Array, "numpy")
    assert (np.sum(there), np.median(there), np.amax(there)) == (a.sum(), np.median(a), a.max())


def test_a_deviation_without_degrees_of_freedom_is_numpys(gpu):
    a = gpu.put([1, np.nan, 3])
    assert np.isnan(np.nanstd(a, ddof=2))
    assert np.std(a[::2], ddof=2) == np.inf


def test_rows_go_in_as_many_groups_as_the_room_needs(small, rng):
    a = rng.random((10_000, 4))
    np.testing.assert_array_equal(small.quantile(a, 0.5, -1), np.quantile(a, 0.5, -1))


def test_the_counters_of_many_rows_count_as_touched():
    with (
        Daemon("--max-touched-bytes=16MiB") as daemon,
        primd.connect(daemon.address) as gpu,
        pytest.raises(primd.ResourceExhaustedError, match="max_touched_bytes"),
    ):
        gpu.quantile(np.zeros((480, 0)), np.linspace(0, 1, 4096), -1)


def test_numpy_answers_what_the_daemon_has_no_room_for(small, rng):
    a = rng.random((20_000, 4), np.float32)
    np.testing.assert_allclose(np.std(small.put(a), axis=-1), np.std(a, axis=-1), 1e-5)
