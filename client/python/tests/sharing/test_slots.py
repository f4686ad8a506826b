"""Host arrays on the daemon's node travel through slots, and nothing but their speed shows it."""

import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import primd

from daemons import Daemon, until
from relay import Relay

SIZES = [40_000, 1 << 20, (1 << 20) + 1, 5_000_003]


@pytest.fixture(autouse=True)
def _by_default(monkeypatch):
    monkeypatch.delenv("PRIMD_LOCAL", raising=False)


@pytest.fixture(scope="module")
def watched():
    """A daemon whose gRPC passes a relay, which counts the bytes."""
    with Relay(None) as relay, Daemon("--advertise", relay.address) as daemon:
        relay.target = daemon.address
        yield relay


def check_each_way(gpu, a):
    held = gpu.put(a)
    assert np.array_equal(held.numpy(), a)
    assert np.array_equal(gpu.cumsum(a), np.cumsum(a))
    assert np.array_equal(gpu.cumsum(held).numpy(), np.cumsum(a))
    assert np.array_equal(gpu.histogram(a, 7, (0, 70))[0], np.histogram(a, 7, (0, 70))[0])
    held[:] = a[::-1]
    assert np.array_equal(held.numpy(), a[::-1])


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize(("dtype", "step"), [("i4", 1), (">i2", -3), ("u8", 2)])
def test_no_element_goes_by_grpc(watched, rng, size, dtype, step):
    a = rng.integers(0, 100, size * abs(step)).astype(dtype)[::step]
    with primd.connect(watched.address) as gpu:
        before = watched.bytes
        check_each_way(gpu, a)
        assert watched.bytes - before < 20_000


@pytest.mark.parametrize("size", SIZES)
def test_nor_does_one_of_a_copy(daemon, rng, size):
    """A request that was too long for the rings would go by gRPC."""
    a, indices = rng.integers(0, 100, size), rng.permutation(size)
    with primd.connect(daemon.address) as gpu, primd.executions() as executions:
        assert np.array_equal(gpu.take(a, indices), a[indices])
        assert np.array_equal(gpu.scatter(a, indices)[indices], a)
        assert np.array_equal(gpu.memcpy(a, [8], [8 * size - 8]), a[1:])
    assert {execution.transport for execution in executions} == {"local"}


@pytest.mark.parametrize("bins", [20_000, 1_000_000, 1_500_000])
def test_a_histograms_large_results_come_in_slots(rng, bins):
    x = rng.random(1000)
    with Daemon() as daemon, primd.connect(daemon.address) as gpu:
        counts, edges = gpu.histogram(x, bins, (0, 1))
        assert daemon.metric("primd_slots") >= 1
    expected = np.histogram(x, bins, (0, 1))
    assert np.array_equal(counts, expected[0])
    assert np.array_equal(edges, expected[1])


def test_columns_of_any_widths_share_a_slot(watched, rng):
    x, y = rng.integers(0, 9, (2, 3_000_001)).astype("u1")
    weights, mask = rng.integers(0, 9, x.size).astype("f8"), rng.random(x.size) < 0.5
    y, bins = y.astype("i2"), (3, [(0, 9), (0, 9)])
    with primd.connect(watched.address) as gpu:
        before = watched.bytes
        sums = gpu.histogram2d(x, y, *bins, weights=weights, mask=mask)[0]
        assert watched.bytes - before < 20_000
    assert np.array_equal(sums, np.histogram2d(x[mask], y[mask], *bins, weights=weights[mask])[0])


