"""Where the chunks are, and how work on one survives its loss.

A shard is a chunk of each collection that was persisted together, on one device. Tasks only read
shards, and return what they find, so Dask may run one again and it still counts once.
"""

import functools
import math
import random
import time
import traceback
import uuid
import weakref
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import Any, TypeAlias, TypeVar

import dask
from dask.delayed import Delayed

from primd._array import Array
from primd._client import Client
from primd._errors import (
    InvalidValueError,
    NotFoundError,
    PreconditionError,
    ResourceExhaustedError,
    UnavailableError,
)
from primd._info import Device
from primd._pickling import client_for, way_to
from primd._routines import Routine, ask, blocking
from primd._tables.table import Table
from primd.dask._chunks import Facts, Layout, Recipe, is_array, tasks_of

T = TypeVar("T")
Parts: TypeAlias = Sequence[Any]  # A resident array or table for each collection.

_LOSSES = (NotFoundError, UnavailableError)
_PATIENCE_SECONDS = 90  # For room. It outlasts the leases of a worker that has died.
_LONGEST_PAUSE_SECONDS = 0.2
_SPARE_SHARDS = 2  # After a loss, room for so many stays free: one that visits, and its results.
_FAN_IN = 16
# A task costs Dask more than a shard costs a GPU. But lost shards of one task are computed in turn.
_MOST_SHARDS_IN_A_TASK, _LEAST_TASKS = 4, 4
# It takes a call a second to give up on a replica, so its other shards then count as lost at once.
_SHUNNED_SECONDS = 10
_shunned_until: dict[str, float] = {}  # By instance.
_clients: weakref.WeakValueDictionary[str, Client] = weakref.WeakValueDictionary()


class _Source:
    """What a task needs to make any of the shards resident."""

    def __init__(self, gpu: Client, layout: Layout) -> None:
        self.layout, self._way, self._tenant = layout, way_to(gpu), gpu.info().tenant
        self._key = uuid.uuid4().hex
        _clients[self._key] = gpu

    def client(self) -> Client:
        """The caller's own, in its process."""
        if (gpu := _clients.get(self._key)) is not None:
            return gpu
        gpu = client_for(*self._way)
        if (tenant := gpu.info().tenant) != self._tenant:
            raise PreconditionError(
                f"a worker is the tenant {tenant!r}, and the caller {self._tenant!r}; give the "
                "workers the caller's PRIMD_TOKEN, or its certificate"
            )
        return _clients.setdefault(self._key, gpu)


class _Shard:
    """It has no `parts` while it is not resident."""

    def __init__(self, index: int, facts: Facts, parts: Parts | None = None) -> None:
        self.index, self.facts, self.parts = index, facts, parts
        self.handles = [part._operand.handle for part in parts or ()]
        self.instance: str = self.handles[0][1] if parts else ""


