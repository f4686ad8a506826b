"""Arrays and tables that are larger than one device, spread over all of them by Dask.

For example:

    x = primd.dask.persist(gpu, dask.array.from_zarr("energies.zarr"))
    counts, edges = np.histogram(x[x > 0], bins=100)
"""

from typing import Any

import dask.array

from primd._client import Client
from primd._errors import InvalidTypeError, InvalidValueError
from primd.dask._columns import Column, ShardedArray, ShardedFilter
from primd.dask._shards import Shards
from primd.dask._table import ShardedTable

__all__ = ["ShardedArray", "ShardedFilter", "ShardedTable", "persist"]


def persist(gpu: Client, x: Any, *more: Any) -> Any:
    """Makes the chunks of a Dask array, Series or DataFrame resident, on all devices and replicas.

    Those that are to be used together must be given together, and a tuple then comes back. Dask's
    workers upload them. They are freed with the last reference to the result, or with the client.
    """
    given = _aligned([x, *more])
    chunks = [_chunks_of(each) for each in given]
    known = sum(each.nbytes for each in given) if all(map(_is_array, given)) else float("nan")
    shards = Shards(gpu, [*zip(*chunks, strict=True)], known)
    made = tuple(_sharded(shards, part, each) for part, each in enumerate(given))
    return made if more else made[0]


def _is_array(collection: Any) -> bool:
    return isinstance(collection, dask.array.Array)


def _chunks_of(collection: Any) -> list[Any]:
    if _is_array(collection):  # To optimise a persisted one would drop its futures.
        return [*collection.to_delayed(optimize_graph=False).ravel()]
    return [*_frame(collection).to_delayed()]


def _frame(collection: Any) -> Any:
    return collection.to_frame("values") if collection.ndim == 1 else collection


def _aligned(given: list[Any]) -> list[Any]:
    """Arrays are cut along their first axis alone, so that the shards are in their flat order."""
    for each in given:
        if not (each.ndim > 0 if _is_array(each) else hasattr(each, "map_partitions")):
            raise InvalidTypeError(
                f"persist takes Dask arrays with axes, and DataFrames, not a {type(each).__name__}"
            )
    arrays = [each for each in given if _is_array(each)]
    if len({each.shape[0] for each in arrays if isinstance(each.shape[0], int)}) > 1:
        raise InvalidValueError("the arrays must have one length", reason="INVALID_SHAPE")
    rows = arrays[0].chunks[0] if arrays else None
    given = [each.rechunk((rows, *each.shape[1:])) if _is_array(each) else each for each in given]
    if len({each.npartitions for each in given}) > 1:
        raise InvalidValueError("the collections must have the same partitions; repartition them")
    return given


def _sharded(shards: Shards, part: int, given: Any) -> ShardedArray | ShardedTable:
    if _is_array(given):
        return ShardedArray(shards, Column(part), given.dtype, given.shape[1:])
    table = ShardedTable(shards, part, _frame(given)._meta, given.divisions)
    return table["values"] if given.ndim == 1 else table
