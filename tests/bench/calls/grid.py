"""Checks and times the cases of one size."""

import subprocess
import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from types import SimpleNamespace

import numpy as np
from cases import Case, make_inputs
from peers import Peer, copied
from timing import Cell, microseconds

import primd

_FLOAT_TOLERANCE = 1e-3


def measure(
    clients: Sequence[primd.Client], peers: Sequence[Peer], cases: Sequence[Case], size: int
) -> list[list[Cell]]:
    """The cells of each client. They share NumPy's answers and the peers' times, which are slow."""
    inputs = make_inputs(size, seed=size)
    callers = [(gpu, copied(inputs, gpu.put)) for gpu in clients]
    with ThreadPoolExecutor() as pool:
        list(pool.map(partial(_check, callers, inputs), cases))
    ours = [[microseconds(partial(case.ours, *caller)) for case in cases] for caller in callers]
    best = _fastest_of(peers, cases, inputs)
    return [
        [
            Cell(case.name, time, best.get(case.name), None, "us")
            for case, time in zip(cases, times, strict=True)
        ]
        for times in ours
    ]


def _fastest_of(
    peers: Sequence[Peer], cases: Sequence[Case], inputs: SimpleNamespace
) -> dict[str, float]:
    best: dict[str, float] = {}
    for peer in peers:
        own = copied(inputs, peer.upload)
        for case in cases:
            if form := peer.form_of(case):
                time = microseconds(partial(peer.call, form, case, own))
                best[case.name] = min(time, best.get(case.name, time))
        del own
        peer.release()
    return best


def through_primctl(gpu: primd.Client, primctl: Sequence[str], size: int) -> float:
    """A histogram of a resident array, with the start of the process."""
    samples = np.random.default_rng(size).random(size, np.float32)
    named = gpu.put(samples, "bench/samples")
    command = [*primctl, "histogram", "@bench/samples"]
    command += ["--bins", "100", "--output", "-", "--output-format", "raw"]
    counts = np.frombuffer(subprocess.check_output(command), np.int64)
    if not np.array_equal(counts, np.histogram(samples, 100)[0]):
        sys.exit("primctl's histogram differs from NumPy's")
    time = microseconds(lambda _: subprocess.check_output(command))
    named.delete()
    return time


def _check(
    callers: Sequence[tuple[primd.Client, SimpleNamespace]], inputs: SimpleNamespace, case: Case
) -> None:
    if case.name.startswith("scan"):  # NumPy's own sums of f32 stop growing at 2^24.
        wide = inputs.x.astype(float)
        inputs = SimpleNamespace(**vars(inputs) | {"x": wide, "host": SimpleNamespace(x=wide)})
    expected = np.ravel(case.array_api(np, inputs, 0))
    rounds = case.name.startswith(("scan", "statistic")) or "weights" in case.name
    for gpu, held in callers:
        ours = np.ravel(case.ours(gpu, held, 0))
        if rounds and ours.dtype.kind == "f":
            same = np.allclose(ours, expected, _FLOAT_TOLERANCE, equal_nan=True)
        else:
            same = np.array_equal(ours, expected)
        if not same:
            sys.exit(f"{case.name} differs from NumPy")
