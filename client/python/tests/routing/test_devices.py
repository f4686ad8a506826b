"""Where arrays go when a device is full, and copies between devices and replicas."""

import os

import numpy as np
import pytest

import primd

from daemons import Daemon
from replicas import Replicas

QUOTA = "--max-array-bytes=1MiB"
LARGE = np.arange(90_000)  # Two do not fit one device.


@pytest.fixture(params=["devices", "replicas"])
def three(request):
    if request.param == "replicas":
        with Replicas(QUOTA) as replicas, primd.connect(replicas.addresses) as gpu:
            yield gpu
    else:
        device = os.environ.get("PRIMD_DEVICE", "cpu")
        with Daemon(QUOTA, device=",".join([device] * 3)) as one, primd.connect(one.address) as gpu:
            yield gpu


def place(resident):
    info = resident.info()
    return info.address, info.device


def test_new_arrays_stay_together_until_there_is_no_room(three):
    small = [three.put(np.arange(9)) for _ in range(3)]
    assert len({*map(place, small)}) == 1
    large = [three.put(LARGE) for _ in range(3)]
    assert len({*map(place, large)}) == 3
    assert all(np.array_equal(each, LARGE) for each in large)
    with pytest.raises(primd.ResourceExhaustedError, match=r"\(on \S+ of 127.0.0.1:\d+\)"):
        three.put(LARGE)


def test_a_new_group_goes_where_there_is_room_and_then_stays(three):
    first = [three.put(LARGE, f"group{n}/first") for n in range(3)]
    assert len({*map(place, first)}) == 3
    first[0].delete()
    assert place(three.put([1], "group1/second")) == place(first[1])
    with pytest.raises(primd.ResourceExhaustedError):
        three.put(LARGE, "group1/third")


@pytest.mark.parametrize("name", [None, "table"])
def test_a_table_goes_where_all_its_columns_fit(three, name):
    ballast = [three.put(LARGE, near=device) for device in three.devices()[:2]]
    table = three.put_table({"x": LARGE[:40_000], "y": LARGE[:40_000]}, name)
    assert place(table) not in map(place, ballast)


def test_arrays_and_tables_are_copied_to_any_device(three):
    original = three.put(LARGE[:30_000].reshape(100, -1))
    table = three.put_table({"label": ["a", None, "b"]})
    for device in three.devices():
        copy = three.put(original[1:], near=device)
        assert place(copy) == (device.replica, device.id)
        assert np.array_equal(copy, LARGE[300:30_000].reshape(99, -1))
        other = three.put_table(table, near=copy)
        assert (place(other), [*other["label"]]) == (place(copy), ["a", None, "b"])


def test_columns_are_copied_with_their_nulls_times_and_labels(three):
    given = {"n": [1, None], "day": np.array(["2024-01-01", "NaT"], "M8[s]"), "label": [None, "b"]}
    table = three.put_table(given)
    for device in three.devices():
        copies = [three.put(table[name], near=device) for name in given]
        other = three.put_table({name: table[name] for name in given}, near=device)
        assert {*map(place, [other, *copies])} == {(device.replica, device.id)}
        for name, copy in zip(given, copies, strict=True):
            assert (
                copy.numpy().tolist()
                == other[name].numpy().tolist()
                == table[name].numpy().tolist()
            )


@pytest.mark.parametrize("name", [None, "sums"])
def test_an_accumulator_goes_where_there_is_room(three, name):
    for roomy in three.devices():
        ballast = [three.put(LARGE, near=each) for each in three.devices() if each != roomy]
        made = three.accumulator(primd.EvenBins(30_000, (0, 1)), name=name)
        assert place(made) == (roomy.replica, roomy.id)
        for each in (made, *ballast):
            each.delete()


def test_arrays_that_are_made_at_once_all_find_room():
    with Replicas(QUOTA) as replicas, primd.connect(replicas.addresses) as gpu:
        gpu.zeros(0)  # It settles the client's home.
        for _ in range(5):
            started = [gpu.submit(gpu.zeros, LARGE.shape) for _ in range(3)]
            for made in [each.result() for each in started]:
                made.delete()


def test_clients_agree_on_a_groups_second_choice():
    with Replicas(QUOTA) as replicas, primd.connect(replicas.addresses) as gpu:
        first = gpu.put([1], "group/first")
        ballast = gpu.put(np.zeros(2**20 - 8, "u1"), near=first)
        first.delete()
        second = gpu.put(LARGE[:9], "group/second")
        unnamed = gpu.put(LARGE, near=second)  # As another client's upload would be.
        second.delete()
        assert place(gpu.put(LARGE[:9], "group/third")) == place(unnamed) != place(ballast)


def test_devices_say_what_is_free(three):
    device = three.devices()[1]
    held = three.put(LARGE, near=device)
    assert [each.free_bytes for each in three.devices()] == [2**20, 2**20 - held.nbytes, 2**20]


def test_a_listed_host_without_an_address_may_hold_any_name(daemon):
    # A label of this length is refused before any lookup.
    with (
        primd.connect([daemon.address, f"{'x' * 70}.invalid:1"]) as gpu,
        pytest.raises(primd.UnavailableError, match="invalid:1 does not answer"),
    ):
        gpu.open("unknown")


def test_all_is_every_gpu():
    if os.environ.get("PRIMD_DEVICE", "cpu") == "cpu":
        with pytest.raises(RuntimeError, match="--device all: "):
            Daemon(device="all", variables={"CUDA_VISIBLE_DEVICES": ""})
        return
    with Daemon(device="all") as daemon, primd.connect(daemon.address) as gpu:
        ids = [device.id for device in gpu.devices()]
    assert ids == [f"cuda:{n}" for n in range(max(len(ids), 1))]
