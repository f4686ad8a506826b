"""Sharded arrays and tables give the answers of one, also while daemons and workers die."""

import gc
import os
import signal
import threading
import time
from functools import partial

import numpy as np
import pytest

import primd

from daemons import PATIENCE, Daemon, until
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


def test_nulls_never_come_back_as_values(three):
    given = {"Int64": [1, 2, None, 4], "UInt8": [1, 2, None, 4], "boolean": [1, 0, None, 1]}
    frame = pd.DataFrame({kind: pd.array(values, kind) for kind, values in given.items()})
    table = primd.dask.persist(three, dd.from_pandas(frame.assign(none=np.nan), 2))
    for kind, values in given.items():
        same(table[kind].to_dask().compute(), np.array(values, float))
        with pytest.raises(primd.InvalidValueError, match="fillna"):
            np.cumsum(table[kind])
    same((np.max(table["boolean"]), np.min(table["none"])), (np.True_, np.float64("nan")))
    assert table.crossfilter({"boolean": 2})["boolean"].counts.tolist() == [1, 2]


def test_series_of_one_shuffle_keep_their_rows_together(three, rng):
    frame = pd.DataFrame({"key": rng.integers(0, 50, 3000), "x": np.arange(3000)})
    shuffled = dd.from_pandas(frame, 12).shuffle("key", shuffle_method="disk")
    x, key = primd.dask.persist(three, shuffled["x"], shuffled["key"])
    same(np.histogram2d(x, key, 5), np.histogram2d(frame["x"], frame["key"], 5))


def test_selected_rows_keep_their_index(three):
    frame = pd.DataFrame({0: np.arange(8) % 2, 7: np.arange(8)})
    table = primd.dask.persist(three, dd.from_pandas(frame, 2))
    assert table[table[0] > 0].to_dask().compute().index.tolist() == [1, 3, 5, 7]
    assert np.max(table[7]) == 7


def test_chunks_are_held_to_their_type_and_to_one_length(three):
    def of(*parts, dtype):
        frames = [dask.delayed(pd.DataFrame)({"a": part}) for part in parts]
        return dd.from_delayed(frames, {"a": dtype}, verify_meta=False)

    table = primd.dask.persist(three, of([1, 2], [2.5, 3.75], dtype="f8"))
    same(np.quantile(table["a"], 0.7), np.quantile([1, 2, 2.5, 3.75], 0.7))
    quarters = da.arange(6, chunks=3).map_blocks(lambda chunk: chunk / 4, dtype=int)
    for untrue in (of([1, 2], [2.5, np.nan], dtype="i8")["a"], quarters):
        with pytest.raises(primd.InvalidTypeError, match=r"astype\('float64'\)"):
            primd.dask.persist(three, untrue)
        assert np.nanmax(primd.dask.persist(three, untrue.astype("float64"))) in (2.5, 1.25)
    with pytest.raises(primd.InvalidValueError, match="1 and 2 rows"):
        primd.dask.persist(three, of([1, 2], dtype="i8"), of([1], dtype="i8"))


def test_it_behaves_as_an_array_or_says_why_not(three):
    x, w = primd.dask.persist(three, *[da.arange(9.0, chunks=4)] * 2)
    some = x > 2
    few = x[some] < 6
    assert (len(x), len(x[some]), np.sum(some), (np.float64(3) < x).sum()) == (9, 6, 6, 5)
    assert np.histogram(x[some][few], 1, weights=w[some][few])[0].tolist() == [12]
    for call in (np.asarray, partial(np.min, keepdims=True), lambda x: np.asarray(x > 1)):
        with pytest.raises(primd.InvalidTypeError, match="to_dask"):
            call(x)


def test_shards_are_their_own_clients(tmp_path):
    tokens = {"alice": "a" * 20, "bob": "b" * 20}
    (tmp_path / "tokens").write_text("".join(f"{who} {token}\n" for who, token in tokens.items()))
    with (
        Daemon(f"--token-file={tmp_path / 'tokens'}") as daemon,
        primd.connect(daemon.address, tokens["alice"]) as alice,
        primd.connect(daemon.address, tokens["bob"]) as bob,
    ):
        x = primd.dask.persist(alice, da.arange(100, chunks=50))
        assert (np.max(x), len(alice.arrays()), bob.arrays()) == (99, 2, [])


def test_shards_spread_by_room_and_go_with_their_array(three):
    gc.collect()  # The errors of earlier tests hold their shards, in cycles of Dask's frames.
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


def test_a_quantile_waits_for_the_room_that_its_last_step_needs():
    with start_replicas() as replicas, primd.connect(replicas.addresses) as gpu:
        x = primd.dask.persist(gpu, da.arange(100, chunks=50))
        ballast = [gpu.zeros(each.free_bytes, "u1", near=each) for each in gpu.devices()]

        def free_once_refused():
            until(lambda: any(replicas.requests("quantile")))
            ballast.clear()

        thread = threading.Thread(target=free_once_refused)
        thread.start()
        assert np.quantile(x, 0.5) == 49.5
        thread.join(PATIENCE)
        assert sum(replicas.requests("quantile")) > 1


def test_an_answer_stands_if_its_lost_shards_cannot_be_replaced(monkeypatch):
    def away(*_):
        raise primd.UnavailableError("no daemon answers")

    with start_replicas() as replicas, primd.connect(replicas.addresses) as gpu:
        x = primd.dask.persist(gpu, da.arange(90, chunks=30))
        replicas.kill(replicas.addresses[0])
        with monkeypatch.context() as patch:
            patch.setattr("primd.dask._shards._plan", away)
            assert np.max(x) == 89
        assert np.min(x) == 0
        until(lambda: sum(used(gpu)) == 90 * 8)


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


def slow_ones(failing=None):
    def slowly(chunk, block_id=None):
        time.sleep(1 if block_id == (failing,) else 0.05)
        if block_id == (failing,):
            raise ZeroDivisionError
        return chunk

    return da.ones(QUOTA * 5 // 2, chunks=QUOTA // 16, dtype="u1").map_blocks(slowly, dtype="u1")


def test_a_chunk_that_fails_leaves_no_shard(cluster, three):
    with pytest.raises(ZeroDivisionError):
        primd.dask.persist(three, slow_ones(failing=0))
    until(lambda: used(three) == [0] * 3)


@pytest.mark.slow  # It waits for the dead worker's leases.
def test_a_worker_may_die_while_it_uploads(cluster):
    with start_replicas() as replicas, primd.connect(replicas.addresses) as gpu:
        worker = min(cluster.run(os.getpid).values())

        def harm():
            until(lambda: sum(used(gpu)) > 1.8 * QUOTA)
            os.kill(worker, signal.SIGKILL)

        thread = threading.Thread(target=harm)
        thread.start()
        x = primd.dask.persist(gpu, slow_ones())
        thread.join(PATIENCE)
        assert np.histogram(x, 1, (0, 2))[0].tolist() == [QUOTA * 5 // 2]
