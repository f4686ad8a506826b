"""The flow bins of a histogram on several axes, as histogram.proto lays them out."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from primd._inputs import Host
from primd._operands import Shape

_FLOWS = 3  # Below, above, and NaN.


def flow_of(flow_bins: Host, bins: Shape) -> Host:
    """Adds them up by the first axis that rejects a sample, and why."""
    outer = flow_bins.ndim - 1
    sums = (
        block.sum(tuple(outer + other for other in range(len(bins)) if other != axis))
        for axis, block in enumerate(_blocks(flow_bins, bins))
    )
    return np.stack(list(sums), -2)


def all_cells(counts: Host, flow_bins: Host, axes: int) -> Host:
    """The counts with two more bins on each axis: for what is below, and what is above or NaN."""
    outer, bins = counts.shape[:-axes], counts.shape[-axes:]
    cells: Any = np.zeros((*outer, *(size + _FLOWS for size in bins)), counts.dtype)
    inner = [slice(1, size + 1) for size in bins]
    cells[..., *inner] = counts
    for axis, block in enumerate(_blocks(flow_bins, bins)):
        cells[..., *inner[:axis], [0, -2, -1], *[slice(None)] * (axes - axis - 1)] = block
    for axis in range(-axes, 0):
        along = np.moveaxis(cells, axis, 0)
        along[-2] += along[-1]
    return np.asarray(cells[..., *[slice(-1)] * axes])


def _blocks(flow_bins: Host, bins: Shape) -> Iterator[Host]:
    start = 0
    for axis in range(len(bins)):
        shape = (*bins[:axis], _FLOWS, *(size + _FLOWS for size in bins[axis + 1 :]))
        end = start + math.prod(shape)
        yield flow_bins[..., start:end].reshape(*flow_bins.shape[:-1], *shape)
        start = end
