"""Arrays and tables that are larger than one device, spread over all of them by Dask.

For example:

    x = primd.dask.persist(gpu, dask.array.from_zarr("energies.zarr"))
    counts, edges = np.histogram(x[x > 0], bins=100)
"""

from typing import Any

from primd._client import Client
from primd.dask._chunks import aligned, as_frame, is_array
from primd.dask._columns import Column, ShardedArray, ShardedFilter
from primd.dask._shards import Shards
from primd.dask._table import ShardedTable

__all__ = ["ShardedArray", "ShardedFilter", "ShardedTable", "persist"]


def persist(gpu: Client, x: Any, *more: Any) -> Any:
    """Makes the chunks of a Dask array, Series or DataFrame resident, on all devices and replicas.

    Those that are to be used together must be given together, and a tuple then comes back. Dask's
    workers upload them. They are freed with the last reference to the result, or with the client.
    """
    given = aligned([x, *more])
    shards = Shards(gpu, given)
    made = tuple(_sharded(shards, part, each) for part, each in enumerate(given))
    return made if more else made[0]


def _sharded(shards: Shards, part: int, given: Any) -> ShardedArray | ShardedTable:
    if is_array(given):
        return ShardedArray(shards, Column(part), given.dtype, given.shape[1:])
    table = ShardedTable(shards, part, as_frame(given)._meta, given.divisions)
    return table["values"] if given.ndim == 1 else table
