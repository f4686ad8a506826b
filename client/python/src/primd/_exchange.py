"""Steps become requests, and their results get into the caller's NumPy arrays.

The client writes a result straight into an array that is shared, or that is contiguous and apart
from the operands. Any other comes as a new array, and is stored once the call has succeeded.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import fields, is_dataclass, replace
from typing import Any, ClassVar, TypeAlias, TypeVar

import numpy as np

from primd._bins import AxisBins
from primd._errors import InvalidTypeError, InvalidValueError, checking_arguments
from primd._native import Connection, Request, To, View
from primd._operands import Host, Shape
from primd._routines import Routine

T = TypeVar("T")

# Where each result goes, by its name.
Place: TypeAlias = To | View | Host
Places: TypeAlias = Mapping[str, Place]
# By name: each result that is a new View or NumPy array, and whatever else the step gives.
Results: TypeAlias = dict[str, Any]

TYPED_FIELDS = frozenset(("output", "total", "statistic"))  # Those to which `Step.like` applies.
_NOT_NUMPY = frozenset((To, View))


class Step(ABC):
    """An operation with its checked arguments: a dataclass, whose fields the binding reads."""

    __slots__ = ()
    in_place: ClassVar[str] = ""  # The operand that the output may be written over.

    @abstractmethod
    def request(self, connection: Connection, places: Places, chain: object) -> Request[Results]:
        """Its operands may be the results of that chain."""

    def prepared(self, written: Sequence[Host]) -> "Step":
        """With what must be done on the host, to operands that earlier steps have not `written`."""
        return self

    def output_shape(self) -> Shape | None:
        """That of the result `output`, if it is known before the step runs."""
        return None

    def like(self) -> View | None:
        """The column whose logical type its TYPED_FIELDS have, if there is one."""
        return None

    def converts(self, field: str, place: Host) -> bool:
        """Whether that result is meant to be cast on its way into `place`."""
        return False

    def has_destination(self, field: str) -> bool:
        """Whether that result's place is also an operand, which the daemon can write in place."""
        return False

    def conclude(self, results: Results) -> None:
        """Keeps what a later step will need."""
        return


def is_among(array: Host, places: Sequence[Host]) -> bool:
    return any(np.shares_memory(array, place) for place in places)


class Exchange:
    """The steps of one call: one, or those of a `chain`."""

    __slots__ = ("_chain", "_connection", "_steps", "_stores", "_written")

    def __init__(self, connection: Connection, chain: object = None) -> None:
        self._connection, self._chain = connection, chain
        # Tuples, since most stay empty, and the garbage collector visits every list.
        self._steps: tuple[Step, ...] = ()
        self._written: tuple[Host, ...] = ()  # Shared memory, by the steps so far.
        self._stores: tuple[tuple[int, str, Host], ...] = ()

    def add(self, step: Step, places: Places) -> Request[Results]:
        self._steps += (step,)
        with checking_arguments:
            step = step.prepared(self._written)
            if self._written or not _NOT_NUMPY.issuperset(map(type, places.values())):
                step, places = self._arranged(step, places)
            return step.request(self._connection, places, self._chain)

    def conclude(self, results: Sequence[Results]) -> None:
        for index, field, place in self._stores:
            _store(self._steps[index], field, results[index].pop(field), place)
        for index, step in enumerate(self._steps):
            step.conclude(results[index])

    def conclude_one(self, results: Results) -> None:
        self.conclude((results,))

    def _arranged(self, step: Step, places: Places) -> tuple[Step, Places]:
        arranged, writing = dict(places), []
        for field, place in places.items():
            if not isinstance(place, np.ndarray):
                continue
            converts = step.converts(field, place)
            if not converts and self._connection.shares(place):
                writing.append(place)
                arranged[field] = To.NOWHERE if step.has_destination(field) else place
            elif converts or self._chain is not None or not _is_apart(place, step):
                self._stores += ((len(self._steps) - 1, field, place),)
                arranged[field] = To.HOST
        if writing or self._written:
            step = _with_arrays(
                step, lambda name, array: self._readable(array, name == step.in_place, writing)
            )
        self._written += tuple(writing)
        return step, arranged

    def _readable(self, array: Host, in_place: bool, writing: list[Host]) -> Host:
        """The daemon refuses an operand that its step overwrites, so that one is sent as a copy."""
        overwritten = any(
            np.may_share_memory(array, place) and not (in_place and _is_same(array, place))
            for place in writing
        )
        if not overwritten and self._connection.shares(array):
            return array
        if is_among(array, self._written):
            raise InvalidValueError(
                "an operand that an earlier step writes in shared memory must be C-contiguous, "
                "and apart from its own step's result",
                reason="OVERLAP",
            )
        return array.copy() if overwritten else array


def perform(connection: Connection, step: Step, places: Places) -> Routine[Results]:
    if _NOT_NUMPY.issuperset(map(type, places.values())):  # There is nothing to arrange or store.
        with checking_arguments:
            request = step.prepared(()).request(connection, places, None)
        conclude = step.conclude
    else:
        exchange = Exchange(connection)
        request, conclude = exchange.add(step, places), exchange.conclude_one
    results: Results = yield request
    conclude(results)
    return results


def _with_arrays(value: T, change: Callable[[str, Host], Host], name: str = "") -> T:
    """A copy of a step, or of a part of one, with each NumPy array changed by its field's name."""
    changed: Any = value
    if isinstance(value, np.ndarray):
        changed = change(name, value)
    elif isinstance(value, tuple):
        changed = tuple(_with_arrays(entry, change) for entry in value)
    elif is_dataclass(value) and not isinstance(value, AxisBins):
        names = (field.name for field in fields(value))
        changed = replace(changed, **{n: _with_arrays(getattr(value, n), change, n) for n in names})
    result: T = changed
    return result


def _is_apart(place: Host, step: Step) -> bool:
    """Whether chunks of a result can go into it while the operands are still being read."""
    operands: list[Host] = []

    def note(_: str, array: Host) -> Host:
        operands.append(array)
        return array

    _with_arrays(step, note)
    return place.flags.c_contiguous and not any(np.may_share_memory(place, a) for a in operands)


def _is_same(array: Host, place: Host) -> bool:
    start = array.__array_interface__["data"][0] == place.__array_interface__["data"][0]
    alike = array.dtype == place.dtype and array.size == place.size
    return start and alike and array.flags.c_contiguous


def _store(step: Step, field: str, values: Host, place: Host) -> None:
    if values.size != place.size:
        raise InvalidValueError(
            f"a result of the shape {values.shape} cannot go into one of {place.shape}",
            reason="INVALID_SHAPE",
        )
    if not np.can_cast(values.dtype, place.dtype, "equiv") and not step.converts(field, place):
        raise InvalidTypeError(f"a result of {values.dtype} cannot go into {place.dtype}")
    np.copyto(place, values.reshape(place.shape), casting="unsafe")
