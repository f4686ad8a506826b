"""Offsets that cut elements into segments, for the calls that are themselves cut."""

import numpy as np
from numpy.typing import NDArray

from primd._operands import Operand


def sound_offsets(offsets: Operand, count: int) -> NDArray[np.int64] | None:
    """None unless they are on the host and valid. The daemon words their faults best."""
    if not isinstance(offsets, np.ndarray) or offsets.dtype.kind not in "iu" or offsets.size == 0:
        return None
    flat = offsets.reshape(-1)
    if flat[0] != 0 or flat[-1] != count or (flat[:-1] > flat[1:]).any():
        return None
    return flat.astype(np.int64, copy=False)
