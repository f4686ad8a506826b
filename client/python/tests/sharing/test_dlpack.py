"""Resident arrays as NumPy's tensors, on the CPU device. What holds here holds on a GPU too."""

import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import primd

from daemons import Daemon, until
from restarts import Restartable, states

PAGE = 4096


@pytest.fixture(scope="module")
def cpu():
    with Daemon(device="cpu") as daemon, primd.connect(daemon.address) as client:
        yield client


def used(gpu):
    return gpu.info().devices[0].array_bytes


class OnlyDlpack:
    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


@pytest.mark.parametrize("dtype", ["?", "i1", "u2", "i4", "u8", "f2", "f4", "f8"])
def test_a_tensor_is_the_arrays_own_memory(cpu, dtype):
    values = (np.arange(24) % 2).astype(dtype).reshape(4, 6)
    array = cpu.put(values)
    tensor, rows = np.from_dlpack(array), np.from_dlpack(array[1:3])
    assert (tensor.dtype, tensor.tolist()) == (values.dtype, values.tolist())
    assert np.shares_memory(tensor[1:3], rows)
    rows[0, 0] = 1
    array[3, 1] = 0
    assert (array[1, 0], tensor[3, 1]) == (1, 0)


def test_objects_that_have_only_dlpack_go_in_and_take_results(cpu):
    out = np.zeros(3, int)
    cpu.cumsum(OnlyDlpack(np.array([1, 2, 3])), out=OnlyDlpack(out))
    assert out.tolist() == [1, 3, 6]


def test_a_tensor_outlasts_its_array_and_its_daemon_and_then_takes_no_quota():
    with Daemon(device="cpu") as daemon, primd.connect(daemon.address) as gpu:
        deleted, kept = gpu.put([1, 2]), gpu.put([3, 4])
        tensors = np.from_dlpack(deleted), np.from_dlpack(kept)
        assert used(gpu) == 2 * PAGE
        deleted.delete()
        assert used(gpu) == PAGE
        assert np.from_dlpack(gpu.zeros(2, int)).tolist() == [0, 0]
    assert [tensor.tolist() for tensor in tensors] == [[1, 2], [3, 4]]


def test_the_allocation_has_nothing_but_the_array(cpu):
    del_me = cpu.put(np.full(PAGE, 255, "u1"))
    del del_me
    tensor = np.from_dlpack(cpu.put(np.ones(5, "u1")))
    assert np.lib.stride_tricks.as_strided(tensor, (PAGE,)).sum() == 5


def test_what_cannot_be_written_goes_as_a_copy(cpu):
    table = cpu.put_table({"x": [1.5, None], "b": [True, False], "n": [1, None], "s": ["a", "b"]})
    accumulator = cpu.accumulator(primd.EvenBins(2, (0, 2)))
    accumulator.fill([1.0])
    for array in (table["x"], table["b"], accumulator, cpu.put(np.arange(6))[::2]):
        before, tensor = array.numpy(), np.from_dlpack(array)
        np.testing.assert_array_equal(tensor, before, strict=True)
        tensor[...] = 0
        np.testing.assert_array_equal(array.numpy(), before)
        with pytest.raises(BufferError, match="only a copy"):
            np.from_dlpack(array, copy=False)
    for name in "ns":
        with pytest.raises(BufferError, match="pyarrow"):
            np.from_dlpack(table[name])


def test_a_daemon_that_shares_nothing_gives_copies_on_request():
    with Daemon("--shm-socket=none") as daemon, primd.connect(daemon.address) as gpu:
        array = gpu.put([1, 2])
        with pytest.raises(BufferError, match=r"--shm-socket.*numpy\(\)"):
            np.from_dlpack(array)
        for copy in (True, None):
            assert np.from_dlpack(array, device="cpu", copy=copy).tolist() == [1, 2]


def test_an_array_that_has_no_room_to_move_says_so():
    with (
        Daemon("--max-array-bytes=1MiB") as daemon,
        primd.connect(daemon.address) as gpu,
        pytest.raises(primd.ResourceExhaustedError, match="room twice"),
    ):
        gpu.zeros(600_000, "u1").__dlpack__()


def test_no_write_is_lost_when_an_array_moves(cpu):
    for _ in range(10):
        array = cpu.zeros(200_000, int)
        writes = [cpu.submit(array.__setitem__, slice(n, n + 1), n + 1) for n in range(100)]
        tensors = [cpu.submit(np.from_dlpack, array) for _ in range(2)]
        writes += [cpu.submit(array.__setitem__, slice(n, n + 1), n + 1) for n in range(100, 200)]
        for write in writes:
            write.result()
        assert [t.result()[:200].tolist() for t in tensors] == [[*range(1, 201)]] * 2


def test_indices_that_change_under_a_call_are_never_trusted(cpu):
    source, indices = cpu.put(np.full(100, 7)), cpu.zeros(200_000, int)
    tensor, stop = np.from_dlpack(indices), threading.Event()

    def flicker():
        while not stop.is_set():
            tensor[-1] = 2**40
            stop.wait(0.0002)
            tensor[-1] = 0
            stop.wait(0.0002)

    with ThreadPoolExecutor(1) as pool:
        pool.submit(flicker)
        try:
            for _ in range(100):
                try:
                    assert cpu.take(source, indices)[-1] == 7
                except primd.OutOfBoundsError:
                    continue
        finally:
            stop.set()


def test_shared_arrays_serve_as_offsets_edges_and_quantiles_samples(cpu):
    array = cpu.put([0, 2, 4, 1, 3, 5])
    tensor, before = np.from_dlpack(array), used(cpu)
    assert cpu.scan([1, 1, 1, 1], offsets=array[:3]).tolist() == [1, 2, 1, 2]
    assert cpu.count([1, 3], array[:3], [2, 2], array[3:]).counts.tolist() == [[1, 0], [1, 0]]
    assert cpu.quantile(array[:3], 0.5, where=array[3:] > 1) == 3
    chain = cpu.chain()
    sizes = chain.cumsum([0, 1, 3], out=array[:3])
    assert chain.run(chain.scan([1, 1, 1, 1], offsets=sizes))[0].tolist() == [1, 1, 2, 3]
    assert (tensor[:3].tolist(), used(cpu)) == ([0, 1, 4], before)


def test_what_an_importer_wrote_outlasts_a_stop_and_a_crash_says_that_it_may_not():
    with Restartable("--device=cpu") as server, primd.connect(server.start().address) as gpu:
        array = gpu.put([1, 2], "array")
        np.from_dlpack(array)[0] = 5
        server.restart()
        assert array[0] == 5
        tensor, checkpoint = np.from_dlpack(array), array.info().checkpoint_time
        until(lambda: array.info().checkpoint_time > checkpoint)
        tensor[1] = 6
        server.crash()
        assert states(gpu) == {"array": "behind"}
