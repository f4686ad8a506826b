"""Times a whole Python call for a histogram of resident samples, beside local libraries.

The daemon comes from the folder PRIMD_BIN. On a GPU the peer is CuPy, and PyTorch is shown too if
it is installed. On the CPU device the peer is NumPy, and there is no floor.
"""

import argparse
import importlib.util
import json
import statistics
import sys
import time
from pathlib import Path

import numpy as np

import primd

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "client/python/tests"))
from daemons import Daemon

BINS, RANGE = 2048, (0.0, 1.0)
FLOOR = 2.5  # Times the speed of CuPy.
WARM_UP_SECONDS, TIMED_SECONDS, LEAST_CALLS = 0.2, 1.0, 5

OURS, ROUND_TRIP, READ = "primd histogram", "primd empty round trip", "local read of the samples"


def seconds_of_calls(call, duration):
    times, end = [], time.perf_counter() + duration
    while len(times) < LEAST_CALLS or time.perf_counter() < end:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return times


def measure(name, call, medians):
    seconds_of_calls(call, WARM_UP_SECONDS)
    times = seconds_of_calls(call, TIMED_SECONDS)
    medians[name] = statistics.median(times)
    cells = (1e3 * medians[name], 1e3 * min(times), medians[name] / medians[OURS])
    print("{:<34} {:>9.3f} {:>9.3f} {:>9.2f}x".format(name, *cells), flush=True)


def primd_calls(gpu, samples):
    resident = gpu.put(samples)
    results = zip(
        gpu.histogram(resident, BINS, RANGE), np.histogram(samples, BINS, RANGE), strict=True
    )
    if not all(np.array_equal(ours, numpys) for ours, numpys in results):
        sys.exit("the histogram differs from NumPy's")
    yield OURS, lambda: gpu.histogram(resident, BINS, RANGE)
    yield "primd histogram, automatic range", lambda: gpu.histogram(resident, BINS)
    yield "primd histogram of one sample", lambda one=resident[:1]: gpu.histogram(one, BINS, RANGE)
    yield ROUND_TRIP, gpu.info


def numpy_calls(samples):
    yield "numpy.histogram", lambda: np.histogram(samples, BINS, RANGE)
    yield READ, samples.max


def cuda_calls(samples, index):
    """Each call ends with its result on the host, as ours does."""
    import cupy

    cupy.cuda.Device(index).use()
    array = cupy.asarray(samples)
    yield "cupy.histogram", lambda: cupy.histogram(array, BINS, RANGE)[0].get()
    yield READ, lambda: array.sum().get()
    if importlib.util.find_spec("torch"):
        import torch

        tensor = torch.from_numpy(samples).to(f"cuda:{index}")
        yield "torch.histc", lambda: torch.histc(tensor, BINS, *RANGE).cpu()


def cell_of(medians, samples, on_gpu):
    """The limit is one round trip and one read of the samples."""
    peer = medians["cupy.histogram" if on_gpu else "numpy.histogram"]
    gigabytes = samples.nbytes / 1e9
    return {
        "name": f"python histogram f32 {BINS} bins 2^{samples.size.bit_length() - 1}",
        "ours": gigabytes / medians[OURS],
        "peer": gigabytes / peer,
        "limit": gigabytes / (medians[ROUND_TRIP] + medians[READ]),
        "unit": "GB/s",
        "floor_met": not on_gpu or peer >= FLOOR * medians[OURS],
    }


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda:0", help="cuda:N or cpu (default: %(default)s)")
    parser.add_argument("--log2-samples", type=int, default=28, choices=range(33), metavar="N")
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write the cell to FILE")
    options = parser.parse_args()
    if options.device != "cpu" and not importlib.util.find_spec("cupy"):
        parser.error("the peer is CuPy; set PRIMD_PYTHON to a Python with it, or use --device cpu")
    return options


def main():
    options = parse_arguments()
    samples = np.random.default_rng(0).random(1 << options.log2_samples, np.float32)
    medians = {}
    with Daemon(device=options.device) as daemon, primd.connect(daemon.address) as gpu:
        info = gpu.info()
        device = info.devices[0]
        print(f"{device.name}, commit {info.commit}: 2^{options.log2_samples} f32, {BINS} bins")
        print(f"{'call':<34} {'median ms':>9} {'least ms':>9} {'of ours':>10}")
        for name, call in primd_calls(gpu, samples):
            measure(name, call, medians)

    on_gpu = device.id != "cpu"
    index = int(device.id.removeprefix("cuda:")) if on_gpu else None
    for name, call in cuda_calls(samples, index) if on_gpu else numpy_calls(samples):
        measure(name, call, medians)

    cell = cell_of(medians, samples, on_gpu)
    if on_gpu:
        print(f"floor, {FLOOR}x cupy.histogram:", "met" if cell["floor_met"] else "MISSED")
    if options.json:
        report = {"device": device.name, "commit": info.commit, "cells": [cell]}
        options.json.write_text(json.dumps(report, indent=2) + "\n")


if __name__ == "__main__":
    main()
