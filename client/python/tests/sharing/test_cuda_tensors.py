"""PyTorch's and CuPy's tensors, in and out. They need PRIMD_DEVICE=cuda:0."""

import os
import subprocess
import sys
import threading
from contextlib import contextmanager

import numpy as np
import pytest

import primd

from daemons import PATIENCE, Daemon, until
from restarts import Restartable

if os.environ.get("PRIMD_DEVICE", "cpu") == "cpu":
    pytest.skip("the daemon has no GPU", allow_module_level=True)
torch, cupy = pytest.importorskip("torch"), pytest.importorskip("cupy")


class Torch:
    from_dlpack = staticmethod(torch.from_dlpack)

    @staticmethod
    def make(values):
        return torch.from_numpy(np.array(values)).cuda()

    @staticmethod
    def fetch(tensor):
        return tensor.cpu().numpy()

    @staticmethod
    @contextmanager
    def side_stream():
        with torch.cuda.stream(torch.cuda.Stream()):
            yield


class Cupy:
    from_dlpack = staticmethod(cupy.from_dlpack)
    make = staticmethod(cupy.asarray)
    fetch = staticmethod(cupy.asnumpy)

    @staticmethod
    def side_stream():
        return cupy.cuda.Stream(non_blocking=True)


@pytest.fixture(params=[Torch, Cupy])
def library(request):
    return request.param


def used(gpu):
    return gpu.info().devices[0].array_bytes


@pytest.mark.parametrize("dtype", ["?", "u1", "i2", "i4", "i8", "f2", "f4", "f8"])
def test_tensors_go_in_and_come_out(gpu, library, rng, dtype):
    values = rng.integers(0, 2, (30, 50)).astype(dtype)
    tensor = library.make(values)
    sums = library.from_dlpack(gpu.cumsum(tensor, axis=1))
    np.testing.assert_array_equal(library.fetch(sums), np.cumsum(values, axis=1), strict=True)
    assert np.array_equal(gpu.put(tensor.T[1::2]), values.T[1::2])
    assert gpu.put(tensor[:0]).shape == (0, 50)


def test_bfloat16_goes_both_ways(gpu):
    tensor = torch.arange(9, device="cuda").bfloat16()
    assert gpu.cumsum(tensor, dtype="f4")[-1] == 36
    assert torch.equal(torch.from_dlpack(gpu.put(tensor)), tensor)


def test_any_operand_may_be_one(gpu, library, rng):
    x, w = rng.random((2, 5000))
    on_x, on_w, order = library.make(x), library.make(w), library.make([3, 1])
    counts, _ = gpu.histogram(on_x, 9, (on_x.min(), on_x.max()), weights=on_w, mask=on_x > 0.5)
    expected, _ = np.histogram(x[x > 0.5], 9, (x.min(), x.max()), weights=w[x > 0.5])
    np.testing.assert_allclose(counts, expected)
    assert np.array_equal(gpu.histogramdd([on_x, on_w], 4)[0], np.histogramdd([x, w], 4)[0])
    assert gpu.submit(gpu.quantile, on_x, 0.3).result() == np.quantile(x, 0.3)
    assert np.array_equal(gpu.put(x)[order], x[[3, 1]])
    table = gpu.put_table({"x": on_x})
    for rows, expected in ((order, x[[3, 1]]), (on_x > 0.5, x[x > 0.5])):
        assert np.array_equal(table[rows]["x"], expected)
    accumulator = gpu.accumulator(primd.EvenBins(4, (0, 1)))
    accumulator.fill(on_x)
    assert np.array_equal(accumulator, np.histogram(x, 4, (0, 1))[0])


def test_results_go_into_tensors(gpu, library):
    tensor = library.make([1, 2, 3, 4])
    assert gpu.cumsum(tensor, out=tensor) is tensor
    assert gpu.scatter([9], [1], tensor) is tensor
    gpu.submit(gpu.cumsum, [5, 5], out=tensor[2:]).result()
    assert tensor.tolist() == [1, 9, 5, 10]
    with pytest.raises(primd.InvalidValueError, match="C-contiguous"):
        gpu.cumsum([1, 1], out=tensor[::2])
    with pytest.raises(primd.OutOfBoundsError):
        gpu.scatter([7, 7], [0, 4], tensor)
    assert tensor.tolist() == [1, 9, 5, 10]


def test_a_chain_reads_and_writes_its_tensors_at_each_run(gpu, library):
    tensor, out, chain = library.make([1, 1]), library.make([0, 0]), gpu.chain()
    first = chain.cumsum(tensor, out=out)
    second = chain.cumsum(out)
    for scale in (1, 2):
        tensor *= scale
        found, sums = chain.run(first, second)
        assert (found is out, out.tolist(), sums.tolist()) == (
            True,
            [scale, 2 * scale],
            [scale, 3 * scale],
        )
    with pytest.raises(primd.InvalidValueError, match="overlap"):
        chain.cumsum(out[1:])


