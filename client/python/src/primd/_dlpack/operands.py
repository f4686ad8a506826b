"""A call's CUDA tensors are staged: an Array on the tensor's GPU stands for each."""

import functools
import inspect
import itertools
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from primd._array import Array
from primd._errors import (
    InvalidTypeError,
    InvalidValueError,
    NotFoundError,
    checking_arguments,
)
from primd._inputs import is_on_gpu
from primd._native import Tensor, View
from primd._routines import Routine, ask, routine_of

_LEGACY_STREAM = 1  # On which the client copies. The tensor's library has it wait for its own.


@dataclass(eq=False)
class Use:
    """A tensor that a call was given."""

    given: Any
    read: bool = False
    written: bool = False

    def imported(self) -> Tensor:
        tensor = _to_tensor(self.given)
        if tensor.is_packed:
            return tensor
        if self.written:
            raise InvalidValueError("a result can go only into a C-contiguous tensor")
        pack = self.given.contiguous if hasattr(self.given, "contiguous") else self.given.copy
        if not (tensor := _to_tensor(pack())).is_packed:
            raise InvalidValueError("a tensor must be C-contiguous")
        return tensor


class _Arguments:
    """Those of a call, with what they hold in lists, tuples and dicts."""

    def __init__(self, method: Any, args: Any, kwargs: Any) -> None:
        self._method, self._args, self._kwargs = method, args, kwargs
        self.uses: dict[int, Use] = {}
        self.near: View | None = None
        names = _parameters(method.__func__)
        named = (*zip(names, args, strict=False), ("", args[len(names) :]), *kwargs.items())
        for name, value in named:
            _changed(value, functools.partial(self._note, name))
        self._note("", method.__self__)

    def call(self, arrays: dict[int, Array]) -> Routine[Any]:
        def replace(value: Any) -> Any:
            if id(value) in arrays:
                return arrays[id(value)]
            return value.item() if is_on_gpu(value) else value

        args, kwargs = _changed((self._args, self._kwargs), replace)
        return routine_of(self._method, *args, **kwargs)

    def _note(self, name: str, value: Any) -> None:
        if isinstance(value, Iterator):  # The first try may have used it up.
            raise InvalidTypeError("a call with a CUDA tensor takes lists, and no iterators")
        if isinstance(operand := getattr(value, "_operand", None), View):
            self.near = operand
        elif is_on_gpu(value) and value.ndim != 0:
            use = self.uses.setdefault(id(value), Use(value))
            use.read |= name != "out"
            use.written |= name in ("out", "dst")


def call(method: Any, args: Any, kwargs: Any) -> Routine[Any]:
    arguments = _Arguments(method, args, kwargs)
    owner = method.__self__
    if hasattr(owner, "_tensors"):  # A chain, which reads them when it runs.
        return (yield from arguments.call((yield from owner._tensors.add(arguments.uses))))
    client = getattr(owner, "_client", owner)
    with checking_arguments:
        tensors = {key: use.imported() for key, use in arguments.uses.items()}
    with suppress(NotFoundError):  # What was mapped may have been deleted, or lost in a restart.
        return (yield from _staged(client, arguments, tensors, afresh=False))
    return (yield from _staged(client, arguments, tensors, afresh=True))


class ChainTensors:
    """A chain has an array for each of its tensors, which it keeps alike around each run."""

    def __init__(self, client: Any) -> None:
        self._client = client
        self._held: dict[int, tuple[Use, Array]] = {}

    def add(self, uses: dict[int, Use]) -> Routine[dict[int, Array]]:
        for key, use in uses.items():
            if key in self._held:
                self._held[key][0].written |= use.written
            else:
                self._held[key] = use, (yield from call(self._client.put, (use.given,), {}))
        with checking_arguments:
            spans = [(*use.imported().span, use.written) for use, _ in self._held.values()]
        for one, other in itertools.combinations(spans, 2):
            if (one[2] or other[2]) and max(one[0], other[0]) < min(one[1], other[1]):
                raise InvalidValueError(
                    "a tensor that a chain writes may not overlap another of its tensors",
                    reason="OVERLAP",
                )
        return {key: array for key, (_, array) in self._held.items()}

    def copy_in(self) -> Routine[None]:
        for use, array in self._held.values():
            yield from call(array.__setitem__, (..., use.given), {})

    def copy_out(self, results: list[Any]) -> Routine[list[Any]]:
        """Returns the results, with each tensor in place of its array."""
        for use, array in self._held.values():
            if use.written:
                yield from call(self._client.memcpy, (array, [0], [array.nbytes], use.given), {})
        originals = {id(array): use.given for use, array in self._held.values()}
        return [originals.get(id(result), result) for result in results]


def _staged(
    client: Any, arguments: _Arguments, tensors: dict[int, Tensor], *, afresh: bool
) -> Routine[Any]:
    connection, stages = client._connection, {}
    for key, use in arguments.uses.items():
        request = connection.stage(tensors[key], use.read, use.written, arguments.near, afresh)
        stages[key] = yield from ask(request)
    arrays = {key: Array(client, staged.view) for key, staged in stages.items()}
    result = yield from arguments.call(arrays)
    for staged in stages.values():
        yield connection.unstage(staged)
    originals = {id(arrays[key]): use.given for key, use in arguments.uses.items()}
    return _changed(result, lambda value: originals.get(id(value), value))


def _to_tensor(given: Any) -> Tensor:
    try:
        return Tensor(given.__dlpack__(stream=_LEGACY_STREAM))
    except BufferError as error:  # Such as for one that needs its gradient.
        raise InvalidValueError(f"a tensor cannot be used: {error}") from error


@functools.cache
def _parameters(function: Callable[..., Any]) -> list[str]:
    """Those that arguments fill in order, after `self`."""
    parameters = [*inspect.signature(function).parameters.values()][1:]
    return [each.name for each in parameters if each.kind < each.VAR_POSITIONAL]


def _changed(value: Any, change: Callable[[Any], Any]) -> Any:
    if type(value) in (list, tuple):
        return type(value)(_changed(item, change) for item in value)
    if type(value) is dict:
        return {key: _changed(item, change) for key, item in value.items()}
    return change(value)
