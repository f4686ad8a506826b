"""The exceptions, and how those of NumPy and of the C++ client become them."""

import re
from collections.abc import Mapping
from typing import TypeVar

import numpy as np

T = TypeVar("T")


class Error(Exception):
    """Any failure of primd. `reason` is a stable name for its cause, such as "QUOTA_FULL".

    `retry_after` is None, unless the daemon said that the refused request changed nothing and may
    succeed after so many seconds. Earlier requests of a call that was cut may have taken effect.
    `request_id` is that of the request that the daemon refused, if it was the daemon.
    """

    __module__ = "primd"  # So that tracebacks show the name by which to catch it.
    reason = "UNKNOWN"
    retry_after: float | None = None
    request_id: str | None = None

    def __init_subclass__(cls) -> None:
        if cls.__module__ == __name__:
            cls.__module__ = "primd"

    def __init__(
        self, message: str, *, reason: str | None = None, retry_after: float | None = None
    ) -> None:
        super().__init__(message)
        if reason is not None:
            self.reason = reason
        self.retry_after = retry_after


class InvalidValueError(Error, ValueError):
    """An argument has a wrong value or shape."""

    reason = "INVALID_VALUE"


class InvalidTypeError(Error, TypeError):
    """An argument, or its elements, have a wrong type."""

    reason = "INVALID_TYPE"


class OnGpuError(InvalidTypeError):
    """A CUDA tensor was met. The call starts again, with an Array for each that it was given."""


class OutOfBoundsError(Error, IndexError):
    """An index, offset or range leaves its array."""

    reason = "OUT_OF_BOUNDS"


class AxisError(InvalidValueError, np.exceptions.AxisError):
    """The array has no such axis."""

    axis = ndim = None
    __str__ = InvalidValueError.__str__  # NumPy's needs what only its own constructor sets.


class NotFoundError(Error, LookupError):
    """The array or shared region is unknown, or was lost in a restart."""

    reason = "UNKNOWN_ARRAY"


class NoColumnError(NotFoundError, KeyError):
    """A table has no column of that name."""

    __str__ = NotFoundError.__str__  # KeyError's would quote the message.


class NameTakenError(Error):
    """Another array has the name."""

    reason = "NAME_TAKEN"


class VersionChangedError(Error):
    """The array was written after the version that was demanded, or while it was being read."""

    reason = "VERSION_CHANGED"


class PreconditionError(Error):
    """The call is sound, but not as things stand: arrays are apart, or a token would be seen."""

    reason = "FAILED_PRECONDITION"


class BehindError(PreconditionError):
    """A crash may have cost the array its latest changes. See `Array.accept_checkpoint`."""

    reason = "ARRAY_BEHIND"


class ResourceExhaustedError(Error):
    """A limit, quota or queue has no room. `retry_after` says whether waiting can help."""

    reason = "RESOURCE_EXHAUSTED"


class DeadlineExceededError(Error, TimeoutError):
    """The deadline passed. A write may still have happened."""

    reason = "DEADLINE_EXCEEDED"


class CancelledError(Error):
    """The call was cancelled. A write may still have happened."""

    reason = "CANCELLED"


class UnavailableError(Error, ConnectionError):
    """A daemon that the call needs cannot be reached, is stopping, or has lost its device."""

    reason = "UNAVAILABLE"


class UnauthenticatedError(Error):
    """The daemon wants a valid token, or a certificate that names a tenant."""

    reason = "UNAUTHENTICATED"


class ClosedError(Error):
    """The client has been closed."""

    reason = "CLIENT_CLOSED"


_BY_REASON = {kind.reason: kind for kind in (InvalidTypeError, BehindError)}
_BY_CODE: dict[str, type[Error]] = {
    "INVALID_ARGUMENT": InvalidValueError,
    "OUT_OF_RANGE": OutOfBoundsError,
    "NOT_FOUND": NotFoundError,
    "ALREADY_EXISTS": NameTakenError,
    "ABORTED": VersionChangedError,
    "FAILED_PRECONDITION": PreconditionError,
    "RESOURCE_EXHAUSTED": ResourceExhaustedError,
    "DEADLINE_EXCEEDED": DeadlineExceededError,
    "CANCELLED": CancelledError,
    "UNAVAILABLE": UnavailableError,
    "UNAUTHENTICATED": UnauthenticatedError,
}


# The protocol's words in a refusal, and the caller's for them.
_IN_PYTHON = {
    "set insecure": "pass insecure=True",
    "or set skip_nan": "or bins=primd.EvenBins(n, skip_nan=True)",
    "set skip_nan": "call gpu.scan with skip_nan=True",
    "the edges must be finite and distinct": "Too many bins for data range: edges must be distinct",
    "accept that checkpoint": "call its accept_checkpoint()",
    "items.": "",
    "ranges.": "",
    "rows.": "",
    "bins.count": "bins",
    "result_type": "dtype",
    "offsets_type": "offsets_dtype",
    "source_offsets": "src_offsets",
    "destination_offsets": "dst_offsets",
    "destination_indices": "dst_indices",
    "output_to": "out",
    "total_to": "return_totals",
}
_PROTOCOL_WORDS = re.compile("|".join(rf"{re.escape(word)}\b" for word in _IN_PYTHON))


def error_of(
    code: str, message: bytes, reason: str, retry_after: float | None, request_id: str | None
) -> Error:
    """The exception for a status of the C++ client."""
    kind = _BY_REASON.get(reason) or _BY_CODE.get(code, Error)
    text = message.decode(errors="replace")
    if reason.startswith(("INVALID_", "INSECURE", "OUT_OF_BOUNDS", "OVERLAP", "ARRAY_BEHIND")):
        text = _PROTOCOL_WORDS.sub(lambda found: _IN_PYTHON[found[0]], text)
    if not reason and kind is not InvalidValueError:
        reason = code
    error = kind(text, reason=reason or None, retry_after=retry_after)
    if request_id is not None:
        error.request_id = request_id
        error.add_note(f"(request {request_id})")
    return error


# AxisError comes first, since it is also two of the others.
_COUNTERPARTS: tuple[tuple[type[Exception], type[Error]], ...] = (
    (np.exceptions.AxisError, AxisError),
    (TypeError, InvalidTypeError),
    (IndexError, OutOfBoundsError),
    (ValueError, InvalidValueError),
    (OverflowError, InvalidValueError),
)


class _ArgumentChecks:
    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if error is None or isinstance(error, Error):
            return
        for builtin, ours in _COUNTERPARTS:
            if isinstance(error, builtin):
                raise ours(str(error)) from error


# In `with checking_arguments`, what a library raises for a bad argument also becomes an Error.
checking_arguments = _ArgumentChecks()


def choose(name: str, value: object, choices: Mapping[str, T]) -> T:
    """Looks up an argument that must be one of a few words."""
    if isinstance(value, str) and value in choices:
        return choices[value]
    raise InvalidValueError(f"{name} is {value!r}; it must be one of {', '.join(choices)}")
