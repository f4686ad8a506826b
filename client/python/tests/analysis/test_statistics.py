import numpy as np
import pytest
from hypothesis import given, settings

import primd

from hard_data import anywhere, column, maybe_filter, pick, random_size, seeds
from parity import assert_same

stats = pytest.importorskip("scipy.stats")
NAMES = ["count", "sum", "mean", "std", "min", "max"]

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def assert_close(found, expected, values):
    """SciPy adds in order, and so rounds more."""
    assert (found.dtype, found.shape) == (expected.dtype, expected.shape)
    scale = np.abs(values[np.isfinite(values)].astype(float)).max(initial=0)
    np.testing.assert_allclose(found, expected, 1e-11, 1e-11 * scale)


def random_coordinate(rng, size):
    return column(rng, size, pick(rng, ["f8", "f4", "i1", "u2"]), finite=True)


@pytest.mark.parametrize("name", NAMES)
@settings(max_examples=60)
@given(seeds)
def test_a_statistic_on_one_axis_is_scipys(gpu, name, rng):
    size = random_size(rng)
    x, values = random_coordinate(rng, size), column(rng, size)
    kept, where = maybe_filter(rng, gpu, x.shape)
    bins, span = pick(rng, [(7, None), (3, (0, 0.3)), (20, (-1, 1)), ([-1, 0, 0.1, 0.7, 5], None)])
    if not kept.any() or (span is None and 0 < np.ptp(x[kept].astype(float)) < 1e-30):
        kept, where, bins, span = np.ones_like(kept), None, 4, (0, 2)
    there = anywhere(rng, gpu, x), anywhere(rng, gpu, values)
    found, edges = gpu.binned_statistic(*there, name, bins, span, where=where)
    expected = stats.binned_statistic(x[kept], values[kept], name, bins, span)
    assert_same(edges, expected.bin_edges)
    assert_close(found, expected.statistic, values)


@given(seeds)
def test_a_statistic_on_several_axes_is_scipys(gpu, rng):
    size, axes, name = random_size(rng), int(rng.integers(1, 5)), pick(rng, NAMES)
    x, values = rng.integers(-2, 12, (size, axes)) / 10, column(rng, size)
    span = pick(rng, [None, [(0, 0.9)] * axes])
    sample = pick(rng, [x, gpu.put(x), [gpu.put(own) for own in x.T]])
    found, edges = gpu.binned_statistic(sample, values, name, 3, span)
    expected = stats.binned_statistic_dd(x, values, name, 3, span)
    assert_same(tuple(edges), tuple(expected.bin_edges))
    assert_close(found, expected.statistic, values)


def test_a_sample_that_rounds_to_the_last_edge_is_in_the_last_bin(gpu):
    x = np.array([0.1 + 0.2, 0.3 + 4e-8, 0.3 + 6e-8, 0.31])
    expected = stats.binned_statistic(x, x, "count", 3, (0, 0.3)).statistic
    assert 0 < expected[-1] < 4
    assert_same(gpu.binned_statistic(x, None, "count", 3, (0, 0.3))[0], expected)


def test_the_deviation_stays_accurate_under_a_large_mean(gpu, small, rng):
    noise = rng.integers(-8, 9, 200_000) / 8
    x = rng.integers(0, 2, noise.size)
    expected = [noise[x == n].std() for n in (0, 1)]
    np.testing.assert_allclose(gpu.binned_statistic(x, noise + 1e14, "std", 2)[0], expected, 1e-12)
    np.testing.assert_allclose(small.binned_statistic(x, noise + 1e9, "std", 2)[0], expected, 1e-8)
    assert gpu.binned_statistic(x, np.full(x.size, 0.1), "std", 2)[0].tolist() == [0, 0]


@pytest.mark.parametrize("name", NAMES)
def test_host_data_larger_than_the_device_has_statistics(small, rng, name):
    x, values = rng.random(100_000), rng.normal(size=100_000)
    values[[5, 99_000]], x[[5, 99_000]] = (np.inf, np.nan), (0.01, 0.99)
    x[(x > 0.3) & (x < 0.6)] = 0.2
    found, edges = small.binned_statistic(x, values, name, 7)
    expected = stats.binned_statistic(x, values, name, 7)
    assert_same(edges, expected.bin_edges)
    assert_close(found, expected.statistic, values)


def test_a_nan_that_the_minimum_passes_over_still_counts_for_the_range(gpu):
    x, values = gpu.put([0.0, 1, 4, 8]), [np.nan, 5, 7, np.nan]
    for where, edges in ((None, [0, 4, 8]), (x < 5, [0, 2, 4])):
        found = gpu.binned_statistic(x, values, "min", 2, where=where)
        assert [each.tolist() for each in found] == [[5, 7], edges]


def test_a_filter_that_keeps_nothing_leaves_the_bins_empty(gpu):
    x = gpu.put(np.arange(4))
    for name in NAMES:
        found, _ = gpu.binned_statistic(x, x, name, 2, (0, 4), where=x > 9)
        assert_same(found, np.full(2, 0.0 if name in ("count", "sum") else np.nan))


def test_a_statistic_is_a_step_of_a_chain(gpu):
    chain = gpu.chain()
    sums = chain.cumsum([1, 2, 3, 4])
    means, edges = chain.run(*chain.binned_statistic(sums, [1, 2, 3, 5], "mean", 2, (0, 10)))
    assert (means.tolist(), edges.tolist()) == ([1.5, 4], [0, 5, 10])


@pytest.mark.parametrize("name", ["min", "max"])
def test_an_empty_bin_of_integers_is_nan_in_a_chain_too(gpu, name):
    x, edges = np.arange(5), [0, 1, 10, 20]
    chain = gpu.chain()
    for values in (x, gpu.put(x), chain.take(x, x)):
        (found,) = chain.run(chain.binned_statistic(x, values, name, edges)[0])
        assert_same(found, stats.binned_statistic(x, x, name, edges).statistic)


def test_bad_arguments_are_named(gpu):
    with pytest.raises(primd.InvalidValueError, match="one of count, sum, mean, std, min, max"):
        gpu.binned_statistic([1], [1], "median")
    with pytest.raises(primd.InvalidValueError, match="values should have the same shape"):
        gpu.binned_statistic([1, 2], [1])
    with pytest.raises(primd.InvalidValueError, match="edges must be two or more numbers"):
        gpu.binned_statistic([1], [1], bins=[2, 1])
