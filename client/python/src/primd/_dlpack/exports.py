"""A resident array's own memory, for `from_dlpack`."""

import copy as copying
from typing import Any

from primd._errors import BehindError, PreconditionError
from primd._native import gpu_with_uuid
from primd._routines import Routine, ask, blocking

_CPU = (1, 0)
_CUDA = 2


def device_of(array: Any) -> tuple[int, int]:
    """The CPU also if this process does not see the array's GPU, and so can have only a copy."""
    info = array.info()
    for device in array._client.devices():
        if (device.replica, device.id) == (info.address, info.device) and device.uuid:
            gpu = gpu_with_uuid(device.uuid)
            return _CPU if gpu is None else (_CUDA, gpu)
    return _CPU


def export(array: Any, max_version: Any, device: Any, copy: bool | None) -> Any:
    """No stream need wait, since every write that was acknowledged is complete."""
    if array.dtype.kind in "mMO" or (array.dtype.kind != "f" and array.null_count):
        raise BufferError("DLPack has no times, labels or nulls; pyarrow.array takes this column")
    # No one may write to a column or an accumulator, so those go as copies.
    is_own = array._writeable and not array.info().accumulator
    if copy is False and not is_own:
        raise BufferError("the array is read-only, so only a copy of it can be shared")
    if device == _CPU or (copy and device is None):
        is_elsewhere = device_of(array) != _CPU
        if copy is False and is_elsewhere:
            raise BufferError("the array is on a GPU, so only a copy of it can be on the CPU")
        if (copy and not is_elsewhere) or (device == _CPU and is_elsewhere):
            return array.to_numpy().__dlpack__(max_version=max_version)
    try:
        mapped = _map(array if is_own and not copy else _plain_copy(array))
    except BehindError:
        raise
    except PreconditionError as error:
        if device == _CPU and copy is not False:
            return array.to_numpy().__dlpack__(max_version=max_version)
        raise BufferError(f"{error}; for a copy, call numpy()") from error
    return mapped.__dlpack__(max_version=max_version, dl_device=device)


def _plain_copy(array: Any) -> Any:
    plain = copying.copy(array._view(array._operand.raw()))
    return plain if plain.dtype == array.dtype else plain._client.mask(plain != 0)  # Bools.


@blocking
def _map(array: Any) -> Routine[Any]:
    return (yield from ask(array._connection.map(array._operand)))
