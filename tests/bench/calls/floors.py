"""The cells that have floors of their own: lone calls, transfers, floods, and the daemon's pool."""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from peers import Peer
from timing import Cell, microseconds

import primd

_TURNS, _FUTURES, _GIB = 5, 20_000, 1 << 30
_PROCESSES, _FLOOD_SECONDS = 8, 4
_WARM_UP_SECONDS = 0.2 * _FLOOD_SECONDS  # In which primctl does not count its calls.


@dataclass
class Setup:
    """A client, and what lets other programs call its daemon by the same transport."""

    gpu: primd.Client
    local: bool
    programs: Path
    peers: Sequence[Peer]

    @property
    def primctl(self) -> list[str]:
        transport = "--local" if self.local else "--no-local"
        return [str(self.programs / "primctl"), "--server", self.gpu.address, transport]

    def library(self, name: str) -> Any:
        """None if that peer is not installed."""
        return next((peer.library for peer in self.peers if peer.name == name), None)

    def cpp_cells(self, *filters: str) -> dict[str, Cell]:
        command = [str(self.programs / "primd_bench"), "client", self.gpu.address]
        command += [*(f"--filter={text}" for text in filters), *["--local"] * self.local]
        with tempfile.NamedTemporaryFile() as report:
            subprocess.run([*command, "--json", report.name], check=True, capture_output=True)
            return {cell["name"]: Cell(**cell) for cell in json.load(report)["cells"]}


def require(same: object, what: str) -> None:
    if not same:
        sys.exit(f"{what} gave a wrong result")


def lone_call(setup: Setup) -> Iterator[Cell]:
    """In turns, since a host's speed drifts by more than the floors allow."""
    gpu = setup.gpu
    a = np.arange(1024, dtype=np.int32)
    require(np.array_equal(gpu.cumsum(a, dtype=a.dtype), np.cumsum(a)), "a small scan")
    turns = []
    for _ in range(2 * _TURNS + 1):
        cpp = setup.cpp_cells("lone")["c++/lone"]
        turns.append(
            (microseconds(lambda _: gpu.cumsum(a, None, a.dtype)), cpp.ours, cpp.limit or 0)
        )
    python, from_cpp, echo = map(statistics.median, zip(*turns, strict=True))
    if setup.local:
        yield Cell("floor/lone-call/python", python, None, None, "us", python <= 55)
        yield Cell("floor/lone-call/c++", from_cpp, None, None, "us", from_cpp <= 35)
        return
    yield Cell(
        "floor/lone-call/python-over-c++", python, from_cpp, None, "us", python <= from_cpp + 40
    )
    yield Cell("floor/lone-call/c++-over-echo", from_cpp, None, echo, "us", from_cpp <= echo + 60)


def transfers(setup: Setup) -> Iterator[Cell]:
    gpu = setup.gpu
    a = np.arange(_GIB // 4, dtype=np.uint32)
    held, cpp = gpu.put(a), setup.cpp_cells("put", "fetch")
    require(np.array_equal(held.numpy(), a), "a transfer")
    ways = (("put", lambda _: gpu.put(a), 25), ("fetch", lambda _: held.numpy(), 15))
    for name, call, local_floor in ways:
        ours, peer = _GIB / microseconds(call) / 1e3, cpp[f"c++/{name}/1GiB"].ours
        met = min(ours, peer) >= local_floor if setup.local else ours >= 0.8 * peer
        yield Cell(f"floor/{name}-1GiB/python-over-c++", ours, peer, None, "GB/s", met)


def processes(setup: Setup) -> Iterator[Cell]:
    """primctl checks each answer. The time includes the start of the processes."""
    command = [*setup.primctl, "bench", "--json", "--sizes=4KiB", "--concurrency=512"]
    command += ["--connections=1", f"--seconds={_FLOOD_SECONDS}"]
    start = time.perf_counter()
    running = [subprocess.Popen(command, stdout=subprocess.PIPE) for _ in range(_PROCESSES)]
    reports = [process.communicate()[0] for process in running]
    seconds = time.perf_counter() - start - _WARM_UP_SECONDS
    require(not any(process.returncode for process in running), "a flood")
    rate = sum(json.loads(report)["rows"][0]["calls"] for report in reports) / seconds
    yield Cell("floor/processes/4KiB-scans", rate, None, None, "/s", rate >= 1e6 or not setup.local)


def futures(setup: Setup) -> Iterator[Cell]:
    gpu = setup.gpu
    a = np.arange(1024, dtype=np.int32)
    rates, expected = [], np.cumsum(a)
    for _ in range(_TURNS):
        start = time.perf_counter()
        started = [gpu.submit(gpu.cumsum, a, None, a.dtype) for _ in range(_FUTURES)]
        results = [future.result() for future in started]
        rates.append(_FUTURES / (time.perf_counter() - start))
        require((np.array(results) == expected).all(), "a future")
        del started, results
    rate = statistics.median(rates)
    yield Cell("floor/futures/4KiB-scans", rate, None, None, "/s", rate >= 25_000)


def new_arrays(setup: Setup) -> Iterator[Cell]:
    """A result that is a new array should cost no more than one that is written over an old."""
    gpu = setup.gpu
    ballast = [gpu.zeros(_GIB, np.uint8) for _ in range(20)]
    a = gpu.put(np.random.default_rng(0).random(1 << 28, np.float32))
    out = gpu.zeros(a.shape, a.dtype)
    require(abs(gpu.cumsum(a)[-1] / (a.size / 2) - 1) < 1e-3, "a large scan")
    calls = (lambda _: gpu.cumsum(a), lambda _: gpu.cumsum(a, out=out))
    turns = [[microseconds(call) for call in calls] for _ in range(_TURNS)]
    new, old = map(statistics.median, zip(*turns, strict=True))
    del ballast
    yield Cell("floor/cumsum-2^28/new-array-over-out", new, None, old, "us", new <= 1.1 * old)


def histogram(setup: Setup) -> Iterator[Cell]:
    gpu = setup.gpu
    samples, bins = np.random.default_rng(0).random(1 << 28, np.float32), (2048, (0.0, 1.0))
    held = gpu.put(samples)
    require(
        np.array_equal(gpu.histogram(held, *bins)[0], np.histogram(samples, *bins)[0]),
        "a histogram",
    )
    ours = microseconds(lambda _: gpu.histogram(held, *bins), seconds=1)
    if cupy := setup.library("cupy"):
        own = cupy.asarray(samples)
        peer = microseconds(lambda _: cupy.histogram(own, *bins)[0].get())
        yield Cell("floor/histogram-2^28/over-cupy", ours, peer, None, "us", peer >= 2.5 * ours)


FLOORS = {
    "floor/lone-call": lone_call,
    "floor/put-and-fetch": transfers,
    "floor/processes": processes,
    "floor/futures": futures,
}
GPU_FLOORS = {"floor/cumsum": new_arrays, "floor/histogram": histogram}
