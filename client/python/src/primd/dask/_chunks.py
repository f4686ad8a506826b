"""A shard's chunks: how Dask makes them, and how a worker checks them."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import dask
import dask.array
import numpy as np
from dask.delayed import Delayed
from dask.optimization import cull
from dask.sizeof import sizeof

from primd._errors import InvalidTypeError, InvalidValueError


def is_array(collection: Any) -> bool:
    return isinstance(collection, dask.array.Array | np.ndarray)


def as_frame(collection: Any) -> Any:
    return collection.to_frame("values") if collection.ndim == 1 else collection


def aligned(given: list[Any]) -> list[Any]:
    """Arrays are cut along their first axis alone, so that the shards are in their flat order."""
    for each in given:
        if not dask.is_dask_collection(each) or getattr(each, "ndim", 0) == 0:
            raise InvalidTypeError(
                f"persist takes Dask arrays with axes, and DataFrames, not a {type(each).__name__}"
            )
    arrays = [each for each in given if is_array(each)]
    if len({each.shape[0] for each in arrays if isinstance(each.shape[0], int)}) > 1:
        raise InvalidValueError("the arrays must have one length", reason="INVALID_SHAPE")
    rows = arrays[0].chunks[0] if arrays else None
    given = [each.rechunk((rows, *each.shape[1:])) if is_array(each) else each for each in given]
    if len({each.npartitions for each in given}) > 1:
        raise InvalidValueError("the collections must have the same partitions; repartition them")
    return given


def tasks_of(given: list[Any]) -> list[Sequence[Delayed]]:
    """For each shard, one for each array, and a last one for all frames."""
    # To optimise a persisted array would drop its futures.
    tasks = [each.to_delayed(optimize_graph=False).ravel() for each in given if is_array(each)]
    if frames := [as_frame(each) for each in given if not is_array(each)]:
        from dask.dataframe import map_partitions  # It needs pandas, which arrays do not.

        # In one graph, or a shuffle would run for each, and order their rows in its own way.
        options = {"meta": frames[0]._meta, "enforce_metadata": False, "align_dataframes": False}
        tasks.append(map_partitions(_Frames, *frames, **options).to_delayed())
    return [*zip(*tasks, strict=True)]


class _Frames:
    def __init__(self, *frames: Any) -> None:
        self.frames = frames


class Layout:
    """What Dask says of each collection: an empty array or frame like it."""

    def __init__(self, given: list[Any]) -> None:
        self._likes = [
            np.empty(0, each.dtype) if is_array(each) else as_frame(each)._meta for each in given
        ]

    def chunks(self, computed: Sequence[Any]) -> list[Any]:
        """One for each collection, from what the tasks of `tasks_of` gave."""
        arrays, frames = iter(computed), iter(getattr(computed[-1], "frames", ()))
        chunks = [
            _in_type(next(arrays), like.dtype, "a chunk")
            if is_array(like)
            else _in_types(next(frames), like)
            for like in self._likes
        ]
        if len(lengths := {*map(len, chunks)}) > 1:
            raise InvalidValueError(
                f"chunks that belong together have {min(lengths)} and {max(lengths)} rows; persist "
                "those collections apart",
                reason="INVALID_SHAPE",
            )
        return chunks


def _in_types(frame: Any, like: Any) -> Any:
    for name, dtype in like.dtypes.items():
        if (found := frame.dtypes[name]) != dtype and not {found.kind, dtype.kind} <= {"O", "U"}:
            frame = frame.copy(deep=False)
            frame[name] = _in_type(frame[name], dtype, f"a partition of the column {name!r}")
    return frame


def _in_type(values: Any, dtype: Any, what: str) -> Any:
    """Dask does not hold its chunks to the type that it declares."""
    if values.dtype == dtype:
        return values
    try:
        with np.errstate(all="ignore"):
            cast = values.astype(dtype)
            back = cast.astype(values.dtype)
        if back.equals(values) if hasattr(back, "equals") else np.array_equal(back, values, True):
            return cast
    except (TypeError, ValueError):
        pass
    raise InvalidTypeError(
        f"{what} holds {values.dtype}, and Dask expects {dtype}; call astype({str(values.dtype)!r})"
    )


class Facts(NamedTuple):
    """Of a shard's chunks. `with_nulls` has columns, by their collection's index and their name."""

    rows: int = 0
    nbytes: int = 0
    with_nulls: frozenset[tuple[int, str]] = frozenset()

    @classmethod
    def of(cls, chunks: Sequence[Any]) -> "Facts":
        nbytes = sum(chunk.nbytes if is_array(chunk) else sizeof(chunk) for chunk in chunks)
        with_nulls = frozenset(
            (part, str(name))
            for part, chunk in enumerate(chunks)
            if not is_array(chunk)
            for name, column in chunk.items()
            if column.dtype.kind in "biu" and column.hasnans
        )
        return cls(len(chunks[0]), nbytes, with_nulls)


class Recipe:
    """A shard's own graph, in a box that Dask does not look into."""

    def __init__(self, tasks: Sequence[Delayed], graphs: Sequence[Any]) -> None:
        self._keys = [task.key for task in tasks]
        self._graph: dict[Any, Any] = {}
        for key, graph in zip(self._keys, graphs, strict=True):
            self._graph |= cull(graph, [key])[0]

    def compute(self) -> Any:
        return dask.compute(*(Delayed(key, self._graph) for key in self._keys))
