"""Many axes, logarithmic ones, linked histograms, and results in other libraries."""

import numpy as np
import pytest
from hypothesis import given, settings

import primd

from hard_data import anywhere, column, maybe_filter, pick, random_filter, random_size, seeds
from parity import assert_like_numpy, assert_same


def flat(result):
    counts, edges = result
    assert type(edges) is list
    return (counts, *edges)


@settings(max_examples=200)
@given(seeds)
def test_histogramdd_is_numpys(gpu, rng):
    size, axes = random_size(rng), int(rng.integers(1, 9))
    dtype = pick(rng, [None, "f8", "f4", "i8", "u1"])
    columns = [column(rng, size, dtype or pick(rng, ["f8", "f4", "i2"])) for _ in range(axes)]
    kept, where = maybe_filter(rng, gpu, (size,))
    bins = [pick(rng, [1, 2, 3, [-1, 0, 0.1, 0.1, 5]]) for _ in range(axes)]
    span = [pick(rng, [(0, 1), (-1, 2.9)]) for _ in range(axes)]
    weights = pick(rng, [None, rng.integers(-4, 9, size) / 4])
    matrix = np.stack(columns, 1)
    sample = pick(rng, [matrix, gpu.put(matrix), [anywhere(rng, gpu, own) for own in columns]])
    assert_like_numpy(
        lambda: flat(gpu.histogramdd(sample, bins, span, weights=weights, where=where)),
        lambda: flat(
            np.histogramdd(
                matrix[kept], bins, span, weights=weights if weights is None else weights[kept]
            )
        ),
    )


@pytest.mark.parametrize("dtype", ["f8", "f4", "i4"])
def test_histogramdd_finds_ranges_and_densities(gpu, small, rng, dtype):
    matrix = (rng.normal(size=(60_000, 3)) * 50).astype(dtype)
    expected = flat(np.histogramdd(matrix, (4, 5, 6), density=True))
    assert_same(flat(np.histogramdd(gpu.put(matrix), (4, 5, 6), density=True)), expected)
    assert_same(flat(small.histogramdd(matrix, (4, 5, 6), density=True)), expected)
    assert_same(flat(gpu.histogramdd(matrix[:, 0])), flat(np.histogramdd(matrix[:, 0])))


def test_nine_axes_are_refused(gpu):
    with pytest.raises(primd.InvalidValueError, match="9 axes; it must have from 1 to 8"):
        gpu.histogramdd(np.zeros((2, 9)))
    with pytest.raises(primd.ResourceExhaustedError, match="9 axes; it may have 8"):
        gpu.count(*[[1], 1] * 9)


def test_logarithmic_bins_are_geomspaces(gpu, small, rng):
    a = np.append(10 ** rng.uniform(-4, 7, 50_000), [0, -1, 1, 10, 100, 1e6]).astype("f4")
    for client in (gpu, small):
        counts, edges = client.histogram(a, primd.LogBins(90, (1e-3, 1e6)))
        np.testing.assert_allclose(edges, np.geomspace(1e-3, 1e6, 91), 1e-15)
        assert edges[[0, 30, 40, 90]].tolist() == [1e-3, 1, 10, 1e6]
        assert_same(counts, np.histogram(a, edges)[0])
    own = gpu.count(a, primd.LogBins(5), where=primd.Filter(a, 0, inclusive="right"))
    assert (own.edges[0], own.edges[-1], own.counts.sum()) == (a[a > 0].min(), a.max(), a.size - 2)
    with pytest.raises(primd.InvalidValueError, match=r"logarithmic over \[-1, .*a range above 0"):
        gpu.count(a, primd.LogBins(5))


@given(seeds)
def test_linked_histograms_count_as_separate_ones_do(gpu, rng):
    size = random_size(rng)
    columns = [
        (host, gpu.put(host))
        for host in (column(rng, size, pick(rng, ["f8", "f4", "i8", "u1"])) for _ in range(4))
    ]
    filters = [random_filter(rng, columns, depth=1) for _ in range(4)]
    chain, wanted, expected = gpu.chain(), [], []
    for _ in range(rng.integers(2, 12)):
        chosen = [pair for pair in filters if rng.random() < 0.6]
        axes = [pick(rng, columns) for _ in range(pick(rng, [1, 1, 1, 2]))]
        bins = primd.EvenBins(pick(rng, [3, 150]), (-1, 2), f64_edges=True)
        pairs = [entry for _, there in axes for entry in (there, bins)]
        where = [ours for _, ours in chosen]
        linked, alone = chain.count(*pairs, where=where), gpu.count(*pairs, where=where)
        kept = np.all([np.ones(size, bool), *(bools for bools, _ in chosen)], 0)
        numpys = np.histogramdd(
            [host[kept].astype(float) for host, _ in axes], [alone.edges] * len(axes)
        )
        assert_same(alone.counts, numpys[0].astype(int))
        wanted += [linked.counts, linked.flow, linked.edges]
        expected += [alone.counts, alone.flow, alone.edges]
    assert_same(chain.run(*wanted), tuple(expected))


def boost_axis(boost, rng):
    regular, flows = boost.axis.Regular, {"overflow": pick(rng, [True, False])}
    return pick(
        rng,
        [
            lambda: regular(10, 0, 1, **flows),
            lambda: regular(7, -0.7, 2.1, underflow=False),
            lambda: regular(3, 0.1, 100, transform=boost.axis.transform.log),
            lambda: boost.axis.Variable([-0.5, 0, 0.3, 2], **flows),
        ],
    )()


