"""Replicas behind the proxy that deploy/haproxy configures."""

import shutil

import numpy as np
import pytest

import primd

from daemons import PATIENCE, until
from parity import assert_same
from replicas import Replicas, haproxy, load

pytestmark = [
    pytest.mark.haproxy,
    pytest.mark.slow,
    pytest.mark.skipif(not shutil.which("haproxy"), reason="haproxy is not on PATH"),
]


@pytest.fixture
def replicas():
    with Replicas("--grace-seconds=1") as replicas:
        yield replicas


@pytest.fixture
def gpu(replicas):
    with haproxy(replicas) as address, primd.connect(address, timeout=PATIENCE, lease=3) as gpu:
        replicas.await_all(gpu)
        yield gpu


def test_the_replicas_share_the_calls(replicas, gpu):
    for _ in range(60):
        gpu.cumsum([1])
    assert min(replicas.requests("scan")) >= 10


def test_a_replica_that_is_not_ready_gets_no_calls_while_it_still_serves():
    with (
        Replicas("--grace-seconds=3600") as replicas,
        haproxy(replicas) as address,
        primd.connect(address) as gpu,
    ):
        replicas.await_all(gpu)
        leaving, *staying = replicas.addresses
        replicas.daemons[leaving].process.terminate()
        until(lambda: {gpu.info().address for _ in range(10)} == set(staying))


def test_arrays_live_together_are_renewed_and_say_when_they_are_lost(replicas, gpu):
    idle = gpu.zeros(1)
    until(lambda: max(replicas.requests("renew_arrays")) >= 4)
    a = np.arange(5000)
    assert_same(gpu.take(gpu.put(a), gpu.put(a[::-1])).numpy(), a[::-1])

    home = idle.info().address
    replicas.kill(home)
    with pytest.raises(ConnectionError, match=f"that holds the array, {home}, does not answer"):
        idle.numpy()
    replicas.start(home)
    until(lambda: not isinstance(gpu.submit(idle.info).exception(), ConnectionError))
    assert gpu.submit(idle.numpy).exception().reason == "LOST_ARRAY"


@pytest.mark.parametrize("end", [Replicas.kill, Replicas.stop])
def test_restarting_each_replica_under_load_fails_no_call_on_host_data(replicas, gpu, end):
    with load(gpu) as await_round:
        for address in replicas.addresses:
            await_round()
            end(replicas, address)
            await_round()
            replicas.start(address)
            replicas.await_all(gpu)
