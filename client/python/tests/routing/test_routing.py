"""Calls on arrays go to the replica that holds them."""

import numpy as np
import pytest

import primd

from daemons import PATIENCE, Daemon, until
from parity import assert_same
from replicas import closed_port

both_ways = pytest.mark.parametrize("streamed", [False, True], ids=["unary", "streamed"])


@pytest.fixture
def gpu(replicas):
    with primd.connect(replicas.addresses, retries=3, timeout=PATIENCE) as gpu:
        replicas.await_all(gpu)
        yield gpu


def caller(gpu, streamed):
    if streamed:
        return lambda function, *arguments: gpu.submit(function, *arguments).result()
    return lambda function, *arguments: function(*arguments)


def held_by(address):
    with primd.connect(address) as direct:
        return len(direct.arrays())


@both_ways
def test_calls_on_an_array_find_its_replica(gpu, streamed):
    call, a = caller(gpu, streamed), np.arange(5000)
    held = gpu.zeros(a.shape, a.dtype)
    for _ in range(200 if streamed else 3):  # Enough to take every way that the front has.
        assert call(held[:2].numpy).tolist() == [0, 0]
    call(held.__setitem__, slice(None), a)
    assert_same(call(call(gpu.cumsum, held).numpy), np.cumsum(a))
    assert_same(call(gpu.take, held, a[::-1]).numpy(), a[::-1])


def test_a_clients_arrays_live_together_and_strays_are_deleted(replicas, gpu):
    chain = gpu.chain()
    sums = chain.cumsum([1, 2]).resident()
    futures = [gpu.submit(gpu.zeros, 2) for _ in range(150)]
    arrays = [future.result() for future in futures]
    arrays += [gpu.put([0]), gpu.accumulator([0, 1]), *chain.run(sums)]
    (home,) = {array.info().address for array in arrays}
    assert sum(replicas.requests("create_array")) > 151
    assert {at: held_by(at) for at in replicas.addresses if held_by(at)} == {home: 153}
    gpu.close()
    assert held_by(home) == 0


@pytest.mark.parametrize(
    "make",
    [
        lambda gpu: gpu.zeros(1),
        lambda gpu: gpu.accumulator([0, 1]),
        lambda gpu: (chain := gpu.chain()).run(chain.cumsum([1]).resident())[0],
    ],
)
def test_every_way_to_make_an_array_leads_home(gpu, make):
    arrays = [make(gpu) for _ in range(4)]
    assert len({array.info().address for array in arrays}) == 1


@both_ways
def test_a_lost_array_says_so_and_new_ones_find_another_home(replicas, gpu, streamed):
    call, held = caller(gpu, streamed), gpu.put([1])
    home = held.info().address
    replicas.kill(home)
    with pytest.raises(ConnectionError, match=f"that holds the array, {home}, does not answer"):
        call(held.numpy)
    assert call(gpu.put, [2]).info().address != home

    replicas.start(home)
    until(lambda: not isinstance(gpu.submit(held.info).exception(), ConnectionError))
    with pytest.raises(primd.NotFoundError) as raised:
        call(held.numpy)
    assert raised.value.reason == "LOST_ARRAY"


def test_arrays_of_two_replicas_cannot_be_used_together(replicas, gpu):
    a, b = (gpu.put([0], name=replicas.group_on(at)) for at in replicas.addresses[:2])
    with pytest.raises(primd.PreconditionError, match="different replicas") as raised:
        gpu.take(a, b)
    assert raised.value.reason == "OTHER_REPLICA"
    assert gpu.take(b, gpu.put([0], near=b)).numpy().tolist() == [0]


def test_leases_are_renewed_on_a_replica_that_no_call_has_found(replicas):
    """With two, a renewal that misses and the question that follows it would take turns."""
    with primd.connect(replicas.addresses[:2], lease=1.5) as gpu:
        until(lambda: len({gpu.info().address for _ in range(2)}) == 2)
        chain = gpu.chain()
        arrays = chain.run(*(chain.cumsum([n]).resident() for n in range(3)))
        until(lambda: max(replicas.requests("renew_arrays")) >= 6)
        assert [array.numpy()[0] for array in arrays] == [0, 1, 2]


def test_a_replica_that_hangs_does_not_stop_the_renewals_on_another(replicas, gpu):
    names = [replicas.group_on(at) for at in replicas.addresses[:2]]
    _stuck, kept = (gpu.put([1], name=name).publish(name, lease=1.5) for name in names)
    hung, healthy = (replicas.daemons[at] for at in replicas.addresses[:2])
    hung.pause()
    before = healthy.requests("renew_arrays")
    until(lambda: healthy.requests("renew_arrays") >= before + 4)
    assert kept.numpy().tolist() == [1]
    replicas.kill(replicas.addresses[0])


def test_a_lone_daemon_is_never_dialled_at_the_address_that_it_advertises():
    with (
        closed_port() as nowhere,
        Daemon("--advertise", nowhere, device="cpu") as daemon,
        primd.connect(daemon.address, lease=0.6) as gpu,
    ):
        assert gpu.info().address == nowhere
        gone, named, _kept = gpu.put([1]), gpu.put([2], name="a"), gpu.put([3])
        named.delete()
        gone.delete()
        until(lambda: daemon.requests("renew_arrays") >= 2)
        assert gpu.cumsum(gpu.put([1, 2], name="b")).numpy().tolist() == [1, 3]
        assert gpu.cumsum(gpu.shared_zeros(2)).tolist() == [0, 0]


def test_a_lone_daemon_with_a_dead_address_is_still_reached_by_the_live_one():
    with (
        closed_port() as nowhere,
        closed_port() as dead,
        Daemon("--advertise", nowhere, device="cpu") as daemon,
        primd.connect([daemon.address, dead]) as gpu,
    ):
        with primd.connect(daemon.address) as direct:
            direct.put([1], name="a")
        gpu.put([2], name="a", if_taken="replace")
        assert gpu.open("a").numpy().tolist() == [2]


def test_a_replica_that_cannot_be_reached_where_it_advertises_is_named(replicas):
    with closed_port() as nowhere:
        hidden = replicas.start("127.0.0.1:0", "--advertise", nowhere)
        with primd.connect(hidden) as direct:
            held = direct.put([1])
            with primd.connect(replicas.addresses[0], retries=1) as gpu:
                with pytest.raises(ConnectionError, match=f"array, {nowhere}, does not answer"):
                    gpu.cumsum(held)
                assert gpu.cumsum([1, 2]).tolist() == [1, 3]


def test_shared_memory_is_used_where_it_is_attached(replicas, gpu):
    shared = gpu.shared_zeros(3, int)
    shared[:] = 1
    for _ in range(3):
        gpu.cumsum(shared, out=shared)
    assert shared.tolist() == [1, 4, 10]
    at_home = gpu.put(shared)
    assert gpu.cumsum(at_home, out=shared).tolist() == [1, 5, 15]

    other = next(at for at in replicas.addresses if at != at_home.info().address)
    afar = gpu.put(shared, name=replicas.group_on(other))
    shared[:] = 0
    assert afar.numpy(out=shared).tolist() == [1, 5, 15]
    with pytest.raises(primd.PreconditionError, match="different replicas"):
        gpu.cumsum(afar, out=shared)


def test_memory_is_shared_with_the_replica_whose_socket_is_here(replicas):
    for address, daemon in replicas.daemons.items():
        with primd.connect(replicas.addresses, shm_socket=daemon.shm_socket) as gpu:
            assert gpu.put(gpu.shared_zeros(1)).info().address == address