@given(seeds)
def test_a_histogram_is_the_one_that_boost_histogram_fills(gpu, rng):
    boost = pytest.importorskip("boost_histogram")
    size = random_size(rng)
    axes = [boost_axis(boost, rng) for _ in range(rng.integers(1, 5))]
    columns = [column(rng, size, pick(rng, ["f8", "f8", "f4", "i4"])) for _ in axes]
    for own, axis in zip(columns, axes, strict=True):
        if getattr(axis, "transform", None):  # For boost, a negative sample is above these bins.
            own[own < 0] = 0
        if own.dtype == float:
            beside = np.nextafter(axis.edges, [[-np.inf], [np.inf]])
            own[::3] = rng.choice(np.append(axis.edges, beside), own[::3].size)
    weights = pick(rng, [None, rng.integers(-4, 9, size) / 4])
    expected = boost.Histogram(
        *axes, storage=boost.storage.Double() if weights is None else boost.storage.Weight()
    )
    expected.fill(*columns, weight=weights)

    pairs = [
        entry
        for own, axis in zip(columns, axes, strict=True)
        for entry in (anywhere(rng, gpu, own), axis)
    ]
    result = gpu.count(*pairs, weights=weights)
    assert boost.Histogram(result) == expected
    assert_same(result.all_edges, tuple(axis.edges for axis in axes))
    assert result.counts.sum() + result.flow.sum() == (size if weights is None else weights.sum())


def test_hist_and_mplhep_take_a_result(gpu, rng):
    hist, mplhep = pytest.importorskip("hist"), pytest.importorskip("mplhep")
    figure = pytest.importorskip("matplotlib.figure").Figure()
    x, weights = rng.normal(size=500), rng.integers(1, 5, 500) / 2
    named = hist.axis.Regular(8, -1, 1, name="pt", label="p [GeV]")
    expected = hist.Hist(named, storage="weight").fill(x, weight=weights)
    for bins in (named, primd.EvenBins(8, (-1, 1))):
        result = gpu.count(x, bins, weights=weights)
        assert np.array_equal(hist.Hist(result).view(flow=True), expected.view(flow=True))
        drawn = [
            mplhep.histplot(h, ax=figure.add_subplot(), flow="sum")[0] for h in (result, expected)
        ]
        assert_same(*(each.stairs.get_data().values for each in drawn))
        assert_same(*(np.array(each.errorbar.lines[2][0].get_segments()) for each in drawn))
    assert hist.Hist(gpu.count(x, named)).axes["pt"].label == "p [GeV]"
    total = gpu.accumulator(named, weighted=True)
    total.fill(x, weights=weights)
    assert hist.Hist(total.snapshot()) == expected
    rows = gpu.count(x, named, segments=5)
    assert_same(hist.Hist(rows).values(), rows.counts.astype(float))


def test_a_histogram_draws_itself(gpu, rng):
    figure = pytest.importorskip("matplotlib.figure").Figure()
    x = rng.random(100)
    line, image = gpu.count(x, primd.LogBins(4, (0.01, 1))), gpu.count(x, 3, x, [-np.inf, 0.5, 1])
    ax = line.plot(figure.add_subplot())
    assert (ax.patches[0].get_data().values.tolist(), ax.get_xscale()) == (
        line.counts.tolist(),
        "log",
    )
    assert (
        image.plot(figure.add_subplot()).collections[0].get_array().T.tolist()
        == image.counts.tolist()
    )
    assert line._repr_png_()[:4] == image._repr_png_()[:4] == b"\x89PNG"
    assert (
        gpu.count(x, 2, x, 2, x, 2)._repr_png_()
        is gpu.count(x, 2, resident=True)._repr_png_()
        is None
    )


@pytest.mark.parametrize("axes", [1, 2, 4])
@pytest.mark.parametrize("weighted", [False, True])
def test_histograms_add_to_each_other_and_to_accumulators(gpu, rng, axes, weighted):
    x = rng.integers(-1, 5, (axes, 900)).astype(float)
    x[rng.random(x.shape) < 0.1] = np.nan
    weights, bins = rng.integers(1, 9, 900) / 4 if weighted else None, primd.EvenBins(3, (0, 3))

    def options(part):
        return {"weights": weights[part] if weighted else None}

    def count(part):
        return gpu.count(*[entry for own in x for entry in (own[part], bins)], **options(part))

    total = gpu.accumulator(*[bins] * axes, weighted=weighted)
    total.fill(*x[:, :300], **options(np.s_[:300]))
    total += count(np.s_[300:600])
    added = [total.merge(count(np.s_[600:]), fill_id=("last", 1)) for _ in range(2)]
    assert added == [True, False]
    whole = count(np.s_[:])
    for result in (total.snapshot(), sum([count(np.s_[:500]), count(np.s_[500:])])):
        assert_same(result.values(flow=True), whole.values(flow=True))
        assert_same(result.variances(flow=True), whole.variances(flow=True))
        assert_same(result.flow, whole.flow)
    assert whole.values(flow=True).shape == (5,) * axes


def test_histograms_with_other_bins_do_not_add(gpu):
    one, total = (
        gpu.count([1.0], primd.EvenBins(2, (0, 2))),
        gpu.accumulator(primd.EvenBins(2, (0, 3))),
    )
    for add in (total.merge, total.snapshot().__add__):
        with pytest.raises(primd.InvalidValueError, match="other edges"):
            add(one)
        with pytest.raises(primd.InvalidValueError, match="weights or none"):
            add(gpu.count([1.0], primd.EvenBins(2, (0, 3)), weights=[1.0]))
    assert total.snapshot().counts.tolist() == [0, 0]
