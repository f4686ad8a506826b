"""What applies to calls: their deadline, their cancellation, and who hears of them."""

import math
import re
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from numbers import Real
from typing import NamedTuple

from primd._errors import InvalidTypeError, InvalidValueError
from primd._info import Execution
from primd._native import Stop


class CallSettings(NamedTuple):
    deadline: float = math.inf  # On the clock of time.monotonic.
    progress: Callable[[int, int], object] | None = None
    stop: Stop | None = None  # That of the future that makes the call.
    logs: tuple[list[Execution], ...] = ()
    traceparent: str | None = None

    def within(self, seconds: float) -> "CallSettings":
        return self._replace(deadline=min(self.deadline, time.monotonic() + seconds))

    def seconds_left(self, own_deadline: float) -> float:
        return min(self.deadline, own_deadline) - time.monotonic()


_current = ContextVar("primd.settings", default=CallSettings())  # noqa: B039  (It is immutable.)
current_settings = _current.get
use_settings = _current.set


@contextmanager
def under(settings: Callable[[CallSettings], CallSettings]) -> Iterator[None]:
    """Amends the current settings for a block."""
    token = _current.set(settings(_current.get()))
    try:
        yield
    finally:
        _current.reset(token)


def to_seconds(name: str, value: object) -> float:
    if not isinstance(value, Real):
        raise InvalidTypeError(f"{name} is {value!r}; it must be a number of seconds")
    if not float(value) >= 0:
        raise InvalidValueError(f"{name} is {value}; it must be 0 or more seconds")
    return float(value)


def deadline(seconds: float) -> AbstractContextManager[None]:
    """Gives all calls in a `with` block so many seconds, together.

    It covers this thread or asyncio task, and the futures that it submits. An inner block cannot
    extend an outer one. Calls that run out of time raise DeadlineExceededError.
    """
    seconds = to_seconds("the deadline", seconds)
    return under(lambda settings: settings.within(seconds))


def progress(callback: Callable[[int, int], object]) -> AbstractContextManager[None]:
    """Has large calls in a `with` block report `callback(done_bytes, total_bytes)`.

    It runs on the thread of the call, and an exception from it stops the call. A call that moves
    several large arrays counts from the start for each.
    """
    if not callable(callback):
        raise InvalidTypeError(f"the progress callback is {callback!r}; it must be callable")
    return under(lambda settings: settings._replace(progress=callback))


def trace(traceparent: str) -> AbstractContextManager[None]:
    """Gives the calls in a `with` block a W3C trace context, which is logged if one is slow."""
    if not isinstance(traceparent, str):
        raise InvalidTypeError(f"traceparent is {traceparent!r}; it must be a string")
    if not re.match(r"[0-9a-f]{2}-[0-9a-f]{32}-[0-9a-f]{16}-[0-9a-f]{2}", traceparent):
        raise InvalidValueError(
            f"traceparent is {traceparent!r}; it must be a version, a trace's id, a span's id and "
            "flags, of 2, 32, 16 and 2 lower-case hexadecimal digits, with dashes between"
        )
    return under(lambda settings: settings._replace(traceparent=traceparent))


@contextmanager
def executions() -> Iterator[list[Execution]]:
    """Gives a list, which gets an Execution for each request of the calls in a `with` block.

    A large call makes many requests. They are added when the call ends.
    """
    log: list[Execution] = []
    with under(lambda settings: settings._replace(logs=(*settings.logs, log))):
        yield log
