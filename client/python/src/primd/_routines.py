"""A call is written once, as a generator, and can then run with a thread of its own or without."""

import functools
import inspect
import typing
from collections.abc import Callable, Generator
from typing import Any, Concatenate, Final, ParamSpec, TypeAlias, TypeVar

from google.protobuf.message import Message

from primd._session import Call

P = ParamSpec("P")
S = TypeVar("S")
T = TypeVar("T")

# A routine yields each request and is sent its response. Before it waits in any other way, it
# yields NEEDS_THREAD.
Routine: TypeAlias = Generator[tuple[Call, Message] | None, Any, T]
NEEDS_THREAD: Final = None

_ROUTINES: dict[object, Callable[..., Routine[Any]]] = {}


def finish(routine: Routine[T]) -> T:
    """Runs the rest of a routine on this thread."""
    try:
        wanted = next(routine)
        while True:
            try:
                response = None if wanted is NEEDS_THREAD else wanted[0].send(wanted[1])
            except BaseException as error:
                wanted = routine.throw(error)
            else:
                wanted = routine.send(response)
    except StopIteration as end:
        result: T = end.value
        return result


def blocking(method: Callable[Concatenate[S, P], Routine[T]]) -> Callable[Concatenate[S, P], T]:
    """Makes a routine an ordinary method, in which `routine_of` can find it again."""

    @functools.wraps(method)
    def run(self: S, /, *args: P.args, **kwargs: P.kwargs) -> T:
        return finish(method(self, *args, **kwargs))

    signature = inspect.signature(method)
    result = typing.get_args(signature.return_annotation)[-1]
    vars(run)["__signature__"] = signature.replace(return_annotation=result)  # For help().
    _ROUTINES[run] = method
    return run


def routine_of(function: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> Routine[T]:
    """`function(*args, **kwargs)`, which needs a thread unless it is a `blocking` method."""
    if inspect.ismethod(function) and (method := _ROUTINES.get(function.__func__)):
        result: T = yield from method(function.__self__, *args, **kwargs)
        return result
    yield NEEDS_THREAD
    return function(*args, **kwargs)
