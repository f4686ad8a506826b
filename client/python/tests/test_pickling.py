"""Arrays and accumulators reach workers by reference, and `serve` gives them a daemon."""

import copy
import multiprocessing
import os
import pickle
import signal
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import primd

from daemons import PATIENCE, PROGRAMS, until
from parity import assert_same

TOKEN = "a-token-that-is-long-enough-0123456789"


@pytest.fixture(autouse=True)
def programs(monkeypatch):
    monkeypatch.setenv("PATH", str(PROGRAMS), prepend=os.pathsep)


def workers():
    return ProcessPoolExecutor(2, multiprocessing.get_context("spawn"))


def fill(total, part):
    return total.fill(part)


def test_workers_fill_an_accumulator_from_parts_of_an_array(monkeypatch, rng):
    monkeypatch.setenv("PRIMD_TOKEN", TOKEN)
    samples = rng.integers(0, 9, (4, 1000))
    with primd.serve(device="cpu") as gpu, workers() as pool:
        held, total = gpu.put(samples), gpu.accumulator(primd.IntegerBins((0, 8)), dtype=int)
        assert TOKEN.encode() not in pickle.dumps((held, total))
        assert len(pickle.dumps(held)) < 500
        assert all(pool.map(fill, [total] * 4, held, timeout=PATIENCE))
        pool.shutdown()
        assert_same(total.snapshot().counts, np.bincount(samples.ravel()))
        assert_same(held.numpy(), samples)


def test_a_worker_without_the_token_is_refused_and_its_pool_lives_on():
    with primd.serve(device="cpu") as gpu, workers() as pool:
        held = gpu.put([1])
        refusal = pool.submit(np.asarray, held).exception(PATIENCE)
        assert isinstance(refusal, primd.UnauthenticatedError)
        assert pool.submit(abs, -1).result(PATIENCE) == 1


def test_a_pickle_is_the_same_view_of_the_same_array(gpu):
    whole = gpu.put(np.arange(12).reshape(3, 4))
    row, gaps, old = pickle.loads(
        pickle.dumps((whole[1:][1][1:], whole[:, ::2], whole.at_version(whole.info().version)))
    )
    assert (row.numpy().tolist(), old.shape) == ([9, 10, 11], (3, 4))
    row[0] = -1
    assert whole[2, 1] == -1
    with pytest.raises(primd.VersionChangedError):
        old.numpy()
    with pytest.raises(ValueError, match="read-only"):
        gaps[0] = 0
    with pytest.raises(ValueError, match="only a whole array"):
        row.delete()
    gone = pickle.dumps(whole)
    whole.delete()
    with pytest.raises(primd.NotFoundError):
        pickle.loads(gone).numpy()


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy])
def test_a_copy_is_another_array(gpu, duplicate):
    array, total = gpu.put([[1, 2]]), gpu.accumulator([0, 1])
    total.fill([0.5])
    other, other_total = duplicate(array), duplicate(total)
    array[:] = 0
    total.fill([0.5])
    assert (other.numpy().tolist(), other_total.snapshot().counts.tolist()) == ([[1, 2]], [1])


def test_a_private_daemon_takes_flags_admits_no_stranger_and_ends_with_its_client():
    with primd.serve("--max-bins=7", device="cpu") as gpu:
        info, shared = gpu.info(), gpu.shared_zeros(2, int)
        assert (info.limits.max_bins, gpu.cumsum([1, 2], out=shared).tolist()) == (7, [1, 3])
        with pytest.raises(primd.UnauthenticatedError):
            primd.connect(gpu.address)
    assert not Path(info.shm_socket).parent.exists()


def test_a_daemon_that_cannot_start_says_why():
    with pytest.raises(primd.UnavailableError, match="--no-such-flag"):
        primd.serve("--no-such-flag")


def test_a_private_daemon_does_not_outlive_a_program_that_is_killed():
    program = "import primd; gpu = primd.serve(device='cpu'); print(gpu.info().shm_socket); input()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-u", "-c", program], **pipes) as child:
        socket = Path(child.stdout.readline().strip())
        assert socket.exists()
        child.send_signal(signal.SIGKILL)
    until(lambda: not socket.exists())


def test_a_pickle_is_passed_on_without_a_call(gpu):
    array = gpu.put([1, 2])
    once = pickle.dumps(array[1:])
    assert pickle.loads(pickle.dumps(pickle.loads(once)))[0] == 2
    array.delete()
    twice = pickle.dumps(pickle.loads(once))
    with pytest.raises(primd.NotFoundError):
        pickle.loads(twice).numpy()
