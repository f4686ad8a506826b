"""Where the chunks are, and how work on one survives its loss.

A shard is a chunk of each collection that was persisted together, on one device. Tasks only read
shards, and return what they find, so Dask may run one again and it still counts once.
"""

import functools
import math
import random
import time
import uuid
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import Any, TypeAlias, TypeVar

import dask
import numpy as np
from dask.delayed import Delayed
from dask.optimization import cull
from dask.sizeof import sizeof

from primd._array import Array
from primd._client import Client
from primd._errors import (
    InvalidValueError,
    NotFoundError,
    ResourceExhaustedError,
    UnavailableError,
)
from primd._info import Device
from primd._pickling import client_for, way_to
from primd._routines import Routine, ask, blocking
from primd._tables.table import Table

T = TypeVar("T")
Parts: TypeAlias = Sequence[Any]  # A resident array or table for each collection.

_LOSSES = (NotFoundError, UnavailableError)
_PATIENCE_SECONDS = 90  # For room. It outlasts the leases of a worker that has died.
_LONGEST_PAUSE_SECONDS = 0.2
_SPARE_SHARDS = 2  # After a loss, room for so many stays free: one that visits, and its results.
_FAN_IN = 16
# It takes a call a second to give up on a replica, so its other shards then count as lost at once.
_SHUNNED_SECONDS = 10
_shunned_until: dict[str, float] = {}  # By instance.


class _Recipe:
    """A shard's own graph, in a box that Dask does not look into."""

    def __init__(self, way: Any, chunks: Sequence[Delayed], graphs: Sequence[Any]) -> None:
        self.way = way
        self._keys = [chunk.key for chunk in chunks]
        self._graph: dict[Any, Any] = {}
        for key, graph in zip(self._keys, graphs, strict=True):
            self._graph |= cull(graph, [key])[0]

    def compute(self) -> Any:
        return dask.compute(*(Delayed(key, self._graph) for key in self._keys))


class _Shard:
    """It has no `parts` while it is not resident."""

    def __init__(self, index: int, rows: int, nbytes: int, parts: Parts | None) -> None:
        self.index, self.rows, self.nbytes, self.parts = index, rows, nbytes, parts
        self.instance: str = parts[0]._operand.handle[1] if parts else ""


class Shards:
    def __init__(self, gpu: Client, chunks: Sequence[Sequence[Delayed]], nbytes: float) -> None:
        """`nbytes` is that of all chunks, or NaN."""
        self.gpu, devices = gpu, gpu.devices()
        room = sum(device.free_bytes for device in devices)
        if nbytes > room:
            raise _no_room(nbytes, devices)
        self._chunks = chunks  # Their graphs may hold futures, which the recipes need.
        graphs = [dict(chunk.dask) for chunk in chunks[0]]
        boxes = (_Recipe(way_to(gpu), shard, graphs) for shard in chunks)
        self._recipes = dask.persist(*map(_opaque, boxes))
        self._shards = [_Shard(index, 0, 0, None) for index in range(len(chunks))]
        share = room // len(chunks) // 2  # Any size gives the same proportions.
        places = _plan(dict.fromkeys(range(len(chunks)), share), devices, reserve=-math.inf)
        self._upload({index: (chunks[index], places[index]) for index in places})
        # Unless a replica has just gone, what is missing will never fit.
        if any(s.parts is None for s in self._shards) and len(gpu.devices()) == len(devices):
            self._shards, nbytes = [], sum(shard.nbytes for shard in self._shards)
            raise _no_room(nbytes, devices)

    @property
    def rows(self) -> list[int]:
        return [shard.rows for shard in self._shards]

    def task(self, index: int, work: Callable[..., Any], *args: Any) -> Delayed:
        """For `work(parts, *args)`."""
        return dask.delayed(_answer)(self._task(index, work, *args))

    def reduce(self, work: Callable[[Parts], T], add: Callable[[T, T], T]) -> T:
        """Adds up, in order, what `work` finds in each. Then it replaces what was lost."""
        level = [self._task(index, work) for index in range(len(self._shards))]
        while len(level) > 1:
            groups = (level[at : at + _FAN_IN] for at in range(0, len(level), _FAN_IN))
            level = [dask.delayed(_added)(add, *group) for group in groups]
        answer, lost = level[0].compute()
        if lost:
            self._replace([self._shards[index] for index in lost])
        found: T = answer
        return found

    def _task(self, index: int, work: Callable[..., Any], *args: Any) -> Delayed:
        return dask.delayed(_run)(self._shards[index], self._recipes[index], work, *args)

    def _replace(self, lost: list[_Shard]) -> None:
        for shard in lost:
            self._shards[shard.index] = _Shard(shard.index, shard.rows, shard.nbytes, None)
        reserve = _SPARE_SHARDS * max(shard.nbytes for shard in self._shards)
        places = _plan({shard.index: shard.nbytes for shard in lost}, self.gpu.devices(), reserve)
        compute = dask.delayed(_Recipe.compute)
        self._upload({i: (compute(self._recipes[i]), devices[:1]) for i, devices in places.items()})

    def _upload(self, wanted: dict[int, tuple[Any, list[Device]]]) -> None:
        upload, way = dask.delayed(_hand_over), way_to(self.gpu)
        tasks = (
            upload(_Box(way, devices), index, chunks) for index, (chunks, devices) in wanted.items()
        )
        for shard, handles in dask.compute(*tasks):
            shard.parts = None
            with suppress(*_LOSSES):
                shard.parts = [_take_over(self.gpu, handle) for handle in handles] or None
            self._shards[shard.index] = shard


