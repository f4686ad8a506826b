"""Saving and loading beside a plain copy to that disk, and what saving does to a small call.

The disk is that of the temporary folder, which TMPDIR chooses.
"""

import os
import re
import shutil
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
from daemon_process import daemon
from floors import Setup, require
from timing import Cell

import primd

_TURNS = 3
_LEAST_OF_COPY, _MOST_SLOWDOWN = 0.7, 2


def _evict(*files: Path) -> None:
    """Writes them out, and drops them from the page cache."""
    for file in files:
        with file.open("rb") as opened:
            os.fsync(opened.fileno())
            os.posix_fadvise(opened.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def _copy_seconds(source: Path, target: Path) -> float:
    start = time.perf_counter()
    shutil.copyfile(source, target)
    with target.open("rb") as copy:
        os.fsync(copy.fileno())
    seconds = time.perf_counter() - start
    target.unlink()
    return seconds


def _call_times(gpu: primd.Client, is_over: Callable[[], bool]) -> list[float]:
    a, times = np.arange(1024, dtype=np.int32), []
    while not is_over():
        for _ in range(200):
            start = time.perf_counter()
            gpu.cumsum(a, dtype=a.dtype)
            times.append(time.perf_counter() - start)
    return times


def _save(gpu: primd.Client, array: primd.Array) -> float:
    start = time.perf_counter()
    array.publish("array")
    while array.info().save_state == "pending":
        time.sleep(0.002)
    require(array.info().save_state == "saved", "saving")
    return time.perf_counter() - start


def _turn(setup: Setup, values: np.ndarray, folder: Path) -> dict[str, list[float]]:
    device, state = setup.gpu.info().devices[0].id, folder / "state"
    start = partial(daemon, setup.programs, device, f"--state-dir={state}")
    with start() as (address, _), primd.connect(address, "", tls=False, local=setup.local) as gpu:
        saving = _save(gpu, gpu.put(values))
        other = gpu.put(values)
        end = time.perf_counter() + saving
        idle = _call_times(gpu, lambda: time.perf_counter() > end)
        other.publish("other")
        busy = _call_times(gpu, lambda: other.info().save_state != "pending")
        other.delete()
    file = max((state / "arrays").iterdir(), key=lambda each: each.stat().st_size)
    _evict(file)
    cold = _copy_seconds(file, folder / "copy")
    warm = _copy_seconds(file, folder / "copy")
    _evict(file)
    with start() as (address, log), primd.connect(address, "", tls=False) as gpu:
        require(np.array_equal(gpu.open("array").numpy(), values), "loading")
    shutil.rmtree(state)
    loading = float(re.findall(r"read in (\S+) s", log)[0])
    times = {"save": saving, "warm": warm, "load": loading, "cold": cold}
    return {name: [seconds] for name, seconds in times.items()} | {"idle": idle, "busy": busy}


def saving_and_loading(setup: Setup) -> Iterator[Cell]:
    """Saving is held against a copy from the page cache, and loading against one from the disk."""
    values = np.random.default_rng(0).integers(0, 1 << 62, 300_000_007)
    with tempfile.TemporaryDirectory() as folder:
        turns = [_turn(setup, values, Path(folder)) for _ in range(_TURNS)]
    times = {name: [time for turn in turns for time in turn[name]] for name in turns[0]}
    for ours, copy in (("save", "warm"), ("load", "cold")):
        rate, limit = (
            values.nbytes / statistics.median(times[each]) / 1e9 for each in (ours, copy)
        )
        yield Cell(f"floor/state/{ours}", rate, None, limit, "GB/s", rate >= _LEAST_OF_COPY * limit)
    busy, idle = (1e6 * float(np.quantile(times[each], 0.99)) for each in ("busy", "idle"))
    yield Cell(
        "floor/state/p99-while-saving", busy, None, idle, "us", busy <= _MOST_SLOWDOWN * idle
    )


STATE_FLOORS = {"floor/state": saving_and_loading}
