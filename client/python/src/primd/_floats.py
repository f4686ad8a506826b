"""Finds where another library's rounding puts a bin's edge."""

from collections.abc import Callable

import numpy as np

from primd._inputs import Host


def least_where(holds: Callable[[Host], Host], lo: Host, hi: Host) -> Host:
    """For each pair, the least float above `lo` at which `holds`. That stays so up to `hi`."""
    integers = np.dtype(f"i{lo.itemsize}")

    def reordered(bits: Host) -> Host:  # Integers in the order of their floats, and back again.
        return np.where(bits < 0, bits ^ np.iinfo(integers).max, bits)

    below, above = reordered(lo.view(integers)), reordered(hi.view(integers))
    while (is_open := below + 1 < above).any():
        middle = (below >> 1) + (above >> 1) + (below & above & 1)
        found = holds(reordered(middle).view(lo.dtype))
        below, above = np.where(found, below, middle), np.where(found & is_open, middle, above)
    return reordered(above).view(lo.dtype)
