"""Runs what is submitted to a client.

A routine starts on the thread that submits it, and goes on on the one that takes the results of the
client's requests. It moves to a thread of its own only for a request that has to be waited for.
"""

import logging
import os
import threading
import weakref
from collections import deque
from collections.abc import Callable
from contextvars import copy_context
from functools import partial
from time import monotonic
from typing import Any, Generic, TypeVar

from primd._call_settings import CallSettings, current_settings, use_settings
from primd._errors import ClosedError, OnGpuError, PreconditionError
from primd._future import Future
from primd._native import Connection, Inbox
from primd._routines import Routine, finish, is_blocking, routine_of, with_tensors

T = TypeVar("T")

# More than one interpreter can keep busy with small calls, and enough for the daemon to fuse them.
_THREADS = 64

_all: "weakref.WeakSet[Background]" = weakref.WeakSet()


class Background:
    """Thread-safe. Its threads never delay an exit."""

    def __init__(self) -> None:
        self.inbox: Inbox[Task[Any]] = Inbox()
        self._lock = threading.Lock()
        self._idle = threading.Condition(self._lock)
        self._closed = self._forked = False
        self._tasks: set[Task[Any]] = set()
        self._work: deque[Callable[[], None]] = deque()
        self._threads: set[threading.Thread] = set()
        self._taker: threading.Thread | None = None
        _all.add(self)

    # These two take no lock, since two busy threads would then hand the GIL over for each task.
    def admit(self, task: "Task[Any]") -> None:
        if self._forked:
            raise _fork_error()
        self._tasks.add(task)  # First, so that `join` cannot miss it.
        if self._closed:
            raise ClosedError("the client is closed")
        if self._taker is None:
            with self._lock:
                self._taker = self._taker or _start_thread(self._take, "primd-results")

    def forget(self, task: "Task[Any]") -> None:
        self._tasks.discard(task)
        if self._closed and not self._tasks:
            with self._lock:
                self._idle.notify_all()

    def run_on_thread(self, work: Callable[[], None]) -> None:
        with self._lock:
            if len(self._threads) < _THREADS:
                self._threads.add(_start_thread(self._serve, "primd-futures"))
            self._work.append(work)

    def close(self) -> None:
        """Admits no more."""
        with self._lock:
            if self._tasks and threading.current_thread() in (self._taker, *self._threads):
                raise PreconditionError("close waits for the futures, so none of them can call it")
            self._closed = True

    def join(self) -> None:
        """Waits for all that was admitted."""
        with self._lock:
            self._idle.wait_for(lambda: not self._tasks)

    def stop(self, connection: Connection) -> None:
        """Closes the connection, which ends every request."""
        if self._forked:
            return connection.close()
        self._closed = True
        try:
            self.inbox.flush()
            connection.close()
        finally:
            self.inbox.close()
            if self._tasks and self._taker not in (None, threading.current_thread()):
                self._taker.join()  # At exit, their callbacks still run.

    def _take(self) -> None:
        while outcomes := deque(self.inbox.take()):
            while outcomes:  # This keeps no task, and so no array, once it has been resumed.
                Task.resume(*outcomes.popleft())

    def _serve(self) -> None:
        while True:
            with self._lock:
                if not self._work:
                    self._threads.remove(threading.current_thread())
                    return
                work = self._work.popleft()
            work()
            del work  # Or its arrays would outlive it.

    def _after_fork(self) -> None:
        """No thread is left to finish a future, and its callbacks are the parent's."""
        self._forked = True
        self._idle = threading.Condition(lock := threading.Lock())
        self._lock = lock
        for task in self._tasks:
            task.future._done_callbacks.clear()
            task.future._waiters.clear()
            if not task.future.done():
                task.future.set_exception(_fork_error())
        self._inherited, self._tasks = self._tasks, set()


class Task(Generic[T]):
    """One future's work. It keeps its `owner`, the client, from being dropped meanwhile."""

    __slots__ = ("_background", "_context", "_owner", "_routine", "_settings", "_started", "future")
    _routine: Routine[T]

    def __init__(self, background: Background, owner: object) -> None:
        self._background, self._owner = background, owner
        self._context = copy_context()
        self._settings, self._started = current_settings(), monotonic()
        self.future: Future[T] = Future()

    def start(self, function: Callable[..., T], args: Any, kwargs: Any) -> Future[T]:
        try:
            self._background.admit(self)
            try:
                if is_blocking(function):
                    try:
                        self._routine = routine_of(function, *args, **kwargs)
                        self.resume(None, OnGpuError)
                    except OnGpuError:
                        self._routine = with_tensors(function, args, kwargs)
                        self.resume(None)
                else:
                    self._move_to_thread(partial(function, *args, **kwargs))
            except Exception as error:
                self._end(None, error)
        except BaseException:
            self._background.forget(self)
            self.future.cancel()
            raise
        return self.future

    def resume(self, outcome: object, passed_on: Any = ()) -> None:
        """Takes the result that the routine waits for, or the exception that came instead."""
        try:
            if not isinstance(outcome, BaseException):
                request = self._context.run(self._routine.send, outcome)
            elif self.future.cancelled():
                self._routine.close()  # A traceback would keep its arrays alive.
                return self._end(None)
            else:
                request = self._context.run(lambda: self._routine.throw(outcome))
            settings = self._settings
            seconds = settings.seconds_left(self._started + request.timeout)
            if settings.progress is not None or not self._background.inbox.start(
                self, request, seconds, self.future._stop, settings.logs, settings.traceparent
            ):
                rest = partial(finish, self._routine, self._stoppable(), self._started, request)
                del self._routine
                self._move_to_thread(rest)
        except StopIteration as end:
            self._end(end.value)
        except passed_on:
            raise
        except Exception as error:
            self._end(None, error)

    def _stoppable(self) -> CallSettings:
        return self._settings._replace(stop=self.future._stop)

    def _move_to_thread(self, function: Callable[[], T]) -> None:
        self._context.run(use_settings, self._stoppable())
        self._background.run_on_thread(partial(self._run, function))

    def _run(self, function: Callable[[], T]) -> None:
        try:
            result = None if self.future.cancelled() else self._context.run(function)
        except BaseException as error:
            self._end(None, error)
        else:
            self._end(result)

    def _end(self, result: Any, error: BaseException | None = None) -> None:
        future = self.future
        try:
            future._end(result, error)
        except BaseException:
            # A Future lets a callback's SystemExit through, but this thread serves others too.
            if threading.current_thread() is threading.main_thread():
                raise
            logging.getLogger("primd").exception("a callback of %r raised", future)
        finally:
            self._background.forget(self)


def _start_thread(body: Callable[[], None], name: str) -> threading.Thread:
    thread = threading.Thread(target=body, name=name, daemon=True)
    thread.start()
    return thread


def _fork_error() -> PreconditionError:
    return PreconditionError(
        "a client's futures do not survive fork; start workers with spawn or forkserver",
        reason="FORKED",
    )


def _after_fork() -> None:
    for background in _all:
        background._after_fork()


os.register_at_fork(after_in_child=_after_fork)
