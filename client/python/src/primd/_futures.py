"""Runs calls in the background, as standard futures that can be cancelled while they run."""

import contextvars
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from primd._errors import ClosedError
from primd._terms import Cancellation, under

T = TypeVar("T")

# More than one interpreter can keep busy with small calls, and enough for the daemon to fuse them.
_THREADS = 64


class Background:
    """Thread-safe."""

    def __init__(self) -> None:
        self._threads = ThreadPoolExecutor(_THREADS, "primd-futures")

    def submit(self, work: Callable[[], T]) -> Future[T]:
        future: Future[T] = Future()
        cancellation = Cancellation()
        future.add_done_callback(lambda done: cancellation.cancel() if done.cancelled() else None)
        with under(lambda terms: terms._replace(cancellation=cancellation)):
            context = contextvars.copy_context()
        try:
            self._threads.submit(context.run, _complete, future, work)
        except RuntimeError:
            raise ClosedError("the client is closed") from None
        return future

    def close(self) -> None:
        """Waits for all that was submitted."""
        self._threads.shutdown()


def _complete(future: Future[T], work: Callable[[], T]) -> None:
    """A future that says it runs refuses to be cancelled, so this one says so only at its end."""
    if future.cancelled():
        future.set_running_or_notify_cancel()
        return
    try:
        result = work()
    except BaseException as error:
        if future.set_running_or_notify_cancel():
            future.set_exception(error)
    else:
        if future.set_running_or_notify_cancel():
            future.set_result(result)
