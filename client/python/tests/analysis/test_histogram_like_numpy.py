"""histogram, histogram2d and bincount against NumPy's."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp

import primd

from daemons import Daemon
from parity import (
    INTEGERS,
    arrays,
    assert_like_numpy,
    assert_same,
    dtypes,
    native,
    resident,
    sample_elements,
    shapes,
)

ends = st.integers(-3, 12) | st.integers(-30, 120).map(lambda n: n / 10)
plain_ranges = st.tuples(ends, ends).map(sorted).map(tuple)
ranges = st.one_of(
    st.none(),
    plain_ranges,
    st.builds(np.array, plain_ranges, st.sampled_from(["f4", "f8", "i8"])),
)
edge_lists = st.lists(ends | st.sampled_from([-np.inf, np.inf]), max_size=8).map(sorted)
edges = st.one_of(
    edge_lists,
    st.builds(np.array, edge_lists, st.sampled_from(["f2", "f4", ">f8"])),
    st.builds(np.array, st.lists(st.integers(0, 20), min_size=2).map(sorted), st.just("u1")),
)
counts = st.integers(1, 100) | st.just(np.int16(7))


def anything(dtype):
    return hnp.from_dtype(dtype)


def weights_for(shape):
    small = arrays(st.sampled_from([np.dtype(t) for t in ("f8", "f4", "i8", "u1")]), shape, whole)
    return st.none() | small


def whole(dtype):
    return st.integers(0, 5)


@given(st.data(), arrays(elements=sample_elements), counts | edges, ranges, st.booleans())
def test_histogram_is_numpys(gpu, data, a, bins, span, density):
    weights = data.draw(weights_for(a.shape))
    expected = lambda: np.histogram(a, bins, span, density, weights)  # noqa: E731
    assert_like_numpy(lambda: gpu.histogram(a, bins, span, density, weights), expected)
    assert_like_numpy(
        lambda: np.histogram(resident(gpu, a), bins, span, density, weights), expected
    )


@given(arrays(elements=anything), counts, ranges)
def test_any_values_give_numpys_edges_and_the_counts_between_them(gpu, a, bins, span):
    # NumPy's own scaling can overflow, or miss by several bins, so it is asked to search instead.
    def expected():
        made = np.histogram_bin_edges(a, bins, span)
        if not np.isfinite(made).all():
            raise ValueError("the range overflows")
        return np.histogram(a, made)

    assert_like_numpy(lambda: gpu.histogram(a, bins, span), expected)


@given(
    arrays(shape=shapes, elements=sample_elements),
    st.sampled_from(["auto", "fd", "doane", "scott", "stone", "rice", "sturges", "sqrt"]),
    st.none() | plain_ranges,
)
def test_estimators_are_numpys(gpu, a, bins, span):
    assert_like_numpy(lambda: gpu.histogram(a, bins, span), lambda: np.histogram(a, bins, span))


@given(
    st.data(),
    st.integers(0, 30),
    st.one_of(counts, st.tuples(counts | edges, counts | edges), edge_lists),
    st.none() | st.tuples(ranges, ranges),
    st.booleans(),
)
def test_histogram2d_is_numpys(gpu, data, length, bins, span, density):
    x, y = (data.draw(arrays(dtypes, length, sample_elements)) for _ in "xy")
    rest = (bins, span, density, data.draw(weights_for(length)))
    if any(np.size(entry) == 0 for entry in (bins if isinstance(bins, tuple) else [bins])):
        return  # NumPy fails inside, with an IndexError.
    assert_like_numpy(lambda: gpu.histogram2d(x, y, *rest), lambda: np.histogram2d(x, y, *rest))


@given(st.data(), st.integers(1, 7), st.none() | st.tuples(ranges, ranges))
def test_histogram2d_of_resident_columns_of_any_two_types_is_numpys(gpu, data, bins, span):
    x, y = (data.draw(arrays(dtypes, 12, sample_elements)) for _ in "xy")
    assert_like_numpy(
        lambda: np.histogram2d(gpu.put(x), gpu.put(y), bins, span),
        lambda: np.histogram2d(x, y, bins, span),
    )


@given(
    st.data(),
    arrays(st.sampled_from([*INTEGERS[:-1], np.dtype(bool)]), st.integers(0, 20), sample_elements),
    st.integers(0, 30),
)
def test_bincount_is_numpys(gpu, data, x, minlength):
    weights = data.draw(weights_for(x.shape))
    for ours in (x, gpu.put(x)):
        assert_like_numpy(
            lambda ours=ours: gpu.bincount(ours, weights, minlength),
            lambda: np.bincount(native(x), weights, minlength),
        )


@pytest.mark.parametrize(
    ("function", "arguments"),
    [
        ("histogram", ([1, 2], 0)),
        ("histogram", ([1, 2], -1)),
        ("histogram", ([1, 2], 2.5)),
        ("histogram", ([1, 2], None)),
        ("histogram", ([1, 2], "best")),
        ("histogram", ([1, 2], "auto", None, None, [1, 1])),
        ("histogram", ([1, 2], [3, 1])),
        ("histogram", ([1, 2], [[1, 2], [3, 4]])),
        ("histogram", ([1, 2], 3, (2, 1))),
        ("histogram", ([1, 2], 3, (0, np.inf))),
        ("histogram", ([1, 2], 3, (0, 1, 2))),
        ("histogram", ([1, 2], 3, 5)),
        ("histogram", ([1, 2], 3, ("a", "b"))),
        ("histogram", ([1, np.nan],)),
        ("histogram", ([1, 2], 3, None, None, [1])),
        ("histogram", (np.ones((2, 3)), 3, None, None, np.ones(6))),
        ("histogram", (np.float16([1000, 1001]), 50)),
        ("histogram", (["a", "b"],)),
        ("histogram", ([[1], [1, 2]],)),
        ("histogram2d", ([1, 2], [1])),
        ("histogram2d", (1, 2)),
        ("histogram2d", ([[1, 2]], [[1, 2]])),
        ("histogram2d", ([1], [1], [3])),
        ("histogram2d", ([1], [1], (2, 0))),
        ("histogram2d", ([1], [1], 2.5)),
        ("histogram2d", ([1], [1], 2, [(0, 1)])),
        ("histogram2d", ([1], [np.inf])),
        ("bincount", ([1, -1],)),
        ("bincount", (np.array([1.5]),)),
        ("bincount", ([[1]],)),
        ("bincount", (3,)),
        ("bincount", ([1], [1, 2])),
        ("bincount", ([1], None, -1)),
        ("bincount", ([1], None, 1.5)),
    ],
)
def test_bad_arguments_raise_what_numpy_raises(gpu, function, arguments):
    with pytest.raises((ValueError, TypeError)) as theirs:
        getattr(np, function)(*arguments)
    with pytest.raises(ValueError if isinstance(theirs.value, ValueError) else TypeError) as ours:
        getattr(gpu, function)(*arguments)
    assert isinstance(ours.value, primd.Error)


def test_a_negative_sample_is_found_even_if_it_weighs_nothing(gpu):
    with pytest.raises(ValueError, match="negative"):
        gpu.bincount(gpu.put([2, -1]), weights=[1.0, 0.0])


def test_bincount_takes_an_empty_list_and_uint64(gpu):
    assert_same(gpu.bincount([], minlength=2), np.zeros(2, np.int64))
    assert_same(gpu.bincount(np.uint64([2, 2])), np.array([0, 0, 2]))


def test_large_integers_are_compared_exactly_with_the_ends_of_the_range(gpu):
    lo, hi = 2**60, 2**60 + 2**20
    a = np.array([lo - 1, lo, hi, hi + 1])
    assert_same(gpu.histogram(a, 2, (lo, hi)), np.histogram(a, 2, (lo, hi)))


def test_decimals_on_the_edges_fall_where_numpy_puts_them(gpu):
    for dtype in (np.float32, np.float64):
        a = (np.arange(101) / 10).astype(dtype)
        assert_same(gpu.histogram(a, 100, (0, 10)), np.histogram(a, 100, (0, 10)))


def test_weights_add_up_in_f64_and_come_back_in_their_own_type(gpu):
    weights = np.float32([2**24, 1, 1, 1, 1])
    counts, _ = gpu.histogram(np.zeros(5), [0, 1], weights=weights)
    assert_same(counts, np.float32([2**24 + 4]))


def test_the_cpu_adds_a_few_weights_in_numpys_order():
    weights = np.random.default_rng(0).normal(size=50_000)
    a = np.arange(weights.size) % 7
    with Daemon(device="cpu") as daemon, primd.connect(daemon.address) as cpu:
        assert_same(cpu.bincount(a, weights), np.bincount(a, weights))


@pytest.mark.parametrize("nan", [np.nan, -np.nan])
def test_a_nan_of_either_sign_is_both_ends_of_an_automatic_range(gpu, nan):
    with pytest.raises(ValueError, match=r"\[nan, nan\]"):
        gpu.count([1, nan, 2], 3)


def test_bool_samples_warn_as_in_numpy(gpu):
    with pytest.warns(RuntimeWarning, match="bool") as caught:
        gpu.histogram([True, False])
    assert caught[0].filename == __file__


def test_filters_and_masks_select_the_samples_and_their_range(gpu, rng):
    a, hour, mask = rng.normal(size=500), rng.integers(0, 24, 500), rng.random(500) < 0.5
    chosen = mask & (hour >= 6) & (hour <= 9)
    options = {"mask": mask, "where": [gpu.put(hour).between(6, 9)]}
    assert_same(gpu.histogram(a, 20, **options), np.histogram(a[chosen], 20))
    assert_same(gpu.histogram2d(a, hour, 3, **options), np.histogram2d(a[chosen], hour[chosen], 3))
    assert_same(gpu.bincount(hour - 6, **options), np.bincount(hour[chosen] - 6))


def test_edges_may_be_resident(gpu):
    a, bins = np.arange(10.0), np.array([0, 2, 7, 9])
    assert_same(np.histogram(a, gpu.put(bins)), np.histogram(a, bins))
    assert_same(gpu.histogram2d(a, a, [gpu.put(bins), 2]), np.histogram2d(a, a, [bins, 2]))


def test_estimators_need_all_the_samples_on_the_host(gpu):
    with pytest.raises(primd.InvalidTypeError, match="on the host"):
        gpu.histogram(gpu.put([1.0, 2.0]), "auto")
    with pytest.raises(primd.InvalidTypeError, match="without mask"):
        gpu.histogram([1.0, 2.0], "auto", mask=[True, False])


def test_a_histogram_of_a_resident_array_is_one_request(daemon, rng):
    with primd.connect(daemon.address) as gpu:
        a = gpu.put(rng.random(1000, np.float32))
        before = daemon.requests("histogram"), daemon.requests("(?!release|renew)\\w+")
        np.histogram(a, 2048, (0, 1))
        after = daemon.requests("histogram"), daemon.requests("(?!release|renew)\\w+")
    assert np.subtract(after, before).tolist() == [1, 1]


@pytest.mark.parametrize("bins", [2, [0, 1, 2]])
def test_byte_swapped_weights_give_numpys_type(gpu, bins):
    a = np.arange(3, dtype=">f8")
    assert_same(gpu.histogram(a, bins, weights=a), np.histogram(a, bins, weights=a))


@pytest.mark.parametrize(
    ("weights", "total", "dtype"),
    [
        (np.ones(200, "u1"), 200, "u1"),
        (np.ones(300, "u1"), 300, "u8"),
        (np.full(300, -1, "i1"), -300, "i8"),
        (np.ones(2, bool), 2, "i8"),
        (np.ones(2049, "f2"), 2049, "f8"),
        (np.full(3, 30000, "f2"), 90000, "f8"),
        (np.array([2**53, 1, 2]), 2**53 + 3, "i8"),
        (np.array([2**62, 1, -(2**62)]), 1, "i8"),
        (np.array([2**63, 2**63 - 1], "u8"), 2**64 - 1, "u8"),
    ],
)
@pytest.mark.parametrize("bins", [2, [0, 1, 2]])
def test_sums_of_weights_neither_wrap_nor_round(gpu, weights, total, dtype, bins):
    a = np.zeros(weights.size)
    for each in (weights, gpu.put(weights)):
        assert_same(gpu.histogram(a, bins, (0, 2), weights=each)[0], np.array([total, 0], dtype))
        assert gpu.histogram(a, bins, (0, 2), True, each)[0].tolist() == [1, 0]


def test_a_sum_of_weights_that_no_integer_holds_is_refused(gpu):
    with pytest.raises(ValueError, match="64 bits cannot hold"):
        gpu.histogram([0, 0], 1, weights=[2**62, 2**62])


def test_no_float64_result_rounds_integer_weights_unasked(gpu):
    a, weights = [0, 0], [2**53 + 1, 2]
    for call in (
        lambda w: gpu.bincount(a, w),
        lambda w: gpu.histogram2d(a, a, 1, weights=w),
        lambda w: gpu.count(a, 1, weights=w),
        lambda w: gpu.accumulator([0, 1], weighted=True).fill(a, weights=w),
    ):
        with pytest.raises(ValueError, match=r"pass np\.asarray\(weights, float\)"):
            call(weights)
        call(np.asarray(weights, float))
    assert gpu.bincount([0, 0, 0], [2**62, 1, -(2**62)]).tolist() == [1]


@pytest.mark.parametrize("edges", [np.int8([-100, 100]), np.float16([-60000, 60000])])
def test_a_density_is_right_for_a_bin_wider_than_its_edges_type(gpu, edges):
    a, width = np.zeros(1, edges.dtype), 2 * float(edges[1])
    assert gpu.histogram(a, edges, density=True)[0] == 1 / width
    assert gpu.histogram2d(a, a, [edges, edges], density=True)[0] == 1 / width / width
