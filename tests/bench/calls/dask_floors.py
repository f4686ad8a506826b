"""Calls on a sharded array, beside Dask's own on chunks that its workers hold."""

import importlib
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from floors import Setup, require
from timing import Cell, microseconds

_WORKERS, _THREADS, _CHUNKS = 4, 2, 16
_GPU_SIZES = {"2^20": 1_000_003, "2^28": 270_000_001}
_CPU_SIZES = {"2^20": 1_000_003, "2^26": 67_000_001}


def _computed(result: Any) -> Any:
    return result if isinstance(result, np.ndarray) else result.compute()


def _histogram(x: Any, _: int = 0) -> Any:
    return _computed(np.histogram(x, 100, (0.0, 1.0))[0])


def _quartiles(x: Any, _: int = 0) -> Any:
    """Along an axis, Dask's are exact too."""
    return _computed(np.quantile(x, [0.25, 0.5, 0.75], axis=0))


def _last_sum(x: Any, _: int = 0) -> Any:
    """The greatest, so that every chunk is computed."""
    return np.cumsum(x).max().compute()


def _of_size(setup: Setup, label: str, size: int) -> Iterator[Cell]:
    random = importlib.import_module("dask.array").random.default_rng(0)
    persist = partial(importlib.import_module("primd.dask").persist, setup.gpu)
    held = random.random(size, np.float32, chunks=-(-size // _CHUNKS)).persist()
    values, ours, peers = held.compute(), persist(held), [held]
    if cupy := setup.library("cupy"):
        peers.append(held.map_blocks(cupy.asarray).persist())
    require(np.array_equal(_histogram(ours), _histogram(values)), "a sharded histogram")
    require(abs(_last_sum(ours) / values.sum(dtype=float) - 1) < 1e-5, "a sharded scan")
    require(np.array_equal(_quartiles(ours), _quartiles(values)), "sharded quartiles")

    name = f"floor/dask/{label}"
    yield Cell(f"{name}/persist", microseconds(lambda _: persist(held)), None, None, "us")
    for what, call in (("histogram", _histogram), ("cumsum", _last_sum), ("quartiles", _quartiles)):
        peer = min(microseconds(partial(call, each), seconds=1) for each in peers)
        yield Cell(f"{name}/{what}", microseconds(partial(call, ours), seconds=1), peer, None, "us")


def sharded(setup: Setup) -> Iterator[Cell]:
    if not setup.local:  # The workers choose their own transport.
        return
    start = importlib.import_module("distributed").Client
    options = {"host": "127.0.0.1", "dashboard_address": None}
    sizes = _CPU_SIZES if setup.gpu.info().devices[0].id == "cpu" else _GPU_SIZES
    with start(n_workers=_WORKERS, threads_per_worker=_THREADS, **options):
        for label, size in sizes.items():
            yield from _of_size(setup, label, size)


DASK_FLOORS = {"floor/dask": sharded}
