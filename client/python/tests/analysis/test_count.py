"""The histogram with every option, and accumulators."""

import itertools
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import primd

from parity import assert_same, layouts


def sums_by_bin(samples, edges, weights):
    """The counts, and then below, above and NaN."""
    flow = [samples < edges[0], samples > edges[-1], np.isnan(samples)]
    inside = ~np.any(flow, axis=0)
    counts, _ = np.histogram(samples[inside], edges, weights=weights[inside])
    return [*counts, *(weights[outside].sum() for outside in flow)]


@pytest.mark.parametrize("client", ["gpu", "small"])
@settings(max_examples=settings().max_examples // 2)
@given(
    data=st.data(),
    wanted=st.sets(st.sampled_from(["weights", "mask", "where", "channels", "region"])),
)
def test_the_options_combine_freely(request, client, data, wanted):
    gpu = request.getfixturevalue(client)
    rng = np.random.default_rng(data.draw(st.integers(0, 1000)))
    stack = rng.integers(-2, 12, (4, 20, 15, 3)).astype(np.float32)
    stack[rng.random(stack.shape) < 0.05] = np.nan
    place = data.draw(st.sampled_from([data.draw(layouts), gpu.put]))

    options, pixels = {}, stack[..., :1]
    if "channels" in wanted:
        options["channels"] = data.draw(st.sampled_from([True, [2, 0], [1]]))
        pixels = stack if options["channels"] is True else stack[..., options["channels"]]
    if "region" in wanted:
        options["region"] = data.draw(
            st.sampled_from([np.s_[2:-3, 1:], np.s_[:, :9], np.s_[20:, 4:]])
        )
        pixels = pixels[:, *options["region"]]
    shape = pixels.shape[:-1]
    weights, keep = np.ones(shape, np.int64), np.ones(shape, bool)
    if "weights" in wanted:
        weights = rng.integers(0, 5, shape).astype(float)
        options["weights"] = place(weights)
    if "mask" in wanted:
        keep = rng.random(shape) < 0.7
        options["mask"] = place(keep.copy())
    if "where" in wanted:
        hour = rng.integers(0, 24, shape, np.uint8)
        options["where"] = primd.Filter(place(hour), 6, 18, inclusive="left")
        keep &= (hour >= 6) & (hour < 18)
    offsets = [0, keep.size]
    match segmented := data.draw(st.sampled_from([None, "segments", "offsets"])):
        case "segments":
            options["segments"], offsets = 4, np.arange(5) * (keep.size // 4)
        case "offsets":
            cuts = data.draw(st.lists(st.integers(0, keep.size), max_size=5))
            options["offsets"] = offsets = [0, *sorted(cuts), keep.size]

    samples = place(stack if "channels" in wanted else stack[..., 0])
    result = gpu.count(samples, primd.EvenBins(5, (0, 10)), **options)

    def expected(weights):
        columns, chosen = pixels.reshape(-1, pixels.shape[-1]).T, (weights * keep).reshape(-1)
        spans = itertools.pairwise(offsets)
        sums = [[sums_by_bin(c[a:b], result.edges, chosen[a:b]) for c in columns] for a, b in spans]
        axes = (slice(None) if segmented else 0, slice(None) if "channels" in wanted else 0)
        return tuple(np.split(np.array(sums, weights.dtype)[axes], [5], axis=-1))

    assert_same(result.edges, np.linspace(0, 10, 6, dtype=np.float32))
    assert_same((result.counts, result.flow), expected(weights))
    if "weights" in wanted:
        assert_same((result.squares, result.flow_squares), expected(weights**2))
    else:
        assert result.squares is None


@pytest.mark.parametrize("repeats", [1, 2000])
@pytest.mark.parametrize(
    ("bins", "samples", "counts", "edges", "flow"),
    [
        (2, [0, 1, 4], [2, 1], [0, 2, 4], [0, 0, 0]),
        ([0, 1, np.inf], [0, 1, 4], [1, 2], [0, 1, np.inf], [0, 0, 0]),
        (primd.EvenBins(2, open_end=True), [0, 1, 4], [2, 0], [0, 2, 4], [0, 1, 0]),
        (primd.EvenBins(2, skip_nan=True), [0, np.nan, 4, np.inf], [1, 1], [0, 2, 4], [0, 1, 1]),
        (primd.EvenBins(2, range_of=np.arange(9001)), [-1, 1], [1, 0], [0, 4500, 9000], [1, 0, 0]),
        (primd.EdgeBins([0, 4], open_end=True), [0, 1, 4], [2], [0, 4], [0, 1, 0]),
        (primd.IntegerBins((-1, 1)), [-2, -1, 1, 2], [1, 0, 1], [-1, 0, 1, 2], [1, 1, 0]),
        (primd.IntegerBins(min_count=3), [1], [0, 1, 0], [0, 1, 2, 3], [0, 0, 0]),
    ],
)
def test_each_kind_of_bins_counts_alike_whole_or_cut(
    small, repeats, bins, samples, counts, edges, flow
):
    result = small.count(np.repeat(samples, repeats), bins)
    assert result.edges.tolist() == edges
    assert (result.counts / repeats).tolist() == counts
    assert (result.flow / repeats).tolist() == flow


def test_two_axes_keep_their_own_types_and_bins(gpu):
    x_bins = primd.EvenBins(2, (0, 1), f64_edges=True)
    result = gpu.count(np.float32([0.2, 0.7, 0.7]), x_bins, [0, 1, 5], primd.IntegerBins((0, 1)))
    assert result.counts.tolist() == [[1, 0], [0, 1]]
    assert result.flow.tolist() == [[0, 0, 0], [0, 1, 0]]
    assert (result.edges.dtype, result.y_edges.dtype) == (np.float64, np.int64)
    assert (result.open_end, result.y_open_end) == (False, True)


@pytest.mark.parametrize(
    ("bounds", "kept"),
    [
        ((1, 3), [1, 2, 3]),
        ((1, 3, "left"), [1, 2]),
        ((1, 3, "right"), [2, 3]),
        ((1, 3, "neither"), [2]),
        ((None, 1.5, "neither"), [0, 1]),
        ((np.int8(3), None), [3, 4]),
    ],
)
def test_each_bound_of_a_filter_is_closed_open_or_absent(gpu, bounds, kept):
    a = gpu.put(np.arange(5))
    assert np.flatnonzero(gpu.bincount(a, where=a.between(*bounds))).tolist() == kept


def test_an_automatic_range_covers_only_the_chosen_channels_when_cut(small):
    pixels = np.tile([[0.0, 100, 2], [1, -100, 4]], (1000, 1))
    assert small.count(pixels, 2, channels=[0, 2]).edges.tolist() == [0, 2, 4]


def test_more_empty_segments_than_a_message_has_room_for_are_counted(small):
    offsets = np.repeat([0, 10, 3000], [1, 2000, 1])
    counts = small.count(np.zeros(3000), [0, 1], offsets=offsets).counts
    assert_same(counts, np.diff(offsets)[:, None])


@pytest.mark.parametrize(
    ("options", "kind", "words"),
    [
        ({"bins": "auto"}, TypeError, "estimator"),
        ({"bins": 2**40}, primd.ResourceExhaustedError, "between 1 and"),
        ({"bins": [[0, 1], [2, 3]]}, ValueError, "one axis"),
        ({"bins": primd.EvenBins(2, (0, 1), skip_nan=True)}, ValueError, "range and skip_nan"),
        ({"bins": primd.EvenBins(2, (0,))}, ValueError, "expected 2"),
        ({"bins": primd.IntegerBins()}, TypeError, "needs integers"),
        ({"y": np.ones(6)}, ValueError, "together"),
        ({"mask": np.ones((3, 2), bool)}, ValueError, r"the shape \(2, 3\)"),
        ({"weights": [1]}, ValueError, "weights"),
        ({"where": np.ones(6, bool)}, TypeError, "goes in mask"),
        ({"segments": 4}, ValueError, "segments"),
        ({"segments": 2, "offsets": [0, 6]}, ValueError, "only one of"),
        ({"channels": 3}, TypeError, "a bool or a list"),
        ({"channels": [3]}, ValueError, "among the 3"),
        ({"region": np.s_[::2, :]}, TypeError, "without steps"),
        ({"colour": "red"}, TypeError, "colour"),
    ],
)
def test_a_bad_count_names_its_fault(gpu, options, kind, words):
    with pytest.raises(kind, match=words) as raised:
        gpu.count(np.ones((2, 3)), **{"bins": 2} | options)
    assert isinstance(raised.value, primd.Error)


def test_many_clients_fill_one_accumulator_and_a_repeat_counts_once(daemon, gpu, name, rng):
    samples, weights = rng.normal(size=(8, 100)), rng.integers(1, 4, (8, 100)).astype(float)

    def work(row):
        with primd.connect(daemon.address) as own:
            bins = primd.EvenBins(10, (-2, 2))
            shared = own.accumulator(bins, weighted=True, name=name, if_taken="existing")
            return [
                shared.fill(samples[row], weights=weights[row], fill_id=("w", row)) for _ in "12"
            ]

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(work, range(8))) == [[True, False]] * 8
    result = gpu.open_accumulator(name).snapshot()
    assert_same((result.counts, result.edges), np.histogram(samples, 10, (-2, 2), weights=weights))
    assert_same(result.squares, np.histogram(samples, 10, (-2, 2), weights=weights**2)[0])
    assert_same(gpu.open(name).numpy(), result.counts)


def test_a_large_fill_counts_once_and_shows_only_when_it_is_complete(small):
    total, seen = small.accumulator([0, 1]), set()
    with primd.progress(lambda *_: seen.add(int(total[0]))):
        assert [total.fill(np.zeros(5000), fill_id=("w", 1)) for _ in "12"] == [True, False]
    assert seen == {0, 5000}
    assert total[0] == 5000


@pytest.mark.parametrize("length", [2, 2000])
def test_a_fill_can_cover_some_segments(small, length):
    total = small.accumulator([0, 1], dtype="u1", segments=4, channels=2)
    pixels = np.zeros((2, length, 2), np.uint8)
    total.fill(pixels, segments=2, first_segment=1, channels=True)
    assert total.numpy()[..., 0].T.tolist() == [[0, length, length, 0]] * 2
    with pytest.raises(ValueError, match="accumulator's 4"):
        total.fill(pixels, segments=2, channels=True)


def test_accumulators_with_the_same_bins_merge(gpu):
    total = gpu.accumulator([0, 1, 2], primd.IntegerBins(min_count=2), y_dtype=bool)
    part = total.empty_copy()
    part.fill([0.5, 1.5], [True, False])
    assert [total.merge(part, fill_id=("w", n)) for n in (1, 1, 2)] == [True, False, True]
    result = total.snapshot()
    assert result.counts.tolist() == [[0, 2], [2, 0]]
    assert (result.open_end, result.y_open_end, result.squares) == (False, True, None)


def test_a_misused_accumulator_says_what_is_wrong(gpu, name):
    total = gpu.accumulator([0, 1])
    with pytest.raises(TypeError, match="counts f32"):
        gpu.accumulator([0, 1], dtype="f4").fill(np.array([0.1]))
    with pytest.raises(TypeError, match=r"\(writer, number\)"):
        total.fill([0.5], fill_id=7)
    with pytest.raises(TypeError, match="must be an Accumulator"):
        total.merge(gpu.zeros(1))
    with pytest.raises(ValueError, match="need a range"):
        gpu.accumulator(10)
    gpu.zeros(1, name=name)
    with pytest.raises(TypeError, match="plain array"):
        gpu.open_accumulator(name)
    with pytest.raises(TypeError, match="plain array"):
        gpu.accumulator([0, 1], name=name, if_taken="existing")
    with pytest.raises(TypeError, match="plain array"):
        total.publish(name, if_taken="existing")


def test_fill_ids_count_once_in_any_order(gpu, rng):
    total = gpu.accumulator([0, 1])
    ids = [2000, 7, *rng.permutation(1500).tolist(), 2000]
    added = [total.fill([0.5], fill_id=("w", number)) for number in ids]
    assert sum(added) == total.numpy()[0] == 1501


def test_a_fill_takes_what_its_accumulator_can_hold(gpu):
    total = gpu.accumulator([0, 1, 2], weighted=True)
    total.fill([1, 1], weights=2)
    total.fill(np.float32([0.5]), weights=0.1)
    total.fill(gpu.put(np.uint8([0, 1])), weights=np.float32(1))
    assert total.numpy().tolist() == [1.1, 5]
    for dtype in ("u1", "i1", "u8", "f2", "f4"):
        narrow = gpu.accumulator([0, 1, 2], dtype=dtype)
        for samples in ([0.1 if dtype[0] == "f" else 0, 1], 1, []):
            narrow.fill(samples)
        assert narrow.numpy().tolist() == [1, 2]
    with pytest.raises(TypeError, match="counts u8"):
        gpu.accumulator([0, 100], dtype="u1").fill([300])
