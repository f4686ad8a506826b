"""Which elements NumPy's basic indexing selects from an array in row-major order."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from primd._errors import InvalidTypeError
from primd._operands import Host, Shape

_ONE_ELEMENT = bytes(8)


class Selected(NamedTuple):
    """Runs of `run` consecutive elements: one from `start`, or one for each step of `outer`."""

    shape: Shape
    start: int
    run: int
    outer: list[range]  # For each axis outside the run, its offsets from `start`.

    def starts(self) -> Host:
        starts = np.array(self.start, np.int64)
        for offsets in self.outer:
            starts = np.add.outer(starts, np.arange(offsets.start, offsets.stop, offsets.step))
        return starts.reshape(-1)


def stand_in(shape: Shape, dtype: DTypeLike) -> Host:
    """A read-only array that takes no memory, on which NumPy can check arguments."""
    return np.ndarray(shape, dtype, _ONE_ELEMENT, 0, (0,) * len(shape))


def select(shape: Shape, key: Any) -> Selected:
    parts = key if isinstance(key, tuple) else (key,)
    for part in parts:
        basic = part is None or part is ... or isinstance(part, slice | int | np.integer)
        if not basic or isinstance(part, bool):
            raise InvalidTypeError(
                f"an index is a {type(part).__name__}; a resident array takes integers, slices, "
                "... and None, or one array of integers to read by"
            )
    stand_in(shape, np.uint8)[key]
    spanned = len(shape) - sum(part is not None and part is not ... for part in parts)
    at = parts.index(...) if ... in parts else len(parts)
    parts = (*parts[:at], *[slice(None)] * spanned, *parts[at + 1 :])

    start, axis, axes = 0, 0, []
    for part in parts:
        if part is None:
            axes.append(range(1))
            continue
        stride, chosen = math.prod(shape[axis + 1 :]) or 1, range(shape[axis])[part]
        axis += 1
        if isinstance(chosen, range):
            start += chosen.start * stride
            axes.append(range(0, len(chosen) * chosen.step * stride, chosen.step * stride))
        else:
            start += chosen * stride

    result = tuple(map(len, axes))
    if 0 in result:
        return Selected(result, 0, 0, [])
    outer, run = [offsets for offsets in axes if len(offsets) > 1], 1
    while outer and outer[-1].step == run:
        run *= len(outer.pop())
    return Selected(result, start, run, outer)
