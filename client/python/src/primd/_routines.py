"""A call is written once, as a generator, and can then run with a thread of its own or without."""

import functools
import inspect
import typing
from collections.abc import Callable, Generator
from time import monotonic
from types import MethodType
from typing import Any, Concatenate, ParamSpec, TypeAlias, TypeVar

from primd._call_settings import CallSettings, current_settings
from primd._errors import OnGpuError
from primd._native import Request

P = ParamSpec("P")
S = TypeVar("S")
T = TypeVar("T")

# A routine yields each request, and is sent its result. It never waits in any other way.
Routine: TypeAlias = Generator[Request[Any], Any, T]

_ROUTINES: dict[object, Callable[..., Routine[Any]]] = {}


def ask(request: Request[T]) -> Routine[T]:
    """`yield request`, with its type."""
    result: T = yield request
    return result


def finish(
    routine: Routine[T], settings: CallSettings, started: float, request: Request[Any] | None
) -> T:
    """Runs the rest of a routine on this thread, from the `request` that it has yielded, if any."""
    try:
        if request is None:
            request = next(routine)
        while True:
            seconds = settings.seconds_left(started + request.timeout)
            try:
                result = request.wait(
                    seconds, settings.stop, settings.logs, settings.traceparent, settings.progress
                )
            except BaseException as error:
                request = routine.throw(error)
            else:
                request = routine.send(result)
    except StopIteration as end:
        value: T = end.value
        return value


def blocking(method: Callable[Concatenate[S, P], Routine[T]]) -> Callable[Concatenate[S, P], T]:
    """Makes a routine an ordinary method, in which `routine_of` can find it again."""

    @functools.wraps(method)
    def run(self: S, /, *args: P.args, **kwargs: P.kwargs) -> T:
        settings, started = current_settings(), monotonic()
        try:
            return finish(method(self, *args, **kwargs), settings, started, None)
        except OnGpuError:
            again: Routine[T] = with_tensors(MethodType(run, self), args, kwargs)
        return finish(again, settings, started, None)

    signature = inspect.signature(method)
    result = typing.get_args(signature.return_annotation)[-1]
    vars(run)["__signature__"] = signature.replace(return_annotation=result)  # For help().
    _ROUTINES[run] = method
    return run


def with_tensors(method: Callable[..., T], args: Any, kwargs: Any) -> Routine[T]:
    """For a call that has met a CUDA tensor. Other calls thus spend nothing on looking for one."""
    from primd._dlpack.operands import call  # It needs the classes that are built on this module.

    return call(method, args, kwargs)


def is_blocking(function: object) -> bool:
    return type(function) is MethodType and function.__func__ in _ROUTINES


def routine_of(method: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> Routine[T]:
    """`method(*args, **kwargs)`, for one that `is_blocking`."""
    bound: Any = method
    return _ROUTINES[bound.__func__](bound.__self__, *args, **kwargs)