class _Box:
    """Dask would take a list of dataclasses apart."""

    def __init__(self, *contents: Any) -> None:
        self.contents = contents


def _opaque(value: object) -> Delayed:
    return dask.delayed(value, name=f"primd-recipe-{uuid.uuid4().hex}", traverse=False)


def _plan(sizes: dict[int, int], devices: list[Device], reserve: float) -> dict[int, list[Device]]:
    """For each shard that fits, the devices from the best on. All fill up at the same rate."""
    left = {device: device.free_bytes for device in devices}
    places = {}
    for index, size in sizes.items():
        fitting = [device for device in devices if left[device] - size >= reserve]
        fitting.sort(key=lambda device: (size - left[device]) / max(device.free_bytes, 1))
        if fitting:
            places[index] = fitting
            left[fitting[0]] -= size
    return places


def _no_room(nbytes: float, devices: list[Device]) -> ResourceExhaustedError:
    rooms = ", ".join(f"{each.free_bytes} on {each.id} of {each.replica}" for each in devices)
    return ResourceExhaustedError(
        f"the chunks have about {nbytes} bytes, and do not fit the room that is free ({rooms}); "
        "free some, add a replica, or make the chunks smaller",
        reason="QUOTA_FULL",
    )


@blocking
def _take_over(gpu: Client, handle: tuple[str, str, int]) -> Routine[Array | Table]:
    view = yield from ask(gpu._connection.take_over(*handle))
    return Table(gpu, view) if view.is_table else Array(gpu, view)


# The rest runs on Dask's workers.


def _put(gpu: Client, chunks: Sequence[Any], devices: Iterable[Device]) -> Parts | None:
    for device in devices:
        with suppress(ResourceExhaustedError, *_LOSSES):
            return [
                (gpu.put_table if hasattr(chunk, "iloc") else gpu.put)(chunk, near=device)
                for chunk in chunks
            ]
    return None


def _hand_over(box: _Box, index: int, chunks: Sequence[Any]) -> tuple[_Shard, list[Any]]:
    """The shard renews their leases until the client takes them over."""
    way, devices = box.contents
    gpu = client_for(*way)
    parts = _put(gpu, chunks, devices)
    for part in parts or ():
        gpu._connection.hand_over(part._operand)
    nbytes = sum(
        chunk.nbytes if isinstance(chunk, np.ndarray) else sizeof(chunk) for chunk in chunks
    )
    return _Shard(index, len(chunks[0]), nbytes, parts), [p._operand.handle for p in parts or ()]


def _run(shard: _Shard, recipe: _Recipe, work: Callable[..., Any], *args: Any) -> Any:
    """Returns the answer, and a list with the shard's index if that was not resident."""
    is_shunned = time.monotonic() < _shunned_until.get(shard.instance, 0)
    parts, chunks, end = None if is_shunned else shard.parts, None, math.inf
    while True:
        try:
            if parts is not None:
                return work(parts, *args), []
            chunks = chunks or _computed(shard, recipe)
            return work(_visiting(client_for(*recipe.way), chunks, shard.nbytes), *args), [
                shard.index
            ]
        except (ResourceExhaustedError, *_LOSSES) as error:
            end = min(end, time.monotonic() + _PATIENCE_SECONDS)
            if error.reason == "LIMIT_EXCEEDED" or time.monotonic() > end:
                raise
            if parts is not None and isinstance(error, UnavailableError):
                _shunned_until[shard.instance] = time.monotonic() + _SHUNNED_SECONDS
            parts = None if isinstance(error, _LOSSES) else parts
        time.sleep(random.uniform(0, _LONGEST_PAUSE_SECONDS))


def _computed(shard: _Shard, recipe: _Recipe) -> Any:
    chunks = recipe.compute()
    if len(chunks[0]) != shard.rows:
        raise InvalidValueError(
            f"chunk {shard.index} was lost, and its graph now gives {len(chunks[0])} rows in place "
            f"of {shard.rows}; persist the collection again"
        )
    return chunks


def _visiting(gpu: Client, chunks: Sequence[Any], nbytes: int) -> Parts:
    devices = sorted(gpu.devices(), key=lambda device: -device.free_bytes)
    if (parts := _put(gpu, chunks, devices)) is None:
        raise _no_room(nbytes, devices)
    return parts


def _answer(outcome: tuple[Any, list[int]]) -> Any:
    return outcome[0]


def _added(add: Callable[[Any, Any], Any], *outcomes: tuple[Any, list[int]]) -> Any:
    answers, lost = zip(*outcomes, strict=True)
    return functools.reduce(add, answers), [index for some in lost for index in some]