def test_refusals_say_what_to_do(gpu):
    tensor = torch.ones(3, device="cuda")
    with pytest.raises(primd.InvalidTypeError, match=r"gpu\.put"):
        primd.Filter(tensor, 0, 1)
    with pytest.raises(primd.InvalidValueError, match="detach"):
        gpu.cumsum(tensor.clone().requires_grad_())
    with pytest.raises(primd.InvalidTypeError, match="must hold"):
        gpu.cumsum(tensor.to(torch.complex64))
    with (
        Daemon(device="cpu") as daemon,
        primd.connect(daemon.address) as cpu,
        pytest.raises(primd.PreconditionError, match="to the host"),
    ):
        cpu.cumsum(tensor)


@pytest.mark.parametrize("shared", [False, True])
def test_a_call_comes_after_the_work_of_a_busy_side_stream(gpu, library, shared):
    size, turns = 1 << 26, 300
    with library.side_stream():
        zeros = gpu.zeros(size, "i4") if shared else None
        tensor = library.from_dlpack(zeros) if shared else library.make(np.zeros(size, "i4"))
        for total in (turns, 2 * turns, 3 * turns):
            for _ in range(turns):
                tensor += 1
            assert gpu.bincount(tensor)[total:].tolist() == [size]
        for _ in range(turns):
            tensor += 1
        gpu.cumsum(gpu.zeros(size, "i4"), out=tensor)
        assert not tensor.any()


def test_shared_memory_is_used_where_it_is_until_its_array_goes(library):
    with Daemon() as daemon, primd.connect(daemon.address) as gpu:
        array = gpu.put(np.arange(1 << 20))
        tensor = library.from_dlpack(array)
        gpu.cumsum(tensor[1:4], out=tensor[5:8])
        assert (array[5:8].numpy().tolist(), used(gpu)) == ([1, 3, 6], array.nbytes)
        array.delete()
        assert gpu.cumsum(tensor[5:8], resident=False).tolist() == [1, 4, 10]
        until(lambda: used(gpu) == 0)


def test_after_a_restart_a_tensor_is_no_longer_taken_for_its_array(library):
    with Restartable() as server, primd.connect(server.start().address) as gpu:
        tensor = library.from_dlpack(gpu.put([1, 2], "array"))
        server.restart()
        tensor += 1
        assert gpu.cumsum(tensor, resident=False).tolist() == [2, 5]


def test_a_daemon_that_is_killed_in_mid_call_harms_no_tensor(library):
    with Daemon() as daemon, primd.connect(daemon.address, retries=0) as gpu:
        shared = library.from_dlpack(gpu.put(np.ones(1 << 27, "i4")))
        own, out = shared * 2, library.from_dlpack(gpu.zeros(1 << 27, "i4"))
        gpu.cumsum(own, out=out)
        threading.Timer(0.3, daemon.process.kill).start()

        def call_until_it_dies():
            for _ in range(100_000):
                gpu.cumsum(shared, out=out)
                gpu.bincount(own)

        with pytest.raises(primd.UnavailableError):
            call_until_it_dies()
    out[...] = own + shared
    assert (int(out.min()), int(out.max())) == (3, 3)


CLIENT = """
import sys, cupy, primd
own, gpu = cupy.ones(1 << 27, "i4"), primd.connect(sys.argv[1], lease=3)
shared = cupy.from_dlpack(gpu.zeros(1 << 27, "i4"))
for turn in range(100_000):
    gpu.cumsum(own, out=shared)
    shared += 1
    print(turn, flush=True)
"""


def test_a_client_that_is_killed_in_mid_call_harms_no_daemon():
    with Daemon() as daemon, primd.connect(daemon.address) as gpu:
        held = gpu.put(np.ones(1 << 24, "i4"))
        for turns in (1, 7, 30):
            command = [sys.executable, "-c", CLIENT, daemon.address]
            with subprocess.Popen(command, stdout=subprocess.PIPE) as client:
                assert all(client.stdout.readline() for _ in range(turns))
                beside = [gpu.submit(gpu.bincount, held) for _ in range(200)]
                client.kill()
            assert all(each.result(PATIENCE)[1] == held.size for each in beside)
        until(lambda: used(gpu) == held.nbytes)


def test_the_driver_is_loaded_only_for_a_tensor(daemon):
    script = (
        "import sys, primd; gpu = primd.connect(sys.argv[1]); gpu.cumsum(gpu.put([1])).numpy();"
        "print('libcuda' in open('/proc/self/maps').read())"
    )
    found = subprocess.check_output([sys.executable, "-c", script, daemon.address], text=True)
    assert found == "False\n"
