"""Sharded arrays and tables give the answers of one, also while daemons and workers die."""

import os
import signal
import threading
from functools import partial

import numpy as np
import pytest

import primd

from daemons import PATIENCE, until
from replicas import Replicas

dask, da = pytest.importorskip("dask"), pytest.importorskip("dask.array")
dd, pd = pytest.importorskip("dask.dataframe"), pytest.importorskip("pandas")
distributed = pytest.importorskip("distributed")

QUOTA = 8 << 20
start_replicas = partial(Replicas, f"--max-array-bytes={QUOTA}", message_bytes="4MiB")
equal = np.testing.assert_array_equal


@pytest.fixture(scope="module")
def three():
    with start_replicas() as replicas, primd.connect(replicas.addresses) as gpu:
        yield gpu


def same(found, expected):
    if isinstance(expected, tuple | list):
        assert len(found) == len(expected)
        for pair in zip(found, expected, strict=True):
            same(*pair)
    else:
        equal(found, expected, strict=True)


def close(found, expected):
    np.testing.assert_allclose(found[0], expected[0], rtol=1e-6, strict=True)
    same(found[1:], expected[1:])


def used(gpu):
    return [device.array_bytes for device in gpu.devices()]


@pytest.mark.parametrize("dtype", ["f4", "f8", "i2", "i8", "u8"])
def test_the_answers_are_numpys(three, rng, dtype):
    scale = 2**60 if dtype in ("i8", "u8") else 1000
    values = (rng.random((700, 3)) * scale).astype(dtype)
    x = primd.dask.persist(three, da.from_array(values, chunks=((300, 0, 1, 399), 2)))
    assert (x.shape, x.dtype) == (values.shape, values.dtype)
    equal(x.to_dask().compute(), values, strict=True)
    cut = values[5, 1]
    for ours, theirs in ((x, values), (x[x > cut], values[values > cut])):
        for bins in ((), (7, (1, scale // 2)), ([0, 5, scale // 3],)):
            same(np.histogram(ours, *bins), np.histogram(theirs, *bins))
        close(np.histogram(ours, density=True), np.histogram(theirs, density=True))
        same((np.min(ours), np.max(ours)), (theirs.min(), theirs.max()))
        same(np.quantile(ours, [0, 0.31, 1]), np.quantile(theirs, [0, 0.31, 1]))
        same(np.percentile(ours, 9, method="lower"), np.percentile(theirs, 9, method="lower"))
        sums = np.cumsum(ours).compute()
        if dtype[0] == "f":
            np.testing.assert_allclose(sums, np.cumsum(theirs, dtype="f8"), rtol=1e-6)
        else:
            same(sums, np.cumsum(theirs))
    for bins in (4, [2, [0, 9, scale], 3]):
        same(np.histogramdd(x, bins), np.histogramdd(values, bins))


def test_arrays_that_are_persisted_together_are_used_together(three, rng):
    a, b, n = rng.random(900).astype("f4"), rng.normal(size=900), rng.integers(0, 2**50, 900)
    given = (da.from_array(each, chunks=size) for each, size in ((a, 200), (b, 70), (n, 900)))
    x, y, w = primd.dask.persist(three, *given)
    ours, theirs = (
        ~(x < 0.2) & ((y > 0) | w.isin(n[:50])),
        ~(a < 0.2) & ((b > 0) | np.isin(n, n[:50])),
    )
    assert ours.sum() == theirs.sum()
    same(np.histogramdd([x[ours], y[ours]], 5), np.histogramdd([a[theirs], b[theirs]], 5))
    close(
        np.histogram2d(x, y, 3, weights=y, density=True),
        np.histogram2d(a, b, 3, weights=b, density=True),
    )
    close(np.histogram(y, weights=x), np.histogram(b, weights=a))
    assert np.histogram(x, 1, weights=w)[0].tolist() == [sum(n.tolist())]
    same(np.histogram(x, primd.LogBins(4)), three.histogram(a, primd.LogBins(4)))
    with pytest.raises(primd.InvalidValueError, match="one persist"):
        np.histogram(x, weights=primd.dask.persist(three, da.from_array(b)))
    with pytest.raises(primd.InvalidValueError, match="one filter"):
        np.histogram(x[ours], weights=y)
    with pytest.raises(primd.InvalidTypeError, match="to_dask"):
        np.sort(x)


def test_nan_and_nothing_are_as_in_numpy(three):
    values = np.array([1, 2, np.nan, 4, 8])
    x = primd.dask.persist(three, da.from_array(values, chunks=2))
    same(
        (np.median(x), np.nanmedian(x), np.max(x)),
        (np.float64("nan"), np.float64(3), np.float64("nan")),
    )
    with pytest.raises(ValueError, match="not finite"):
        np.histogram(x)
    same(np.histogram(x[x > 9]), np.histogram(values[values > 9]))
    assert np.cumsum(x[x > 9]).compute().size == 0


def test_a_table_gives_what_one_resident_table_does(three, rng):
    rows = 2000
    frame = pd.DataFrame(
        {
            "delay": np.where(rng.random(rows) < 0.1, np.nan, rng.normal(size=rows)),
            "hour": np.sort(rng.integers(0, 24, rows)),
            "carrier": [f"c{n}" for n in np.arange(rows) // 300 + rng.integers(0, 2, rows)],
            "day": pd.date_range("2024-01-01", periods=rows, freq="h", tz="Europe/Paris"),
            "late": rng.random(rows) < 0.5,
        }
    )
    sharded, whole = primd.dask.persist(three, dd.from_pandas(frame, 5)), three.put_table(frame)
    bins = {"delay": 20, "hour": None, "carrier": None, "day": 7, "late": None}

    def brushed(table):
        where = {"hour": table["hour"].between(3, 20), "carrier": table["carrier"] != "c2"}
        return table.crossfilter(bins, where | {"day": table["day"] < "2024-03-10"})

    for ours, theirs in (
        (sharded, whole),
        (sharded[sharded["delay"] > 0], whole[whole["delay"] > 0]),
    ):
        assert len(ours) == len(theirs)
        for found, expected in zip(brushed(ours).values(), brushed(theirs).values(), strict=True):
            for result in ("counts", "flow", "edges", "categories"):
                equal(getattr(found, result), getattr(expected, result))
        for name in ("delay", "day"):
            same(np.histogram(ours[name]), np.histogram(theirs[name]))
        same(np.median(ours["delay"]), np.median(theirs["delay"]))
    pd.testing.assert_frame_equal(sharded.to_dask().compute(), dd.from_pandas(frame, 5).compute())


def test_shards_spread_by_room_and_go_with_their_array(three):
    until(lambda: used(three) == [0] * 3)
    ballast = three.zeros(QUOTA // 2, "u1", near=three.devices()[0])
    x = primd.dask.persist(three, da.zeros(QUOTA * 5 // 4, chunks=QUOTA // 8, dtype="u1"))
    assert used(three) == [ballast.size + QUOTA // 4, QUOTA // 2, QUOTA // 2]
    del x, ballast
    until(lambda: used(three) == [0] * 3)


def test_what_cannot_fit_is_refused(three):
    large = da.ones(4 * QUOTA, chunks=QUOTA // 4, dtype="u1")
    for collection in (large, large[large > 0]):
        with pytest.raises(primd.ResourceExhaustedError, match=r"on cpu of 127\.0\.0\.1"):
            primd.dask.persist(three, collection)
    until(lambda: used(three) == [0] * 3)


@pytest.fixture
def cluster():
    options = {"dashboard_address": None, "host": "127.0.0.1", "silence_logs": 50}
    with distributed.Client(n_workers=2, threads_per_worker=3, **options) as client:
        yield client


def midway(replicas, harm, call):
    """Does the harm once the daemons have answered a few of the call's requests."""
    daemons = [*replicas.daemons.values()]

    def answered():
        return sum(daemon.requests("(?:histogram|scan)") for daemon in daemons)

    before = answered()
    thread = threading.Thread(target=lambda: (until(lambda: answered() > before + 3), harm()))
    thread.start()
    result = call()
    thread.join(PATIENCE)
    return result


@pytest.mark.parametrize("first", ["histogram", "cumsum", "quantile"])
def test_a_cluster_answers_though_a_daemon_and_a_worker_are_killed(cluster, first):
    size = QUOTA * 5 // 2 // 8
    source = da.random.default_rng(3).integers(-(10**6), 10**6, size, chunks=size // 60)
    values, q = source.compute(), [0.01, 0.5]
    calls = {
        "histogram": lambda x: np.histogram(x, 100),
        "cumsum": lambda x: np.asarray(np.cumsum(x)),
        "quantile": lambda x: np.quantile(x, q),
    }
    with start_replicas() as replicas, primd.connect(replicas.addresses) as gpu:
        x = primd.dask.persist(gpu, source.persist() if first == "cumsum" else source)
        assert sum(used(gpu)) == values.nbytes == 2.5 * QUOTA
        victim, worker = replicas.addresses[1], min(cluster.run(os.getpid).values())

        def harm():
            replicas.kill(victim)
            os.kill(worker, signal.SIGKILL)

        same(midway(replicas, harm, lambda: calls[first](x)), calls[first](values))
        assert victim not in replicas.daemons
        same(calls["histogram"](x), calls["histogram"](values))

        replicas.start(victim)
        until(lambda: len(gpu.devices()) == 3)
        for call in calls.values():
            same(call(x), call(values))
        until(lambda: sum(used(gpu)) == values.nbytes)


def test_a_shuffled_frame_that_dask_holds_is_computed_again(cluster, rng):
    frame = pd.DataFrame({"key": rng.integers(0, 50, 3000), "x": rng.random(3000)})
    shuffled = dd.from_pandas(frame, 6).shuffle("key")
    with start_replicas() as replicas, primd.connect(replicas.addresses) as gpu:
        tables = [primd.dask.persist(gpu, each) for each in (shuffled, shuffled.persist())]
        replicas.kill(replicas.addresses[0])
        for table in tables:
            same(np.histogram(table["x"]), np.histogram(frame["x"].to_numpy()))