@pytest.mark.parametrize("size", [1000, *SIZES])
def test_floats_have_the_same_bits_over_both_transports(daemon, rng, size):
    a, results = rng.normal(size=size).astype("f4"), []
    keys, offsets = np.arange(size, dtype="i4") // 900_001, [0, size // 3, size]
    for local in (True, False):
        with primd.connect(daemon.address, local=local) as gpu:
            scans = [gpu.cumsum(a), gpu.submit(gpu.cumsum, a).result(), gpu.scan(a, reverse=True)]
            scans += [gpu.scan(a, keys=keys), *gpu.scan(a, offsets=offsets, return_totals=True)]
            scans += [gpu.cumsum(a[: size // 8 * 8].reshape(-1, 8), axis) for axis in (0, 1)]
        results.append([scan.tobytes() for scan in scans])
    assert results[0] == results[1]


def test_a_scan_has_the_same_pieces_over_both_transports(daemon):
    """On a GPU they decide a float's last bits, though not on the CPU."""
    a, wide, batches = np.ones(1 << 20, "f4"), np.ones(1_500_000), []
    for local in (True, False):
        before = daemon.metric(r"primd_batches_total{.*}")
        with primd.connect(daemon.address, local=local) as gpu:
            gpu.scan(a, keys=a)
            gpu.scan(wide, offsets=[0, 9, wide.size], return_totals=True, dtype="f4")
        batches.append(daemon.metric(r"primd_batches_total{.*}") - before)
    assert batches[0] == batches[1] > 2


def test_calls_need_no_room_on_the_device_that_messages_would_not(rng):
    a, indices = rng.random(1_200_000), rng.permutation(1_200_000)
    with Daemon("--max-array-bytes=64KiB") as daemon, primd.connect(daemon.address) as gpu:
        for size in (50_000, a.size):
            assert np.array_equal(gpu.take(a[:size], indices % size), a[indices % size])
            counts = gpu.histogram(a[:9], size, (0, 1))[0]
            assert np.array_equal(counts, np.histogram(a[:9], size, (0, 1))[0])


def test_a_step_leaves_the_room_of_its_edges_to_the_next(rng):
    a = rng.random(100_000)
    with Daemon("--max-array-bytes=1MiB") as daemon, primd.connect(daemon.address) as gpu:
        chain = gpu.chain()
        chain.count(a[:9], primd.EvenBins(60_000, (0, 1)))
        sums = chain.cumsum(a)
        (held,) = chain.run(sums.resident())
        np.testing.assert_allclose(held.numpy(), np.cumsum(a))


@pytest.mark.parametrize("limit", ["--max-touched-bytes=4MiB", "--max-arrays=2"])
def test_they_need_no_more_of_the_daemon_than_messages_do(rng, limit):
    a, indices = rng.integers(0, 100, SIZES[-1]), np.arange(100_000)
    with Daemon(limit) as daemon, primd.connect(daemon.address) as gpu:
        assert np.array_equal(gpu.cumsum(a), np.cumsum(a))
        assert np.array_equal(gpu.bincount(a), np.bincount(a))
        assert np.array_equal(gpu.take(indices, indices, resident=True), indices)


def test_the_arrays_of_another_daemon_draw_no_slot_away():
    a = np.arange(SIZES[0])
    with (
        Daemon() as own,
        Daemon() as other,
        primd.connect(own.address) as gpu,
        primd.connect(other.address) as neighbour,
    ):
        gpu.cumsum(neighbour.put([1]))
        assert np.array_equal(gpu.cumsum(a), np.cumsum(a))
        assert (own.requests("scan"), other.requests("scan")) == (2, 1)


def test_a_put_is_one_request(daemon, rng):
    for local, size in ((True, 3), (True, 1 << 20), (False, 3), (False, 1 << 20)):
        a = rng.random(size, np.float32)
        with primd.connect(daemon.address, local=local) as gpu:
            with primd.executions() as executions:
                held = gpu.put(a)
            assert len(executions) == 1
            assert np.array_equal(held.numpy(), a)


@pytest.mark.parametrize("most", [0, 1])
def test_calls_go_on_without_them_past_the_limit_and_leave_regions_their_room(rng, most):
    a = rng.integers(0, 100, SIZES[-1])
    flags = (f"--max-slots={most}", "--max-regions=1", "--max-region-bytes=1MiB")
    with Daemon(*flags) as daemon, primd.connect(daemon.address) as gpu:
        with ThreadPoolExecutor(3) as threads:
            list(threads.map(lambda _: check_each_way(gpu, a), range(3)))
        assert daemon.metric("primd_slots") == most
        assert gpu.shared_zeros(1 << 20, "u1").size == 1 << 20


def test_a_client_gives_them_and_its_rings_up_when_it_closes_though_it_has_forked():
    with Daemon() as daemon:
        with primd.connect(daemon.address) as gpu:
            gpu.put(np.zeros(SIZES[-1]))
            assert 1 <= daemon.metric("primd_slots") <= 16
            if (child := os.fork()) == 0:
                signal.pause()
        try:
            until(lambda: "memfd:" not in Path(f"/proc/{daemon.process.pid}/maps").read_text())
        finally:
            os.kill(child, signal.SIGKILL)
            os.waitpid(child, 0)


@pytest.mark.slow
def test_an_idle_client_gives_them_up():
    with Daemon() as daemon, primd.connect(daemon.address) as gpu:
        gpu.put(np.zeros(SIZES[0]))
        assert daemon.metric("primd_slots") == 1
        until(lambda: daemon.metric("primd_slots") == 0)
        assert gpu.cumsum(np.ones(SIZES[0]))[-1] == SIZES[0]


def test_a_slot_is_not_reused_under_a_call_that_has_timed_out():
    ones, twos = np.ones(SIZES[0]), np.full(SIZES[0], 2.0)
    with Daemon() as daemon, primd.connect(daemon.address) as gpu:
        first, second = gpu.put(np.zeros(SIZES[0])), gpu.put(np.zeros(SIZES[0]))
        with daemon.paused():
            with pytest.raises(TimeoutError), primd.deadline(0.05):
                first[:] = ones
            writer = threading.Thread(target=second.__setitem__, args=(slice(None), twos))
            writer.start()
            writer.join(0.2)
        writer.join()
        assert set(first.numpy()) in ({0}, {1})
        assert set(second.numpy()) == {2}


def test_a_call_outlives_the_daemon_that_had_its_slot():
    a = np.arange(SIZES[0])
    with (
        Daemon() as old,
        primd.connect(old.address, retries=20) as gpu,
        ThreadPoolExecutor() as pool,
    ):
        gpu.cumsum(a)
        old.pause()
        call = pool.submit(gpu.cumsum, a)
        with pytest.raises(TimeoutError):
            call.result(0.2)
        old.process.kill()
        old.process.wait()
        with Daemon("--listen", old.address) as new:
            assert np.array_equal(call.result(), np.cumsum(a))
            assert np.array_equal(gpu.cumsum(a), np.cumsum(a))
            assert new.metric("primd_slots") == 1


def test_a_slot_is_its_tenants_alone(tmp_path):
    alice, bob = "alices-token-is-long-enough", "bobs-token-is-long-enough"
    (tmp_path / "tokens").write_text(f"alice {alice}\nbob {bob}\n")
    a = np.arange(SIZES[0])
    with (
        Daemon("--token-file", tmp_path / "tokens") as daemon,
        primd.connect(daemon.address, alice) as gpu,
    ):
        gpu.cumsum(a)
        gpu.set_token(bob)
        assert np.array_equal(gpu.cumsum(a), np.cumsum(a))
        assert daemon.metric('primd_requests_total{code="NOT_FOUND",operation="scan"}') == 1


def test_weighted_chunks_give_the_same_bits_every_time_and_either_way(watched):
    rng = np.random.default_rng(5)
    x, weights = rng.random(4_000_000, np.float32), rng.lognormal(0, 4, 4_000_000)
    sums = []
    for local in (True, False, True, False):
        with primd.connect(watched.address, local=local) as gpu:
            sums.append(gpu.histogram(x, 50, (0, 1), weights=weights)[0])
    assert all(each.tobytes() == sums[0].tobytes() for each in sums)
    np.testing.assert_allclose(sums[0], np.histogram(x, 50, (0, 1), weights=weights)[0], 1e-9)
