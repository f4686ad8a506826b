"""Names are placed among replicas by their groups, and found wherever they are."""

import subprocess
import sys
from contextlib import contextmanager

import pytest

import primd

from daemons import PATIENCE, until
from placement import ranked
from relay import Relay
from replicas import Replicas


@pytest.fixture
def gpu(replicas):
    with primd.connect(replicas.addresses, retries=2, timeout=PATIENCE) as gpu:
        yield gpu


def put_on(address, name, values=(1,)):
    with primd.connect(address) as direct:
        direct.put(values, name=name)


def test_a_group_goes_to_its_first_choice_and_other_clients_find_it(replicas, gpu):
    expected = {}
    for address in replicas.addresses:
        group = replicas.group_on(address)
        gpu.put(range(5000), name=f"{group}/a")
        gpu.zeros(1, name=group)
        gpu.accumulator([0, 1], name=f"{group}/h")
        expected |= dict.fromkeys((f"{group}/a", group, f"{group}/h"), address)
    with primd.connect(replicas.addresses[::-1]) as other:
        assert {info.name: info.address for info in other.arrays()} == expected
        assert {name: other.open(name).info().address for name in expected} == expected
        assert other.open_accumulator(f"{group}/h").fill([0.5])
        assert [info.name for info in other.arrays(f"{group}/")] == [f"{group}/a", f"{group}/h"]


def test_a_group_stays_where_it_already_lives(replicas, gpu):
    first, second, last = ranked("old", replicas.addresses)
    put_on(last, "old/a")
    put_on(second, "older/a")
    assert gpu.put([2], name="old/b").info().address == last
    assert gpu.put([3], name="old/a", if_taken="replace").info().address == last
    with pytest.raises(primd.NameTakenError):
        gpu.put([4], name="old/a")

    gpu.delete("old/a")
    gpu.delete("old/b")
    with pytest.raises(primd.NotFoundError, match=r'no array is called "?.old/a.\n'):
        gpu.delete("old/a")
    assert gpu.put([5], name="old/c").info().address == first


def test_an_upload_follows_a_group_that_starts_elsewhere_meanwhile(replicas, gpu):
    last = ranked("late", replicas.addresses)[-1]

    def start_the_group(done, total):
        with primd.connect(last) as rival, primd.progress(lambda *_: None):
            rival.accumulator([0, 1], name="late/a", if_taken="existing")

    with primd.progress(start_the_group):
        array = gpu.put(range(5000), name="late/b")
    assert array.info().address == last
    assert gpu.open("late/b").numpy().tolist() == [*range(5000)]


def test_an_array_cannot_join_a_group_that_lives_on_another_replica(replicas, gpu):
    mine = gpu.put([2])
    home = mine.info().address
    other = next(address for address in replicas.addresses if address != home)
    put_on(other, "far/a")
    assert mine.publish("far/a", if_taken="existing").numpy().tolist() == [1]
    with pytest.raises(primd.NameTakenError):
        mine.publish("far/a")
    for name, if_taken in [("far/a", "replace"), ("far/b", "fail"), ("far/b", "existing")]:
        with pytest.raises(primd.PreconditionError, match=f"'far' lives on {other}") as raised:
            mine.publish(name, if_taken=if_taken)
        assert raised.value.reason == "OTHER_REPLICA"

    new = replicas.group_on(other)
    mine.publish(new)
    assert gpu.open(new).info().address == home


@contextmanager
def refused_for_silence(address):
    with pytest.raises(primd.UnavailableError, match=f"{address} does not answer") as raised:
        yield
    assert raised.value.reason == "REPLICA_SILENT"


def test_nothing_that_a_paused_replica_may_hold_is_changed(replicas, gpu):
    first, second, _ = ranked("a", replicas.addresses)
    gpu.put([1], name="a/x")
    gpu.accumulator([0, 1], name="a/total").fill([0.5])
    put_on(second, "b/x")
    with replicas.daemons[first].paused():
        with refused_for_silence(first):
            gpu.put([2], name="a/x", if_taken="replace")
        with refused_for_silence(first):
            gpu.accumulator([0, 1], name="a/total", if_taken="existing")
        assert gpu.open("b/x").info().address == second
    assert gpu.open("a/x").numpy().tolist() == [1]
    assert gpu.open("a/total").numpy().tolist() == [1]


def test_while_a_replica_is_away_only_the_groups_of_the_others_change(replicas, gpu):
    first, second, _ = ranked("a", replicas.addresses)
    put_on(second, "b/x")
    replicas.kill(first)
    for call in (
        gpu.arrays,
        lambda: gpu.open("a"),
        lambda: gpu.delete("a"),
        lambda: gpu.zeros(1, name="a", if_taken="replace"),
    ):
        with refused_for_silence(first):
            call()
    gpu.put([2], name="b/x", if_taken="replace")
    assert gpu.open("b/x").numpy().tolist() == [2]

    with primd.connect(list(replicas.daemons)) as without_it:
        without_it.put([3], name="a")
    replicas.start(first)
    assert [info.name for info in gpu.arrays("a")] == ["a"]


def test_a_name_that_two_replicas_hold_cannot_be_opened_but_can_be_deleted(replicas, gpu):
    for address in replicas.addresses[:2]:
        put_on(address, "twice")
    with pytest.raises(primd.PreconditionError, match="delete the name") as raised:
        gpu.open("twice")
    assert raised.value.reason == "NAME_CONFLICT"
    gpu.delete("twice")
    assert gpu.arrays() == []


def test_names_are_refused_through_a_balancer_of_connections(replicas):
    class Balancer(Relay):
        target = property(lambda self: replicas.addresses[self.connections % 3], lambda *_: None)

    with (
        Balancer(None) as balancer,
        primd.connect(balancer.address) as gpu,
        pytest.raises(primd.PreconditionError, match="list all the replicas"),
    ):
        gpu.put([1], name="a", if_taken="replace")


def test_a_replica_that_is_draining_gives_no_names():
    with Replicas("--grace-seconds=30") as replicas, primd.connect(replicas.addresses) as gpu:
        first, second, _ = ranked("a", replicas.addresses)
        with primd.connect(first, retries=0) as direct:
            unnamed = direct.put([1])
            replicas.daemons[first].process.terminate()
            until(lambda: first not in {gpu.info().address for _ in range(6)})
            with pytest.raises(primd.UnavailableError, match="gives no more names"):
                unnamed.publish("a")
        assert gpu.put([2], name="a").info().address == second


_LATE_THREAD = """
import sys, threading, primd

def late():
    threading.main_thread().join()
    print(gpu.open("a").numpy())

gpu = primd.connect(sys.argv[1:])
threading.Thread(target=late).start()
"""


def test_a_thread_that_outlives_the_main_one_still_finds_names(replicas):
    put_on(replicas.addresses[1], "a", [7])
    command = [sys.executable, "-c", _LATE_THREAD, *replicas.addresses]
    ended = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE, check=True)
    assert ended.stdout == "[7]\n", ended.stderr
