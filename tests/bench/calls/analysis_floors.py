"""The floors of linked histograms, quantiles and selection, at sizes beyond the grid's."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from analysis_cases import linked, linked_by
from floors import Setup, require
from timing import Cell, microseconds

_SIZE, _COLUMNS = 1 << 28, 6
_QUARTILES = [0.25, 0.5, 0.75]
_DISTRIBUTIONS: dict[str, Callable[[Any], Any]] = {
    "uniform": lambda cupy: cupy.random.random(_SIZE, np.float32),
    "normal": lambda cupy: cupy.random.standard_normal(_SIZE, np.float32),
    "narrow": lambda cupy: cupy.random.standard_normal(_SIZE, np.float32) + 10_000,
    "ten-values": lambda cupy: cupy.floor(cupy.random.random(_SIZE, np.float32) * 10),
    "sorted": lambda cupy: cupy.sort(cupy.random.random(_SIZE, np.float32)),
}


def linked_histograms(setup: Setup) -> Iterator[Cell]:
    if torch := setup.library("torch"):
        for log2 in (28, 30):
            yield _linked_of(setup, torch, log2)
            torch.cuda.empty_cache()


def _linked_of(setup: Setup, torch: Any, log2: int) -> Cell:
    """The limit is the time that PyTorch's `sum` takes to read as many bytes."""
    table = torch.rand(_COLUMNS, 1 << log2, device="cuda")
    held = [setup.gpu.put(column if setup.local else column.cpu()) for column in table]
    expected = linked_by(torch, table, 0).cpu().numpy()  # Its edges are not quite NumPy's.
    require(np.allclose(linked(setup.gpu, held, 0), expected, 1e-4), "linked histograms")
    ours = microseconds(partial(linked, setup.gpu, held))
    peer = microseconds(lambda turn: linked_by(torch, table, turn).cpu())
    limit = microseconds(lambda _: table.sum().item())
    return Cell(f"floor/6-linked-2^{log2}", ours, peer, limit, "us", limit >= 0.75 * ours)


def quantiles(setup: Setup) -> Iterator[Cell]:
    if cupy := setup.library("cupy"):
        for name, make in _DISTRIBUTIONS.items():
            yield _quantiles_of(setup, cupy, name, make(cupy))
        cupy.get_default_memory_pool().free_all_blocks()


def _quantiles_of(setup: Setup, cupy: Any, name: str, own: Any) -> Cell:
    gpu, held = setup.gpu, setup.gpu.put(own.get())
    expected = cupy.quantile(own, _QUARTILES).get()
    require(np.allclose(gpu.quantile(held, _QUARTILES), expected, 1e-7, 0), "a quantile")
    ours = microseconds(lambda _: gpu.quantile(held, _QUARTILES))
    peer = microseconds(lambda _: cupy.quantile(own, _QUARTILES).get())
    return Cell(f"floor/quartiles-2^28/{name}/over-cupy", ours, peer, None, "us", peer >= 4 * ours)


def selection(setup: Setup) -> Iterator[Cell]:
    if not (torch := setup.library("torch")):
        return
    own = torch.rand(_SIZE, device="cuda")
    held = setup.gpu.put(own.cpu().numpy())
    require(np.array_equal(held[held > 0.5], own[own > 0.5].cpu().numpy()), "a selection")
    ours = microseconds(lambda _: held[held > 0.5])
    peer = microseconds(lambda _: (own[own > 0.5], torch.cuda.synchronize()))
    yield Cell("floor/select-2^28/over-torch", ours, peer, None, "us", peer >= 2 * ours)


ANALYSIS_FLOORS = {
    "floor/6-linked": linked_histograms,
    "floor/quartiles": quantiles,
    "floor/select": selection,
}
