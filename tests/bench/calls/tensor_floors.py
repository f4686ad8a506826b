"""Calls on PyTorch's tensors, beside its own operations, and what a turn on the GPU costs."""

import statistics
from collections.abc import Callable, Iterator

import numpy as np
from floors import Setup, require
from timing import Cell, microseconds

_TURNS, _BINS, _MOST_OVER_HISTC = 5, 2048, 1.5


def _medians(*calls: Callable[[int], object]) -> list[float]:
    turns = [[microseconds(call) for call in calls] for _ in range(_TURNS)]
    return [*map(statistics.median, zip(*turns, strict=True))]


def _of_size(setup: Setup, log2: int) -> Iterator[Cell]:
    gpu, torch = setup.gpu, setup.library("torch")
    samples = np.random.default_rng(0).random(1 << log2, np.float32)
    own, resident = torch.from_numpy(samples).cuda(), gpu.put(samples)
    shared, out = torch.from_dlpack(resident), torch.empty_like(own)
    expected = np.histogram(samples, _BINS, (0.0, 1.0))[0]
    for tensor in (own, shared):
        require(np.array_equal(gpu.histogram(tensor, _BINS, (0.0, 1.0))[0], expected), "a tensor")
    total = gpu.cumsum(own, out=out)[-1].item()
    require(abs(total / samples.sum(dtype=float) - 1) < 1e-5, "a scan into a tensor")

    def after_a_kernel(_: int) -> object:
        shared[:1].mul_(1)
        return gpu.histogram(shared, _BINS, (0.0, 1.0))

    copied, in_place, in_turns, histc, scan, cumsum, export = _medians(
        lambda _: gpu.histogram(own, _BINS, (0.0, 1.0)),
        lambda _: gpu.histogram(shared, _BINS, (0.0, 1.0)),
        after_a_kernel,
        lambda _: torch.histc(own, _BINS, 0.0, 1.0).cpu(),
        lambda _: gpu.cumsum(own, out=out),
        lambda _: (torch.cumsum(own, 0, out=out), torch.cuda.synchronize()),
        lambda _: torch.from_dlpack(gpu.cumsum(resident)),
    )
    name, is_free = f"floor/tensor/2^{log2}", log2 != 28
    yield Cell(
        f"{name}/histogram",
        copied,
        histc,
        None,
        "us",
        is_free or copied <= _MOST_OVER_HISTC * histc,
    )
    yield Cell(f"{name}/histogram-shared", in_place, histc, None, "us", is_free or in_place < histc)
    yield Cell(f"{name}/histogram-shared-in-turns", in_turns, histc, None, "us")
    yield Cell(f"{name}/cumsum-out", scan, cumsum, None, "us")
    yield Cell(f"{name}/cumsum-from-dlpack", export, cumsum, None, "us")


def tensors(setup: Setup) -> Iterator[Cell]:
    if setup.library("torch") is None:
        raise ModuleNotFoundError("it needs PyTorch")
    for log2 in (12, 20, 28):
        yield from _of_size(setup, log2)


TENSOR_FLOORS = {"floor/tensor": tensors}