class Shards:
    def __init__(self, gpu: Client, given: list[Any]) -> None:
        self.gpu, devices = gpu, gpu.devices()
        room = sum(device.free_bytes for device in devices)
        if all(map(is_array, given)) and sum(each.nbytes for each in given) > room:
            raise _no_room([sum(each.nbytes for each in given)], devices)
        self._source = _Source(gpu, Layout(given))
        self._tasks = tasks = tasks_of(given)  # They may hold futures, which the recipes need.
        graphs = [dict(task.dask) for task in tasks[0]]
        self._recipes = dask.persist(*(_opaque(Recipe(own, graphs)) for own in tasks))
        self._shards = [_Shard(index, Facts()) for index in range(len(tasks))]
        share = room // len(tasks) // 2  # Any size gives the same proportions.
        places = _plan(dict.fromkeys(range(len(tasks)), share), devices, reserve=-math.inf)
        self._upload({index: (tasks[index], places[index]) for index in places})
        # What would have fitted lacks a replica that has just gone, or a dead worker's room.
        sizes = {shard.index: shard.facts.nbytes for shard in self._shards}
        if any(s.parts is None for s in self._shards) and len(_plan(sizes, devices)) < len(sizes):
            self._shards = []
            raise _no_room([*sizes.values()], devices)

    @property
    def rows(self) -> list[int]:
        return [shard.facts.rows for shard in self._shards]

    def has_nulls(self, part: int, name: str | None) -> bool:
        """Whether that is a column of integers or bools with any."""
        return any((part, name) in shard.facts.with_nulls for shard in self._shards)

    def task(self, index: int, work: Callable[..., Any], *args: Any) -> Delayed:
        """For `work(parts, *args)`."""
        return dask.delayed(_answer)(self._source, self._pair(index), work, *args)

    def reduce(self, work: Callable[[Parts], T], add: Callable[[T, T], T]) -> T:
        """Adds up, in order, what `work` finds in each. Then it replaces what was lost."""
        pairs, run = [*map(self._pair, range(len(self._shards)))], dask.delayed(_reduced)
        step = min(_MOST_SHARDS_IN_A_TASK, max(len(pairs) // _LEAST_TASKS, 1))
        level = [
            run(self._source, pairs[at : at + step], work, add) for at in range(0, len(pairs), step)
        ]
        while len(level) > 1:
            groups = (level[at : at + _FAN_IN] for at in range(0, len(level), _FAN_IN))
            level = [dask.delayed(_added)(add, *group) for group in groups]
        answer, lost = level[0].compute()
        if lost:
            with suppress(UnavailableError):  # The answer stands, and the next call tries again.
                self._replace([self._shards[index] for index in lost])
        found: T = answer
        return found

    def carries(self, work: Callable[[Parts, T], T], first: T) -> Delayed:
        """For a list of what goes into each shard, where `work` gives what comes out of one."""
        pairs = [self._pair(index) for index in range(len(self._shards) - 1)]
        return dask.delayed(_carried)(self._source, pairs, work, first)

    def _pair(self, index: int) -> list[Any]:
        return [self._shards[index], self._recipes[index]]

    def _replace(self, lost: list[_Shard]) -> None:
        for shard in lost:
            self._shards[shard.index] = _Shard(shard.index, shard.facts)
        reserve = _SPARE_SHARDS * max(shard.facts.nbytes for shard in self._shards)
        sizes = {shard.index: shard.facts.nbytes for shard in lost}
        places, compute = _plan(sizes, self.gpu.devices(), reserve), dask.delayed(Recipe.compute)
        self._upload({i: (compute(self._recipes[i]), devices[:1]) for i, devices in places.items()})

    def _upload(self, wanted: dict[int, tuple[Any, list[Device]]]) -> None:
        upload = dask.delayed(_uploaded)
        try:
            self._take_over(
                upload(self._source, self._shards[index], _opaque(devices), computed)
                for index, (computed, devices) in wanted.items()
            )
        except BaseException as error:
            traceback.clear_frames(error.__traceback__)  # They would keep what was uploaded.
            raise

    def _take_over(self, uploads: Iterable[Delayed]) -> None:
        """Until then the arrays are the workers', and go with the results of these tasks."""
        kept = dask.persist(*uploads)
        for shard in dask.compute(*kept):
            parts = None
            with suppress(*_LOSSES):
                parts = [_taken_over(self.gpu, handle) for handle in shard.handles] or None
            self._shards[shard.index] = _Shard(shard.index, shard.facts, parts)


def _opaque(value: object) -> Delayed:
    return dask.delayed(value, name=f"primd-{uuid.uuid4().hex}", traverse=False)


def _plan(
    sizes: dict[int, int], devices: list[Device], reserve: float = 0
) -> dict[int, list[Device]]:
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


def _no_room(sizes: list[int], devices: list[Device]) -> ResourceExhaustedError:
    rooms = ", ".join(f"{each.free_bytes} on {each.id} of {each.replica}" for each in devices)
    largest = f", the largest {max(sizes)}" if len(sizes) > 1 else ""
    return ResourceExhaustedError(
        f"the chunks have about {sum(sizes)} bytes{largest}, and do not fit the room that is free "
        f"({rooms}); free some, add a replica, or give each chunk fewer rows",
        reason="QUOTA_FULL",
    )


@blocking
def _taken_over(gpu: Client, handle: tuple[str, str, int]) -> Routine[Array | Table]:
    view = yield from ask(gpu._connection.take_over(*handle))
    return Table(gpu, view) if view.is_table else Array(gpu, view)


def patiently(attempt: Callable[[], T]) -> T:
    """Tries again after a loss, and while shards that visit take the room that it needs."""
    end = math.inf
    while True:
        try:
            return attempt()
        except (ResourceExhaustedError, *_LOSSES) as error:
            end = min(end, time.monotonic() + _PATIENCE_SECONDS)
            if error.reason == "LIMIT_EXCEEDED" or time.monotonic() > end:
                raise
        time.sleep(random.uniform(0, _LONGEST_PAUSE_SECONDS))


# The rest runs on Dask's workers.


def _put(gpu: Client, chunks: Sequence[Any], devices: Iterable[Device]) -> Parts | None:
    for device in devices:
        with suppress(ResourceExhaustedError, *_LOSSES):
            return [
                (gpu.put_table if hasattr(chunk, "iloc") else gpu.put)(chunk, near=device)
                for chunk in chunks
            ]
    return None


def _uploaded(source: _Source, old: _Shard, devices: list[Device], computed: Any) -> _Shard:
    chunks = _checked(old, source.layout.chunks(computed))
    return _Shard(old.index, Facts.of(chunks), _put(source.client(), chunks, devices))


def _run(source: _Source, pair: list[Any], work: Callable[..., Any], *args: Any) -> Any:
    """Returns the answer, and a list with the shard's index if that was not resident."""
    shard, recipe = pair
    gpu, is_shunned = source.client(), time.monotonic() < _shunned_until.get(shard.instance, 0)
    parts, chunks = None if is_shunned else shard.parts, None

    def attempt() -> Any:
        nonlocal parts, chunks
        if parts is None:
            chunks = chunks or _checked(shard, source.layout.chunks(recipe.compute()))
            return work(_visiting(gpu, chunks, shard.facts.nbytes), *args), [shard.index]
        try:
            return work(parts, *args), []
        except _LOSSES as error:
            if isinstance(error, UnavailableError):
                _shunned_until[shard.instance] = time.monotonic() + _SHUNNED_SECONDS
            parts = None
            raise

    return patiently(attempt)


def _checked(shard: _Shard, chunks: list[Any]) -> list[Any]:
    if shard.facts != Facts() and len(chunks[0]) != shard.facts.rows:
        raise InvalidValueError(
            f"chunk {shard.index} was lost, and its graph now gives {len(chunks[0])} rows in place "
            f"of {shard.facts.rows}; persist the collection again"
        )
    return chunks


def _visiting(gpu: Client, chunks: Sequence[Any], nbytes: int) -> Parts:
    devices = sorted(gpu.devices(), key=lambda device: -device.free_bytes)
    if (parts := _put(gpu, chunks, devices)) is None:
        raise _no_room([nbytes], devices)
    return parts


def _answer(*arguments: Any) -> Any:
    return _run(*arguments)[0]


def _reduced(source: _Source, pairs: list[Any], work: Callable[..., Any], add: Any) -> Any:
    return _added(add, *(_run(source, pair, work) for pair in pairs))


def _carried(source: _Source, pairs: list[Any], work: Callable[..., T], first: T) -> list[T]:
    carries = [first]
    for pair in pairs:
        carries.append(_answer(source, pair, work, carries[-1]))
    return carries


def _added(add: Callable[[Any, Any], Any], *outcomes: tuple[Any, list[int]]) -> Any:
    answers, lost = zip(*outcomes, strict=True)
    return functools.reduce(add, answers), [index for some in lost for index in some]
