"""Calls without arrays share the replicas, and outlive any of them."""

import numpy as np
import pytest

import primd

from daemons import PATIENCE, until
from parity import assert_same
from replicas import Replicas, load


def assert_shared(replicas, gpu):
    replicas.await_all(gpu)
    for _ in range(60):
        gpu.cumsum([1])
    assert min(replicas.requests("scan")) >= 10


@pytest.mark.parametrize("form", [list, ",".join, lambda each: "ipv4:" + ",".join(each)])
def test_the_replicas_of_a_list_share_the_calls(replicas, form):
    with primd.connect(form(replicas.addresses)) as gpu:
        assert gpu.address.endswith(",".join(replicas.addresses))
        assert_shared(replicas, gpu)


def test_many_futures_are_spread_over_the_replicas(replicas):
    with primd.connect(replicas.addresses) as gpu:
        replicas.await_all(gpu)
        futures = [gpu.submit(gpu.cumsum, [n, 1]) for n in range(192)]
        assert [future.result()[1] for future in futures] == list(range(1, 193))
    assert replicas.requests("scan") == [64, 64, 64]


def test_a_replica_that_is_not_ready_gets_no_calls_while_it_still_serves():
    with Replicas("--grace-seconds=3600") as replicas, primd.connect(replicas.addresses) as gpu:
        replicas.await_all(gpu)
        leaving = replicas.addresses[0]
        replicas.daemons[leaving].process.terminate()
        until(lambda: leaving not in {gpu.info().address for _ in range(10)})
        with primd.connect(leaving) as direct:
            assert direct.cumsum([1, 2]).tolist() == [1, 3]


def test_one_replica_is_enough_and_none_is_an_error(replicas):
    for address in replicas.addresses[:2]:
        replicas.kill(address)
    with primd.connect(replicas.addresses, retries=1) as gpu:
        assert gpu.info().address == replicas.addresses[2]
        replicas.kill(replicas.addresses[2])
        for call in (gpu.info, gpu.arrays, lambda: gpu.cumsum(np.ones(5000))):
            with pytest.raises(primd.UnavailableError, match="no daemon answers at 127"):
                call()


@pytest.mark.parametrize(
    "end", [Replicas.kill, pytest.param(Replicas.stop, marks=pytest.mark.slow)]
)
def test_restarting_each_replica_under_load_fails_no_call_on_host_data(replicas, end):
    with primd.connect(replicas.addresses, timeout=PATIENCE) as gpu, load(gpu) as await_round:
        for address in replicas.addresses:
            await_round()
            end(replicas, address)
            await_round()
            replicas.start(address)
            replicas.await_all(gpu)


def at_first_progress(action):
    pending = [action]
    return primd.progress(lambda *_: pending and pending.pop()())


def in_place(gpu, a):
    """Its result overflows, and then replaces its input."""
    chain = gpu.chain()
    head = a[:10]
    return chain.run(chain.cumsum(head, out=head), chain.take(a[10:1000], np.arange(5000) % 990))


CUT_CALLS = {
    "scan": (lambda gpu, a: gpu.cumsum(a, out=a), np.cumsum),
    "histogram": (lambda gpu, a: gpu.bincount(a), np.bincount),
    "upload": (lambda gpu, a: gpu.take(a, [5, 1]), lambda a: a[[5, 1]]),
    "overflow": (
        lambda gpu, a: gpu.take(a[:1000].reshape(1, -1), [0] * 30),
        lambda a: np.tile(a[:1000], (30, 1)),
    ),
    "chain": (lambda gpu, a: in_place(gpu, a)[0], lambda a: np.cumsum(a[:10])),
}


@pytest.mark.parametrize("back", [False, True], ids=["dead", "restarted"])
@pytest.mark.parametrize("how", CUT_CALLS)
def test_a_cut_call_that_loses_its_replica_starts_again(replicas, rng, how, back):
    call, expected = CUT_CALLS[how]
    a = rng.integers(1, 9, 40_000)
    with primd.connect(replicas.addresses, retries=3) as gpu:
        replicas.await_all(gpu)
        home = gpu.zeros(1).info().address
        first = replicas.daemons[home]

        def lose_home():
            replicas.kill(home)
            if back:
                replicas.start(home)

        with at_first_progress(lose_home):
            assert_same(call(gpu, a.copy()), expected(a))
        assert first.process.poll() is not None


@pytest.mark.parametrize(("retries", "losses"), [(0, 1), (2, 3)])
def test_a_cut_call_starts_again_twice_at_most(replicas, retries, losses):
    lost = []
    with primd.connect(replicas.addresses, retries=retries) as gpu:

        def restart_home(done, total):
            if done > min(lost, default=done):  # Each attempt counts from its first chunk.
                return
            lost.append(done)
            home = gpu.zeros(1).info().address
            replicas.kill(home)
            replicas.start(home)

        with primd.progress(restart_home), pytest.raises((LookupError, ConnectionError)):
            gpu.cumsum(np.ones(40_000))
    assert len(lost) == losses
